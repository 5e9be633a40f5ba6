package model

import "github.com/gracelint/gracelint/internal/interp"

func init() {
	register("golang.org/x/sync/errgroup", models{
		"WithContext": func(c *call) interp.Value {
			ctx := c.newContext(c.contextOf(c.arg(0)), c.Site)
			return interp.Tuple{&interp.Cell{Value: &interp.Struct{Type: interp.StructType("golang.org/x/sync/errgroup.Group"), State: &group{ctx: ctx}}}, ctx}
		},
		"Group.Go": groupGo, "Group.TryGo": groupGo, "Group.SetLimit": nothing,
		"Group.Wait": errorGroupWait,
	})
}

func errorGroupWait(c *call) interp.Value {
	gr := interp.StateOf[group](c.recv)
	c.wait(gr)
	if gr.ctx != nil {
		c.cancelFrom(gr.ctx, c.Site)
	}
	return c.withError(gr.err)
}
