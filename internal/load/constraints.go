package load

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io"
	"math/bits"
	"slices"
	"strings"
)

// A Build is what an image's go build changes about the choice of files. The zero value changes nothing.
type Build struct {
	// Tags are sorted. They join those of the [Config], and replace those of GOFLAGS.
	Tags  []string
	NoCgo bool
}

// String returns the build as a command line has it. It is empty for the zero value.
func (b Build) String() string {
	var words []string
	if b.NoCgo {
		words = append(words, "CGO_ENABLED=0")
	}
	if len(b.Tags) > 0 {
		words = append(words, "-tags "+strings.Join(b.Tags, ","))
	}
	return strings.Join(words, " ")
}

// platformOf returns the build context that chooses the files of a build.
func (l *Loader) platformOf(env *goEnv, b Build) *build.Context {
	platform := env.buildContext(slices.Concat(l.config.Tags, b.Tags))
	platform.CgoEnabled = !b.NoCgo
	return platform
}

// selects reports whether a platform takes a file. It calls read unless the name rules the file out.
func selects(platform *build.Context, name string, read func() ([]byte, error)) (text []byte, selected bool, err error) {
	// MatchFile is slow, and only an underscore or a constraint can rule a file out.
	if !strings.Contains(name, "_") {
		if text, err = read(); err != nil || !hasConstraint(text) {
			return text, err == nil && (platform.CgoEnabled || !importsC(text)), err
		}
	}
	reading := *platform
	reading.OpenFile = func(string) (io.ReadCloser, error) {
		var err error
		if text == nil {
			text, err = read()
		}
		if !hasConstraint(text) {
			return io.NopCloser(strings.NewReader(declarationPrefix)), err // which spares it the licence and the imports
		}
		return io.NopCloser(bytes.NewReader(text)), err
	}
	selected, err = reading.MatchFile("", name)
	return text, selected && (platform.CgoEnabled || !importsC(text)), err
}

func importsC(text []byte) bool {
	if !bytes.Contains(text, []byte(`"C"`)) {
		return false
	}
	file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly|parser.SkipObjectResolution)
	return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return importPath(spec) == "C" })
}

// isConditional reports whether a build may change whether a file is taken.
func isConditional(text []byte) bool { return hasConstraint(text) || importsC(text) }

func hasConstraint(text []byte) bool {
	// The byte that is looked for first should be a rare one.
	return bytes.Contains(text, []byte(":build")) || bytes.Contains(text, []byte("+build"))
}

// differing returns the files, of some in a folder, that only one of two platforms takes.
func (l *Loader) differing(dir folder, names []string, a, b *build.Context) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		text, inA, _ := l.readSource(dir, name, a)
		_, inB, _ := selects(b, name, func() ([]byte, error) { return text, nil })
		return inA == inB
	})
}

// A TaggedMain is a program whose func main the default build leaves out.
type TaggedMain struct {
	Dir string
	// Build is the least one that takes it.
	Build Build
}

// maxTagsTried is how many of a constraint's tags are tried in every combination.
const maxTagsTried = 10

// otherSystems are the tags that name no choice of the user's own, after go/build's lists.
var otherSystems = strings.Fields(`ignore cgo gc gccgo tinygo unix race msan asan
	aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 solaris wasip1 windows zos
	386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le mips64p32 mips64p32le
	ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm`)

// leastBuild returns the fewest tags to add to a build so that it takes a file, or leaves it, if tags of its own can.
func (l *Loader) leastBuild(env *goEnv, name string, text []byte, takes bool, base Build) (Build, bool) {
	var tags []string
	var collect func(constraint.Expr)
	collect = func(expr constraint.Expr) {
		switch expr := expr.(type) {
		case *constraint.AndExpr:
			collect(expr.X)
			collect(expr.Y)
		case *constraint.OrExpr:
			collect(expr.X)
			collect(expr.Y)
		case *constraint.NotExpr:
			collect(expr.X)
		case *constraint.TagExpr:
			system, _, _ := strings.Cut(expr.Tag, ".") // as in go1.99 and amd64.v3
			if !slices.Contains(otherSystems, system) && system != "go1" && system != "goexperiment" && !slices.Contains(tags, expr.Tag) {
				tags = append(tags, expr.Tag)
			}
		}
	}
	for line := range bytes.Lines(bytes.TrimPrefix(text, byteOrderMark)) {
		if bytes.HasPrefix(line, []byte("package")) {
			break
		}
		if expr, err := constraint.Parse(string(bytes.TrimSpace(line))); err == nil {
			collect(expr)
		}
	}
	tags = tags[:min(len(tags), maxTagsTried)]
	slices.Sort(tags)
	sets := make([]uint, 1<<len(tags))
	for i := range sets {
		sets[i] = uint(i)
	}
	slices.SortStableFunc(sets, func(a, b uint) int { return cmp.Compare(bits.OnesCount(a), bits.OnesCount(b)) })
	for _, set := range sets {
		var b Build
		for i, tag := range tags {
			if set&(1<<i) != 0 {
				b.Tags = append(b.Tags, tag)
			}
		}
		for _, b.NoCgo = range []bool{false, true} {
			if _, selected, _ := selects(l.platformOf(env, base.Join(b)), name, func() ([]byte, error) { return text, nil }); selected == takes {
				return b, true
			}
		}
	}
	return Build{}, false
}

// taggedMain looks for a func main among the files of a folder that the build leaves out.
func (g *graph) taggedMain(n *node) (main TaggedMain, found bool) {
	for _, name := range n.conditional {
		text, selected, err := g.readSource(n.dir, name, g.platform)
		if selected || err != nil || !declaresMain(text) {
			continue
		}
		if b, ok := g.leastBuild(g.env, name, text, true, Build{}); ok && (!found || len(b.Tags) < len(main.Build.Tags)) {
			main, found = TaggedMain{n.dir.path, b}, true
		}
	}
	return main, found
}
