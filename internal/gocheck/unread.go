package gocheck

import (
	"context"
	"regexp"
	"slices"

	"github.com/gracelint/gracelint/internal/explore"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/inputs"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// noteUnread keeps a budget from being exact where it rests on a default that an unread file may override.
func noteUnread(summary *shutdown.Summary, settings timeline.Settings) {
	for _, step := range slices.Concat(summary.PreStop, summary.Steps) {
		loss, overridable := settings.Overridable[step.SetAt]
		switch {
		case overridable:
		case step.Length == shutdown.Unknown && len(settings.Unread) > 0:
			loss = settings.Unread[0]
		default:
			continue
		}
		addUnknown(summary, finding.Skip{
			Pos: loss.Pos, Reason: "the time for " + step.Name + " may be set in " + loss.Reason,
			Remedy: "keep the configuration file in the repository, in the image or a ConfigMap, or set the time with a flag or a variable",
		})
	}
}

func addUnknown(summary *shutdown.Summary, skip finding.Skip) {
	if summary.AtLeast = true; !slices.Contains(summary.Unbounded, skip) {
		summary.Unbounded = append(slices.Clip(summary.Unbounded), skip)
	}
}

// aboutTime matches the variables that may hold a length of time.
var aboutTime = regexp.MustCompile(`(?i)time|delay|grace|drain|shutdown|stop|terminat|wait|sleep|period|duration|deadline|second|millis|_(secs?|ms)$`)

// noteUnseenVariables keeps a budget from being exact where a variable that is not seen may change it.
// It runs the shutdown again with no value known for those that the program asked for in vain.
func (p *Program) noteUnseenVariables(ctx context.Context, summary *shutdown.Summary, path explore.Path, reader *inputs.Reader) error {
	source := path.UnreadVariables
	if !summary.Handled || summary.AtLeast || !source.Pos.IsValid() && !path.Scenario.Launch.EnvIncomplete {
		return nil
	}
	doubted := slices.DeleteFunc(reader.Unset(), func(name string) bool { return !aboutTime.MatchString(name) })
	if len(doubted) == 0 {
		return nil
	}
	reader.Doubt(doubted)
	defer reader.Doubt(nil)
	path.Scenario.Launch.PreStopPath = shutdown.Setting{}
	other, err := explore.Slowest(ctx, p.code(), path)
	i := slices.IndexFunc(other.Steps, func(step shutdown.Step) bool { return step.Length == shutdown.Unknown })
	if err != nil || i < 0 {
		return err
	}
	skip := finding.Skip{
		Pos: other.Steps[i].Pos, Reason: "the time for " + other.Steps[i].Name + " may be set by a variable from a Secret, or from a source that is not in the repository",
		Remedy: "give that variable its value in the container's own env",
	}
	if source.Pos.IsValid() {
		skip.Pos, skip.Reason = source.Pos, "the time for "+other.Steps[i].Name+" may be set in "+source.Reason
	}
	addUnknown(summary, skip)
	return nil
}
