package link

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link/recipe"
	"github.com/gracelint/gracelint/internal/manifests"
)

// link finds what a container runs.
func (l *Linker) link(w *manifests.Workload, c *manifests.Container, src *source) *Link {
	override := overrideOf(w, c)
	var k *Link
	switch {
	case c.Program != "":
		k = l.linkStated(c, override)
	case c.OnHost:
		k = l.linkOnHost(override)
	default:
		k = l.linkImage(c, src, override)
	}
	if c.SignalsAll {
		// The service gets the signal itself, whatever stands in front of it.
		k.Launch.Findings = slices.DeleteFunc(k.Launch.Findings, func(f finding.Finding) bool { return f.Rule != finding.StopSignalMismatch })
		k.Launch.Delivery = dockerfile.Delivered
	}
	if w.Platform == manifests.Compose {
		l.lowerLocalFindings(c, k)
	}
	l.giveFiles(k, c.Mounts)
	return k
}

// lowerLocalFindings makes notes of the faults in a Compose file's own command that hardly cost a request: it runs
// the source from a developer's folder, or somebody else's server, such as a database, whose shell may well exec it.
func (l *Linker) lowerLocalFindings(c *manifests.Container, k *Link) {
	foreign := k.Image.File == "" && k.Program == nil && l.foreign(parseReference(c.Image.Text))
	for i, f := range k.Launch.Findings {
		fromSource := k.Launch.Origin.GoRun && mountsSource(c) && f.Pos.File == k.Launch.At.File && f.Pos.File != k.Image.File
		if fromSource || foreign && f.Rule == finding.ShellWrapper && f.Severity == finding.SeverityWarning {
			k.Launch.Findings[i].Severity = finding.SeverityNote
		}
	}
}

// mountsSource reports whether a container has the repository, or all that its image is built from, as a volume.
func mountsSource(c *manifests.Container) bool {
	return slices.ContainsFunc(c.Mounts, func(m manifests.Mount) bool {
		return m.Source == "." || c.Build != nil && m.Source != "" && m.Source == c.Build.Context
	})
}

func (l *Linker) linkImage(c *manifests.Container, src *source, override dockerfile.Override) *Link {
	k := l.startFrom(src, c.Image.Text, override)
	if inherited := l.startBase(k); inherited != nil {
		inherited.Basis, inherited.Evidence = max(inherited.Basis, src.basis), slices.Concat(src.evidence, inherited.Evidence)
		return inherited
	}
	if len(src.builds) == 0 && src.base == "" && (c.Entrypoint != nil || c.Args != nil) {
		k = cmp.Or(l.linkByCommand(c, k), k)
	}
	// A Dockerfile with no command of its own only configures the server of its base image.
	if l.foreign(parseReference(c.Image.Text)) || !k.Launch.At.IsValid() && l.foreign(parseReference(k.Image.Base)) {
		k.open = false
	}
	if runsOtherLanguage(c) && (k.Program == nil || src.basis == ByElimination) {
		if src.basis == ByElimination {
			k = l.startFrom(&source{}, c.Image.Text, override)
		}
		k.open = false
	}
	return k
}

// startFrom starts the image of a source.
func (l *Linker) startFrom(src *source, image string, override dockerfile.Override) *Link {
	var k *Link
	switch {
	case len(src.builds) != 1:
		k = l.startElsewhere(src, image, override)
	case src.program != nil:
		k = l.startAs(src.program, src.builds[0], l.withArgumentsElsewhere(src.builds[0], override))
	default:
		k = l.start(src.builds[0].image, l.withArgumentsElsewhere(src.builds[0], override))
	}
	k.Basis, k.Evidence = max(k.Basis, src.basis), slices.Concat(src.evidence, k.Evidence)
	if k.Program != nil {
		k.build = l.buildOf(k, src.tool)
	}
	if src.base != "" && k.Program == src.program && k.Program != nil {
		l.startWithKo(k, src)
	}
	return k
}

