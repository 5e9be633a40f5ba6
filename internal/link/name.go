package link

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// findPrefixes collects the project's names: those of its modules and charts,
// and any word with which the images of two of its programs or Dockerfiles start.
func (l *Linker) findPrefixes(workloads []*manifests.Workload, dockerfiles []string) {
	own := map[string]bool{}
	for name := range l.programs.byName {
		own[name] = true
	}
	for _, file := range dockerfiles {
		for _, name := range dockerfileNames(file) {
			own[fold(name)] = true
		}
	}
	l.prefixes = map[string]bool{}
	for name := range l.programs.byModuleName {
		l.prefixes[name] = true
	}
	firstRest := map[string]string{}
	for _, w := range workloads {
		if w.Variant.Source == manifests.SourceHelm {
			l.prefixes[fold(path.Base(w.Variant.Root))] = true
		}
		for _, c := range w.Containers {
			ref := parseReference(c.Image.Text)
			if l.foreign(ref) {
				continue
			}
			for prefix, rest := range splits(ref.name) {
				if other := firstRest[prefix]; own[rest] && other == "" {
					firstRest[prefix] = rest
				} else if own[rest] && other != rest {
					l.prefixes[prefix] = true
				}
			}
		}
	}
}

// maxNameWords is the most words that a name is split at.
const maxNameWords = 8

// splits yields each way to cut a name in two at a separator, folded.
func splits(name string) func(yield func(prefix, rest string) bool) {
	return func(yield func(prefix, rest string) bool) {
		parts := words(name)
		for i := 1; i < min(len(parts), maxNameWords); i++ {
			if !yield(strings.Join(parts[:i], ""), strings.Join(parts[i:], "")) {
				return
			}
		}
	}
}

// withoutPrefix returns a name folded, and then without the name of the project or of an owner.
func (l *Linker) withoutPrefix(name string, owners ...string) []string {
	keys := []string{fold(name)}
	for prefix, rest := range splits(name) {
		if l.prefixes[prefix] || slices.ContainsFunc(owners, func(owner string) bool { return fold(owner) == prefix }) {
			keys = append(keys, rest)
		}
	}
	return keys
}

// spellings returns the folded names under which an image's source may be found, the closest first.
func (l *Linker) spellings(ref reference) []string {
	if ref.name == "" || l.thirdParty(ref) {
		return nil
	}
	keys := l.withoutPrefix(ref.name, ref.owners...)
	if len(ref.owners) > 0 {
		keys = append(keys, fold(ref.owners[len(ref.owners)-1]+ref.name))
	}
	if l.tooCommon(ref) {
		keys = keys[1:]
	}
	for _, key := range keys {
		for _, suffix := range []string{"service", "svc"} {
			if short, ok := strings.CutSuffix(key, suffix); !ok {
				keys = append(keys, key+suffix)
			} else if short != "" && !commonNames[short] {
				keys = append(keys, short)
			}
		}
	}
	return keys
}

// namedSource returns nil if nothing has the image's name. If several things have, the source is empty.
func (l *Linker) namedSource(ref reference) *source {
	named := func(src *source, what string) *source {
		if src == nil {
			return &source{}
		}
		src.basis = max(src.basis, ByName)
		src.evidence = slices.Insert(src.evidence, 0, finding.Related{Message: fmt.Sprintf("the image %s is named after %s", ref.name, what)})
		return src
	}
	namedBuilds := func(builds []*build, what string) *source {
		src := settle(builds, ref.tag)
		if src == nil {
			return &source{}
		}
		return named(l.chooseByName(src, ref), what+src.builds[0].String())
	}
	for _, key := range l.spellings(ref) {
		if p := l.amongExamples(ref, key); p != nil {
			return named(l.programSource(p, ref.tag), p.label())
		}
		if builds := l.images.byName[key]; len(builds) > 0 {
			src := namedBuilds(builds, "")
			// The Dockerfile may not show what it starts.
			if len(src.builds) == 1 && src.builds[0].asBuilt.open {
				src.program = only(slices.Concat(l.programs.byName[key], l.programs.byAlias[key]))
			}
			return src
		}
		// The module comes before a main folder, which may be the product's command-line client.
		if src, module := l.moduleSource(l.programs.byModuleName[key], ref.tag); src != nil {
			return named(src, "the module "+module)
		}
		for _, programs := range [][]*Program{l.programs.byName[key], l.programs.byAlias[key]} {
			if p := only(programs); p != nil {
				return named(l.programSource(p, ref.tag), p.label())
			} else if len(programs) > 0 {
				return &source{}
			}
		}
		if builds := l.stagesNamed(key); len(builds) > 0 {
			return namedBuilds(builds, "")
		}
		if builds := l.images.byBinary[key]; len(builds) > 0 {
			return namedBuilds(builds, "the binary in ")
		}
	}
	return nil
}

