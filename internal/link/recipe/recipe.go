// Package recipe reads what a repository's build files say about its images
// and binaries: Makefiles, scripts, CI workflows, and the files of Bake, GoReleaser, ko, Skaffold and Tilt.
// Nothing in them is run.
package recipe

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/repo"
	"github.com/gracelint/gracelint/internal/shell"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// MaxFileSize is the size of the largest build file that is read.
const MaxFileSize = 1 << 20

// Placeholder stands in a name or a path for a part that only the build knows.
const Placeholder = gobuild.Placeholder

// A Tool states how an image is built. Where two disagree, the lesser is believed.
type Tool int

// The tools.
const (
	Skaffold Tool = iota
	GoReleaser
	GitHub
	GitLab
	Bake
	Compose
	Make
	Script
	Tilt
)

func (t Tool) String() string {
	return [...]string{"Skaffold", "GoReleaser", "a GitHub workflow", "GitLab CI", "Bake", "Compose", "make", "a script", "Tilt"}[t]
}

// An Image is built from a Dockerfile, or by ko from a package.
type Image struct {
	// Name is the image's reference, with or without a tag, or a word that
	// manifests have in its place. It is empty for a build that gives none.
	Name string
	Tool Tool
	Pos  finding.Position
	// Dockerfile and Context are paths from the repository's root.
	Dockerfile, Context string
	Target              string
	Args                map[string]string
	// Inline is the text of a Dockerfile that Tilt has in place of one.
	Inline string
	// Package is what ko builds, on Base if that is not ko's own choice.
	Package Package
	Base    string
	// Build holds the flags with which GoReleaser has ko compile the package.
	Build *shutdown.Build

	// written is Name with the names of the variables that have no value.
	written string
}

// A Binary is the output of a go build.
type Binary struct {
	// Name is empty if the go command chooses it.
	Name    string
	Package Package
	Build   shutdown.Build
	Tool    Tool
	Pos     finding.Position
}

// A Package is a main package as a build names it.
type Package struct {
	// Dir is the folder in which the build runs, and Spec the argument of go build.
	Dir, Spec string
}

// Folder returns the package's folder, unless Spec is an import path.
func (p Package) Folder() string {
	folder := path.Join(p.Dir, p.Spec)
	if strings.HasSuffix(folder, ".go") {
		return path.Dir(folder)
	}
	return folder
}

// A Book holds all the recipes of a repository.
type Book struct {
	Images   []Image
	Binaries []Binary
	// Skipped names the build files that could not be read.
	Skipped []finding.Skip

	fsys fs.FS
	// top is the folder of the repository that is being read, and project its path at its host, such as acme/shop.
	top, project string
	ko           map[string]koConfig
	// bakeTargets are the images of the Bake files by their targets, for a workflow to name.
	bakeTargets map[string]Image
	bakeGroups  map[string][]string
	// renames say under which other names manifests know the images of the file that is being read.
	renames []rename
	// made has the runs of make that were followed for that file.
	made map[string]bool
	// budget bounds the work on the file that is being read.
	budget *shell.Budget
}

// A rename is a command that puts an image in place of a word in a manifest, or gives it a second name.
type rename struct{ image, to string }

type reader func(file string, data []byte) error

// Read reads the build files among files, and the workflows in .github.
func Read(fsys fs.FS, files []string) *Book {
	book := &Book{fsys: fsys, ko: map[string]koConfig{}, bakeTargets: map[string]Image{}, bakeGroups: map[string][]string{}}
	for _, top := range repo.Roots(fsys) {
		goMod, _ := fs.ReadFile(fsys, path.Join(top, "go.mod")) // with none, the project's name is not known
		book.top, book.project = top, projectOf(modfile.ModulePath(goMod))
		for _, file := range files {
			if read := book.readerOf(file); read != nil && (top == "." || strings.HasPrefix(file, top+"/")) {
				book.read(file, read)
			}
		}
		workflows, _ := fs.ReadDir(fsys, path.Join(top, workflowFolder)) // no folder, no workflows
		for _, entry := range workflows {
			if isYAML(entry.Name()) {
				book.read(path.Join(top, workflowFolder, entry.Name()), book.readWorkflow)
			}
		}
	}
	return book
}

// checkout returns the top folder of the repository that is being read, as its commands see it.
func (b *Book) checkout() string { return path.Join(root, b.top) }

