// Package config reads .gracelint.yml.
package config

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/repo"
)

// Config is the contents of .gracelint.yml. Every key is optional.
type Config struct {
	// Rules switches rules off, or gives all their findings another severity.
	Rules map[Rule]Level `json:"rules,omitempty"`
	// Margin is the time that a shutdown must leave to spare. By default it is
	// 5s or a fifth of the grace period, whichever is less.
	Margin *Duration `json:"margin,omitempty"`
	// DrainDelay is the time that the team's load balancers need to stop sending to a pod.
	DrainDelay Duration `json:"drainDelay,omitempty"`
	// Exclude lists the files and folders in which nothing is reported.
	Exclude []Glob `json:"exclude,omitempty"`
	// Ignore silences one rule in some files.
	Ignore []Ignore `json:"ignore,omitempty"`
	// Links ties images, Dockerfiles and programs together where nothing else does.
	Links []Link `json:"links,omitempty"`
	// Helm gives charts more values files than those found beside them.
	Helm []Chart `json:"helm,omitempty"`
	// Deployments states how programs are deployed, where no file that is read does.
	Deployments []Deployment `json:"deployments,omitempty"`
	// Libraries describes a team's own servers, pools and loggers.
	Libraries []known.Library `json:"libraries,omitempty"`

	// root is the repository's absolute path, with forward slashes.
	root string
}

// An Ignore silences one rule in some files.
type Ignore struct {
	// Rule is the rule to silence.
	Rule Rule `json:"rule"`
	// Path matches the files that the findings are in.
	Path Glob `json:"path"`
	// Reason says why they are acceptable.
	Reason string `json:"reason"`
}

// A Link ties together at least two of an image, a Dockerfile and a program.
type Link struct {
	// Image is the reference that the manifests use, with or without its tag.
	Image string `json:"image,omitempty"`
	// Dockerfile builds the image.
	Dockerfile File `json:"dockerfile,omitempty"`
	// Program is the folder of the main package that the image starts.
	Program Folder `json:"program,omitempty"`

	pos finding.Position
}

// A Chart is a Helm chart with values files that are given to it together.
type Chart struct {
	// Chart is the chart's folder.
	Chart Folder `json:"chart"`
	// Values are applied over the chart's own, the last one winning.
	Values []File `json:"values"`
}

// A Deployment is one way in which a program is run.
type Deployment struct {
	// Name is what reports call it; by default the name of the program's folder.
	Name string `json:"name,omitempty"`
	// Program is the folder of the main package.
	Program Placed[Folder] `json:"program"`
	// Grace is the time from the start of the shutdown to SIGKILL.
	Grace Placed[Duration] `json:"grace"`
	// PreStop is the part of that time which passes before the signal.
	PreStop Placed[Duration] `json:"preStop,omitzero"`
	// StopSignal is SIGTERM by default.
	StopSignal Placed[Signal] `json:"stopSignal,omitzero"`
	// Args are the program's arguments, after its name.
	Args []Placed[Text] `json:"args,omitempty"`
	// Env holds the program's variables.
	Env map[string]Placed[Text] `json:"env,omitempty"`

	pos finding.Position
}

// Placed is a single value with its place. Pos is not valid if the key is absent.
type Placed[T any] struct {
	Value T
	Pos   finding.Position
}

func (p *Placed[T]) place(pos finding.Position) reflect.Value {
	p.Pos = pos
	return reflect.ValueOf(&p.Value).Elem()
}

// The types of single values. Each is checked as it is read.
type (
	// A Rule is a rule's name.
	Rule finding.Rule
	// A Level is a severity, or Off.
	Level finding.Severity
	// A Duration is written as Go writes it, such as 5s.
	Duration time.Duration
	// A Glob is written relative to the configuration, and held as an absolute one.
	Glob string
	// A File is written relative to the configuration, and held as a name in the repository.
	File string
	// A Folder is like a File.
	Folder string
	// A Signal is a signal's name, with or without SIG, or its number on Linux.
	Signal string
	// A Text is taken as it is written, and may be empty.
	Text string
)

// Off is the level of a rule that reports nothing.
const Off Level = 0

var levels = map[string]Level{
	"off":     Off,
	"note":    Level(finding.SeverityNote),
	"warning": Level(finding.SeverityWarning),
	"error":   Level(finding.SeverityError),
}

// Validate reports an entry that ties nothing together.
func (l Link) Validate() error {
	given := slices.DeleteFunc([]string{l.Image, string(l.Dockerfile), string(l.Program)}, func(s string) bool { return s == "" })
	if len(given) < 2 {
		return errors.New("a link needs at least two of image, dockerfile and program")
	}
	return nil
}

// Pos returns the place of the entry.
func (l Link) Pos() finding.Position { return l.pos }

// Pos returns the place of the entry.
func (d Deployment) Pos() finding.Position { return d.pos }

// Find returns the path of the configuration file in dir or nearest above it, or "" if there is none.
func Find(dir string) (string, error) {
	for folder := range repo.Upward(dir) {
		var found []string
		for _, name := range repo.ConfigNames {
			if _, err := os.Lstat(filepath.Join(folder, name)); err == nil {
				found = append(found, name)
			}
		}
		if len(found) > 1 {
			return "", fmt.Errorf("%s has both %s; keep one", folder, strings.Join(found, " and "))
		}
		if len(found) == 1 {
			return filepath.Join(folder, found[0]), nil
		}
	}
	return "", nil
}

// Disable switches a rule off, by its name as a user typed it.
func (c *Config) Disable(name string) error {
	rule, err := ParseRule(name)
	if err != nil {
		return err
	}
	if c.Rules == nil {
		c.Rules = map[Rule]Level{}
	}
	c.Rules[Rule(rule)] = Off
	return nil
}

// IsOff reports whether a rule is switched off.
func (c *Config) IsOff(rule finding.Rule) bool {
	level, ok := c.Rules[Rule(rule)]
	return ok && level == Off
}

// Apply returns the findings whose rule is neither off nor ignored in their file, with the configured severities.
func (c *Config) Apply(findings []finding.Finding) []finding.Finding {
	var kept []finding.Finding
	for _, f := range findings {
		ignores := func(i Ignore) bool { return i.Rule == Rule(f.Rule) && c.matches(i.Path, f.Pos.File) }
		if c.IsOff(f.Rule) || slices.ContainsFunc(c.Ignore, ignores) {
			continue
		}
		if level, ok := c.Rules[Rule(f.Rule)]; ok {
			f.Severity = finding.Severity(level)
		}
		kept = append(kept, f)
	}
	return kept
}

// Excludes reports whether a file or folder of the repository is excluded.
func (c *Config) Excludes(name string) bool {
	return slices.ContainsFunc(c.Exclude, func(g Glob) bool { return c.matches(g, name) })
}

// matches reports whether g matches name, or a folder that it lies in.
func (c *Config) matches(g Glob, name string) bool {
	abs := path.Join(c.root, name)
	return doublestar.MatchUnvalidated(string(g), abs) || doublestar.MatchUnvalidated(string(g)+"/**", abs)
}