// amongExamples returns the one program of a name that ships, if all else of that name is for
// examples or tests and the image has at most the program's module in front of it.
func (l *Linker) amongExamples(ref reference, key string) *Program {
	all := l.programs.byName[key]
	shipped := slices.DeleteFunc(slices.Clone(all), func(p *Program) bool { return p.isForTests(".") })
	if len(shipped) != 1 || len(all) == 1 || slices.ContainsFunc(l.images.byName[key], func(b *build) bool { return !isDevelopmentPath(b.file.Name, ".") }) {
		return nil
	}
	for _, prefix := range append(shipped[0].moduleNames(), "") {
		if fold(prefix)+key == fold(ref.name) {
			return shipped[0]
		}
	}
	return nil
}

// chooseByName sets the ARG that chooses a source's program, where nothing else has, from the image's name.
func (l *Linker) chooseByName(src *source, ref reference) *source {
	b := src.builds[0]
	isGiven := func(arg string) bool { return b.options.Args[arg] != "" }
	if choosers := b.asBuilt.Launch.Origin.BuildArgs; len(src.builds) > 1 || len(choosers) == 0 || slices.ContainsFunc(choosers, isGiven) {
		return src
	}
	for _, key := range l.spellings(ref) {
		if p := only(slices.Concat(l.programs.byName[key], l.programs.byAlias[key])); p != nil {
			if chosen := l.instantiate(b, p); chosen != nil && chosen != b {
				src.builds, src.basis = []*build{chosen}, ByName
				src.evidence = append(src.evidence, finding.Related{Message: "the image's name chooses " + chosen.String()})
			}
			break
		}
	}
	return src
}

// moduleSource returns the image of the module that holds programs: that of the
// Dockerfile beside its go.mod, or else that of its only serving program.
func (l *Linker) moduleSource(programs []*Program, tag string) (*source, string) {
	programs = slices.DeleteFunc(slices.Clone(programs), func(p *Program) bool { return p.isForTests(p.ModuleDir) })
	if len(programs) == 0 || slices.ContainsFunc(programs, func(p *Program) bool { return p.ModuleDir != programs[0].ModuleDir }) {
		return nil, ""
	}
	isMain := func(b *build) bool { return variant(b.file.Name) == "" || flavours[variant(b.file.Name)] }
	beside := slices.DeleteFunc(slices.Clone(l.images.byDir[programs[0].ModuleDir]), func(b *build) bool { return !isMain(b) })
	if src := settle(beside, tag); src != nil {
		// A Dockerfile whose program an ARG must choose, or one for development, says little.
		if b := src.builds[0]; !b.forDevelopment() && (b.asBuilt.Program != nil || len(b.asBuilt.Launch.Origin.BuildArgs) == 0) {
			if b.asBuilt.open {
				src.program = onlyServing(programs)
			}
			return src, programs[0].Module
		}
	}
	if p := only(programs); p != nil {
		return l.programSource(p, tag), p.Module
	}
	return nil, ""
}

// programSource returns the source of the image that holds p.
func (l *Linker) programSource(p *Program, tag string) *source {
	builds := slices.DeleteFunc(slices.Clone(l.buildsOf(p)), (*build).forDevelopment)
	src := settle(builds, tag)
	if src == nil {
		return &source{program: p}
	}
	if b := src.builds[0]; len(src.builds) == 1 && (b.options.Target != "" || b.options.Args != nil) {
		src.evidence = []finding.Related{{Pos: b.image.Pos, Message: "it is built from " + b.String()}}
	}
	return src
}

func (l *Linker) findOnlyImage(workloads []*manifests.Workload) {
	images := map[string]bool{}
	for _, w := range workloads {
		for _, c := range w.Containers {
			// A well-known image is the repository's own if its module has that name.
			ref := parseReference(c.Image.Text)
			if own := c.Build != nil || len(l.programs.byModuleName[fold(ref.name)]) > 0; !c.RunOnce && !c.OnHost && c.Program == "" && (own || !l.foreign(ref)) {
				images[ref.repository] = true
			}
		}
	}
	if len(images) == 1 {
		for repository := range images {
			l.onlyImage = &repository
		}
	}
}

// lastSource links the only image in use to the only serving program, or to
// the only Dockerfile where no program serves and that is the whole project's. It never returns nil.
func (l *Linker) lastSource(ref reference) *source {
	if l.onlyImage == nil || *l.onlyImage != ref.repository {
		return &source{}
	}
	serving := l.programs.servingBelow["."]
	p := l.programs.onlyService(".")
	var src *source
	var what string
	switch services := slices.DeleteFunc(slices.Clone(l.images.all), func(b *build) bool { return b.asBuilt.Idle() }); {
	case p != nil && (!l.tooCommon(ref) || ref.owner() == "" || l.programs.owners[fold(ref.owner())]):
		src, what = l.programSource(p, ref.tag), p.label()+" the only program that serves"
		if len(src.builds) == 0 && len(services) == 1 && services[0].asBuilt.open && !services[0].forDevelopment() {
			src.builds = services
		}
	case len(serving) == 0 && len(services) == 1 && !services[0].forDevelopment() && isProjectFolder(path.Dir(services[0].file.Name)):
		src, what = &source{builds: services}, services[0].file.Name+" the only Dockerfile"
	default:
		return &source{}
	}
	src.basis = ByElimination
	src.evidence = slices.Insert(src.evidence, 0, finding.Related{Message: "this is the only image in use, and " + what})
	return src
}
