package model

import (
	"slices"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

// A turnedOn is a guess that took a setting away from its default.
type turnedOn struct {
	setting string
	// It holds while frame is in block, or with no block, for the rest of the call.
	frame *interp.Frame
	block *ir.Block
}

// TurnOn notes that g runs block only because a guess overruled the default of a setting. A nil block is the rest of the function.
func (g *Goroutine) TurnOn(setting string, block *ir.Block) {
	g.switches = append(slices.DeleteFunc(g.switches, func(s turnedOn) bool { return !g.isIn(s) }), turnedOn{setting, g.Frame(), block})
}

func (g *Goroutine) isIn(s turnedOn) bool {
	return s.frame == nil || slices.Contains(g.Frames, s.frame) &&
		(s.block == nil || slices.ContainsFunc(s.frame.Cursors, func(c *interp.Cursor) bool { return c.Block == s.block }))
}

// EnabledBy returns the flag or the variable that has to be given for g to get where it is, or "".
func (g *Goroutine) EnabledBy() string {
	for _, s := range slices.Backward(g.switches) {
		if g.isIn(s) {
			return s.setting
		}
	}
	return ""
}

// inheritSwitch has g depend on the setting that its parent does.
func (g *Goroutine) inheritSwitch(parent *Goroutine) {
	if setting := parent.EnabledBy(); setting != "" {
		g.switches = []turnedOn{{setting: setting}}
	}
}
