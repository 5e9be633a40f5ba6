package rehearse

func init() {
	register("reflect", models{
		// Code that looks into a struct through a pointer is most often there to fill it.
		"ValueOf": func(c *call) value {
			if s := structOf(c.arg(0)); s != nil && !isUnknown(c.arg(0)) && !c.program.IsForeign(s.typ) && !c.signalled {
				c.overwrite(c.arg(0), anyType)
			}
			return c.results()
		},
		"Value.Call": callByReflection, "Value.CallSlice": callByReflection,
	})
}

// callByReflection loses whatever the function or method was found in, and its arguments.
func callByReflection(c *call) value {
	search(tuple{c.recv, c.arg(0)}, func(v value) bool {
		if u, ok := v.(*unknown); ok && u.from == "reflect.ValueOf" && len(u.holds) > 0 {
			c.escapes = append(c.escapes, escape{v: u.holds[0], as: anyType, site: c.Site, reason: "it is called by reflection"})
		}
		return false
	})
	return c.results()
}