// startWithKo adds what ko puts in an image: https://ko.build/features/static-assets.
func (l *Linker) startWithKo(k *Link, src *source) {
	const dataFolder = "/var/run/ko"
	p := k.Program
	if _, k.build = l.book.Ko(p.Dir, p.ImportPath); src.build != nil {
		k.build = *src.build
	}
	k.ownMounts = []manifests.Mount{{Path: dataFolder, Source: path.Join(p.Dir, "kodata")}}
	if _, set := k.Launch.Env["KO_DATA_PATH"]; !set {
		k.Launch.Env["KO_DATA_PATH"] = dockerfile.Word{Text: dataFolder}
	}
	if argv := k.Launch.Argv; len(argv) > 0 && !argv[0].Pos.IsValid() {
		argv[0] = dockerfile.Word{Text: "/ko-app/" + path.Base(p.ImportPath), Pos: p.Pos}
	}
}

// linkStated links a deployment of the configuration, with the program's image if it has one.
func (l *Linker) linkStated(c *manifests.Container, override dockerfile.Override) *Link {
	p := l.declaredProgram("deployments", c.Program, c.Pos)
	args := override.Cmd
	override.Cmd, override.Restarts = nil, true
	if p == nil {
		return l.startFrom(&source{}, "", override)
	}
	k := l.startFrom(l.programSource(p, ""), "", override)
	if k.Program != p || k.Idle() || len(k.Launch.Argv) == 0 {
		k = l.startFrom(&source{program: p}, "", override)
	}
	if args != nil {
		k.Launch.Argv = append(k.Launch.Argv[:1:1], args...)
	}
	k.Basis, k.Evidence = Stated, []finding.Related{{Pos: c.Pos, Message: "the configuration names " + p.label()}}
	return k
}

// linkOnHost links a process with no image by the name of its binary.
func (l *Linker) linkOnHost(override dockerfile.Override) *Link {
	override.Init = true // it is not PID 1
	for _, word := range override.Entrypoint {
		if scripts := l.scripts[path.Base(word.Text)]; len(scripts) == 1 {
			override.Mounts = append(override.Mounts, dockerfile.Mount{Path: path.Join("/", word.Text), Source: scripts[0]})
			if !path.IsAbs(word.Text) {
				override.Mounts = append(override.Mounts, dockerfile.Mount{Path: path.Join("/", override.WorkDir, word.Text), Source: scripts[0]})
			}
		}
	}
	image := dockerfile.External(l.fsys, recipe.Placeholder)
	k := &Link{Image: image, Override: override, Launch: image.Launch(override)}
	if argv := k.Launch.Argv; len(argv) > 0 && !k.Idle() && !k.Launch.Origin.NotGo {
		name := path.Base(argv[0].Text)
		// Other software on the host may have a common name too, unless the repository has just one such program.
		if l.findBinary(k, name, ".") && k.Basis != Stated && commonNames[fold(name)] && len(l.programs.byName[fold(name)]) != 1 {
			k.Program, k.Evidence = nil, nil
		}
	}
	if k.Program != nil {
		k.build = l.buildOf(k, nil)
	}
	return k
}

// runsOtherLanguage reports whether a container's arguments or variables are those of a program that is not in Go.
func runsOtherLanguage(c *manifests.Container) bool {
	if c.Args != nil && c.Entrypoint == nil && len(c.Args.Words) > 0 && dockerfile.IsOtherLanguage(c.Args.Words[0].Text) {
		return true
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.Env)), func(name string) bool { return otherLanguageVariables[name] })
}

var otherLanguageVariables = set(`JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS JVM_OPTS SPRING_PROFILES_ACTIVE NODE_ENV NODE_OPTIONS
	RAILS_ENV RACK_ENV PYTHONPATH PYTHONUNBUFFERED DJANGO_SETTINGS_MODULE FLASK_APP ASPNETCORE_URLS ASPNETCORE_ENVIRONMENT RUST_LOG MIX_ENV`)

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
