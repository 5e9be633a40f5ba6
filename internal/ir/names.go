package ir

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// A Site is a call, as it is written.
type Site struct {
	Pos finding.Position
	// Text is the callee in the author's words, and Callee its full name.
	Text, Callee string
	// In is the function that makes the call.
	In string
	// Direct is true if the call is written at Pos, on a value of the library's own type.
	Direct bool
	// ByValue is true if such a method is only named at Pos, and called elsewhere.
	ByValue bool

	// Via is the user's call that leads here, if Pos is in a dependency.
	Via Caller
	// Optional is true if the dependency's code around Pos holds a better way too, which the user could have chosen.
	Optional bool
}

// A Caller is a call in the user's own code.
type Caller struct {
	Pos      finding.Position
	Text, In string
}

// BareName returns the last part of a full name.
func BareName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// Method finds a method of the type. A nil declaration has none.
func (d *TypeDecl) Method(name string) (Selection, bool) {
	if d != nil {
		if i := slices.IndexFunc(d.Methods, func(m Selection) bool { return m.Name == name }); i >= 0 {
			return d.Methods[i], true
		}
	}
	return Selection{}, false
}

// Implements reports whether the type has methods of all those names.
func (d *TypeDecl) Implements(methods []string) bool {
	return !slices.ContainsFunc(methods, func(name string) bool {
		_, ok := d.Method(name)
		return !ok
	})
}

// Names returns the full names that a method of the type on goes by, and how many embedded fields lead to the
// receiver under each. A foreign type's promoted method goes by the outer type first: sqlx.DB.Close, then sql.DB.Close.
func (s Selection) Names(on *Type, isForeign func(*Type) bool) (names []string, depths []int) {
	for depth := 0; depth <= len(s.Path); depth++ {
		if depth > 0 {
			on = s.Path[depth-1].Type
		}
		if isForeign(on) {
			names, depths = append(names, on.Named()+"."+s.Name), append(depths, depth)
		}
	}
	if n := len(names); n == 0 || names[n-1] != s.Func {
		names, depths = append(names, s.Func), append(depths, len(s.Path))
	}
	return names, depths
}

// FieldsNamed returns the type's field of that name, if it has one. A nil declaration has none.
func (d *TypeDecl) FieldsNamed(name string) []Field {
	if d == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.Fields), func(f Field) bool { return f.Name != name })
}

// LacksAsValue reports whether one of the methods is only had by a pointer to the type.
func (d *TypeDecl) LacksAsValue(methods []string) bool {
	return slices.ContainsFunc(methods, func(name string) bool {
		method, _ := d.Method(name)
		return method.OfPointer
	})
}
