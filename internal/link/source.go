package link

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link/recipe"
	"github.com/gracelint/gracelint/internal/manifests"
)

// A source is where an image comes from. The zero value is an image built elsewhere.
type source struct {
	// builds has more than one entry only if they all start program.
	builds []*build
	// program is set where it is not to be found from the one build.
	program *Program
	// base is the image on which ko builds program.
	base     string
	basis    Basis
	evidence []finding.Related
}

// sourceOf never returns nil.
func (l *Linker) sourceOf(c *manifests.Container) *source {
	if c.Build != nil {
		src := l.composeSource(c.Build)
		if entry := l.declared.forImage(parseReference(c.Image.Text)); entry != nil {
			src = l.declaredSource(entry, src)
		}
		return l.withDeclaredProgram(src)
	}
	key := c.Image.Text + "\n" + c.DeclaredImage
	src := l.sources[key]
	if src == nil {
		src = l.imageSource(c.Image.Text, c.DeclaredImage)
		l.sources[key] = src
	}
	// Evidence that is about the image's name has no place but the container's.
	placed := *src
	placed.evidence = slices.Clone(src.evidence)
	for i := range placed.evidence {
		placed.evidence[i].Pos = cmp.Or(placed.evidence[i].Pos, c.Image.Pos, c.Pos)
	}
	return &placed
}

// imageSource looks for an image under its reference, and under the one that an overlay replaced.
func (l *Linker) imageSource(image, declaredAs string) *source {
	refs := []reference{parseReference(image)}
	if declaredAs != "" && declaredAs != image && !l.thirdParty(refs[0]) {
		refs = append(refs, parseReference(declaredAs))
	}
	src := cmp.Or(l.koSource(image), l.koSource(declaredAs))
	for _, find := range []func(reference) *source{l.statedSource, l.namedSource} {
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

func (l *Linker) composeSource(compose *manifests.Build) *source {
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
	return &source{builds: []*build{b}, evidence: []finding.Related{{Pos: compose.Pos, Message: "Compose builds " + b.String()}}}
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
	return &source{
		program: p, base: l.book.KoBase(p.Dir, p.ImportPath),
		evidence: []finding.Related{{Message: "ko builds the image from " + p.label()}},
	}
}

// A statementIndex finds what the build files say of an image, by its repository and by its folded name.
type statementIndex struct{ byRepository, byName map[string][]recipe.Image }

func (l *Linker) indexStatements(workloads []*manifests.Workload) {
	l.statements = statementIndex{map[string][]recipe.Image{}, map[string][]recipe.Image{}}
	images := slices.Clone(l.book.Images)
	seen := map[finding.Position]bool{}
	for _, w := range workloads {
		for _, c := range w.Containers {
			if b := c.Build; b != nil && c.Image.Text != "" && !seen[c.Image.Pos] {
				seen[c.Image.Pos] = true
				images = append(images, recipe.Image{
					Name: c.Image.Text, Tool: recipe.Compose, Pos: b.Pos,
					Dockerfile: b.Dockerfile, Context: b.Context, Target: b.Target, Args: knownArgs(b),
				})
			}
		}
	}
	for _, image := range images {
		if ref := parseReference(strings.TrimPrefix(image.Name, "ko://")); ref.name != "" {
			l.statements.byRepository[ref.repository] = append(l.statements.byRepository[ref.repository], image)
			l.statements.byName[fold(ref.name)] = append(l.statements.byName[fold(ref.name)], image)
		}
	}
}

func (l *Linker) statedSource(ref reference) *source {
	if src := l.believe(l.statements.byRepository[ref.repository], ref); src != nil || l.thirdParty(ref) {
		return src
	}
	// Registries differ from one environment to the next.
	src := l.believe(l.statements.byName[fold(ref.name)], ref)
	if src != nil {
		src.basis = max(src.basis, ByName)
	}
	return src
}

// believe returns the source on which the statements of the most trusted tool agree, or nil.
func (l *Linker) believe(statements []recipe.Image, ref reference) *source {
	for _, tool := range []recipe.Tool{recipe.Skaffold, recipe.GoReleaser, recipe.Compose, recipe.Make} {
		var builds []*build
		said := map[*build]finding.Position{}
		for _, s := range statements {
			if s.Tool != tool {
				continue
			}
			if p := l.programs.built(s.Package); s.Package.Spec != "" && p != nil {
				why := finding.Related{Pos: s.Pos, Message: fmt.Sprintf("%s has ko build the image from %s", tool, p.label())}
				return &source{program: p, base: s.Base, evidence: []finding.Related{why}}
			}
			if s.Dockerfile == "" {
				continue
			}
			b := l.build(l.parseIfThere(s.Dockerfile), dockerfile.BuildOptions{Context: s.Context, Target: s.Target, Args: s.Args})
			// A developer's build under the same name is not what a cluster runs.
			if _, again := said[b]; b != nil && !again && (tool < recipe.Compose || !b.forDevelopment()) {
				builds, said[b] = append(builds, b), s.Pos
			}
		}
		if src := settle(builds, ref.tag); src != nil {
			b := src.builds[0]
			src.evidence = []finding.Related{{Pos: said[b], Message: fmt.Sprintf("%s builds the image from %s", tool, b)}}
			return l.chooseByName(src, ref)
		}
	}
	return nil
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
