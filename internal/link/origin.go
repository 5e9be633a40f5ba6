package link

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/dockerfile"
	"github.com/gracelint/gracelint/finding"
	"github.com/gracelint/gracelint/internal/link/recipe"
)

// start links what an image starts to a program. The image's build may be nil.
func (l *Linker) start(image *dockerfile.Image, override dockerfile.Override, b *build) *Link {
	k := &Link{Image: image, Override: override, Launch: image.Launch(override)}
	l.findProgram(k)
	if k.open && b != nil && b.asBuilt.Program != nil && sameCommand(k.Launch, b.asBuilt.Launch) {
		k.Program, k.Basis, k.Evidence, k.open = b.asBuilt.Program, b.asBuilt.Basis, b.asBuilt.Evidence, false
	}

	// A Go program that does not serve, and whose first argument is one that does, is an entrypoint that execs it.
	if k.Program != nil && !k.Program.Serves && len(k.Launch.Argv) > 1 {
		override.Entrypoint, override.Cmd = k.Launch.Argv[1:], nil
		inner := &Link{Image: image, Override: k.Override, Launch: image.Launch(override)}
		if l.findProgram(inner); inner.Program != nil && inner.Program.Serves && shipsOwnBinary(inner.Launch.Origin) {
			inner.Launch.Report, inner.Launch.Delivery, inner.Launch.Via = k.Launch.Report, k.Launch.Delivery, k.Launch.Via
			return inner
		}
	}
	return k
}

func sameCommand(a, b *dockerfile.Launch) bool {
	return len(a.Argv) > 0 && len(b.Argv) > 0 && path.Base(a.Argv[0].Text) == path.Base(b.Argv[0].Text)
}

func (l *Linker) findProgram(k *Link) {
	origin := k.Launch.Origin
	switch {
	case k.Idle() || origin.NotGo:
		return
	case origin.Dir != "":
		k.Program = l.programs.byDir[origin.Dir]
	case origin.ImportPath != "":
		k.Program = l.programs.byImportPath[origin.ImportPath]
	case origin.Below != "":
		l.findBuiltBelow(k, origin)
	case shipsOwnBinary(origin):
		l.findCopied(k, origin)
	default:
		k.open = true
	}
	if k.Program != nil {
		k.Evidence = slices.Concat(origin.Evidence, k.Evidence)
	}
}

// findBuiltBelow looks for a binary that make or go build ./... made in a folder.
func (l *Linker) findBuiltBelow(k *Link, origin dockerfile.Origin) {
	if l.findBinary(k, origin.Name, origin.Below) {
		return
	}
	if k.Program = onlyServing(l.programs.servingBelow[origin.Below]); k.Program != nil {
		k.because(ByElimination, finding.Related{Pos: k.Program.Pos, Message: k.Program.label() + " is the only program built there that serves"})
	}
	k.open = k.Program == nil
}

// findCopied looks for a binary that was built outside the Dockerfile.
func (l *Linker) findCopied(k *Link, origin dockerfile.Origin) {
	dir := path.Dir(k.Image.File)
	if dir != "." && l.findBinary(k, origin.Name, dir) || l.findBinary(k, origin.Name, ".") {
		return
	}
	if dir != "." {
		k.Program = onlyServing(l.programs.servingBelow[dir])
	}
	if k.Program != nil {
		k.because(ByName, finding.Related{Pos: k.Program.Pos, Message: k.Program.label() + " is the serving program in the Dockerfile's folder"})
	}
	k.open = k.Program == nil
}

var platformSuffix = regexp.MustCompile(`([-_.](linux|amd64|arm64|x86_64|static|bin|` + recipe.Placeholder + `|\$\{?\w+\}?))+[-_.]?$`)

func binaryKey(name string) string { return fold(platformSuffix.ReplaceAllString(name, "")) }

func (l *Linker) indexBinaries() {
	l.binaries = map[string][]recipe.Binary{}
	for _, binary := range l.book.Binaries {
		if l.programs.built(binary.Package) != nil {
			key := binaryKey(binary.Name)
			l.binaries[key] = append(l.binaries[key], binary)
		}
	}
}

// findBinary looks in or under a folder for the program that makes a binary of some name.
func (l *Linker) findBinary(k *Link, name, below string) bool {
	key := binaryKey(name)
	if key == "" {
		return false
	}
	built := map[*Program]recipe.Binary{}
	for _, binary := range slices.Backward(l.binaries[key]) {
		if p := l.programs.built(binary.Package); within(p.Dir, below) {
			built[p] = binary
		}
	}
	if len(built) == 1 {
		for p, binary := range built {
			k.Program = p
			k.because(Stated, finding.Related{Pos: binary.Pos, Message: fmt.Sprintf("%s builds %s from %s", binary.Tool, name, p.label())})
		}
		return true
	}
	for _, key := range l.withoutPrefix(platformSuffix.ReplaceAllString(name, "")) {
		for _, index := range []map[string][]*Program{l.programs.byName, l.programs.byAlias, l.programs.byModuleName} {
			named := slices.DeleteFunc(slices.Clone(index[key]), func(p *Program) bool { return !within(p.Dir, below) })
			if k.Program = only(named); k.Program != nil {
				k.because(ByName, finding.Related{Pos: k.Program.Pos, Message: fmt.Sprintf("the binary %s is named after %s", name, k.Program.label())})
				return true
			}
		}
	}
	return false
}

