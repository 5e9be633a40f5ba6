// Package platforms reads the deployments that are neither Kubernetes objects nor
// Compose files, and gives the same workloads as those do.
package platforms

import (
	"context"
	"io/fs"

	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/manifests"
)

// Input is what to read. All paths are slash paths in FS.
type Input struct {
	FS fs.FS
	// Files lists the repository's files, of every kind.
	Files []string
	// Deployments are those that the configuration states.
	Deployments []config.Deployment
}

// Read reads every platform's files. Its error is the context's; all else is in the reading.
func Read(ctx context.Context, in Input) (manifests.Reading, error) {
	var all manifests.Reading
	for _, d := range in.Deployments {
		all.Workloads = append(all.Workloads, stated(d))
		all.Files = append(all.Files, d.Pos().File)
	}
	return all, ctx.Err()
}
