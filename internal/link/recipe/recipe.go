// Package recipe reads what a repository's build files say about its images
// and binaries: Skaffold's, GoReleaser's, ko's and Makefiles.
package recipe

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/repo"
)

// MaxFileSize is the size of the largest build file that is read.
const MaxFileSize = 1 << 20

// Placeholder stands in a name or a path for a part that only the build knows.
const Placeholder = "\uFFFD"

// A Tool states how an image is built. Where two disagree, the lesser is believed.
type Tool int

// The tools.
const (
	Skaffold Tool = iota
	GoReleaser
	Compose
	Make
)

func (t Tool) String() string { return [...]string{"Skaffold", "GoReleaser", "Compose", "make"}[t] }

// An Image is built from a Dockerfile, or by ko from a package.
type Image struct {
	// Name is the image's reference, with or without a tag.
	Name string
	Tool Tool
	Pos  finding.Position
	// Dockerfile and Context are paths from the repository's root.
	Dockerfile, Context string
	Target              string
	Args                map[string]string
	// Package is what ko builds, on Base if that is not ko's own choice.
	Package Package
	Base    string
}

// A Binary is the output of a go build.
type Binary struct {
	Name    string
	Package Package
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

	ko map[string]koConfig
}

// Read reads the build files among files.
func Read(fsys fs.FS, files []string) *Book {
	book := &Book{ko: map[string]koConfig{}}
	for _, file := range files {
		read := book.readerOf(path.Base(file))
		if read == nil {
			continue
		}
		data, err := fs.ReadFile(fsys, file)
		switch {
		case err != nil:
			err = repo.Cause(err)
		case len(data) > MaxFileSize:
			err = fmt.Errorf("it is over the limit of %d MiB for a build file", MaxFileSize>>20)
		default:
			err = read(file, data)
		}
		if err != nil {
			book.Skipped = append(book.Skipped, finding.Skip{
				Pos:    finding.Position{File: file},
				Reason: "not read for links: " + strings.Join(strings.Fields(err.Error()), " "),
				Remedy: "mend the file, or state its images under links: in .gracelint.yml",
			})
		}
	}
	return book
}

func (b *Book) readerOf(name string) func(file string, data []byte) error {
	name = strings.ToLower(name)
	isYAML := path.Ext(name) == ".yaml" || path.Ext(name) == ".yml"
	switch {
	case name == "makefile" || name == "gnumakefile":
		return b.readMakefile
	case name == ".ko.yaml":
		return b.readKo
	case isYAML && strings.HasPrefix(name, "skaffold"):
		return b.readSkaffold
	case isYAML && strings.HasPrefix(strings.TrimPrefix(name, "."), "goreleaser"):
		return b.readGoReleaser
	}
	return nil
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

// takeDockerFlags applies the arguments of a docker build that runs in dir,
// and returns the names that they give the image.
func (image *Image) takeDockerFlags(dir string, args []string) (names []string) {
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		if !strings.HasPrefix(flag, "-") {
			// The context is the one argument that is a path, and not a flag's value.
			if !joined && !strings.Contains(flag, Placeholder) && (i == len(args)-1 || flag == "." || flag == "..") {
				image.Context = path.Join(dir, flag)
			}
			continue
		}
		if !joined && dockerFlagTakesValue[flag] && i+1 < len(args) {
			i++
			value = args[i]
		}
		switch flag {
		case "-t", "--tag":
			names = append(names, value)
		case "-f", "--file":
			image.Dockerfile = path.Join(dir, value)
		case "--target":
			image.Target = value
		case "--build-arg":
			name, text, _ := strings.Cut(value, "=")
			image.setArg(name, text)
		}
	}
	if image.Dockerfile == "" && image.Context != "" {
		image.Dockerfile = path.Join(image.Context, "Dockerfile")
	}
	return names
}

var dockerFlagTakesValue = map[string]bool{
	"-t": true, "--tag": true, "-f": true, "--file": true, "--target": true, "--build-arg": true,
	"--platform": true, "--label": true, "--secret": true, "--ssh": true, "--network": true, "--progress": true,
	"--cache-from": true, "--cache-to": true, "-o": true, "--output": true, "--builder": true, "--build-context": true,
}

// setArg keeps a build argument whose value is known.
func (image *Image) setArg(name, value string) {
	if value == "" || strings.Contains(value, Placeholder) || strings.Contains(value, "{{") {
		return
	}
	if image.Args == nil {
		image.Args = map[string]string{}
	}
	image.Args[name] = value
}

// defaultKoBase is the base of ko's images: https://ko.build/configuration.
const defaultKoBase = "cgr.dev/chainguard/static"

type koConfig struct {
	DefaultBaseImage   string            `yaml:"defaultBaseImage"`
	BaseImageOverrides map[string]string `yaml:"baseImageOverrides"`
}

func (b *Book) readKo(file string, data []byte) error {
	var config koConfig
	err := yaml.Unmarshal(data, &config)
	if err != nil {
		// The base that it meant to choose is not known, so it is not ko's own either.
		config = koConfig{DefaultBaseImage: Placeholder}
	}
	b.ko[path.Dir(file)] = config
	return err
}

// KoBase returns the image on which ko builds the package in dir.
func (b *Book) KoBase(dir, importPath string) string {
	for ; ; dir = path.Dir(dir) {
		if config, ok := b.ko[dir]; ok || dir == path.Dir(dir) {
			return cmp.Or(config.BaseImageOverrides[importPath], config.DefaultBaseImage, defaultKoBase)
		}
	}
}
