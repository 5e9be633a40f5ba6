package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

var resourceNotClosed = rule{name: finding.ResourceNotClosed, needs: timeline.Whole, check: func(t *path) []finding.Finding {
	if t.Outcome != timeline.Exited {
		return nil
	}
	var findings []finding.Finding
	for _, r := range t.Resources {
		if r.Lasts && !r.Lost && (!r.Finished || r.Unflushed) && !t.closeExcused(r) {
			findings = append(findings, t.leftOpen(r))
		}
	}
	return findings
}}

// closeExcused reports whether nothing is lost, or another finding already says why the close did not run.
func (t *path) closeExcused(r *timeline.Resource) bool {
	if r.Loses == known.LosesNothing && !r.Unflushed && (r.Kind.Telemetry || r.Closed != 0) {
		return true
	}
	if r.Kind.FlushSuffices && t.flushedLast(r) {
		return true
	}
	_, written := t.unrun(closes(r))
	if !written && r.Closed == 0 {
		return false
	}
	return t.Exit.Guessed && !r.Finished || t.exitCutsDrain() ||
		slices.ContainsFunc(t.abandonedWorkers(), func(w *timeline.Worker) bool { return !r.Finished && slices.Contains(w.Uses, r) })
}

// flushedLast reports whether r was flushed when no request could add to it any more.
func (t *path) flushedLast(r *timeline.Resource) bool {
	return r.Flushed != 0 && !slices.ContainsFunc(t.MainServers(), func(s *timeline.Server) bool {
		return !s.Side && len(s.Drains) > 0 && s.Drains[0].Ended > r.Flushed
	})
}

func closes(r *timeline.Resource) func(known.Call) bool {
	return func(entry known.Call) bool {
		return (entry.Role == known.Close || entry.Role == known.AsyncClose) && entry.Resource.Noun == r.Kind.Noun
	}
}

func (t *path) leftOpen(r *timeline.Resource) finding.Finding {
	severity, loss := finding.SeverityWarning, "what it has buffered is lost"
	switch {
	case r.Unflushed:
	case r.Loses == known.LosesNothing:
		severity, loss = finding.SeverityNote, "its connections are dropped without notice"
	case r.Loses == known.LosesMessages:
		loss = "its last messages are delivered again, or wait until the broker gives up on it"
	}
	closing := "Close"
	if len(r.Kind.Close) > 0 {
		closing = strings.TrimSuffix(ir.BareName(r.Kind.Close[0]), "*")
	}
	f := at(r.Open, severity, "", "")
	var how string
	switch {
	case r.Closed != 0 && !r.Finished:
		how, f.Help = "is still closing when "+exitWords(t.Exit), "wait until "+r.Close.Text+" has finished its work"
		relate(&f, r.Close.Pos, "the close starts here")
	case r.Closed != 0:
		flush := ir.BareName(r.Kind.Flush[0])
		how, f.Help = "is closed with no "+flush, "call "+flush+" before "+r.Close.Text
		relate(&f, r.Close.Pos, "it is closed here")
	default:
		how, f.Help = "is still open when "+exitWords(t.Exit), "call "+closing+" after the drain and before the process ends"
		if use, ok := t.unrun(closes(r)); ok && use.Deferred && !t.Exit.Returned {
			f.Help = "return from main, or close it first: " + t.Exit.Text + " runs no deferred calls"
			relate(&f, t.Exit.Pos, "the process ends here")
		} else if !ok && t.Exit.Returned && severity > finding.SeverityNote && len(r.Kind.Flush) == 0 {
			// A pool loses nothing, and its Close may wait for ever.
			kind := finding.FixDeferClose
			if r.Kind.Telemetry {
				kind = finding.FixDeferShutdown
			}
			f.Request = fixRequestWith(r.Open, kind, closing)
		}
	}
	f.Message = fmt.Sprintf("the %s from %s %s, so %s", noun(r), r.Open.Text, how, loss)
	return f
}
