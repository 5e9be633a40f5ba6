package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/timeline"
)

// An outcome is what became of a server's request in flight, in a program that exited after the signal.
type outcome int

const (
	// spared also stands for an outcome that is not known.
	spared outcome = iota
	undrained
	stopped
	// cutByServeError is an exit that a serve call's result led to.
	cutByServeError
	unawaited
)

func (t *path) requestOutcome(s *timeline.Server) outcome {
	switch {
	case s.Stop != nil:
		return stopped
	case s.Accepts, t.Outcome != timeline.Exited, slices.ContainsFunc(s.Drains, func(d *timeline.Drain) bool { return d.Finished || d.Awaited }):
		return spared
	case t.Exit.Blames != nil && len(t.Exit.Blames.Drains) > 0:
		return cutByServeError
	case len(s.Drains) == 0 || s.Drains[0].InMain:
		return undrained
	}
	return unawaited
}

// serversWith returns the main servers that met that outcome.
func (t *path) serversWith(f outcome) []*timeline.Server {
	return slices.DeleteFunc(t.MainServers(), func(s *timeline.Server) bool { return t.requestOutcome(s) != f })
}

// exitCutsDrain reports whether the process ended in the middle of its shutdown, so that the rest never got to run.
func (t *path) exitCutsDrain() bool {
	return len(t.serversWith(cutByServeError))+len(t.serversWith(unawaited)) > 0 || t.sideServerCutsWork()
}

// judgedServers returns the servers whose drains are judged. A fragment cannot tell side servers, nor see the serve call.
func (t *path) judgedServers() []*timeline.Server {
	if t.Scope > timeline.Fragment {
		return t.MainServers()
	}
	if !t.IsLibrary() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Servers), func(s *timeline.Server) bool { return s.Side })
}
