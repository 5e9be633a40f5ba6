package dockerfile

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/shell"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// An Origin says where a program in an image comes from.
type Origin struct {
	// Dir is the repository folder of the main package that go build, go
	// install or go run names, "." for the root; else it is empty.
	Dir string
	// ImportPath is set instead where the package is named that way.
	ImportPath string
	// Below is set instead where the program is a main package, likely called
	// Name, in or under this repository folder: go build ./..., or make run there.
	Below string
	// Name is the file's base name where it was first seen: as built, or as
	// copied from the build context.
	Name string
	// Added is true if the Dockerfile puts the program there from the build
	// context or a stage, and not from some other image or a package manager.
	Added bool
	// BuildArgs are the ARGs whose values choose the program, sorted. A container has none.
	BuildArgs []string
	// Build holds the flags of the go build, if the Dockerfile has it, and Make is the call that may hide one.
	Build shutdown.Build
	Make  *MakeCall
	// GoRun is true if the go command compiles the program as the container starts.
	GoRun bool
	// NotGo is true for an interpreter, a well-known server, or another compiler's output.
	NotGo bool
	// Evidence leads from the command back to the build.
	Evidence []finding.Related
}

// A MakeCall is a run of make in a Dockerfile.
type MakeCall struct {
	// Args are without the folder, which is Origin.Below.
	Args []string
	Env  map[string]string
}

// A goBuild is a go build, go install or go run.
type goBuild struct {
	gobuild.Command
	// dir and output are absolute.
	dir, output string
	intoDir     bool

	fsys fs.FS
	view *layer
	pos  finding.Position
}

// parseGo reads the arguments of the go command, and returns nil unless it builds a program.
func parseGo(args []string, dir string, env func(string) string, pos finding.Position) *goBuild {
	command, ok := gobuild.Parse(args, env, pos)
	if !ok {
		return nil
	}
	b := &goBuild{Command: command, dir: shell.Resolve(dir, command.Dir), output: command.Output, pos: pos}
	if b.Verb == "install" || b.Verb == "get" {
		b.output, b.intoDir = cmp.Or(env("GOBIN"), path.Join(cmp.Or(env("GOPATH"), "/root/go"), "bin")), true
	} else {
		b.intoDir = b.output == "" || strings.HasSuffix(b.output, "/") || path.Base(b.output) == "." || slices.Contains(binFolders, b.output)
	}
	b.output = shell.Resolve(b.dir, b.output)
	return b
}

func (b *goBuild) find(q *search, _ *layer, name string) file {
	if !b.intoDir && matches(name, b.output) {
		return b.product(sure, path.Base(b.output), b.Targets[0])
	}
	if path.Dir(name) != b.output || path.Ext(name) == ".go" || q.forData {
		return file{}
	}
	var best file
	for _, target := range b.Targets {
		switch built := b.defaultName(q, target); {
		case strings.HasSuffix(target, "...") || built == "":
			if !isWellKnown(path.Base(name)) || b.hasPackage(q, target, path.Base(name)) {
				best = b.product(compiled, path.Base(name), target)
			}
		case matches(path.Base(name), built):
			return b.product(sure, built, target)
		}
	}
	return best
}

// hasPackage reports whether a pattern such as ./cmd/... takes in a folder of some name.
func (b *goBuild) hasPackage(q *search, pattern, name string) bool {
	dir := shell.Resolve(b.dir, strings.TrimSuffix(pattern, "..."))
	return slices.ContainsFunc([]string{name, "cmd/" + name}, func(folder string) bool {
		return q.find(b.view, path.Join(dir, folder, "*.go")).inRepo
	})
}

func (b *goBuild) product(c certainty, name, target string) file {
	one := *b
	one.Targets = []string{target}
	return file{certainty: c, name: name, build: &one, steps: []finding.Related{{Pos: b.pos, Message: "built by go " + b.Verb + " " + target}}}
}

func isImportPath(target string) bool {
	return !strings.HasPrefix(target, ".") && !strings.HasPrefix(target, "/") && !strings.HasSuffix(target, ".go") &&
		!gobuild.IsOpen(target) && !isPattern(target)
}

// defaultName returns what the go command calls a program, or "" if that is not known.
func (b *goBuild) defaultName(q *search, target string) string {
	target, _, _ = strings.Cut(target, "@")
	name := shell.Resolve(b.dir, target)
	switch {
	case isPattern(target):
		return ""
	case strings.HasSuffix(target, ".go"):
		return strings.TrimSuffix(path.Base(target), ".go")
	case isImportPath(target):
		name = target
	default:
		if mod := q.find(b.view, path.Join(name, "go.mod")); mod.inRepo {
			data, _ := readFile(b.fsys, mod.repo) // with no module path, the name is unknown
			if name = modfile.ModulePath(data); name == "" {
				return ""
			}
		}
	}
	return gobuild.BinaryName(name)
}

