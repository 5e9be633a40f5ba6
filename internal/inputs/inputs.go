// Package inputs hands a container's launch to the runs of a program, and notes what they read of it.
// Another launch that gives the same answers can then share those runs.
//
// The runs never see where a setting is written, as that differs between containers that start alike.
// They get stand-in positions, which [Locate] turns into those of one launch.
package inputs

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Reader gives a launch to runs that follow one another. A nil Reader gives nothing.
type Reader struct {
	launch  shutdown.Launch
	asked   map[question]bool
	answers []answer
	used    []Setting
	seen    map[finding.Position]bool
	ignored map[finding.Position]bool
	doubted []string
}

// A Setting is a value of the launch that a run took.
type Setting struct {
	// Name is the flag or the variable, and empty for a line of a file.
	Name string
	Pos  finding.Position
}

type question struct {
	about subject
	name  string
}

type subject int

const (
	variable subject = iota
	namesWithPrefix
	namesWithSuffix
	file
)

type answer struct {
	question
	// state tells a missing or unreadable value from an empty one.
	state int
	text  string
}

// NewReader returns a reader of launch that withholds the ignored settings.
func NewReader(launch shutdown.Launch, ignored ...Setting) *Reader {
	r := &Reader{launch: launch, asked: map[question]bool{}, seen: map[finding.Position]bool{}, ignored: map[finding.Position]bool{}}
	for _, s := range ignored {
		r.ignored[s.Pos] = true
	}
	return r
}

// Key is equal for launches that differ at most in their variables, their files and their positions.
func Key(launch shutdown.Launch) string {
	launch = withStandIns(launch)
	launch.Env, launch.Files = nil, nil
	return fmt.Sprintf("%#v", launch)
}

// Key returns the [Key] of the reader's launch.
func (r *Reader) Key() string { return Key(r.launch) }

// Launch returns the launch with stand-in positions. Its variables and files are only to be had from the reader.
func (r *Reader) Launch() shutdown.Launch {
	launch := withStandIns(r.launch)
	launch.Env, launch.Files = nil, nil
	return launch
}

// Matches reports whether other, which has the same [Key], would have given all the answers that r has.
func (r *Reader) Matches(other shutdown.Launch) bool {
	return !slices.ContainsFunc(r.answers, func(a answer) bool { return a.put(other) != a })
}

// Used returns the settings that the runs took, in order.
func (r *Reader) Used() []Setting { return slices.Clip(r.used) }

// Use notes that a run takes the value at pos, and reports false if it is to do without.
func (r *Reader) Use(name string, pos finding.Position) bool {
	if r == nil || !isStandIn(pos) {
		return true
	}
	if !r.seen[pos] {
		r.seen[pos], r.used = true, append(r.used, Setting{name, pos})
	}
	return !r.ignored[pos]
}

// Variable returns an environment variable, if it is set.
func (r *Reader) Variable(name string) (shutdown.Setting, bool) {
	if r == nil {
		return shutdown.Setting{}, false
	}
	r.note(question{variable, name})
	if slices.Contains(r.doubted, name) {
		return shutdown.Setting{Unknown: true}, true
	}
	s, ok := r.launch.Env[name]
	s.Pos = finding.Position{File: variableMark + name, Line: 1}
	return s, ok && r.Use(name, s.Pos)
}

// Unset returns the variables that the runs have asked for, and that the launch does not set.
func (r *Reader) Unset() []string {
	var names []string
	for _, a := range r.answers {
		if a.about == variable && a.state == 0 {
			names = append(names, a.name)
		}
	}
	return names
}

// Doubt has those variables count as set to values that are not known, until it is called again.
func (r *Reader) Doubt(names []string) { r.doubted = names }

// VariablesWithPrefix returns the names of the variables that start with prefix, sorted.
func (r *Reader) VariablesWithPrefix(prefix string) []string {
	return r.names(question{namesWithPrefix, prefix})
}

// VariablesWithSuffix returns the names of the variables that end with suffix, sorted.
func (r *Reader) VariablesWithSuffix(suffix string) []string {
	return r.names(question{namesWithSuffix, suffix})
}

func (r *Reader) names(q question) []string {
	if r == nil {
		return nil
	}
	r.note(q)
	return q.names(r.launch)
}

// File returns the text of a file as the program names it, and a position whose lines stand for the file's.
func (r *Reader) File(name string) (string, finding.Position, shutdown.Presence) {
	if r == nil || !path.IsAbs(name) && r.launch.WorkingDir == "" {
		return "", finding.Position{}, shutdown.MaybePresent
	}
	if !path.IsAbs(name) {
		name = path.Join(r.launch.WorkingDir, name)
	}
	q := question{file, path.Clean(name)}
	r.note(q)
	a := q.put(r.launch)
	return a.text, finding.Position{File: fileMark + q.name}, shutdown.Presence(a.state)
}

func (r *Reader) note(q question) {
	if !r.asked[q] {
		r.asked[q], r.answers = true, append(r.answers, q.put(r.launch))
	}
}

// put returns what a launch answers.
func (q question) put(launch shutdown.Launch) answer {
	a := answer{question: q}
	switch q.about {
	case variable:
		if s, ok := launch.Env[q.name]; ok && s.Unknown {
			a.state = 2
		} else if ok {
			a.state, a.text = 1, s.Text
		}
	case file:
		if launch.Files != nil {
			f, presence := launch.Files.Read(q.name)
			a.state, a.text = int(presence), f.Text
		}
	default:
		a.text = strings.Join(q.names(launch), "=")
	}
	return a
}

func (q question) names(launch shutdown.Launch) []string {
	matches := strings.HasPrefix
	if q.about == namesWithSuffix {
		matches = strings.HasSuffix
	}
	var names []string
	for name := range maps.Keys(launch.Env) {
		if matches(name, q.name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
