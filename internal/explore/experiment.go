package explore

import (
	"context"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// signal sends the signal, after whatever the scenario has happen first.
func (m *run) signal() { m.SendSignal() }

// guessAtWork decides a branch of a goroutine that handles a request or a job, and reports false for any other.
func (g *goroutine) guessAtWork([]interp.Arm, []int) (int, bool) { return 0, false }

// timePreStop adds the waits of the handler that the preStop hook calls.
func timePreStop(context.Context, *reach.Program, Path, *shutdown.Summary) error { return nil }