// locate fills in the package of a build with one target.
func (b *goBuild) locate(o *Origin) {
	o.Build = b.Build
	target, _, _ := strings.Cut(b.Targets[0], "@")
	prefix, many := strings.CutSuffix(target, "...")
	switch {
	case gobuild.IsOpen(target):
	case many && isImportPath(target):
		o.Below = b.repoFolder(b.dir)
	case many:
		o.Below = b.repoFolder(shell.Resolve(b.dir, prefix))
	case isImportPath(target):
		o.ImportPath = target
		if f := new(search).find(b.view, path.Join("/go/src", target, "*.go")); f.inRepo { // built in GOPATH
			o.Dir, o.ImportPath = path.Dir(f.repo), ""
		}
	default:
		source := shell.Resolve(b.dir, target)
		if isPattern(path.Base(source)) {
			source = path.Dir(source)
		}
		if !strings.HasSuffix(source, ".go") {
			source = path.Join(source, "*.go")
		}
		if f := new(search).find(b.view, source); f.inRepo {
			o.Dir = path.Dir(f.repo)
		} else if importPath, ok := strings.CutPrefix(path.Dir(source), "/go/src/"); ok && strings.Contains(importPath, ".") {
			o.ImportPath = importPath // the source comes with the base image
		}
	}
}

// repoFolder returns the folder of the repository that a folder of the image was copied from.
func (b *goBuild) repoFolder(dir string) string {
	for _, content := range []string{"go.mod", "*"} {
		if f := new(search).find(b.view, path.Join(dir, content)); f.inRepo {
			return path.Dir(f.repo)
		}
	}
	return ""
}

// originOf returns where the program of a finished launch comes from.
func (im *Image) originOf(end outcome) Origin {
	if len(end.argv) == 0 {
		return Origin{NotGo: end.notGo}
	}
	program := end.argv[0]
	o := Origin{Name: program.Base(), NotGo: end.notGo}
	if program.Pos.IsValid() && !program.Unknown {
		o.Evidence = []finding.Related{{Pos: im.placeOf(program), Message: "starts " + program.Text}}
	}
	if end.goRun != nil {
		im.locateRun(*end.goRun, &o)
		return o
	}
	f := im.which(&search{}, program.Text, end.dir, end.env)
	o.Name, o.Evidence = cmp.Or(f.name, o.Name), append(o.Evidence, f.steps...)
	o.Added = f.added || f.build != nil
	o.NotGo = (o.NotGo || f.notGo) && f.build == nil
	switch {
	case o.NotGo:
	case f.build != nil:
		f.build.locate(&o)
	case f.make != nil:
		o.Below = (&goBuild{view: f.make.view}).repoFolder(f.make.dir)
		o.Evidence, o.Make = append(o.Evidence, f.make.step), f.make.call
	}
	return o
}

func (im *Image) locateRun(run goBuild, o *Origin) {
	o.Name, o.GoRun, run.view = "", true, im.top
	if run.locate(o); o.Dir != "" || im.file == nil {
		return
	}
	// An image for development gets its source from a volume.
	mount := newCopy(&layer{change: im.file.findContext("", nil)}, "/", []string{"."}, run.dir, ".")
	run.view = &layer{change: mount}
	run.locate(o)
}

// withoutOpen drops what an ARG with no value leaves open.
func (o Origin) withoutOpen() Origin {
	if gobuild.IsOpen(o.Name) {
		o.Name = ""
	}
	return o
}

// choice returns what tells this program from another.
func (o Origin) choice(end outcome, im *Image) string {
	if o.Dir != "" || o.ImportPath != "" {
		return o.Dir + " " + o.ImportPath
	}
	choice := o.Below + " " + o.Name
	if len(end.argv) > 0 {
		f := im.which(&search{}, end.argv[0].Text, end.dir, end.env)
		if choice += " " + f.repo; f.build != nil {
			choice += " " + shell.Resolve(f.build.dir, f.build.Targets[0])
		}
	}
	return choice
}

// choosingArgs returns the ARGs that give another program when their values change.
func (im *Image) choosingArgs(override Override, end outcome, o Origin) []string {
	if im.variants == nil || o.NotGo || len(end.argv) == 0 {
		return nil
	}
	var names []string
	choice, budget := o.choice(end, im), &shell.Budget{}
	for _, name := range im.file.args {
		variant := im.variants()[name]
		if variant == nil {
			continue
		}
		f := variant.newFollower(override)
		f.budget = budget
		if other := f.follow(f.first()); budget.Spend(0) && variant.originOf(other).choice(other, variant) != choice {
			names = append(names, name)
		}
	}
	return names
}
