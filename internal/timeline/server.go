package timeline

import (
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
)

// A Server is one server's part in a run.
type Server struct {
	// Kind is nil where a framework owns the server.
	Kind *known.Server
	// Made is where the program built it, if that was seen.
	Made finding.Position
	// Serve is its first serve call; Pos is invalid if it had none.
	Serve Site
	// Side is true if its routes are all for metrics, profiles or health.
	Side bool
	// Routes counts those that were seen to be added.
	Routes int
	// Setting is the flag or the variable that has to be given for it to run, if there is one.
	Setting string
	// Accepts is true if it is the program's own loop around Accept, which has no drain call.
	Accepts bool
	// Consumes is true if it takes its work from a queue, and has no listener.
	Consumes bool
	// StoppedEarly is true if the program stopped it before any signal, or may do so on a request.
	StoppedEarly bool
	// Ended is true if its serve calls have returned.
	Ended bool
	// Lost is true if code that could not be followed may stop it.
	Lost   bool
	Drains []*Drain
	// Stop is the call that cut it off after the signal, with no drain before it.
	Stop *Site
	// StoppedInMain is true if the main goroutine made that call.
	StoppedInMain bool
	// Closed is the call that closed its listener, and Delay how long the program waited before that.
	Closed finding.Position
	Delay  Delay
	// BaseContext is the function, in the field BaseField, that gave requests a context that ended while they ran, and Canceled says how.
	BaseContext finding.Position
	BaseField   string
	Canceled    *ContextEnd
	// OnlyStreams is true if a Streaming run found each of its routes to be a stream, apart from those for health.
	OnlyStreams bool
}

// A Delay is a time since the signal.
type Delay struct {
	Length time.Duration
	// AtLeast is true if Length is a lower bound.
	AtLeast bool
}

// Exceeds reports whether d is the longer one. One with no upper bound may be.
func (d Delay) Exceeds(other Delay) bool {
	if d.AtLeast != other.AtLeast {
		return d.AtLeast
	}
	return d.Length > other.Length
}

// Started reports whether a serve call was made.
func (s *Server) Started() bool { return s.Serve.Pos.IsValid() }

// A Drain is a call that waits for a server's requests.
type Drain struct {
	ContextUse
	Started, Ended Moment
	// Finished is true if the request in flight got to its end.
	Finished bool
	// Interrupted is true if its context was cancelled while it waited, and not before.
	Interrupted bool
	// InMain is true if the main goroutine made the call.
	InMain bool
	// Awaited is true if the exit waited for the call to return.
	Awaited bool
	// Unbounded is true if nothing would ever end the wait for a stuck request.
	Unbounded bool
}

// MainServers returns the running servers that the rules about serving and
// draining hold for: those that are no side servers, or else a side server
// that is the program's whole work and that the program drains.
func (t *Timeline) MainServers() []*Server {
	var main, drainedSide []*Server
	for _, s := range t.Servers {
		switch {
		case !s.Started() || s.StoppedEarly && s.Ended && len(s.Drains) == 0 && s.Stop == nil:
		case !s.Side:
			main = append(main, s)
		case len(s.Drains) > 0:
			drainedSide = append(drainedSide, s)
		}
	}
	if len(main) == 0 && len(t.Consumers) == 0 {
		return drainedSide
	}
	return main
}

// Serves reports whether the program runs a main server or consumes messages.
func (t *Timeline) Serves() bool { return len(t.MainServers())+len(t.Consumers) > 0 }

// TakesTraffic reports whether the program serves more than health, metrics and profiles, or consumes messages.
func (t *Timeline) TakesTraffic() bool {
	return len(t.Consumers) > 0 || slices.ContainsFunc(t.MainServers(), func(s *Server) bool { return !s.Side })
}
