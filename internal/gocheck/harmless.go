package gocheck

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/timeline"
)

// harmless lists the experiments that have shown nothing on a program as it is with nothing given, where guesses turn
// on all that they can. A launch that runs no other parts is spared them, which is most of what they cost.
type harmless []harmlessRun

type harmlessRun struct {
	kind  timeline.ExperimentKind
	parts []finding.Position
}

// add keeps an experiment on the path base, if its result is one that no rule would report whatever the timeouts are.
func (h *harmless) add(kind timeline.ExperimentKind, base, result *timeline.Timeline) {
	if result.Outcome != timeline.Exited {
		return
	}
	switch kind {
	case timeline.Busy:
		if len(result.LostTasks)+len(result.CanceledJobs)+len(result.CanceledRequests)+len(result.ClosedQueues)+len(result.LateAcks) == 0 {
			*h = append(*h, harmlessRun{kind, base.Parts})
		}
	case timeline.Streaming:
		onlyHijacks := !slices.ContainsFunc(result.OpenStreams, func(s timeline.Stream) bool { return !s.Hijack.Pos.IsValid() })
		if onlyHijacks && len(result.OpenStreams) == len(result.StreamHandlers) && !slices.ContainsFunc(result.Servers, func(s *timeline.Server) bool { return s.OnlyStreams }) {
			*h = append(*h, harmlessRun{kind, base.Parts})
		}
	}
}

// covers reports whether the experiment would show nothing on base either.
func (h harmless) covers(kind timeline.ExperimentKind, base *timeline.Timeline) bool {
	return slices.ContainsFunc(h, func(run harmlessRun) bool {
		return run.kind == kind && !slices.ContainsFunc(base.Parts, func(pos finding.Position) bool { return !slices.Contains(run.parts, pos) })
	})
}
