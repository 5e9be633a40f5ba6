package explore

import (
	"context"
	"maps"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A Precedent is what following a scenario has taught, for others that differ only in their settings.
type Precedent struct {
	read []*reach.Dependency
	// ran and outcome are those of a run that no search could better. Ran is nil if one could.
	ran     map[finding.Position]bool
	outcome timeline.Outcome
}

// Precedent returns what a path of [Follow] has taught.
func (p Path) Precedent() *Precedent {
	precedent := &Precedent{read: p.Scenario.Read}
	if len(p.Scenario.flips) == 0 {
		precedent.ran, precedent.outcome = p.Ran, p.Outcome
	}
	return precedent
}

// Cost returns the steps that the path took, with the runs that led up to it.
func (p Path) Cost() int { return p.cost }

// FollowLike is [Follow] with no search where the run goes as the precedent's did. That may be nil.
func FollowLike(ctx context.Context, program *reach.Program, scenario Scenario, like *Precedent) (Path, error) {
	if like == nil {
		return Follow(ctx, program, scenario)
	}
	if scenario.Read = like.read; like.ran != nil {
		path, err := retry(ctx, program, scenario)
		if err != nil || path.missing() == 0 || path.Outcome == like.outcome && maps.Equal(path.Ran, like.ran) {
			return path, err
		}
	}
	return Follow(ctx, program, scenario)
}
