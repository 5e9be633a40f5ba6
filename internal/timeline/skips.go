package timeline

import (
	"cmp"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// Skips lists where the run lost track of a server or of the signal.
func (t *Timeline) Skips() []finding.Skip {
	losses := slices.Clone(t.Losses)
	running := slices.ContainsFunc(t.MainServers(), func(s *Server) bool { return !s.StoppedEarly }) || len(t.Consumers) > 0
	switch {
	case len(losses) > 0 || !running:
	case t.Outcome == Unhandled && t.Doubtful:
		losses = append(losses, Loss{t.MainWaitsAt, "no subscription to a stop signal was seen, but code that is not followed may make one"})
	case t.Outcome == Hung && t.Doubtful:
		losses = append(losses, Loss{t.MainWaitsAt, "the shutdown is not followed past this wait, which code that is not followed may end"})
	case t.Outcome == EndedEarly && !t.Exit.Returned || t.Outcome == EndedEarly && t.MayBlock:
		losses = append(losses, Loss{cmp.Or(t.Exit.Via.Pos, t.Exit.Pos), "the program seems to end here before any signal, so its shutdown is not followed"})
	}
	skips := make([]finding.Skip, len(losses))
	for i, loss := range losses {
		skips[i] = Skip(loss)
	}
	return skips
}

// Skip describes a loss to the user.
func Skip(loss Loss) finding.Skip {
	return finding.Skip{
		Pos: loss.Pos, Reason: loss.Reason,
		Remedy: "check this part of the shutdown by reading; if a library is involved, describe it under libraries: in .gracelint.yml",
	}
}
