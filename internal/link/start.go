package link

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// Start returns what the program is started with, as far as the image and the container's command say.
// Links with the same image and mounts have the same Files, which is a pointer.
func (k *Link) Start() shutdown.Launch {
	launch := shutdown.Launch{
		Env: k.Launch.Env, EnvIncomplete: k.Launch.EnvIncomplete, Build: k.build, WorkingDir: k.Launch.Dir,
		KeepsRunning: k.Launch.KeepsRunning,
	}
	if k.files != nil {
		launch.Files = k.files
	}
	argv := k.Launch.Argv
	if len(argv) > 1 {
		launch.Args = argv[1:]
	}
	// A name with no place is only a stand-in, and go run chooses one of its own.
	if len(argv) > 0 && argv[0].Pos.IsValid() && !k.Launch.Origin.GoRun && !gobuild.IsOpen(path.Base(argv[0].Text)) && argv[0].Text != "" {
		launch.Name = shutdown.Setting{Text: argv[0].Text, Pos: argv[0].Pos}
	}
	return launch
}

// HasSleep reports whether the container is known to have sleep on its PATH.
func (k *Link) HasSleep() bool {
	return !slices.ContainsFunc(k.images(), func(image *dockerfile.Image) bool { return image.Has("sleep") != dockerfile.Present })
}

// images returns those that the container's image is one of.
func (k *Link) images() []*dockerfile.Image {
	if len(k.candidates) == 0 {
		return []*dockerfile.Image{k.Image}
	}
	images := make([]*dockerfile.Image, len(k.candidates))
	for i, b := range k.candidates {
		images[i] = b.image
	}
	return images
}

// containerFiles are the files that a program finds.
type containerFiles struct {
	fsys fs.FS
	// written are the paths that scripts write before the program starts.
	written []string
	mounts  []manifests.Mount
	// derived is the image that adds to one of images, or nil.
	derived *dockerfile.Image
	images  []*dockerfile.Image

	mu    sync.Mutex
	known map[string]readResult
}

type readResult struct {
	file     shutdown.File
	presence shutdown.Presence
}

// Read returns the file at an absolute path.
func (f *containerFiles) Read(name string) (shutdown.File, shutdown.Presence) {
	f.mu.Lock()
	defer f.mu.Unlock()
	result, done := f.known[name]
	if !done {
		result.file, result.presence = f.find(path.Clean(name))
		f.known[name] = result
	}
	return result.file, result.presence
}

func (f *containerFiles) find(name string) (shutdown.File, shutdown.Presence) {
	if slices.ContainsFunc(f.written, func(written string) bool { return dockerfile.Covers(written, name) }) {
		return shutdown.File{}, shutdown.MaybePresent
	}
	if file, presence, covered := manifests.ReadMounted(f.fsys, f.mounts, name); covered {
		return file, presence
	}
	if f.derived != nil {
		if file, presence := f.derived.Read(name); presence == shutdown.Present {
			return file, presence
		}
	}
	file, presence := f.images[0].Read(name)
	for _, image := range f.images[1:] {
		if other, there := image.Read(name); there != presence || other.Text != file.Text {
			return shutdown.File{}, shutdown.MaybePresent
		}
	}
	return file, presence
}

// giveFiles sets the files of a link, and of the programs in front of it.
func (l *Linker) giveFiles(k *Link, mounts []manifests.Mount) {
	if k.Wrapper != nil {
		l.giveFiles(k.Wrapper, mounts)
	}
	if k.Program == nil {
		return
	}
	files := &containerFiles{
		fsys: l.fsys, written: k.Launch.Written, mounts: slices.Concat(k.ownMounts, mounts), derived: k.derived, images: k.images(),
		known: map[string]readResult{},
	}
	var key strings.Builder
	fmt.Fprintf(&key, "%q %p", files.written, files.derived)
	for _, image := range files.images {
		if image.File == "" {
			fmt.Fprintf(&key, " %t", image.IsKnown())
		} else {
			fmt.Fprintf(&key, " %p", image)
		}
	}
	for _, mount := range files.mounts {
		fmt.Fprintf(&key, " %q %q %t %v", mount.Path, mount.Source, mount.Complete, mount.File)
	}
	if l.containerFiles[key.String()] == nil {
		l.containerFiles[key.String()] = files
	}
	k.files = l.containerFiles[key.String()]
}
