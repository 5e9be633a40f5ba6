package link

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link/recipe"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A source is where an image comes from. The zero value is an image built elsewhere.
type source struct {
	// builds has more than one entry only if they all start program.
	builds []*build
	// program is set where it is not to be found from the one build.
	program *Program
	// base is the image on which ko builds program.
	base string
	// build holds ko's flags, where another file than its own gives them.
	build *shutdown.Build
	// tool is the one that states the build, or nil.
	tool     *recipe.Tool
	basis    Basis
	evidence []finding.Related
}

// sourceOf never returns nil.
func (l *Linker) sourceOf(w *manifests.Workload, c *manifests.Container) *source {
	if c.OnHost || c.Program != "" {
		return &source{}
	}
	if c.Build != nil {
		src := l.builtSource(w.Platform, c.Build)
		if entry := l.declared.forImage(parseReference(c.Image.Text)); entry != nil {
			src = l.declaredSource(entry, src)
		}
		return l.withDeclaredProgram(src)
	}
	src := l.imageSource(c.Image.Text, c.DeclaredImage, path.Dir(cmp.Or(c.Image.Pos, c.Pos).File))
	// In a task definition, a pipeline often fills in the whole image.
	if (w.Platform == manifests.ECS || w.Platform == manifests.Nomad) && parseReference(c.Image.Text).name == "" && (src.isEmpty() || src.basis == ByElimination) {
		src = cmp.Or(l.namedSource(parseReference(c.Name)), l.namedSource(parseReference(w.Name)), src)
	}
	// Evidence that is about the image's name has no place but the container's.
	placed := *src
	placed.evidence = slices.Clone(src.evidence)
	for i := range placed.evidence {
		placed.evidence[i].Pos = cmp.Or(placed.evidence[i].Pos, c.Image.Pos, c.Pos)
	}
	return &placed
}

func (s *source) isEmpty() bool { return len(s.builds) == 0 && s.program == nil }

// imageSource looks for an image that is used in a folder: under its reference, and under the one that an overlay replaced.
func (l *Linker) imageSource(image, declaredAs, dir string) *source {
	key := image + "\n" + declaredAs + "\n" + l.statements.scopeOf(dir)
	if l.sources[key] == nil {
		l.sources[key] = l.findSource(image, declaredAs, dir)
	}
	return l.sources[key]
}

func (l *Linker) findSource(image, declaredAs, dir string) *source {
	stated := func(ref reference) *source { return l.statedSource(ref, dir) }
	refs := []reference{parseReference(image)}
	if declaredAs != "" && declaredAs != image && !l.thirdParty(refs[0]) {
		refs = append(refs, parseReference(declaredAs))
	}
	src := cmp.Or(l.koSource(image), l.koSource(declaredAs))
	for _, find := range []func(reference) *source{stated, l.namedSource} {
		for _, ref := range refs {
			if src == nil {
				src = find(ref)
			}
		}
	}
	if src == nil {
		src = l.lastSource(refs[0])
	}
	for _, ref := range refs {
		if entry := l.declared.forImage(ref); entry != nil {
			return l.withDeclaredProgram(l.declaredSource(entry, src))
		}
	}
	return l.withDeclaredProgram(src)
}

// builtSource returns the source of an image that Compose or Fly.io builds.
func (l *Linker) builtSource(platform manifests.Platform, compose *manifests.Build) *source {
	if compose.Dockerfile == "" && compose.Inline.Text == "" && compose.Context != "" { // buildpacks
		if p := l.programs.onlyService(compose.Context); p != nil {
			why := finding.Related{Pos: compose.Pos, Message: p.label() + " is the only program built there that serves"}
			return &source{program: p, basis: ByElimination, evidence: []finding.Related{why}}
		}
	}
	options := dockerfile.BuildOptions{Context: compose.Context, Target: compose.Target, Args: knownArgs(compose)}
	var file *dockerfile.File
	if compose.Inline.Text != "" {
		var err error
		if file, err = dockerfile.ParseInline(l.fsys, dockerfile.Word(compose.Inline)); l.failed(compose.Pos.File, err) {
			return &source{}
		}
	} else if compose.Dockerfile != "" {
		if file = l.parseIfThere(compose.Dockerfile); file == nil && !l.exists(compose.Dockerfile) {
			l.report.Skipped = append(l.report.Skipped, finding.Skip{
				Pos:    compose.Pos,
				Reason: "the service's image is not checked: there is no " + compose.Dockerfile,
				Remedy: "correct the build's context or dockerfile",
			})
		}
	}
	b := l.build(file, options)
	if b == nil {
		return &source{}
	}
	return &source{builds: []*build{b}, evidence: []finding.Related{{Pos: compose.Pos, Message: platform.String() + " builds " + b.String()}}}
}

func knownArgs(compose *manifests.Build) map[string]string {
	var args map[string]string
	for name, value := range compose.Args {
		if !value.Unknown {
			if args == nil {
				args = map[string]string{}
			}
			args[name] = value.Text
		}
	}
	return args
}

func (l *Linker) exists(name string) bool {
	_, err := fs.Stat(l.fsys, name)
	return err == nil
}

// parseIfThere passes over a Dockerfile that is generated, or that a build file misnames.
func (l *Linker) parseIfThere(name string) *dockerfile.File {
	if _, done := l.files[name]; !done && !l.exists(name) {
		return nil
	}
	return l.parse(name)
}

// String names the Dockerfile, with the target and the arguments that choose the program.
func (b *build) String() string {
	parts := []string{b.file.Name}
	if b.options.Target != "" {
		parts = append(parts, "target "+b.options.Target)
	}
	for _, name := range b.asBuilt.Launch.Origin.BuildArgs {
		if value, ok := b.options.Args[name]; ok {
			parts = append(parts, name+"="+value)
		}
	}
	return strings.Join(parts, ", ")
}

func (l *Linker) koSource(image string) *source {
	spec, isKo := strings.CutPrefix(image, "ko://")
	if !isKo {
		return nil
	}
	p := l.programs.built(recipe.Package{Dir: ".", Spec: spec})
	if p == nil {
		return &source{}
	}
	base, _ := l.book.Ko(p.Dir, p.ImportPath)
	return &source{
		program: p, base: base,
		evidence: []finding.Related{{Message: "ko builds the image from " + p.label()}},
	}
}

// settle returns the source that some builds make up, or nil if they start different things.
func settle(builds []*build, tag string) *source {
	builds = narrow(builds, tag)
	if len(builds) == 0 {
		return nil
	}
	first := builds[0]
	switch {
	case !slices.ContainsFunc(builds, func(b *build) bool {
		return b.image.Pos != first.image.Pos || b.asBuilt.Program != first.asBuilt.Program
	}):
		return &source{builds: builds[:1]}
	case first.asBuilt.Program == nil || slices.ContainsFunc(builds, func(b *build) bool { return b.asBuilt.Program != first.asBuilt.Program }):
		return nil
	}
	return &source{builds: builds, program: first.asBuilt.Program, basis: first.asBuilt.Basis}
}

// label names a program in a sentence.
func (p *Program) label() string {
	if p.Dir == "." {
		return "the root package"
	}
	return p.String()
}
