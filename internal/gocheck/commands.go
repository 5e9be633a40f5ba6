package gocheck

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/rules"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A command is one of the things that a program's command line can have it do, with the faults of that.
type command struct {
	timeline.Command
	faults  map[fault]bool
	skipped []finding.Skip
}

// commands sorts the findings and skips of all paths by the command that has them.
func (s *survey) commands(report finding.Report) []*command {
	var commands []*command
	paths := map[string][]*timeline.Path{}
	for _, p := range s.Paths {
		if p.Scope == timeline.Fragment {
			continue
		}
		key := fmt.Sprint(p.Command.Words)
		if paths[key] == nil {
			commands = append(commands, &command{Command: p.Command, faults: map[fault]bool{}})
		}
		paths[key] = append(paths[key], p)
	}
	for _, c := range commands {
		if len(report.Findings)+len(report.Skipped) == 0 {
			break
		}
		alone := s.Program
		alone.Paths = paths[fmt.Sprint(c.Words)]
		own := rules.Check(&alone)
		c.skipped = own.Skipped
		for _, f := range own.Findings {
			c.faults[faultOf(f)] = true
		}
	}
	return commands
}

// commandOf returns the command with the most words that all stand in the launch or were chosen for it, or nil.
func commandOf(commands []*command, launch shutdown.Launch, chosen timeline.Command) *command {
	given := append(slices.Concat(chosen.Words...), path.Base(launch.Name.Text))
	for _, arg := range launch.Args {
		given = append(given, arg.Text)
	}
	lacks := func(spellings []string) bool {
		return !slices.ContainsFunc(spellings, func(word string) bool { return slices.Contains(given, word) })
	}
	var best *command
	for _, c := range commands {
		if !slices.ContainsFunc(c.Words, lacks) && (best == nil || len(c.Words) > len(best.Words)) {
			best = c
		}
	}
	return best
}

// Only its name and its help say what a command is for.
var (
	developmentName = regexp.MustCompile(`(?i)(^|[-_:])(dev|devel|develop|development|devserver|debug|local|demo|examples?|mock|fake|test|sandbox|playground|preview|docs?)($|[-_:])`)
	developmentHelp = regexp.MustCompile(`(?i)\b(for|during|in) (\w+ )?(development|testing|debugging|demos?)\b|\b(development|dev|testing) (only|server|mode)\b|\bnot for production\b|^\w+ ([\w-]+ ){0,3}documentation\b`)
)

func (c *command) isForDevelopment() bool {
	return len(c.Words) > 0 && (developmentHelp.MatchString(c.About) || slices.ContainsFunc(slices.Concat(c.Words...), developmentName.MatchString))
}
