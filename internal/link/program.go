package link

import (
	"context"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Program is a Go main package.
type Program struct {
	// Dir is its folder, "." for the repository's root.
	Dir        string
	ImportPath string
	// Module is the path of its module and ModuleDir the folder of the go.mod.
	// Both are empty for a program outside any module.
	Module, ModuleDir string
	// Pos is func main.
	Pos finding.Position
	// Serves is true if it can run a server or consume messages.
	Serves bool
	Code   Code
}

// Code tells how a program shuts down. It is safe for concurrent use.
type Code interface {
	Shutdown(context.Context, shutdown.Launch) (shutdown.Summary, error)
	// RunsChild reports whether it can start another program.
	RunsChild() bool
}

// String returns the program's folder as the go command takes it: "./cmd/api".
func (p *Program) String() string {
	if p.Dir == "." {
		return "."
	}
	return "./" + p.Dir
}
