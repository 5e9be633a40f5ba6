package rules

import (
	"fmt"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

var workerNotAwaited = rule{name: finding.WorkerNotAwaited, needs: timeline.Whole, check: func(t *path) []finding.Finding {
	var findings []finding.Finding
	for _, w := range t.abandonedWorkers() {
		work, before := "a write", exitWords(t.Exit)
		if w.Consumes {
			work = "a message"
		}
		end := t.Exit.Site
		if w.ClosedUnder != nil {
			end = w.ClosedUnder.Close.Site
			before = fmt.Sprintf("%s closes its %s", end.Text, noun(w.ClosedUnder))
		}
		f := at(w.Go, finding.SeverityWarning,
			fmt.Sprintf("nothing waits for this goroutine before %s, so it can be cut off in the middle of %s", before, work),
			"wait for it first, with a sync.WaitGroup or an errgroup")
		relate(&f, w.Loop, "it works in this loop until the stop")
		relate(&f, end.Pos, "this does not wait for it")
		findings = append(findings, f)
	}
	return findings
}}

// abandonedWorkers returns those that the shutdown ran to its end without waiting for.
func (t *path) abandonedWorkers() []*timeline.Worker {
	// A wait that was cut short, or released on a guess, may have been the join.
	if t.Outcome != timeline.Exited || !t.Exit.InMain && t.Exit.Blames != nil && t.exitCutsDrain() || t.Exit.Guessed {
		return nil
	}
	var abandoned []*timeline.Worker
	for _, w := range t.Workers {
		if w.CutOff || w.ClosedUnder != nil {
			abandoned = append(abandoned, w)
		}
	}
	return abandoned
}
