package service

import (
	"cmp"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// UnknownParts says where and why the budget of a linked program is unknown or
// only a lower bound, or has no grace period to be held against.
func (s *Service) UnknownParts() []finding.Skip {
	if s.Program == nil {
		return nil
	}
	var parts []finding.Skip
	if w := s.Workload; w != nil && w.Grace.State == manifests.GraceUnknown {
		parts = append(parts, finding.Skip{
			Pos: w.Grace.Pos, Reason: "the value of " + w.Platform.GraceField() + " is not known", Remedy: "give it a value in the repository",
		})
	}
	for _, step := range s.hook.waits.Steps {
		if step.Length == shutdown.Unknown {
			parts = append(parts, s.unknownHookStep(step))
		}
	}
	if other := s.waitsFor; other != nil && other.Budget.AtLeast {
		parts = append(parts, finding.Skip{
			Pos: other.Pos, Reason: "the sidecar's signal waits for " + other.noun() + ", whose shutdown time is not known",
			Remedy: "see the reasons for that container, or link it to its program under links in .gracelint.yml",
		})
	}
	return append(parts, s.unknownProgramParts()...)
}

func (s *Service) unknownHookStep(step shutdown.Step) finding.Skip {
	remedy := "wait with preStop.sleep, or with a sleep of a fixed length"
	if s.Workload.Platform == manifests.Knative {
		remedy = "leave room in timeoutSeconds for the slowest request"
	}
	return finding.Skip{Pos: cmp.Or(step.Pos, s.Pos), Reason: step.Name + " takes an unknown time", Remedy: remedy}
}

func (s *Service) unknownProgramParts() []finding.Skip {
	if given := slices.Concat(s.Shutdown.Lost, s.Shutdown.Unbounded); len(given) > 0 {
		return given
	}
	if !s.Shutdown.Handled {
		return []finding.Skip{{
			Pos:    cmp.Or(s.Shutdown.SubscribedAt, s.Program.Pos),
			Reason: s.Program.Name() + " was not seen to shut down on " + s.SignalName(),
			Remedy: "have it catch " + s.SignalName() + ", finish its work and exit",
		}}
	}
	const remedy = "give the wait a timeout whose length is in the repository"
	var parts []finding.Skip
	for _, step := range s.Shutdown.Steps {
		if step.Length == shutdown.Unknown {
			parts = append(parts, finding.Skip{Pos: cmp.Or(step.Pos, s.Program.Pos), Reason: step.Name + " takes an unknown time", Remedy: remedy})
		}
	}
	if len(parts) == 0 && s.Shutdown.AtLeast {
		parts = append(parts, finding.Skip{Pos: s.Program.Pos, Reason: "the shutdown has a wait of unknown length", Remedy: remedy})
	}
	return parts
}
