package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

// readNotes gives the advice that needs no run, only a look at one call.
func (in *checker) readNotes() {
	hidden := slices.ContainsFunc(in.found.Findings, func(f finding.Finding) bool {
		return f.Rule == finding.NoSignalHandler || f.Rule == finding.SignalSwallowed
	})
	for _, use := range in.Calls {
		site := use.Site
		var f finding.Finding
		switch {
		case !use.Called:
			continue
		case use.Entry.Role == known.Drain && !hidden && use.Background && !in.onStopPath(use):
			f = at(site, finding.SeverityNote, use.Text+" is given a context with no deadline, so one stuck request holds it for ever",
				"give it context.WithTimeout")
			f.Rule = finding.ShutdownNoDeadline
		case use.Entry.Role == known.Exit && use.InHandler:
			f = at(site, finding.SeverityNote, use.Text+" in a request handler ends the process with no drain, so the other requests in flight are lost",
				"answer with an error, or start the ordinary shutdown")
			f.Rule = finding.ExitWithoutShutdown
		case slices.ContainsFunc(use.Signals, isUncatchable) && !slices.ContainsFunc(in.Paths, func(p *timeline.Path) bool { return p.Ran[use.Pos] }):
			f = uncatchable(site, use.Signals)
			f.Rule = finding.UncatchableSignal
		default:
			continue
		}
		in.found.Findings = append(in.found.Findings, f)
	}
}

// onStopPath reports whether the drain has been judged by a run.
func (in *checker) onStopPath(use timeline.Call) bool {
	for _, t := range in.Paths {
		for _, s := range t.Servers {
			if slices.ContainsFunc(s.Drains, func(d *timeline.Drain) bool { return d.Pos == use.Pos }) {
				return true
			}
		}
	}
	return false
}
