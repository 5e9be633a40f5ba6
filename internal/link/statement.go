package link

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link/recipe"
	"github.com/gracelint/gracelint/internal/manifests"
)

// A statementIndex finds what the build files say of an image.
type statementIndex struct {
	// byName has folded names, and byVariable those of the variables that stand for a whole image.
	byRepository, byName, byVariable map[string][]recipe.Image
	// folders are those of the build files.
	folders map[string]bool
}

// wholeVariable matches a reference that is one variable, perhaps with a tag.
var wholeVariable = regexp.MustCompile(`^\$[{(]?(\w+)[})]?(:[^/]*)?$`)

func (l *Linker) indexStatements(workloads []*manifests.Workload) {
	x := statementIndex{map[string][]recipe.Image{}, map[string][]recipe.Image{}, map[string][]recipe.Image{}, map[string]bool{}}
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
		ref := parseReference(strings.TrimPrefix(image.Name, "ko://"))
		// A build on the image of the same name only adds to it.
		if b := l.statedBuild(image); b != nil && ref.name != "" && parseReference(b.image.Base).repository == ref.repository && (!b.image.IsKnown() || len(b.image.Parents()) > 0) {
			continue
		}
		x.folders[path.Dir(image.Pos.File)] = true
		if ref.variable != "" {
			x.byVariable[ref.variable] = append(x.byVariable[ref.variable], image)
		} else if ref.name != "" {
			x.byRepository[ref.repository] = append(x.byRepository[ref.repository], image)
			x.byName[fold(ref.name)] = append(x.byName[fold(ref.name)], image)
		}
	}
	l.statements = x
}

// scopeOf returns the nearest folder, at or above dir, that has a build file.
func (x statementIndex) scopeOf(dir string) string {
	for !x.folders[dir] && dir != path.Dir(dir) {
		dir = path.Dir(dir)
	}
	return dir
}

// statedSource returns what the build files say of an image that is used in a folder, or nil.
func (l *Linker) statedSource(ref reference, dir string) *source {
	// Each operator of a monorepo calls its image controller, or ${IMG}.
	nearest := func(statements []recipe.Image) []recipe.Image {
		scope := l.statements.scopeOf(dir)
		return prefer(statements, func(s recipe.Image) bool { return scope != "." && path.Dir(s.Pos.File) == scope })
	}
	if ref.variable != "" {
		return l.believe(nearest(l.statements.byVariable[ref.variable]), ref)
	}
	if src := l.believe(nearest(l.statements.byRepository[ref.repository]), ref); src != nil || l.thirdParty(ref) {
		return src
	}
	// Registries differ from one environment to the next.
	statements := l.statements.byName[fold(ref.name)]
	if l.tooCommon(ref) {
		statements = slices.DeleteFunc(slices.Clone(statements), func(s recipe.Image) bool {
			return ref.owner() == "" || parseReference(s.Name).owner() != ref.owner()
		})
	}
	src := l.believe(nearest(statements), ref)
	if src != nil && !slices.ContainsFunc(statements, func(s recipe.Image) bool { return parseReference(s.Name).mayBe(ref) }) {
		src.basis = max(src.basis, ByName)
	}
	return src
}

// statedBuild returns the build of a statement, or nil if it has no Dockerfile that builds.
func (l *Linker) statedBuild(s recipe.Image) *build {
	if s.Dockerfile == "" {
		return nil
	}
	return l.build(l.parseIfThere(s.Dockerfile), dockerfile.BuildOptions{Context: s.Context, Target: s.Target, Args: s.Args})
}

// believe returns the source on which the statements of the most trusted tool agree, or nil.
func (l *Linker) believe(statements []recipe.Image, ref reference) *source {
	for tool := range recipe.Tilt + 1 {
		var builds []*build
		said := map[*build]finding.Position{}
		for _, s := range statements {
			if s.Tool != tool {
				continue
			}
			if p := l.programs.built(s.Package); s.Package.Spec != "" && p != nil && tool != recipe.Tilt {
				why := finding.Related{Pos: s.Pos, Message: fmt.Sprintf("%s has ko build the image from %s", tool, p.label())}
				if s.Base == "" {
					s.Base, _ = l.book.Ko(p.Dir, p.ImportPath)
				}
				return &source{program: p, base: s.Base, build: s.Build, evidence: []finding.Related{why}}
			}
			b := l.statedBuild(s)
			if _, again := said[b]; b != nil && !again && l.mayShip(b, tool) {
				builds, said[b] = append(builds, b), s.Pos
			}
		}
		if src := settle(builds, ref.tag); src != nil {
			b := src.builds[0]
			src.tool, src.evidence = &tool, []finding.Related{{Pos: said[b], Message: fmt.Sprintf("%s builds the image from %s", tool, b)}}
			return l.chooseByName(src, ref)
		}
	}
	return l.developmentSource(statements, ref)
}

// mayShip reports whether a build may be what a cluster runs, and not a developer's under the same name.
func (l *Linker) mayShip(b *build, tool recipe.Tool) bool {
	switch {
	case tool <= recipe.GoReleaser:
		return true
	case b.forDevelopment():
		return false
	case tool == recipe.Tilt && b.asBuilt.Program != nil:
		usual := l.programSource(b.asBuilt.Program, "").builds
		return len(usual) != 1 || usual[0].file == b.file
	}
	return true
}

// developmentSource returns the image that ships the program which all of a developer's builds start, or nil.
func (l *Linker) developmentSource(statements []recipe.Image, ref reference) *source {
	var src *source
	var program *Program
	for _, s := range statements {
		p := l.statedProgram(s)
		switch {
		case p == nil || p == program:
		case program != nil:
			return nil
		default:
			program, src = p, l.programSource(p, ref.tag)
			src.evidence = slices.Insert(src.evidence, 0, finding.Related{Pos: s.Pos, Message: fmt.Sprintf("%s builds an image of this name from %s", s.Tool, p.label())})
		}
	}
	if program == nil || !program.Serves || program.isForTests(".") {
		return nil
	}
	return src
}

func (l *Linker) statedProgram(s recipe.Image) *Program {
	b := l.statedBuild(s)
	if s.Inline != "" {
		if file, err := dockerfile.ParseInline(l.fsys, dockerfile.Word{Text: s.Inline, Pos: s.Pos}); err == nil {
			b = l.build(file, dockerfile.BuildOptions{Context: path.Clean(s.Context), Target: s.Target, Args: s.Args})
		}
	}
	switch {
	case b != nil && b.asBuilt.Basis != ByElimination:
		return b.asBuilt.Program
	case s.Package.Spec != "":
		return l.programs.built(s.Package)
	}
	return nil
}
