// Package budget adds up the waits of a shutdown and holds them against a
// grace period. The command and the golangci-lint plugin share it.
package budget

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/gracelint/gracelint/internal/shutdown"
)

// Longest is the greatest length that a budget has. Sums stop there and do not overflow.
const Longest = 100 * 365 * 24 * time.Hour

// A Budget is the time from the start of a stop to the exit of the process.
// The zero value is a stop in which nothing has happened yet.
type Budget struct {
	// Steps are in order of their start, which counts from the start of the stop.
	Steps []shutdown.Step
	// Total is a lower bound if AtLeast is set.
	Total   time.Duration
	AtLeast bool
}

// Then returns b followed by a step, whose Start it sets.
func (b Budget) Then(step shutdown.Step) Budget {
	step.Start = 0
	return b.ThenProgram(shutdown.Summary{Steps: []shutdown.Step{step}, Total: step.Duration, AtLeast: step.Length == shutdown.Unknown})
}

// ThenProgram returns b followed by all that a program does after the signal.
func (b Budget) ThenProgram(c shutdown.Summary) Budget {
	steps := slices.Clip(b.Steps)
	for _, step := range c.Steps {
		step.Start, step.Duration = add(b.Total, step.Start), clamp(step.Duration)
		steps = append(steps, step)
	}
	return Budget{Steps: steps, Total: add(b.Total, c.Total), AtLeast: b.AtLeast || c.AtLeast}
}

// Beside returns the budget in which b and other run at the same time.
func (b Budget) Beside(other Budget) Budget {
	steps := slices.Concat(b.Steps, other.Steps)
	slices.SortStableFunc(steps, byStart)
	return Budget{Steps: steps, Total: max(b.Total, other.Total), AtLeast: b.AtLeast || other.AtLeast}
}

func byStart(a, b shutdown.Step) int { return cmp.Compare(a.Start, b.Start) }

// chosen is the part of the total that is left without the libraries' defaults.
func (b Budget) chosen() time.Duration {
	own := slices.DeleteFunc(slices.Clone(b.Steps), func(s shutdown.Step) bool { return s.LibraryDefault })
	return b.Total - (covered(b.Steps) - covered(own))
}

// covered is the time during which at least one of the steps runs.
func covered(steps []shutdown.Step) time.Duration {
	var sum, until time.Duration
	for _, s := range slices.SortedFunc(slices.Values(steps), byStart) {
		if end := s.Start + s.Duration; end > until {
			sum += end - max(s.Start, until)
			until = end
		}
	}
	return sum
}

func clamp(d time.Duration) time.Duration { return min(max(d, 0), Longest) }

func add(a, b time.Duration) time.Duration { return clamp(clamp(a) + clamp(b)) }

// FromSeconds converts a number of seconds, keeping it between 0 and Longest.
func FromSeconds(seconds float64) time.Duration {
	if math.IsNaN(seconds) {
		return 0
	}
	return time.Duration(math.Round(min(max(seconds, 0), Longest.Seconds()) * float64(time.Second)))
}

// Format writes a length in seconds, the unit of a grace period: "90s", "0.5s".
func Format(d time.Duration) string {
	return strconv.FormatFloat(float64(d.Round(time.Millisecond).Milliseconds())/1000, 'f', -1, 64) + "s"
}
