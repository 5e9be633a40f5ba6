package model

import (
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
)

// exitByLogger runs logrus's exit handlers, if the call is one of its own, and exits.
func (c *call) exitByLogger() {
	if strings.HasPrefix(c.Callee, logrus+".") {
		handlers := c.singleton(logrus)
		fns, _ := interp.Elements(handlers.Get("handlers"))
		handlers.Set("handlers", nil)
		for _, fn := range fns {
			c.Apply(fn)
		}
	}
	if _, hooked := findSetting(c.recv, []string{"WithFatalHook", "OnFatal"}); hooked && c.Signalled {
		// zap has been told to do something else, which may or may not be an exit.
		c.Uncertain = true
		panic(&interp.Unwinding{})
	}
	c.exit(c.Site, c.args, false)
}

const logrus = "github.com/sirupsen/logrus"

func init() {
	addHandler := func(c *call) interp.Value {
		handlers := c.singleton(logrus)
		handlers.Set("handlers", c.Append(handlers.Get("handlers"), c.args, false))
		return nil
	}
	register(logrus, models{"RegisterExitHandler": addHandler, "DeferExitHandler": addHandler})
	register("runtime", models{"Goexit": func(*call) interp.Value { panic(&interp.Unwinding{}) }})
}
