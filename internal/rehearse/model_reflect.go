package rehearse

import (
	"path"

	"github.com/gracelint/gracelint/internal/ir"
)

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
		// Registries of singletons go by the name of a type.
		"Type.String": func(c *call) value {
			if t := reflectedType(c.recv); t != nil && t.Named() != "" {
				name := path.Base(t.Named())
				if t.Name == "" {
					name = "*" + name
				}
				return text(name)
			}
			return c.results()
		},
		"Type.Implements": func(c *call) value {
			subject, _ := plain(c.recv).(*unknown)
			if t := reflectedType(c.arg(0)); t != nil && t.Kind == ir.Interface && subject != nil && subject.from == "reflect.TypeOf" {
				return c.hasType(first(tuple(subject.holds)), t)
			}
			return c.results()
		},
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

// reflectedType returns the type that a reflect.Type stands for, or nil.
func reflectedType(v value) *ir.Type {
	switch u, _ := plain(v).(*unknown); {
	case u == nil:
	case u.from == "reflect.TypeOf":
		return typeOf(first(tuple(u.holds)))
	case u.from == "reflect.Type.Elem":
		if t := reflectedType(u.parent); t != nil {
			return t.Elem
		}
	}
	return nil
}
