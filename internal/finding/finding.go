// Package finding holds what every part of gracelint reports: findings, fixes,
// places that were skipped, and errors. It prints nothing.
package finding

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// A Position is a place in a file. The command names files relative to the
// repository's root, with forward slashes. Lines and columns start at 1, and
// columns count bytes; 0 means that only the file, or the line, is known.
type Position struct {
	File   string
	Line   int
	Column int
}

// IsValid reports whether p names a file.
func (p Position) IsValid() bool { return p.File != "" }

// InDependency reports whether p lies in code that the repository only uses. Such
// a file is named "module@version/file.go" or "std/net/http/server.go", and cannot be opened.
func (p Position) InDependency() bool {
	// The interpreter asks at each call, so this reads the name once and allocates nothing.
	if at := strings.IndexByte(p.File, '@'); at > 0 && startsWithVersion(p.File[at+1:]) {
		return true
	}
	return strings.HasPrefix(p.File, "std/") && strings.HasSuffix(p.File, ".go")
}

// startsWithVersion reports whether a path's first folder is a version such as v1.2.3 or v0.0.0-date-commit.
func startsWithVersion(path string) bool {
	i := 0
	for _, before := range [...]byte{'v', '.', '.'} {
		if i+1 >= len(path) || path[i] != before || !isDigit(path[i+1]) {
			return false
		}
		for i++; i < len(path) && isDigit(path[i]); {
			i++
		}
	}
	return strings.IndexByte(path[i:], '/') >= 0
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// String returns "file:line", or the file alone.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Compare orders positions by file, line and column.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
}

// A Finding is one fault, placed on the line to edit.
type Finding struct {
	Rule     Rule
	Severity Severity
	Pos      Position
	// Message says what goes wrong. It stands alone on one line.
	Message string
	// Help says what to change.
	Help string
	// Related are the other places that explain it, in the order they happen.
	Related []Related
	// Fix is nil where no edit is sure to fix the fault.
	Fix *Fix
	// Request asks a driver for a Fix to Go source.
	Request FixRequest
	// Subject tells this fault from others of its rule in its file, in words
	// that survive moved lines and changed numbers: a function and a server,
	// a workload and a container. Fingerprints are made from it.
	Subject string
	// Excess is how far a budget goes past what its rule allows. A baseline
	// does not hide a finding whose excess has grown.
	Excess time.Duration
	// Occurrences are the containers and images that have the fault. A finding of a Go
	// rule has none if it holds however its program is started.
	Occurrences []Occurrence
	// Programs are the folders of the main packages whose code has the fault, sorted.
	Programs []string
	// OtherSubjects are those of the findings that were merged into this one.
	OtherSubjects []string
}

// An Occurrence is a fault as one container has it in one variant, or one image or program that no container runs.
type Occurrence struct {
	// Workload is where the workload is named, and not valid if there is none. Name is its name.
	Workload Position
	Name     string
	// Container is empty for a fault of the whole workload.
	Container string
	// Variant is the overlay, values files or Compose override, and Root the folder of the
	// chart or overlay, or the first Compose file. Both are empty for a plain manifest.
	Variant, Root string
	// Unshipped is true if the workload is for examples, tests or local development.
	Unshipped bool
	// Dockerfile and Program, a folder, are what it runs. Either may be empty.
	Dockerfile, Program string

	Severity Severity
	Excess   time.Duration
}

// A Related place explains a finding.
type Related struct {
	Pos     Position
	Message string
	// Takes is the length of a term of a budget, such as "5s" or "?"; else it is empty.
	Takes string
}

// A Fix is a set of edits that are applied together or not at all.
type Fix struct {
	// Title starts with a verb.
	Title string
	Edits []Edit
}

// An Edit replaces the bytes from Start up to End of a file as it is on disk.
type Edit struct {
	File       string
	Start, End int
	Text       string
}

// MarshalText returns the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a severity's name.
func (s *Severity) UnmarshalText(text []byte) error {
	for *s = SeverityNote; *s <= SeverityError; *s++ {
		if s.String() == string(text) {
			return nil
		}
	}
	return fmt.Errorf("a severity is note, warning or error, not %.20q", text)
}
