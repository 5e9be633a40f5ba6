package ir

import (
	"go/token"

	"github.com/gracelint/gracelint/internal/finding"
)

// A Stmt is a statement. The init statement of an if, switch or for stands before it.
type Stmt interface {
	Node
	stmt()
}

type (
	// Block is a list of statements.
	Block struct{ List []Stmt }
	// Do evaluates X for its effects.
	Do struct{ X Expr }
	// Assign is an assignment or a declaration. One value on the right may fill several places.
	Assign struct{ Left, Right []Expr }
	// Blank is the _ on the left of an assignment.
	Blank struct{ Pos finding.Position }
	// If has both blocks, though either may be empty.
	If struct {
		Cond       Expr
		Then, Else *Block
		Pos        finding.Position
	}
	// Switch compares Tag with each case's values, or tests its dynamic type
	// against each case's types. The last case is always the default.
	Switch struct {
		Label string
		Tag   Expr
		Cases []*Case
		Pos   finding.Position
	}
	// Select waits for one of its clauses. Default is nil if it has none.
	Select struct {
		Label   string
		Clauses []*Clause
		Default *Block
		Pos     finding.Position
	}
	// For is a loop with an optional condition. Vars are made anew for each lap.
	For struct {
		Label string
		Vars  []int
		Cond  Expr
		Post  Stmt
		Body  *Block
		Pos   finding.Position
	}
	// Range is a range loop over a value of kind Over.
	Range struct {
		Label              string
		X, Key, Value      Expr
		Over               Kind
		KeyType, ValueType *Type
		Body               *Block
		Pos                finding.Position
	}
	// Return returns Values, or the named results if there are none.
	// ReturnsError is true if the function's last result is an error.
	Return struct {
		Values       []Expr
		ReturnsError bool
		Pos          finding.Position
	}
	// Branch is a break, continue or goto.
	Branch struct {
		Op    token.Token
		Label string
	}
	// Label is the target of a goto.
	Label struct{ Name string }
	// Go starts a goroutine.
	Go struct {
		Call *Call
		Pos  finding.Position
	}
	// Defer defers a Call or a Builtin.
	Defer struct{ Call Expr }
	// Send is Chan <- Value.
	Send struct {
		Chan, Value Expr
		Pos         finding.Position
	}
)

// A Case is a clause of a Switch.
type Case struct {
	Values []Expr
	Types  []*Type
	// Bind is the variable of a type switch, or nil.
	Bind *Local
	Body *Block
	// Next is the index of the case that this one falls through to, or -1.
	Next int
}

// A Clause is a case of a Select: a send of Value if that is set, else a receive into Left.
type Clause struct {
	Chan, Value Expr
	Left        []Expr
	Type        *Type
	Body        *Block
	Pos         finding.Position
}

func (*Blank) expr()  {}
func (*Block) stmt()  {}
func (*Do) stmt()     {}
func (*Assign) stmt() {}
func (*If) stmt()     {}
func (*Switch) stmt() {}
func (*Select) stmt() {}
func (*For) stmt()    {}
func (*Range) stmt()  {}
func (*Return) stmt() {}
func (*Branch) stmt() {}
func (*Label) stmt()  {}
func (*Go) stmt()     {}
func (*Defer) stmt()  {}
func (*Send) stmt()   {}
