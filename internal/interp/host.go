package interp

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// A Host is the world around the code: it says which code there is, answers the calls that have none, and is told what happens.
type Host interface {
	// Func returns the code to run for a full name, or nil if the host answers the call.
	Func(name string) *ir.Func
	// Type returns the declaration of a named type whose code is run, or nil.
	Type(name string) *ir.TypeDecl
	// InitGlobal gives a package's variable its first value.
	InitGlobal(g *Goroutine, name string, t *ir.Type, variable *Cell)

	// Knows reports whether the host has its own answer for a call of that name.
	Knows(name string) bool
	// LacksMethod reports whether v, of a foreign type, is known to lack one of the methods.
	LacksMethod(g *Goroutine, v Value, dynamic *ir.Type, methods []string) bool
	// Call answers a call of an External, of an Unknown or of nil. The site is nil where the host itself made the call.
	Call(g *Goroutine, fn Value, args []Value, site *ir.Call) Value
	// Skip returns the results of a call of fn that is not followed.
	Skip(g *Goroutine, fn *ir.Func) Value

	// Started comes before a goroutine's first statement.
	Started(g *Goroutine)
	// Panicked is a panic that nothing has recovered.
	Panicked(g *Goroutine, site ir.Site, args []Value)
	// Made is a struct literal.
	Made(g *Goroutine, s *Struct)
	// Compared is x == y, which gave same.
	Compared(g *Goroutine, x, y, same Value)
	// Waiting is a receive, a send or a select, before any case is tried.
	Waiting(g *Goroutine, cases []Case)
	// Sending is an attempt to send.
	Sending(g *Goroutine, c *Chan, v Value)
	// Received is a receive that has ended; ok is false for a closed channel.
	Received(g *Goroutine, c *Chan, ok bool)
}

// An Oracle decides what the code alone does not.
type Oracle interface {
	// Branch returns which of the open arms to take.
	Branch(g *Goroutine, arms []Arm, open []int, pos finding.Position) int
	// Select returns which of several cases that are ready a select takes.
	Select(pos finding.Position, ready int) int
	// Lookup returns the entry that a key finds where that cannot be told, or -1.
	Lookup(g *Goroutine, m *Map, key Value) int
	// Implementation returns the method behind an interface whose value is unknown, or nil.
	Implementation(g *Goroutine, ref *ir.MethodRef) *ir.Func
	// Repeats stands in for a loop's condition.
	Repeats(g *Goroutine, l *Loop, cond *Unknown) bool
	// GoesRound reports, at the end of a lap, whether there may be another. It may block.
	GoesRound(g *Goroutine, l *Loop) bool
	// KeepsDefaults reports whether a collection that is empty by default is taken to be so.
	KeepsDefaults() bool
	// Enters reports whether a call of fn is followed.
	Enters(g *Goroutine, fn *ir.Func) bool
	// OnlyComputes reports whether fn does nothing but work out its results.
	OnlyComputes(fn *ir.Func) bool
	// SkipsFailure reports whether a panic or the return of an error is passed over, with the rest of its block.
	SkipsFailure(g *Goroutine, pos finding.Position) bool
}
