// Package link ties a container to the Dockerfile that builds its image, and
// that to the main package that it starts. Each step keeps its evidence.
// What the repository states beats a name, and a name beats elimination. No
// link is better than a wrong one, so an ambiguous name links nothing.
package link

import (
	"context"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link/recipe"
	"github.com/gracelint/gracelint/internal/manifests"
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
	binaries   map[string][]binary
	// prefixes are the project's names, which its images may start with.
	prefixes map[string]bool
	// onlyImage is the repository of the one image in use that is no third party's, if there is one.
	onlyImage *string
	sources   map[string]*source

	links map[*manifests.Container]*Link
}

// New links every container of a repository. It fails only if ctx ends.
func New(ctx context.Context, in Input) (*Linker, error) {
	l := &Linker{
		fsys: in.FS, programs: indexPrograms(in.Programs), book: recipe.Read(in.FS, in.Files),
		files: map[string]*dockerfile.File{}, builds: map[string]*build{},
		sources: map[string]*source{}, links: map[*manifests.Container]*Link{},
	}
	l.indexBinaries()
	l.indexDeclared(in.Declared, in.Files)
	l.findPrefixes(in.Workloads, in.Dockerfiles)
	if err := l.indexImages(ctx, in.Dockerfiles); err != nil {
		return nil, err
	}
	l.indexStatements(in.Workloads)
	l.findOnlyImage(in.Workloads)
	for _, w := range in.Workloads {
		for _, c := range w.Containers {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			l.links[c] = l.link(w, c)
		}
	}
	// A build file matters only where there is something to link.
	if len(in.Workloads) > 0 || len(in.Dockerfiles) > 0 {
		l.report.Skipped = append(l.report.Skipped, l.book.Skipped...)
	}
	l.skipUnlinked(in.Workloads)
	return l, nil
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

// Spare returns the images that no container stands for, each as it starts
// with no override. An image that only jobs run, unchanged, is a job too.
func (l *Linker) Spare() []*Link {
	used := map[finding.Position]bool{}
	for c, k := range l.links {
		if !c.RunOnce || c.Entrypoint == nil && c.Args == nil && k.Basis != ByElimination {
			used[k.Image.Pos] = true
		}
	}
	var spare []*Link
	for _, b := range l.images.all {
		if !used[b.image.Pos] {
			spare = append(spare, b.asBuilt)
		}
	}
	return spare
}

// Program returns how a program starts when no container has a say: as its
// image starts it, or with nothing given if there is no such image.
func (l *Linker) Program(p *Program) *Link {
	src := l.programSource(p, "")
	if len(src.builds) == 1 {
		return src.builds[0].asBuilt
	}
	return l.startElsewhere(src, "", dockerfile.Override{})
}

func (l *Linker) link(w *manifests.Workload, c *manifests.Container) *Link {
	src, override := l.sourceOf(c), overrideOf(w, c)
	var k *Link
	switch {
	case len(src.builds) != 1:
		k = l.startElsewhere(src, c.Image.Text, override)
	case src.program != nil:
		k = l.startAs(src.program, src.builds[0], override)
	default:
		k = l.start(src.builds[0].image, override)
	}
	k.Basis, k.Evidence = max(k.Basis, src.basis), slices.Concat(src.evidence, k.Evidence)
	// A Dockerfile with no command of its own only configures the server of its base image.
	if l.foreign(parseReference(c.Image.Text)) || !k.Launch.At.IsValid() && l.foreign(parseReference(k.Image.Base)) {
		k.open = false
	}
	return k
}

func overrideOf(w *manifests.Workload, c *manifests.Container) dockerfile.Override {
	override := dockerfile.Override{
		Entrypoint: wordsOf(c.Entrypoint), Cmd: wordsOf(c.Args), Env: make(map[string]dockerfile.Word, len(c.Env)),
		EnvIncomplete: c.EnvIncomplete, WorkDir: c.WorkingDir, Init: c.Init,
		StopSignal: dockerfile.Word(c.StopSignal), Owner: Subject(w, c), Restarts: c.Restarts && !c.RunOnce,
	}
	if h := c.PreStop; h != nil && h.Kind != manifests.HookSleep && h.Kind != manifests.HookTCPSocket {
		override.PreStop = &dockerfile.PreStop{Pos: h.Pos, Command: toWords(h.Command)}
	}
	for _, mount := range c.Mounts {
		override.Mounts = append(override.Mounts, dockerfile.Mount{Path: mount.Path, Source: mount.Source, Script: dockerfile.Word(mount.Script)})
	}
	for name, value := range c.Env {
		override.Env[name] = dockerfile.Word(value)
	}
	return override
}

// Subject names a container in words that its variants share.
func Subject(w *manifests.Workload, c *manifests.Container) string {
	return w.Kind + " " + w.DeclaredName + " " + c.Name
}

func wordsOf(command *manifests.Command) []dockerfile.Word {
	if command == nil {
		return nil
	}
	return toWords(command.Words)
}

// toWords never returns nil, which would leave the image's own command in place.
func toWords(words []manifests.Word) []dockerfile.Word {
	out := make([]dockerfile.Word, len(words))
	for i, word := range words {
		out[i] = dockerfile.Word(word)
	}
	return out
}