// projectOf returns a repository's path at its host, which that of its module mostly has.
func projectOf(module string) string {
	if module == "" {
		return Placeholder + "/" + Placeholder
	}
	prefix, _, _ := gomodule.SplitPathVersion(module)
	parts := strings.Split(prefix, "/")
	if len(parts) < len([]string{"host", "owner", "name"}) {
		return Placeholder + "/" + parts[len(parts)-1]
	}
	return strings.Join(parts[1:], "/")
}

var errWork = fmt.Errorf("following it takes more than the limit of %d steps", shell.MaxSteps)

func (b *Book) read(file string, read reader) {
	first := len(b.Images)
	b.budget, b.renames, b.made = &shell.Budget{}, nil, nil
	data, err := b.load(file)
	if err == nil {
		err = read(file, data)
	}
	b.applyRenames(first)
	if err == nil && !b.budget.Spend(0) {
		err = errWork
	}
	if err != nil {
		b.Skipped = append(b.Skipped, finding.Skip{
			Pos:    finding.Position{File: file},
			Reason: "not read for links: " + strings.Join(strings.Fields(err.Error()), " "),
			Remedy: "fix the file, or state its images under links: in .gracelint.yml",
		})
	}
}

func (b *Book) load(file string) ([]byte, error) {
	if info, err := fs.Stat(b.fsys, file); err == nil && info.Size() > MaxFileSize {
		return nil, fmt.Errorf("it is over the limit of %d MiB for a build file", MaxFileSize>>20)
	}
	data, err := fs.ReadFile(b.fsys, file)
	b.budget.Spend(100 + len(data)/16)
	return bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\uFEFF")), []byte("\r\n"), []byte("\n")), repo.Cause(err)
}

func (b *Book) exists(file string) bool {
	_, err := fs.Stat(b.fsys, file)
	return err == nil
}

func isYAML(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

func (b *Book) readerOf(file string) reader {
	switch name := strings.ToLower(path.Base(file)); {
	case name == "makefile" || name == "gnumakefile":
		return b.readMakefile
	case name == ".ko.yaml":
		return b.readKo
	case path.Dir(file) == b.top && (name == ".gitlab-ci.yml" || name == ".gitlab-ci.yaml"):
		return b.readGitLab
	case name == "tiltfile":
		return b.readTiltfile
	case strings.HasSuffix(name, ".sh"):
		return b.readScript
	case strings.Contains(name, "bake") && path.Ext(name) == ".hcl", name == "docker-bake.json":
		return b.readBake
	case isYAML(name) && strings.HasPrefix(name, "skaffold"):
		return b.readSkaffold
	case isYAML(name) && strings.HasPrefix(strings.TrimPrefix(name, "."), "goreleaser"):
		return b.readGoReleaser
	}
	return nil
}

// openReference matches a variable with no value, or a command's output, as the readers leave them.
var openReference = regexp.MustCompile(`\$\{[^}]*\}|\$\([^)]*\)`)

// addImage adds an image under each of its names, or with none.
func (b *Book) addImage(image Image, names ...string) {
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		if b.budget.Spend(10) {
			image.written, image.Name = name, openReference.ReplaceAllLiteralString(name, Placeholder)
			b.Images = append(b.Images, image)
		}
	}
}

// applyRenames adds the other names of the images from first on.
func (b *Book) applyRenames(first int) {
	byName := map[string][]Image{}
	for _, image := range b.Images[first:] {
		if name := withoutTag(image.written); strings.Trim(name, Placeholder+"/") != "" {
			byName[name] = append(byName[name], image)
		}
	}
	done := map[rename]bool{}
	for _, r := range b.renames {
		if done[r] || r.to == r.image {
			continue
		}
		done[r] = true
		for _, image := range byName[withoutTag(r.image)] {
			if image.Name, image.written = r.to, ""; b.budget.Spend(10) {
				b.Images = append(b.Images, image)
			}
		}
	}
}

func withoutTag(name string) string {
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon]
	}
	return name
}

// A scalar is a YAML string that knows its place.
type scalar struct {
	text         string
	line, column int
}

func (s *scalar) UnmarshalYAML(node *yaml.Node) error {
	s.line, s.column = node.Line, node.Column
	return node.Decode(&s.text)
}

func (s scalar) pos(file string) finding.Position {
	return finding.Position{File: file, Line: s.line, Column: s.column}
}

// setArg keeps a build argument whose value is known.
func (image *Image) setArg(name, value string) {
	if value == "" || gobuild.IsOpen(value) || strings.Contains(value, "{{") {
		return
	}
	if image.Args == nil {
		image.Args = map[string]string{}
	}
	image.Args[name] = value
}
