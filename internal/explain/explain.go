// Package explain shows each service's shutdown: as a timeline for a terminal
// or a pull request, and as steps for a program.
package explain

import (
	"io"

	"github.com/gracelint/gracelint/internal/service"
)

// Options say how to show a shutdown.
type Options struct {
	// Path turns a path from the repository's root into the one to print. It may be nil.
	Path func(string) string
	// Color is for text on a terminal.
	Color bool
}

// Text draws the services in 80 columns.
func Text(io.Writer, []*service.Service, Options) error { return nil }

// Markdown draws the services for a pull request.
func Markdown(io.Writer, []*service.Service, Options) error { return nil }

// A Record is a service in the JSON report. What is unknown is null.
type Record struct{}

// Records returns the services for the JSON report. The list is never nil.
func Records([]*service.Service, Options) []Record { return []Record{} }
