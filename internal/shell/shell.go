// Package shell works out whether a command line or a script gets its shell
// out of the way of the stop signal.
//
// It runs the script on paper, one path at a time, with real values where they
// are known. A condition that cannot be decided gets its likelier answer, and
// the other answer in a later run. Where the service runs in the background,
// the path is run once more with the signal arriving as the shell waits.
package shell

import (
	"fmt"
	"path"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// Limits on what is read and run.
const (
	// MaxSize is the size in bytes of the largest script, and of the longest value.
	MaxSize = 256 << 10
	// MaxSteps is how much work one Budget allows.
	MaxSteps = 2_000_000
	// MaxDepth is how deep statements, functions and sourced files may nest.
	MaxDepth = 1000
	// MaxPaths is how many ways through one script are followed.
	MaxPaths = 128

	maxLaps    = 64  // of one loop
	maxPattern = 256 // bytes
)

// A Word is an argument or a variable's value.
type Word struct {
	// Text holds a reference such as ${NAME} for each part that is unknown.
	Text    string
	Unknown bool
	// Pos is where the word is written, and SetAt where the variable in it was set.
	Pos, SetAt finding.Position

	// assumed marks a text that holds only while some variable stays unset.
	assumed bool
}

// Base returns the last element of a word that is a path.
func (w Word) Base() string {
	if w.Text == "" {
		return ""
	}
	return path.Base(w.Text)
}

// A Dialect is the program behind a shell's name.
type Dialect int

// The shells whose behaviour is known.
const (
	AnyShell Dialect = iota
	Dash
	Bash
	Ash
)

func (d Dialect) String() string {
	return [...]string{"the shell", "dash", "bash", "BusyBox ash"}[d]
}

// A Purpose is what a command is for.
type Purpose int

// The purposes of a command.
const (
	// Chore is a small utility, such as mkdir, that is never a container's reason to run.
	Chore Purpose = iota
	// Task does a job and ends: a test, a build, a migration.
	Task
	// Idle only keeps the container alive, or waits for a person.
	Idle
	// Unreadable could be anything, even more shell code.
	Unreadable
	// Program may be a service.
	Program
	// Server shows by its name or arguments that it is one.
	Server
)

// Serves reports whether the command may be a service.
func (p Purpose) Serves() bool { return p >= Program }

// A System is what a script finds around it.
type System interface {
	// Read returns the script at an absolute path or on PATH, or nil if it is not known.
	Read(name string) *Source
	// Exists reports whether a file is sure to be at an absolute path.
	Exists(name string) bool
	Purpose(*Command) Purpose
}

// NoSystem is the System of a script in a build: it reads no file, and each command is a Task.
type NoSystem struct{}

// Read knows no script.
func (NoSystem) Read(string) *Source { return nil }

// Exists knows no file.
func (NoSystem) Exists(string) bool { return false }

// Purpose is always Task.
func (NoSystem) Purpose(*Command) Purpose { return Task }

// A Stop is how the stop signal comes to a process.
type Stop struct {
	// Signal is 0 if it is not known.
	Signal shutdown.Signal
	// Group is true if the process's children are sent the signal too.
	Group bool
	// Child is false for PID 1, which the kernel shields from a signal that it does not handle.
	Child bool
}

// A Script is one shell process: its code, and what it starts with.
type Script struct {
	Source *Source
	// Inline is true for the argument of -c, whose last command some shells exec by themselves.
	Inline  bool
	Dialect Dialect
	// ErrExit is the option -e.
	ErrExit bool
	// Name is $0, and Args are $1 and on.
	Name Word
	Args []Word
	Env  map[string]Word
	// EnvIncomplete is true if variables beyond Env are likely to be set.
	EnvIncomplete bool
	Dir           string
	Stop          Stop
	System        System
	Budget        *Budget
}

// A Command is a program that a script starts.
type Command struct {
	Args []Word
	Dir  string
	// Exports are the variables that the script has added to its own environment.
	Exports       map[string]Word
	EnvIncomplete bool
	Pos           finding.Position
	// Output is the file that standard output replaces, and Input the text of a heredoc.
	Output string
	Input  *Word
	// Background is true after &, and Repeated in a loop with no fixed number of laps.
	Background, Repeated bool

	outputs  []string // the files that its redirections write
	at       place
	offset   int  // of the first word, in at.source
	indirect bool // a variable names the program
	replaces bool // it is started by exec
	waits    bool // it is the builtin wait
	awaited  []*job
	traps    traps
}

// ErrSteps says that a Budget is used up.
var ErrSteps = fmt.Errorf("following the script takes more than the limit of %d steps", MaxSteps)

// A Budget bounds the work on scripts that call one another. The zero value is full.
type Budget struct{ spent int }

// Spend takes n steps, and reports whether there were so many left.
func (b *Budget) Spend(n int) bool {
	b.spent += n
	return b.spent <= MaxSteps
}

// An Error says why a script cannot be followed.
type Error struct {
	Pos     finding.Position
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s", e.Pos, e.Message) }

// Resolve returns name as an absolute path, seen from dir.
func Resolve(dir, name string) string {
	if path.IsAbs(name) || len(name) > 0 && name[0] == '$' {
		dir = "/" // a variable at the start most likely holds an absolute path
	}
	return path.Join("/", dir, name)
}
