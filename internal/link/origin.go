package link

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link/recipe"
)

// start links what an image starts to a program.
func (l *Linker) start(image *dockerfile.Image, override dockerfile.Override) *Link {
	k := &Link{Image: image, Override: override, Launch: image.Launch(override)}
	l.findProgram(k)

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

// startAs is start for an image that is known, from outside its Dockerfile, to
// be that of p. Only a container that chooses another command runs something else.
func (l *Linker) startAs(p *Program, b *build, override dockerfile.Override) *Link {
	k := l.start(b.image, override)
	command, usual := commandOf(k.Launch), commandOf(b.asBuilt.Launch)
	unchanged := override.Entrypoint == nil && override.Cmd == nil || command == usual
	runsIt := unchanged || k.open && l.mayBe(command, p)
	if k.Idle() || !runsIt {
		return k
	}
	if k.Program != p {
		k.Evidence = nil
	}
	k.Program, k.Basis, k.open = p, Stated, false
	return k
}

// commandOf returns the name of the service's executable, or "" if it is not known.
func commandOf(launch *dockerfile.Launch) string {
	if len(launch.Argv) == 0 || launch.Argv[0].Unknown {
		return ""
	}
	return path.Base(launch.Argv[0].Text)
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
	// A name that any service may give its binary says nothing of a program in another part of the project.
	anywhere := isProjectFolder(dir) || !plainBinaries[origin.Name]
	if dir != "." && l.findBinary(k, origin.Name, dir) || anywhere && l.findBinary(k, origin.Name, ".") {
		return
	}
	if p := onlyServing(l.programs.servingBelow[dir]); p != nil && dir != "." {
		k.Program = p
		k.because(ByName, finding.Related{Pos: p.Pos, Message: p.label() + " is the serving program in the Dockerfile's folder"})
	} else if fold(origin.Name) == l.images.lastBinary {
		k.Program = onlyServing(l.programs.servingBelow["."])
		k.because(ByElimination, finding.Related{Pos: k.Program.Pos, Message: k.Program.label() + " is the only program that serves"})
	}
	k.open = k.Program == nil
}

var platformSuffix = regexp.MustCompile(`([-_.](linux|amd64|arm64|x86_64|static|bin|` + recipe.Placeholder + `|\$\{?\w+\}?))+[-_.]?$`)

func binaryKey(name string) string { return fold(platformSuffix.ReplaceAllString(name, "")) }

// A binary is the output of a build whose program was found.
type binary struct {
	recipe.Binary
	program *Program
}

func (b binary) folder() string { return b.program.Dir }

func (l *Linker) indexBinaries() {
	var all []binary
	for _, built := range l.book.Binaries {
		if p := l.programs.built(built.Package); p != nil {
			all = append(all, binary{built, p})
		}
	}
	l.binaries = map[string][]binary{}
	for _, b := range sortedByFolder(all) {
		l.binaries[binaryKey(b.Name)] = append(l.binaries[binaryKey(b.Name)], b)
	}
}

// findBinary looks in or under a folder for the program that makes a binary of some name.
func (l *Linker) findBinary(k *Link, name, below string) bool {
	key := binaryKey(name)
	if key == "" {
		return false
	}
	if built := under(l.binaries[key], below); len(built) > 0 && built[0].program == built[len(built)-1].program {
		k.Program = built[0].program
		k.because(Stated, finding.Related{Pos: built[0].Pos, Message: fmt.Sprintf("%s builds %s from %s", built[0].Tool, name, k.Program.label())})
		return true
	}
	for _, key := range l.withoutPrefix(platformSuffix.ReplaceAllString(name, "")) {
		for _, index := range []map[string][]*Program{l.programs.byName, l.programs.byAlias, l.programs.byModuleName} {
			if k.Program = only(under(index[key], below)); k.Program != nil {
				k.because(ByName, finding.Related{Pos: k.Program.Pos, Message: fmt.Sprintf("the binary %s is named after %s", name, k.Program.label())})
				return true
			}
		}
	}
	return false
}

// startElsewhere links a container whose image no single Dockerfile is known to build.
func (l *Linker) startElsewhere(src *source, image string, override dockerfile.Override) *Link {
	k := &Link{Image: dockerfile.External(l.fsys, cmp.Or(src.base, image)), Override: override, Program: src.program, candidates: src.builds}
	if src.program != nil && override.Entrypoint == nil && (src.base != "" || !l.startsWithCommand(override.Cmd, src.program)) {
		// The image's entrypoint is the program, and the container gives it arguments at most.
		override.Entrypoint = []dockerfile.Word{{Text: "/" + anonymous}}
		k.Launch = k.Image.Launch(override)
		if len(src.builds) > 0 {
			agree(k.Launch, src.builds, k.Override)
		}
		return k
	}
	if override.Entrypoint == nil && src.program != nil {
		override.Entrypoint, override.Cmd = override.Cmd, nil
	}
	k.Launch = k.Image.Launch(override)
	switch command := commandOf(k.Launch); {
	case k.Idle() || k.Launch.Origin.NotGo:
		k.Program = nil
	case k.Program == nil:
		k.open = true
	case !l.namesProgram(command, k.Program):
		// The image may hold other programs than the one that it is named for.
		if other := (Link{}); l.findBinary(&other, command, ".") {
			k.Program = other.Program
			k.because(other.Basis, other.Evidence...)
		} else if !l.mayBe(command, k.Program) {
			k.Program, k.open = nil, true
		}
	}
	return k
}

// anonymous is the name of a program's binary where no Dockerfile gives it one.
const anonymous = "app"

// plainBinaries are the names that any image may give its main program.
var plainBinaries = set("app main server service svc manager run bin binary")

// mayBe reports whether a command, "" if unknown, may well be an image's main program p.
func (l *Linker) mayBe(command string, p *Program) bool {
	return command == "" || plainBinaries[command] || l.namesProgram(command, p)
}

// startsWithCommand reports whether a container's arguments are a whole command, for an image with no entrypoint.
func (l *Linker) startsWithCommand(args []dockerfile.Word, p *Program) bool {
	if len(args) == 0 {
		return false
	}
	first := args[0].Text
	isPath := strings.HasPrefix(first, "/") || strings.HasPrefix(first, "./")
	return isPath && (path.Ext(first) == "" || path.Ext(first) == ".sh") || first == "sh" || first == "bash" ||
		!plainBinaries[first] && l.namesProgram(first, p)
}

func (l *Linker) namesProgram(command string, p *Program) bool {
	keys := l.withoutPrefix(platformSuffix.ReplaceAllString(command, ""))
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
