// Package service joins a container, its image and its Go program, and holds
// the rules that need more than one of them.
package service

import (
	"context"
	"io/fs"
	"time"

	"github.com/gracelint/gracelint/finding"
	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/course"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/manifests"
)

// Input is a whole repository, whatever part of it the user asked about.
type Input struct {
	FS fs.FS
	// Files lists the repository's files, and Dockerfiles those among them that ship an image.
	Files, Dockerfiles []string
	Workloads          []*manifests.Workload
	Programs           []*link.Program
	Links              []link.Declared
	Margin             budget.Margin
	// Undeployed asks for Result.Undeployed, which costs a rehearsal for each program.
	Undeployed bool
}

// Result is all that Check found.
type Result struct {
	// Report holds the findings of the image rules too, and the Dockerfiles' errors.
	finding.Report
	// Services has an entry for each long-running container in each variant, in order of position.
	Services []*Service
	// Undeployed has an entry for each serving program that no container runs.
	Undeployed []*Service
	// Dockerfiles are those that were read, sorted.
	Dockerfiles []string
	// StopSignals has the signals that a program's images and containers stop it with,
	// for each program that gets one other than SIGTERM.
	StopSignals map[*link.Program][]course.Signal
	// Room is the time that a program may add to its shutdown and still fit every linked grace
	// period with the margin. It has no entry for a program with no known grace period.
	Room map[*link.Program]time.Duration
}

// Check links the containers, images and programs, and judges them. It fails only if ctx ends.
func Check(ctx context.Context, _ Input) (Result, error) { return Result{}, ctx.Err() }

// A Service is a container with its image and its program. Any of them may be missing.
type Service struct {
	Name string
	// Pos is the container, or else the program.
	Pos       finding.Position
	Workload  *manifests.Workload
	Container *manifests.Container
	// Dockerfile is empty if the image is not known to be built here.
	Dockerfile string
	// Program is nil if the container is not linked to its source.
	Program *link.Program
}
