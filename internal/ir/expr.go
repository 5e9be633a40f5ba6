package ir

import (
	"go/token"

	"github.com/gracelint/gracelint/internal/finding"
)

// A Node is an expression or a statement.
type Node interface {
	// children calls visit for each node directly below; absent ones are nil.
	children(visit func(Node))
}

// An Expr is an expression.
type Expr interface {
	Node
	expr()
}

// A Ref is a place where the source names a function or method.
type Ref struct {
	Pos finding.Position
	// Text is how the user wrote it: "srv.Shutdown".
	Text string
	Sig  *Signature
}

type (
	// Const is a constant of kind Bool, Int, Float or String. Pos is where its value is written.
	Const struct {
		Kind  Kind
		Int   int64
		Float float64
		Text  string
		Pos   finding.Position
	}
	// Zero is the zero value of a type, nil included.
	Zero struct{ Type *Type }
	// Opaque is an expression that cannot be followed. Its parts are still evaluated.
	Opaque struct {
		Type  *Type
		Parts []Expr
	}
	// Local is a variable of the function. Fresh marks its declaration.
	Local struct {
		Slot  int
		Fresh bool
	}
	// Global is a variable of a package.
	Global struct {
		Name string
		Type *Type
		Pos  finding.Position
	}
	// FuncRef names a function. For a method expression, Method is the method's own name.
	FuncRef struct {
		Ref
		Name, Method string
	}
	// MethodRef is X.Name. On is the type of X.
	MethodRef struct {
		Ref
		Selection
		X  Expr
		On *Type
	}
	// Closure is a function literal. Captures are the slots that fill Func.Free.
	Closure struct {
		Func     *Func
		Captures []int
	}
	// FieldRef is X.Name, where X is a struct or a pointer to one.
	FieldRef struct {
		X    Expr
		Name string
		Type *Type
	}
	// Index is X[Key]. Type is the element's.
	Index struct {
		X, Key  Expr
		Type    *Type
		CommaOk bool
		// OfMap is true if X is known to be a map.
		OfMap bool
	}
	// SliceOf is X[Low:High:Max].
	SliceOf struct {
		X, Low, High, Max Expr
		Type              *Type
	}
	// Addr is &X.
	Addr struct{ X Expr }
	// Deref is *X.
	Deref struct {
		X    Expr
		Type *Type
	}
	// Not is !X.
	Not struct{ X Expr }
	// Binary is X Op Y. Type is its result's.
	Binary struct {
		Op   token.Token
		X, Y Expr
		Type *Type
	}
	// Recv is <-X.
	Recv struct {
		X       Expr
		Type    *Type
		CommaOk bool
		Pos     finding.Position
	}
	// Convert is Type(X), where Type is no interface.
	Convert struct {
		X    Expr
		Type *Type
	}
	// Box puts X, of the given type, into an interface.
	Box struct {
		X    Expr
		Type *Type
		// IfNil is true where only a nil X needs the box, as any other tells its type by itself.
		IfNil bool
	}
	// Assert is X.(Type).
	Assert struct {
		X       Expr
		Type    *Type
		CommaOk bool
	}
	// StructLit is a struct literal.
	StructLit struct {
		Type   *Type
		Names  []string
		Values []Expr
		Pos    finding.Position
	}
	// ListLit is a slice or array literal.
	ListLit struct {
		// Array is true for an array's.
		Array  bool
		Values []Expr
		Pos    finding.Position
	}
	// MapLit is a map literal.
	MapLit struct{ Keys, Values []Expr }
	// Call is a call of a function. Spread marks a last argument with "...".
	Call struct {
		Ref
		Fun    Expr
		Args   []Expr
		Spread bool
		// ArgTypes are set only where the callee goes by type, as errors.As and a container of dependencies do.
		ArgTypes []*Type
	}
	// Builtin is a call of a predeclared function. Type is its result's.
	Builtin struct {
		Name   string
		Args   []Expr
		Spread bool
		Type   *Type
		Pos    finding.Position
	}
)

func (*Const) expr()     {}
func (*Zero) expr()      {}
func (*Opaque) expr()    {}
func (*Local) expr()     {}
func (*Global) expr()    {}
func (*FuncRef) expr()   {}
func (*MethodRef) expr() {}
func (*Closure) expr()   {}
func (*FieldRef) expr()  {}
func (*Index) expr()     {}
func (*SliceOf) expr()   {}
func (*Addr) expr()      {}
func (*Deref) expr()     {}
func (*Not) expr()       {}
func (*Binary) expr()    {}
func (*Recv) expr()      {}
func (*Convert) expr()   {}
func (*Box) expr()       {}
func (*Assert) expr()    {}
func (*StructLit) expr() {}
func (*ListLit) expr()   {}
func (*MapLit) expr()    {}
func (*Call) expr()      {}
func (*Builtin) expr()   {}
