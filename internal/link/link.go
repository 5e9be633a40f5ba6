// Package link ties a container to the Dockerfile that builds its image, and
// that to the main package that it starts. Each step keeps its evidence.
// What the repository states beats a name, and a name beats elimination. No
// link is better than a wrong one, so an ambiguous name links nothing.
package link

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link/recipe"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Basis is what a link rests on. A greater one is weaker.
type Basis int

// The bases of a link.
const (
	Stated Basis = iota
	ByName
	ByElimination
)

// A Link is what a container runs, as far as the repository shows.
type Link struct {
	// Image is never nil. Its File is empty unless one Dockerfile is known to build it.
	Image *dockerfile.Image
	// Override is what the container changes, and Launch what then starts.
	Override dockerfile.Override
	Launch   *dockerfile.Launch
	// Program is nil if the container is not known to run one of the repository's.
	Program *Program
	// Basis is the weakest step on the way to Program.
	Basis Basis
	// Evidence leads from the container to the program.
	Evidence []finding.Related
	// Wrapper is the repository's Go program that the container starts with this one among its arguments, or nil.
	Wrapper *Link

	build shutdown.Build
	files *containerFiles
	// ownMounts stand for the files that ko adds.
	ownMounts []manifests.Mount
	// derived is the container's own image, where that only adds to Image.
	derived *dockerfile.Image
	// binaries are the builds that give the program its binary's name.
	binaries []binary
	// guessed is true if not even the binary's name points to Program.
	guessed bool
	// open is true if nothing is known of what runs, so that it may be any program.
	open bool
	// candidates are the builds that the image is one of, where Image cannot say which.
	candidates []*build
}

// Hook follows a command that is run inside the container.
func (k *Link) Hook(command []manifests.Word) dockerfile.Hook {
	argv := toWords(command)
	if len(k.candidates) > 0 {
		first := k.candidates[0].image.Hook(argv, k.Override)
		differs := func(b *build) bool { return !reflect.DeepEqual(b.image.Hook(argv, k.Override), first) }
		if !slices.ContainsFunc(k.candidates[1:], differs) {
			return first
		}
	}
	return k.Image.Hook(argv, k.Override)
}

func (k *Link) because(basis Basis, evidence ...finding.Related) {
	k.Basis = max(k.Basis, basis)
	k.Evidence = append(slices.Clip(k.Evidence), evidence...)
}

// Input is a whole repository.
type Input struct {
	FS                 fs.FS
	Files, Dockerfiles []string
	Workloads          []*manifests.Workload
	Programs           []*Program
	Declared           []Declared
}

// A Linker holds the links of one repository. It is not safe for concurrent use.
type Linker struct {
	fsys     fs.FS
	programs *programIndex
	book     *recipe.Book
	report   finding.Report

	files  map[string]*dockerfile.File
	builds map[string]*build
	images imageIndex

	declared   declarations
	statements statementIndex
	bases      baseIndex
	binaries   binaryIndex
	made       map[*dockerfile.MakeCall]binaryIndex
	// goFolders are those with a Go file, and scripts the files that may be one, by base name.
	goFolders map[string]bool
	scripts   map[string][]string
	// givenArguments has the Dockerfiles whose ENTRYPOINT something gives arguments.
	givenArguments map[string]bool
	containerFiles map[string]*containerFiles
	// prefixes are the project's names, which its images may start with.
	prefixes map[string]bool
	// onlyImage is the repository of the one image in use that is no third party's, if there is one.
	onlyImage *string
	sources   map[string]*source

	workloads []*manifests.Workload
	links     map[*manifests.Container]*Link
}

// New links every container of a repository. It fails only if ctx ends.
func New(ctx context.Context, in Input) (*Linker, error) {
	l := &Linker{
		fsys: in.FS, workloads: in.Workloads, programs: indexPrograms(in.Programs), book: recipe.Read(in.FS, in.Files),
		files: map[string]*dockerfile.File{}, builds: map[string]*build{}, made: map[*dockerfile.MakeCall]binaryIndex{},
		goFolders: map[string]bool{}, scripts: map[string][]string{}, givenArguments: map[string]bool{},
		containerFiles: map[string]*containerFiles{}, sources: map[string]*source{}, links: map[*manifests.Container]*Link{},
	}
	for _, file := range in.Files {
		switch path.Ext(file) {
		case ".go":
			l.goFolders[path.Dir(file)] = true
		case ".sh", ".bash":
			l.scripts[path.Base(file)] = append(l.scripts[path.Base(file)], file)
		}
	}
	l.binaries, l.bases = l.indexBinaries(l.book.Binaries), indexBases(l.book.Images)
	l.indexDeclared(in.Declared)
	dockerfiles := l.findDockerfiles(in)
	l.findPrefixes(in.Workloads, dockerfiles)
	if err := l.indexImages(ctx, dockerfiles); err != nil {
		return nil, err
	}
	l.indexStatements(in.Workloads)
	l.findOnlyImage(in.Workloads)
	sources := map[*manifests.Container]*source{}
	for _, w := range in.Workloads {
		for _, c := range w.Containers {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			sources[c] = l.sourceOf(w, c)
			l.noteArguments(c, sources[c])
		}
	}
	for _, w := range in.Workloads {
		for _, c := range w.Containers {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			l.links[c] = l.link(w, c, sources[c])
		}
	}
	l.keepSharedSignals()
	// A build file matters only where there is something to link.
	if len(in.Workloads) > 0 || len(in.Dockerfiles) > 0 {
		l.report.Skipped = append(l.report.Skipped, l.book.Skipped...)
	}
	l.skipUnlinked()
	return l, nil
}

// keepSharedSignals drops the fix for a stop signal that several programs are sent, as it may be right for one of them.
func (l *Linker) keepSharedSignals() {
	links := slices.Collect(maps.Values(l.links))
	for _, b := range l.builds {
		if b != nil && !b.asBuilt.Idle() {
			links = append(links, b.asBuilt)
		}
	}
	first, shared := map[finding.Position]*Link{}, map[finding.Position]bool{}
	for _, k := range links {
		at := k.Launch.StopSignalAt
		if first[at] == nil {
			first[at] = k
		}
		shared[at] = shared[at] || k.Program != first[at].Program
	}
	for _, k := range links {
		if shared[k.Launch.StopSignalAt] {
			k.Launch.UseSigterm = nil
		}
	}
}

// Container returns the link of one of the input's containers.
func (l *Linker) Container(c *manifests.Container) *Link { return l.links[c] }

// Report names the Dockerfiles that are broken, and the programs that link to no container.
func (l *Linker) Report() finding.Report { return l.report }

// Dockerfiles lists those that were read.
func (l *Linker) Dockerfiles() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.files)), func(name string) bool { return l.files[name] == nil })
}

// Idle reports whether the container runs no service: it is a task, or only keeps itself alive.
func (k *Link) Idle() bool {
	return k.Launch.Role == dockerfile.RoleTask || k.Launch.Role == dockerfile.RoleIdle
}

// Program returns how a program starts when no container has a say: as its
// image starts it, or with nothing given if there is no such image.
func (l *Linker) Program(p *Program) *Link {
	src := l.programSource(p, "")
	if len(src.builds) == 1 {
		return l.byItself(src.builds[0])
	}
	k := l.startFrom(src, "", dockerfile.Override{})
	l.giveFiles(k, nil)
	return k
}
