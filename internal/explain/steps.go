package explain

import (
	"time"

	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A step is a line of the timeline.
type step struct {
	shutdown.Step
	isSignal bool
	// neverRuns is true if SIGKILL comes first in the slowest shutdown.
	neverRuns bool
}

// stepsOf returns the budget's steps with the stop signal in its place among them.
func stepsOf(s *service.Service) []step {
	grace, hasGrace := s.Grace()
	signal := step{isSignal: true, Step: shutdown.Step{Name: s.SignalName(), Pos: s.Launch.At, Start: s.Before.Total, Length: shutdown.Instant}}
	if s.Launch.StopSignalAt.IsValid() {
		signal.Pos = s.Launch.StopSignalAt
	}
	if hasGrace {
		signal.Start = min(signal.Start, grace.Period)
	}
	steps := make([]step, 0, len(s.Budget.Steps)+1)
	for _, before := range s.Before.Steps {
		steps = append(steps, step{Step: before, neverRuns: hasGrace && before.Start >= grace.Period})
	}
	steps = append(steps, signal)
	for _, after := range s.Budget.Steps[len(s.Before.Steps):] {
		steps = append(steps, step{Step: after, neverRuns: hasGrace && startsTooLate(s, after.Start, grace.Period)})
	}
	return steps
}

// startsTooLate reports whether a step after the signal starts after SIGKILL.
// However long a hook takes, the kubelet leaves the program minimumGracePeriodInSeconds.
func startsTooLate(s *service.Service, start, grace time.Duration) bool {
	const leastAfterHook = 2 * time.Second
	return start >= grace && (s.Before.Total == 0 || start-s.Before.Total >= leastAfterHook)
}
