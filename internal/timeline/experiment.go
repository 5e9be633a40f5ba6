package timeline

import "github.com/gracelint/gracelint/internal/finding"

// An Experiment is something that is done to a program beside sending it the signal. Each is a run
// of its own, so that it disturbs no other finding and no budget. The zero value does nothing.
type Experiment struct {
	Kind ExperimentKind
	// Receiver is which of the Receivers gets the signal, for Racing.
	Receiver int
	// Avoid lists the endpoints that get no request, since an earlier run found that they stop the program.
	Avoid []int
}

// Background stands among the endpoints for the program's loops, consumers and schedulers.
const Background = -1

// An ExperimentKind says what is done.
type ExperimentKind int

// The experiments.
const (
	// Busy puts requests through the routes and lets the tickers tick, so that there is work in hand as the signal comes.
	Busy ExperimentKind = iota + 1
	// Streaming opens each stream just before the signal, and keeps its client there.
	Streaming
	// Waking ends the waits of the goroutines that have not seen the signal, to show whether the exit waits for them.
	Waking
	// Racing gives the signal to another of the goroutines that wait on its channel.
	Racing
	// PreStop times the request of the preStop hook, and sends no signal.
	PreStop
)

// Leads say which experiments may show something.
type Leads struct {
	// HasWork is true if a route, a consumer or a loop may start work or store something, and HasStreams if a route may wait.
	HasWork, HasStreams bool
	// MayOversleep is true if a loop was in a long wait as the signal came, and ReadsBlindly if one reads a connection that has no deadline.
	MayOversleep, ReadsBlindly bool
	// RanChild is true if the program of a container that stays up waited for a child, which was taken to end.
	RanChild bool
	// Parts are where the goroutines that were running as the signal came were started, and where the handlers are.
	Parts []finding.Position
	// Receivers are the places where goroutines were waiting on the signal's channel as it came.
	Receivers []finding.Position
	// Spoilers holds the endpoint whose request stopped the program before the signal, if one did.
	Spoilers []int
}
