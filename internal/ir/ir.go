// Package ir is the form in which gracelint keeps Go code: a tree that mirrors
// the syntax, with names resolved, constants folded and nothing of go/types
// left in it, so that it can be stored as an analysis fact.
//
// Functions are named "path.Func", methods "path.Type.Method", types "path.Type".
package ir

import "github.com/gracelint/gracelint/internal/finding"

// A Package is the lowered code of one Go package.
type Package struct {
	Path, Name string
	// Dir is the folder of its files.
	Dir     string
	Imports []string
	Funcs   []*Func
	Types   []*TypeDecl
	// Init sets the package's variables and then calls its init functions.
	Init *Func
	// Generated lists the files that a tool wrote.
	Generated []string
	// IllTyped is true if some name in it did not resolve.
	IllTyped bool
	// Embed returns the files that //go:embed gives a variable of that bare name, or nil. It may itself be nil.
	Embed func(variable string) Embed
}

// An Embed is the files of one //go:embed variable.
type Embed interface {
	// Files returns their paths in the repository.
	Files() ([]string, error)
	ReadFile(path string) (string, error)
}

// A Func is a declared function or method, or a function literal.
type Func struct {
	// Name is the full name; a literal has that of the declaration around it.
	Name string
	// Pos is its name or func keyword, End its closing brace.
	Pos, End finding.Position
	Sig      *Signature
	// Receiver is nil unless this is a method.
	Receiver *Type
	Exported bool
	// Slots counts its variables. The receiver, the parameters and the results come first, in that order.
	Slots int
	// Free are the slots of the variables that a literal shares with the function around it.
	Free []int
	Body *Block
}

// A Signature lists parameters and results, without the receiver.
type Signature struct {
	Params, Results []*Type
	Variadic        bool
	// Unresolved is true for a call whose callee has no type. It has no Params.
	Unresolved bool
}

// A Kind is what a type is underneath.
type Kind uint8

// The kinds. Invalid also stands for type parameters and complex numbers.
const (
	Invalid Kind = iota
	Bool
	Int
	Float
	String
	Pointer
	Struct
	Slice
	Array
	Map
	Chan
	Function
	Interface
)

// A Type describes a Go type. It stops at named types, so it is never cyclic.
type Type struct {
	Kind Kind
	// Basic names the number type underneath, such as "int32". It is empty for int, float64 and all else.
	Basic string
	// Parameter is the number of a type parameter, from 1. It is 0 for other types.
	Parameter int
	// IsArgument is true in the box of a value that is given for a type parameter, which only serves to find its methods.
	IsArgument bool
	// HasError is true for a named struct with an Error method.
	HasError bool
	// Name is empty unless the type is named. It has no type arguments.
	Name string
	// Elem is the element of an unnamed pointer, slice, array, map or channel.
	Elem *Type
	// Len is an array's length.
	Len int64
	// Fields are those of an unnamed struct.
	Fields []Field
	// Methods are the names of an interface's methods.
	Methods []string
}

// Named returns the name of t, or of what t points to.
func (t *Type) Named() string {
	if t.Name == "" && t.Kind == Pointer {
		return t.Elem.Name
	}
	return t.Name
}

// IsError reports whether t is the predeclared error.
func (t *Type) IsError() bool { return t.Name == "error" }

// IsContext reports whether t is context.Context.
func (t *Type) IsContext() bool { return t.Name == "context.Context" }

// IsDuration reports whether t is time.Duration.
func (t *Type) IsDuration() bool { return t.Name == "time.Duration" }

// IsScalar reports whether t is a boolean, a number or a string.
func (t *Type) IsScalar() bool { return t.Kind >= Bool && t.Kind <= String }

// Key is equal for identical types, and for few others.
func (t *Type) Key() string {
	if t.Name != "" {
		return t.Name
	}
	key := string(rune('a'+t.Kind)) + t.Basic
	if t.Elem != nil {
		key += " " + t.Elem.Key()
	}
	return key
}

// A Field is a field of a struct.
type Field struct {
	Name     string
	Type     *Type
	Tag      string
	Embedded bool
	Pos      finding.Position
}

// A TypeDecl is the declaration of a named type.
type TypeDecl struct {
	Type   *Type
	Fields []Field
	// Methods are those of the type and of a pointer to it, promoted ones too.
	Methods []Selection
}

// A Selection says how to get from a value to one of its methods.
type Selection struct {
	Name string
	// Path leads through embedded fields.
	Path []Field
	// Func is the full name of the method's declaration.
	Func string
	// Dynamic is true if the path ends at an interface or a type parameter.
	Dynamic bool
	// OfPointer is true, in a TypeDecl, if only a pointer to the type has the method.
	OfPointer bool
}
