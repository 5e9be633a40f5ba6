package gocheck

import (
	"slices"

	"github.com/gracelint/gracelint/internal/rehearse"
)

// A fate is what became of a server's request in flight, in a program that exited after the signal.
type fate int

const (
	// spared also stands for a fate that is not known.
	spared fate = iota
	undrained
	stopped
	// cutByServeError is an exit that a serve call's result led to.
	cutByServeError
	unawaited
)

func (t *trial) fateOf(s *rehearse.Server) fate {
	switch {
	case s.Stop != nil:
		return stopped
	case t.Outcome != rehearse.Exited, slices.ContainsFunc(s.Drains, func(d *rehearse.Drain) bool { return d.Finished || d.Awaited }):
		return spared
	case t.Exit.Blames != nil && len(t.Exit.Blames.Drains) > 0:
		return cutByServeError
	case len(s.Drains) == 0 || s.Drains[0].InMain:
		return undrained
	}
	return unawaited
}

// serversWith returns the main servers that met that fate.
func (t *trial) serversWith(f fate) []*rehearse.Server {
	return slices.DeleteFunc(t.MainServers(), func(s *rehearse.Server) bool { return t.fateOf(s) != f })
}

// exitCutsDrain reports whether the process ended in the middle of its shutdown, so that the rest never got to run.
func (t *trial) exitCutsDrain() bool {
	return len(t.serversWith(cutByServeError))+len(t.serversWith(unawaited)) > 0
}

// judgedServers returns the servers whose drains are judged. A fragment cannot tell side servers, nor see the serve call.
func (t *trial) judgedServers() []*rehearse.Server {
	if t.scope > fragment {
		return t.MainServers()
	}
	if !t.isLibrary() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Servers), func(s *rehearse.Server) bool { return s.Side })
}
