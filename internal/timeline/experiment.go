package timeline

// An Experiment is something that is done to a program beside sending it the signal. Each is a run
// of its own, so that it disturbs no other finding and no budget. The zero value does nothing.
type Experiment struct {
	Kind ExperimentKind
	// Receiver is which of the goroutines that wait on the signal's channel gets the signal, from 0.
	Receiver int
	// Avoid lists the endpoints that get no request, since an earlier run found that they stop the program.
	Avoid []int
}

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
	// PreStop times the request of the preStop hook, and sends no signal.
	PreStop
)
