package link

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
)

// maxTemplates is how many Dockerfiles whose ARG chooses the program are tried for one program.
const maxTemplates = 8

// A build is a Dockerfile with the options of one docker build.
type build struct {
	file    *dockerfile.File
	options dockerfile.BuildOptions
	image   *dockerfile.Image
	// asBuilt is what the image starts when no container changes it.
	asBuilt *Link
}

// An imageIndex finds the builds that need no options. Its names are folded.
type imageIndex struct {
	all             []*build
	byName, byStage map[string][]*build
	byBinary, byDir map[string][]*build
	byProgram       map[*Program][]*build
	// commandless has by name those that leave the command to the container.
	commandless map[string][]*build
	// templates choose their program by an ARG.
	templates []*build
	// lastBinary is the binary that is the only serving program by elimination, if any is.
	lastBinary string
}

// findDockerfiles returns those that are named like one, or that a build names as one, sorted.
func (l *Linker) findDockerfiles(in Input) []string {
	names := slices.DeleteFunc(slices.Clone(in.Dockerfiles), func(name string) bool { return !dockerfile.Is(l.fsys, name) })
	named := map[string]bool{}
	for _, s := range l.book.Images {
		named[s.Dockerfile] = true
	}
	for _, entry := range in.Declared {
		named[entry.Dockerfile] = true
	}
	for _, w := range in.Workloads {
		for _, c := range w.Containers {
			if c.Build != nil {
				named[c.Build.Dockerfile] = true
			}
		}
	}
	for _, file := range in.Files {
		if named[file] {
			names = append(names, file)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *Linker) indexImages(ctx context.Context, names []string) error {
	x := imageIndex{
		byName: map[string][]*build{}, byStage: map[string][]*build{}, byBinary: map[string][]*build{},
		byDir: map[string][]*build{}, byProgram: map[*Program][]*build{}, commandless: map[string][]*build{},
	}
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		b := l.build(l.parse(name), dockerfile.BuildOptions{})
		if b == nil {
			continue
		}
		if entry := l.declared.forDockerfile(b); entry != nil {
			k := b.asBuilt
			k.Program, k.Basis, k.Evidence, k.open = entry.program, Stated, []finding.Related{entry.evidence()}, false
		}
		x.all = append(x.all, b)
		l.givenArguments[anyImage] = l.givenArguments[anyImage] || b.image.ExtendsBase()
		for _, stage := range b.file.Stages() {
			x.byStage[fold(stage)] = append(x.byStage[fold(stage)], b)
		}
		for _, name := range dockerfileNames(name) {
			if !b.asBuilt.Idle() {
				x.byName[fold(name)] = append(x.byName[fold(name)], b)
			} else if !b.asBuilt.Launch.At.IsValid() {
				x.commandless[fold(name)] = append(x.commandless[fold(name)], b)
			}
		}
		if b.asBuilt.Idle() {
			continue
		}
		x.byDir[path.Dir(name)] = append(x.byDir[path.Dir(name)], b)
		origin := b.asBuilt.Launch.Origin
		if len(origin.BuildArgs) > 0 {
			x.templates = append(x.templates, b)
		}
		if p := b.asBuilt.Program; p != nil {
			x.byProgram[p] = append(x.byProgram[p], b)
		} else if shipsOwnBinary(origin) {
			x.byBinary[fold(origin.Name)] = append(x.byBinary[fold(origin.Name)], b)
		}
	}
	l.images = x
	l.eliminateForImages()
	return nil
}

// eliminateForImages gives the repository's only serving program, if no image
// starts it, to the images that copy in a binary of one unexplained name.
func (l *Linker) eliminateForImages() {
	p := l.programs.onlyService(".")
	if p == nil || len(l.images.byProgram[p]) > 0 || len(l.images.byBinary) != 1 {
		return
	}
	for name, builds := range l.images.byBinary {
		l.images.lastBinary = name
		for _, b := range builds {
			if b.asBuilt = l.start(b.image, dockerfile.Override{}); b.asBuilt.Program == p {
				l.images.byProgram[p] = append(l.images.byProgram[p], b)
			}
		}
	}
}

// shipsOwnBinary reports whether the Dockerfile puts the binary there, and not its base image or a package manager.
func shipsOwnBinary(origin dockerfile.Origin) bool {
	return origin.Name != "" && origin.Added
}

// parse returns nil for a broken Dockerfile, and reports it once.
func (l *Linker) parse(name string) *dockerfile.File {
	file, done := l.files[name]
	if !done {
		var err error
		file, err = dockerfile.Parse(l.fsys, name)
		if l.failed(name, err) {
			file = nil
		}
		l.files[name] = file
	}
	return file
}

func (l *Linker) failed(name string, err error) bool {
	if broken, ok := errors.AsType[*dockerfile.Error](err); ok && broken.Foreign {
		l.report.Skipped = append(l.report.Skipped, finding.Skip{
			Pos: broken.Pos, Reason: broken.Message, Remedy: "check the Dockerfile that is made from it, or exclude this one",
		})
	} else if ok {
		l.report.Errors = append(l.report.Errors, finding.Error{Pos: broken.Pos, Message: broken.Message})
	} else if err != nil {
		l.report.Errors = append(l.report.Errors, finding.Error{Pos: finding.Position{File: name}, Message: err.Error()})
	}
	return err != nil
}

// build returns nil if file is nil or does not build. Only a failure with no
// options is the Dockerfile's own fault: the options may be a guess.
func (l *Linker) build(file *dockerfile.File, options dockerfile.BuildOptions) *build {
	if file == nil {
		return nil
	}
	key := fmt.Sprintf("%p %q %q %q", file, options.Context, options.Target, options.Args)
	b, done := l.builds[key]
	if done {
		return b
	}
	options.Base = l.baseImage
	image, err := file.Build(options)
	if err == nil {
		b = &build{file: file, options: options, image: image}
		b.asBuilt = l.start(image, dockerfile.Override{})
	} else if options.Context == "" && options.Target == "" && options.Args == nil {
		l.failed(file.Name, err)
	}
	l.builds[key] = b
	return b
}

// buildsOf returns the builds that start p: as they stand, or else with a build
// argument or a target that has p's name.
func (l *Linker) buildsOf(p *Program) []*build {
	if builds := l.images.byProgram[p]; len(builds) > 0 {
		return builds
	}
	var builds []*build
	for _, template := range l.images.templates[:min(len(l.images.templates), maxTemplates)] {
		if b := l.instantiate(template, p); b != nil {
			builds = append(builds, b)
		}
	}
	if len(builds) > 0 {
		return builds
	}
	return slices.DeleteFunc(l.stagesNamed(fold(p.Name())), func(b *build) bool { return b.asBuilt.Program != p })
}

// instantiate returns the build of a template that starts p, or nil.
func (l *Linker) instantiate(template *build, p *Program) *build {
	if template.asBuilt.Program == p {
		return template
	}
	choosers := template.asBuilt.Launch.Origin.BuildArgs
	if len(choosers) == 0 {
		return nil
	}
	// An ARG that names the package may come with one that only names the output.
	ways := [][]string{choosers}
	if len(choosers) > 1 {
		ways = append(ways, choosers[:1], choosers[1:2])
	}
	for _, value := range slices.Concat(p.names(), p.aliases(), []string{p.String()}) {
		for _, names := range ways {
			options := template.options
			options.Args = map[string]string{}
			maps.Copy(options.Args, template.options.Args)
			for _, name := range names {
				options.Args[name] = value
			}
			if b := l.build(template.file, options); b != nil && b.asBuilt.Program == p {
				return b
			}
		}
	}
	return nil
}

// stagesNamed returns the builds whose target has a name and starts a service.
func (l *Linker) stagesNamed(name string) []*build {
	var builds []*build
	candidates := l.images.byStage[name]
	if len(candidates) > maxTemplates {
		return nil
	}
	for _, whole := range candidates {
		stages := whole.file.Stages()
		target := stages[slices.IndexFunc(stages, func(stage string) bool { return fold(stage) == name })]
		if b := l.build(whole.file, dockerfile.BuildOptions{Target: target}); b != nil && b.asBuilt.Launch.Role == dockerfile.RoleService {
			builds = append(builds, b)
		}
	}
	return builds
}

// variant returns api for Dockerfile.api or api.Dockerfile, and "" for a plain Dockerfile.
func variant(file string) string {
	name := strings.ToLower(path.Base(file))
	for _, kind := range []string{"dockerfile", "containerfile"} {
		if before, after, ok := strings.Cut(name, kind); ok {
			return strings.Trim(before+after, "-_.")
		}
	}
	return strings.TrimSuffix(name, path.Ext(name))
}

// dockerfileNames returns what an image built from a Dockerfile may be called.
func dockerfileNames(file string) []string {
	var names []string
	own := variant(file)
	if own != "" && !flavours[own] {
		names = append(names, own)
	}
	dir := path.Dir(file)
	for dir != "." && plainFolders[path.Base(dir)] && path.Base(dir) != "app" && path.Base(dir) != "server" {
		dir = path.Dir(dir)
	}
	switch {
	case dir == ".":
	case len(names) == 0 && plainFolders[path.Base(dir)] && !isProjectFolder(dir) && !groupFolders[path.Base(path.Dir(dir))]:
		names = append(names, path.Base(path.Dir(dir))+"-"+path.Base(dir), path.Base(path.Dir(dir)))
	case len(names) == 0:
		names = append(names, path.Base(dir))
	default:
		names = append(names, path.Base(dir)+"-"+own)
	}
	return names
}

// groupFolders hold a folder for each service, so that services/server is the image server, and mail/server is not.
var groupFolders = set("services apps packages components images containers dockerfiles")

// development marks the Dockerfiles and stages that are not what gets deployed.
var development = set("dev devel develop development devcontainer debug local test tests testing e2e ci build builder tilt")

// flavours tell apart several builds of one program.
var flavours = set(`dev devel develop development debug local test tests testing e2e ci tilt
	prod production staging release goreleaser alpine debian distroless scratch slim ubi amd64 arm64`)

func isDevelopmentName(name string) bool {
	return slices.ContainsFunc(words(name), func(word string) bool { return development[word] })
}

// isDevelopmentPath reports whether a file's name or folder, other than the folders that it shares with home, says that it does not ship.
func isDevelopmentPath(file, home string) bool {
	shared := strings.Split(home, "/")
	for i, part := range strings.Split(file, "/") {
		if i < len(shared) && shared[i] == part {
			continue
		}
		shared = nil
		if slices.ContainsFunc(words(part), func(word string) bool {
			return development[word] && !strings.HasPrefix(word, "build") || testWords[word]
		}) {
			return true
		}
	}
	return false
}

func (b *build) forDevelopment() bool {
	return isDevelopmentName(variant(b.file.Name) + "-" + b.options.Target)
}

// narrow keeps the builds that are most likely to be deployed under a tag. It keeps at least one.
func narrow(builds []*build, tag string) []*build {
	if len(builds) < 2 {
		return builds
	}
	tagged := words(tag)
	builds = prefer(builds, func(b *build) bool {
		return slices.ContainsFunc([]string{variant(b.file.Name), path.Base(path.Dir(b.file.Name))}, func(name string) bool {
			return flavours[name] && !development[name] && slices.Contains(tagged, name)
		})
	})
	builds = prefer(builds, func(b *build) bool { return !b.forDevelopment() })
	files := map[string]bool{}
	for _, b := range builds {
		files[b.file.Name] = true
	}
	// One that is built on another only adds to the image of the program.
	builds = prefer(builds, func(b *build) bool {
		return !slices.ContainsFunc(b.image.Parents(), func(file string) bool { return files[file] })
	})
	dir := path.Dir(builds[0].file.Name)
	if !slices.ContainsFunc(builds, func(b *build) bool { return path.Dir(b.file.Name) != dir }) {
		builds = prefer(builds, func(b *build) bool { return slices.Contains([]string{"prod", "production"}, variant(b.file.Name)) })
		builds = prefer(builds, func(b *build) bool { return variant(b.file.Name) == "" })
	}
	return builds
}
