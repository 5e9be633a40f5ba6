package manifests

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

func newFix(title string, sure bool, edits ...finding.Edit) *finding.Fix {
	if !sure {
		return nil
	}
	slices.SortFunc(edits, func(a, b finding.Edit) int { return a.Start - b.Start })
	return &finding.Fix{Title: title, Edits: edits}
}

func wholeSeconds(d time.Duration) string {
	return strconv.FormatInt(int64((min(d, MaxPeriod)+time.Second-1)/time.Second), 10)
}

// SetGrace returns the fix that sets or adds the grace period, rounded up to
// whole seconds, in the file that decides it. It is nil where no edit is sure.
func (w *Workload) SetGrace(period time.Duration) *finding.Fix {
	if w.Grace.State == GraceUnknown || w.Grace.Misplaced {
		return nil
	}
	key, value := w.Platform.GraceField(), wholeSeconds(period)
	if w.Platform == Compose {
		value += "s"
	}
	title := fmt.Sprintf("Set %s to %s", key, value)
	if old := w.Spec.Value.Get(key); old != nil {
		edit, ok := old.At.Replace(old.Text, value)
		return newFix(title, ok && old.IsScalar(), edit)
	}
	edit, ok := w.Spec.Add(key, value)
	return newFix(title, ok, edit)
}

// UseSleepAction returns the fix that turns an exec hook into a preStop.sleep of
// the given length, rounded up to whole seconds. It is nil where no edit is sure.
func (h *Hook) UseSleepAction(length time.Duration) *finding.Fix {
	command := h.exec.Value.Field("command")
	handler, ok1 := h.exec.At.Replace("exec", "sleep")
	key, ok2 := command.At.Replace("command", "seconds")
	value, ok3 := command.ReplaceList(wholeSeconds(length))
	return newFix("Use preStop.sleep, which needs nothing in the image",
		ok1 && ok2 && ok3 && handler.File == key.File, handler, key, value)
}

// LockOverridden rules out edits to a hook that some variant changes, in part or
// in whole: its patch or values file would no longer fit the edited hook.
func LockOverridden(workloads []*Workload) {
	hooks := map[finding.Position][]*Hook{}
	for _, w := range workloads {
		for _, c := range w.Containers {
			if c.PreStop != nil {
				hooks[c.Pos] = append(hooks[c.Pos], c.PreStop)
			}
		}
	}
	for _, same := range hooks {
		if slices.ContainsFunc(same, func(h *Hook) bool { return !slices.Equal(h.Command, same[0].Command) }) {
			for _, h := range same {
				h.exec = yamltree.Field{}
			}
		}
	}
}
