package link

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
)

// start links what an image starts to a program.
func (l *Linker) start(image *dockerfile.Image, override dockerfile.Override) *Link {
	override.KindOf, override.RunsChild = l.kindOf, l.runsChild
	k := &Link{Image: image, Override: override, Launch: image.Launch(override)}
	l.findProgram(k)
	for inner := k; inner.Launch.Wrapper != nil; inner = inner.Wrapper {
		inner.Wrapper = &Link{Image: image, Override: override, Launch: inner.Launch.Wrapper}
		l.findProgram(inner.Wrapper)
		inner.Wrapper.build = l.buildOf(inner.Wrapper, nil)
	}
	return k
}

// programOf returns the program that a binary of an image is known to be, or nil.
func (l *Linker) programOf(image *dockerfile.Image, origin dockerfile.Origin) *Program {
	k := &Link{Image: image, Launch: &dockerfile.Launch{Role: dockerfile.RoleService, Origin: origin}}
	if l.findProgram(k); k.guessed {
		return nil
	}
	return k.Program
}

func (l *Linker) kindOf(image *dockerfile.Image, origin dockerfile.Origin) dockerfile.Kind {
	switch p := l.programOf(image, origin); {
	case p == nil:
		return dockerfile.OtherBinary
	case p.Serves:
		return dockerfile.GoService
	}
	return dockerfile.GoTool
}

func (l *Linker) runsChild(image *dockerfile.Image, origin dockerfile.Origin) bool {
	p := l.programOf(image, origin)
	return p != nil && p.Code.RunsChild()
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
	if l.madeBy(origin).find(k, origin.Name, ".") || l.findBinary(k, origin.Name, origin.Below) {
		return
	}
	k.guessed = true
	if k.Program = l.programs.onlyService(origin.Below); k.Program != nil {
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
	k.guessed = true
	if p := l.programs.onlyService(dir); p != nil && dir != "." {
		k.Program = p
		k.because(ByName, finding.Related{Pos: p.Pos, Message: p.label() + " is the serving program in the Dockerfile's folder"})
	} else if l.images.lastBinary != "" && fold(origin.Name) == l.images.lastBinary {
		k.Program = l.programs.onlyService(".")
		k.because(ByElimination, finding.Related{Pos: k.Program.Pos, Message: k.Program.label() + " is the only program that serves"})
	}
	k.open = k.Program == nil
}

// startElsewhere links a container whose image no single Dockerfile is known to build.
func (l *Linker) startElsewhere(src *source, image string, override dockerfile.Override) *Link {
	k := &Link{Image: dockerfile.External(l.fsys, cmp.Or(src.base, image)), Override: override, Program: src.program, candidates: src.builds}
	if len(override.Entrypoint) == 0 {
		override.Entrypoint = nil
	}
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
			k.Program, k.binaries = other.Program, other.binaries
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
	launch.Dir, launch.Written = first.Dir, first.Written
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
		if len(launch.Argv) > 0 && len(other.Argv) > 0 && path.Base(launch.Argv[0].Text) != path.Base(other.Argv[0].Text) {
			launch.Argv[0].Pos = finding.Position{}
		}
		if launch.Written = slices.Concat(launch.Written, other.Written); other.Dir != launch.Dir {
			launch.Dir = ""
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
