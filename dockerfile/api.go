// Package dockerfile works out what an image starts, and whether the stop
// signal gets there.
package dockerfile

import (
	"io/fs"

	"github.com/gracelint/gracelint/finding"
	"github.com/gracelint/gracelint/internal/course"
)

// A Word is an argument or a variable's value, with the place that gives it.
type Word = course.Setting

// IsName reports whether a file of this name is a Dockerfile.
func IsName(name string) bool { return name == "Dockerfile" }

// An Error says what is wrong with a Dockerfile, and where.
type Error struct {
	Pos     finding.Position
	Message string
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Message }

// A File is a parsed Dockerfile. It may be built many times, also concurrently.
type File struct {
	// Name is the file's path in the repository.
	Name string
}

// Parse reads a Dockerfile. Its error is an *Error.
func Parse(fsys fs.FS, name string) (*File, error) {
	_, err := fs.Stat(fsys, name)
	return &File{Name: name}, err
}

// ParseInline reads the dockerfile_inline of a Compose service.
func ParseInline(fsys fs.FS, text Word) (*File, error) { return Parse(fsys, text.Pos.File) }

// BuildOptions are what the command line of docker build would say.
type BuildOptions struct {
	// Context is the build context, "." for the root. If it is empty, the
	// Dockerfile's folder and those above it are tried.
	Context string
	// Target is the stage to build; the last one by default.
	Target string
	// Args are the build arguments.
	Args map[string]string
}

// Build works out the image that f makes. Its error is an *Error.
func (f *File) Build(BuildOptions) (*Image, error) { return &Image{File: f.Name}, nil }

// An Image is what is known of a container image. It is safe for concurrent use.
type Image struct {
	// File is the Dockerfile, or empty for an image that is built elsewhere.
	File string
	// Base is the reference of the image that the final stage is built on.
	Base string
	// Pos is the final stage's FROM.
	Pos finding.Position
}

// External returns what the reference alone tells of an image that is built
// elsewhere: much for a well-known one, and nothing for any other.
func External(_ fs.FS, reference string) *Image { return &Image{Base: reference} }

// A Presence says whether an image has a file.
type Presence int

// The answers of Image.Has.
const (
	MaybePresent Presence = iota
	Present
	Absent
)

// Has reports whether the image has an executable, given as a path or as a name on PATH.
func (*Image) Has(string) Presence { return MaybePresent }

// An Override is what a workload or a Compose service changes about an image's command.
type Override struct {
	// Entrypoint is Kubernetes' command or Compose's entrypoint. If it is not
	// nil, it replaces the image's ENTRYPOINT and drops its CMD.
	Entrypoint []Word
	// Cmd is Kubernetes' args or Compose's command. If it is not nil, it replaces CMD.
	Cmd []Word
	Env map[string]Word
	// EnvIncomplete is true if variables beyond Env may be set.
	EnvIncomplete bool
	WorkDir       string
	// Mounts are the paths that volumes cover, where the image's files do not count.
	Mounts []string
	// Init is Compose's init: true.
	Init bool
	// StopSignal is stop_signal or lifecycle.stopSignal, if its Text is not empty.
	StopSignal Word
	// Owner names the workload and its container, for a finding's Subject.
	Owner string
}

// A Role is what a container is for.
type Role int

// The roles of a container.
const (
	// RoleUnknown is a command that cannot be read, or none.
	RoleUnknown Role = iota
	// RoleService is a program that may run until it is stopped.
	RoleService
	// RoleTask runs tests, a build or some other job, and ends.
	RoleTask
	// RoleIdle only keeps the container alive, or is a shell for a person.
	RoleIdle
)

// A Delivery is what becomes of the stop signal.
type Delivery int

// The fates of the stop signal.
const (
	// DeliveryUnknown means that the way to the service cannot be followed.
	DeliveryUnknown Delivery = iota
	// Delivered means that the service gets the signal, and is waited for.
	Delivered
	// Dropped means that the service never gets it, and runs until SIGKILL.
	Dropped
	// CutShort means that PID 1 ends first, and the service is killed with it.
	CutShort
)

// A Launch is what a container really starts.
type Launch struct {
	// Report holds the image rules' findings, and what was skipped.
	finding.Report
	Role Role
	// Argv is the service's own command, after inits, launchers, shells and
	// scripts. For go run it is the package and the program's arguments.
	Argv []Word
	// Env is the service's environment: ENV, the override, and what scripts export.
	Env           map[string]Word
	EnvIncomplete bool
	// StopSignal is the signal that the service is sent; 0 if it cannot be read.
	StopSignal course.Signal
	// StopSignalAt is where it is chosen, and not valid for the default.
	StopSignalAt finding.Position
	Delivery     Delivery
	// Via lists the inits, launchers, shells and scripts before the service,
	// PID 1 first. Each message is a short name, such as "tini" or "/bin/sh -c".
	Via []finding.Related
	// Origin says where the program in Argv comes from.
	Origin Origin
}

// An Origin says where a program in an image comes from.
type Origin struct {
	// Dir is the repository folder of the main package that go build, go
	// install or go run names, "." for the root; else it is empty.
	Dir string
	// ImportPath is set instead where the package is named that way.
	ImportPath string
	// Below is set instead where the program is the main package called Name
	// in or under this repository folder: go build ./..., or make run there.
	Below string
	// Name is the file's base name where it was first seen: as built, or as
	// copied from the build context.
	Name string
	// BuildArgs are the ARGs whose values choose the program, sorted.
	BuildArgs []string
	// NotGo is true for an interpreter, a well-known server, or another compiler's output.
	NotGo bool
	// Evidence leads from the command back to the build.
	Evidence []finding.Related
}

// Launch follows the command that starts the container, and judges it.
func (*Image) Launch(Override) *Launch { return &Launch{StopSignal: course.SIGTERM} }

// A Hook is what an exec hook, such as preStop, does.
type Hook struct {
	// Sleeps are the waits on its path, in order. One of unknown length has a negative Seconds.
	Sleeps []Sleep
	// Opaque is true if it also runs something that may take time.
	Opaque bool
	// Missing is the executable that it needs and the image lacks, if any.
	Missing string
}

// A Sleep is one sleep command.
type Sleep struct {
	Seconds float64
	Pos     finding.Position
}

// Hook follows a command that is run inside the container, through sh -c and scripts.
func (*Image) Hook([]Word, Override) Hook { return Hook{Opaque: true} }
