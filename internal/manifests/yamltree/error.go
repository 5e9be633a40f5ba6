package yamltree

import (
	"errors"
	"io/fs"

	"github.com/gracelint/gracelint/internal/finding"
)

// Limits on YAML and JSON. The Kubernetes API takes no object above 3 MiB.
const (
	// MaxFileSize is in bytes.
	MaxFileSize = 32 << 20
	// MaxDocumentSize is in bytes.
	MaxDocumentSize = 4 << 20
	// MaxValues is how many values a document may have once its aliases are expanded.
	MaxValues = 500_000
	// MaxFileValues is the same for all the documents of a file.
	MaxFileValues = 2_000_000
	// MaxDepth is how deep values may nest.
	MaxDepth = 200
)

// An Error says why a file or a document could not be read.
type Error struct {
	Pos     finding.Position
	Message string
	// Limit is true if the input may be sound, but is past a limit.
	Limit bool
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Message }

// AsError returns err as an *Error, in the named file if it has no position of its own.
func AsError(file string, err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return &Error{Pos: finding.Position{File: file}, Message: err.Error()}
}

// Report returns the error as a skip if it is about a limit, and else as an error.
func (e *Error) Report() finding.Report {
	if e.Limit {
		return finding.Report{Skipped: []finding.Skip{{
			Pos: e.Pos, Reason: e.Message, Remedy: "make it smaller, or list it under exclude in .gracelint.yml",
		}}}
	}
	return finding.Report{Errors: []finding.Error{{Pos: e.Pos, Message: e.Message}}}
}
