package model

import (
	"path"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

func init() {
	register("reflect", models{
		// Code that looks into a struct through a pointer is most often there to fill it.
		"ValueOf": func(c *call) interp.Value {
			if s := interp.StructOf(c.arg(0)); s != nil && !interp.IsUnknown(c.arg(0)) && !c.Program.IsForeign(s.Type) && !c.Signalled {
				c.overwrite(c.arg(0), interp.AnyType)
			}
			return c.results()
		},
		"Value.Call": callByReflection, "Value.CallSlice": callByReflection,
		// Registries of singletons go by the name of a type.
		"Type.String": func(c *call) interp.Value {
			if t := reflectedType(c.recv); t != nil && t.Named() != "" {
				name := path.Base(t.Named())
				if t.Name == "" {
					name = "*" + name
				}
				return interp.String(name)
			}
			return c.results()
		},
		"Type.Implements": func(c *call) interp.Value {
			subject, _ := interp.Unwrap(c.recv).(*interp.Unknown)
			if t := reflectedType(c.arg(0)); t != nil && t.Kind == ir.Interface && subject != nil && subject.Callee == "reflect.TypeOf" {
				return c.HasType(interp.First(interp.Tuple(subject.Args)), t)
			}
			return c.results()
		},
	})
}

// callByReflection loses whatever the function or method was found in, and its arguments.
func callByReflection(c *call) interp.Value {
	interp.Search(interp.Tuple{c.recv, c.arg(0)}, func(v interp.Value) bool {
		if u, ok := v.(*interp.Unknown); ok && u.Callee == "reflect.ValueOf" && len(u.Args) > 0 {
			c.escapes = append(c.escapes, escape{v: u.Args[0], as: interp.AnyType, site: c.Site, reason: "it is called by reflection"})
		}
		return false
	})
	return c.results()
}

// reflectedType returns the type that a reflect.Type stands for, or nil.
func reflectedType(v interp.Value) *ir.Type {
	switch u, _ := interp.Unwrap(v).(*interp.Unknown); {
	case u == nil:
	case u.Callee == "reflect.TypeOf":
		return interp.TypeOf(interp.First(interp.Tuple(u.Args)))
	case u.Callee == "reflect.Type.Elem":
		if t := reflectedType(u.Receiver); t != nil {
			return t.Elem
		}
	}
	return nil
}