// startElsewhere links a container whose image no single Dockerfile is known to build.
func (l *Linker) startElsewhere(src *source, image string, override dockerfile.Override) *Link {
	if src.base != "" {
		image = src.base
	}
	k := &Link{Image: dockerfile.External(l.fsys, image), Override: override, Program: src.program}
	switch {
	case src.program == nil || override.Entrypoint != nil:
	case len(override.Cmd) > 0 && src.base == "" && l.namesExecutable(override.Cmd[0].Text, src.program):
	case len(src.builds) > 0:
		// Several Dockerfiles start this program, and the container gets what they agree on.
		k.Launch = k.Image.Launch(override)
		agree(k.Launch, src.builds, override)
		l.ensureCommand(k)
		return k
	default:
		override.Entrypoint = []dockerfile.Word{{Text: src.program.Name()}}
	}
	k.Launch = k.Image.Launch(override)
	if k.Override.Entrypoint == nil && override.Entrypoint != nil {
		// The name is a stand-in, and must not be taken for a well-known command's.
		k.Launch.Role, k.Launch.Origin = dockerfile.RoleService, dockerfile.Origin{}
		k.Launch.Argv = slices.Concat(override.Entrypoint, override.Cmd)
		return k
	}

	switch {
	case k.Idle() || k.Launch.Origin.NotGo:
		k.Program = nil
	case k.Program == nil:
		k.open = true
	case len(k.Launch.Argv) > 0 && !l.namesProgram(k.Launch.Argv[0].Text, k.Program):
		// The image may hold other programs than the one that it is named for.
		if other := (Link{}); l.findBinary(&other, path.Base(k.Launch.Argv[0].Text), ".") {
			k.Program = other.Program
			k.because(other.Basis, other.Evidence...)
		} else if !plainBinaries[path.Base(k.Launch.Argv[0].Text)] {
			k.Program = nil
		}
	}
	return k
}

// plainBinaries are the names that any image may give its main program.
var plainBinaries = set("app main server service svc manager run bin binary")

func (l *Linker) namesExecutable(word string, p *Program) bool {
	return strings.HasPrefix(word, "/") || strings.HasPrefix(word, "./") || word == "sh" || word == "bash" || l.namesProgram(word, p)
}

func (l *Linker) namesProgram(command string, p *Program) bool {
	keys := l.withoutPrefix(platformSuffix.ReplaceAllString(path.Base(command), ""))
	return slices.ContainsFunc(slices.Concat(p.names(), p.aliases()), func(name string) bool { return slices.Contains(keys, fold(name)) })
}

// agree gives a launch the arguments, variables and stop signal that all the builds would.
func agree(launch *dockerfile.Launch, builds []*build, override dockerfile.Override) {
	first := builds[0].image.Launch(override)
	launch.Role, launch.Argv, launch.Env = first.Role, first.Argv, maps.Clone(first.Env)
	launch.StopSignal, launch.StopSignalAt = first.StopSignal, first.StopSignalAt
	if launch.Env == nil {
		launch.Env = map[string]dockerfile.Word{}
	}
	sameText := func(a, b dockerfile.Word) bool { return a.Text == b.Text && a.Unknown == b.Unknown }
	for _, b := range builds[1:] {
		other := b.image.Launch(override)
		if len(launch.Argv) > 0 && (len(other.Argv) == 0 || !slices.EqualFunc(launch.Argv[1:], other.Argv[1:], sameText)) {
			launch.Argv = []dockerfile.Word{launch.Argv[0], {Unknown: true}}
		}
		for _, env := range []map[string]dockerfile.Word{first.Env, other.Env} {
			for name := range env {
				if !sameText(first.Env[name], other.Env[name]) {
					launch.Env[name] = dockerfile.Word{Unknown: true}
				}
			}
		}
		if other.StopSignal != first.StopSignal {
			launch.StopSignal, launch.StopSignalAt = 0, finding.Position{}
		}
	}
}

// ensureCommand gives the container's arguments to a program whose image does not show how it starts.
func (l *Linker) ensureCommand(k *Link) {
	if len(k.Launch.Argv) > 0 {
		return
	}
	launch := *k.Launch
	launch.Argv = slices.Concat(k.Override.Entrypoint, k.Override.Cmd)
	if k.Override.Entrypoint == nil && (len(launch.Argv) == 0 || !l.namesExecutable(launch.Argv[0].Text, k.Program)) {
		launch.Argv = slices.Insert(launch.Argv, 0, dockerfile.Word{Text: k.Program.Name()})
	}
	k.Launch = &launch
}
