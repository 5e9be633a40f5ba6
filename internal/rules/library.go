package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

// settleLibraryFault returns f as the user should get it, where the fault lies in a dependency.
// What the user cannot change is a note.
func (t *path) settleLibraryFault(f finding.Finding) finding.Finding {
	if f.Request.Pos.InDependency() || f.Request.After.InDependency() {
		f.Request = finding.FixRequest{}
	}
	switch {
	case f.Pos.InDependency():
		f.Related, f.Pos = append([]finding.Related{{Pos: f.Pos, Message: libraryLine}}, f.Related...), t.Main
	case len(f.Related) == 0 || f.Related[0].Message != libraryLine || t.userCanFix(f):
		return f
	}
	f.Severity, f.Help = finding.SeverityNote, "this is the library's own code; see whether a later version does better, or tell its authors"
	return f
}

// libraryLine labels the call in a dependency that a finding on the user's line is about.
const libraryLine = "the library does so here"

// userCanFix reports whether the user's own code decides a fault whose call lies in a dependency.
func (t *path) userCanFix(f finding.Finding) bool {
	call := f.Related[0].Pos
	switch f.Rule {
	case finding.NoSignalHandler, finding.MissingSigterm, finding.SignalSwallowed, finding.ShutdownNotAwaited, finding.CloseBeforeDrain:
		// The program can take the signal, wait, or order its steps by itself.
		return true
	case finding.ShutdownNoDeadline, finding.AbruptStop:
		return slices.ContainsFunc(t.Servers, func(s *timeline.Server) bool {
			return s.Stop != nil && s.Stop.Pos == call && (s.Stop.Optional || t.drainsElsewhere()) ||
				slices.ContainsFunc(s.Drains, func(d *timeline.Drain) bool { return d.Pos == call && d.Optional })
		})
	case finding.UnbufferedSignal, finding.UncatchableSignal, finding.AnySignalStops, finding.ResourceNotClosed:
		return false
	case finding.WorkerNotAwaited:
		return slices.ContainsFunc(t.Workers, func(w *timeline.Worker) bool { return w.Go.Pos == call && !w.Loop.InDependency() })
	}
	// Any other fault is the user's if one of its steps is.
	return slices.ContainsFunc(f.Related[1:], func(r finding.Related) bool { return !r.Pos.InDependency() })
}

// drainsElsewhere reports whether the user's code has chosen to stop, as it does not call the library's drain.
func (t *path) drainsElsewhere() bool {
	return t.Handler != nil && !t.Handler.Pos.InDependency()
}
