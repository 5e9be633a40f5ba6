package shutdown

import "github.com/gracelint/gracelint/internal/finding"

// A Setting is an argument or a variable's value, with the place that gives it.
type Setting struct {
	Text string
	// Unknown marks a value that is set but cannot be read: a Secret, a placeholder.
	Unknown bool
	Pos     finding.Position
}

// A Launch is how a container starts a program. The zero value gives it nothing.
type Launch struct {
	// Name is os.Args[0]. Its Text is empty if it is not known.
	Name Setting
	// Args are the arguments after the program's name.
	Args []Setting
	Env  map[string]Setting
	// EnvIncomplete is true if variables beyond Env may be set, as by envFrom of a Secret.
	EnvIncomplete bool
	// Signal is the stop signal; 0 means SIGTERM.
	Signal Signal
	// ReadinessPath is the path of the HTTP readiness probe, if there is one.
	ReadinessPath string
	// PreStopPath is the path that the preStop hook requests from the program itself, if it does.
	PreStopPath Setting
	// Build is how the image compiles the program.
	Build Build
	// WorkingDir is absolute, or empty if it is not known.
	WorkingDir string
	// Files are those that the container has. It is nil if none is known.
	Files Files
	// KeepsRunning is true if the container is a service, and no job.
	KeepsRunning bool
	// Unshipped is true for a container of an example, a test or a development setup.
	Unshipped bool
	// Trace asks for Summary.Trace.
	Trace bool
}

// A Build holds what an image's go build adds to the source.
type Build struct {
	// Tags are sorted.
	Tags  []string
	NoCgo bool
	// Variables are the values of -ldflags -X, by "import/path.Name".
	Variables map[string]Setting
}

// Files gives what a container's file system is known to hold. It is safe for concurrent use.
type Files interface {
	// Read returns the file at an absolute path.
	Read(path string) (File, Presence)
}

// Presence says whether a container has a file.
type Presence int

const (
	// MaybePresent is a file that the repository does not show, such as one of a Secret or a base image.
	MaybePresent Presence = iota
	// Present is a file whose text is known.
	Present
	// Absent is a file that nothing puts there.
	Absent
)

// A File is a file of a container.
type File struct {
	Text string
	// Lines holds the place that gives each line of Text.
	Lines []finding.Position
}
