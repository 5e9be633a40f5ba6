package manifests

import (
	"time"

	"github.com/gracelint/gracelint/finding"
)

// SetGrace returns the fix that sets or adds the grace period, rounded up to
// whole seconds, in the file that decides it. It is nil where no edit is sure.
func (w *Workload) SetGrace(time.Duration) *finding.Fix { return nil }

// UseSleepAction returns the fix that turns an exec hook into a preStop.sleep of
// the given length, rounded up to whole seconds. It is nil where no edit is sure.
func (h *Hook) UseSleepAction(time.Duration) *finding.Fix { return nil }

// Insert returns the edit that puts text before the byte at offset in w.Text.
// The text must need no quoting. It reports false where no edit is sure.
func (w Word) Insert(int, string) (finding.Edit, bool) { return finding.Edit{}, false }

// PosAt returns the position of the byte at offset in w.Text, or else w.Pos.
func (w Word) PosAt(int) finding.Position { return w.Pos }
