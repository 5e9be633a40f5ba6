package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

// about settles a finding on the server s. Every rule on a server's requests ends with it.
// The fault of one that serves only metrics, profiles or health is a note, unless it cuts something else short.
func (t *path) about(s *timeline.Server, f finding.Finding) finding.Finding {
	mainIsCut := slices.ContainsFunc(t.serversWith(cutByServeError), func(other *timeline.Server) bool { return !other.Side })
	switch {
	case s.Side && !mainIsCut && !t.sideServerCutsWork():
		f.Severity = finding.SeverityNote
		f.Message += " (this server has only metrics, profiles or health)"
	case s.Setting != "" && !s.Side:
		f.Message += " (this server runs when " + s.Setting + " is set)"
	}
	return f
}

// sideServerCutsWork reports whether a side server's serve call ends the process under a worker, or before a close that would save something.
func (t *path) sideServerCutsWork() bool {
	if t.Outcome != timeline.Exited || t.Exit.Blames == nil || !t.Exit.Blames.Side || len(t.Exit.Blames.Drains) == 0 || t.Exit.InMain {
		return false
	}
	return len(t.Consumers) > 0 || slices.ContainsFunc(t.Workers, func(w *timeline.Worker) bool { return w.CutOff }) ||
		slices.ContainsFunc(t.Resources, func(r *timeline.Resource) bool {
			_, written := t.unrun(closes(r))
			return r.Lasts && !r.Finished && r.Loses != known.LosesNothing && (written || r.Closed != 0)
		})
}
