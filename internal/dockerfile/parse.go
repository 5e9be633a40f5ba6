// Package dockerfile works out what an image starts, and whether the stop
// signal gets there.
//
// Parse reads a Dockerfile, Build works out the Image that it makes, and
// Image.Launch follows that image's command through inits, launchers, shells
// and scripts to the service, judging each of them on the way.
package dockerfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

// Limits on a Dockerfile. Going past one is an *Error.
const (
	// MaxSize is the size in bytes of the largest Dockerfile.
	MaxSize = 256 << 10
	// MaxStages is the number of its stages.
	MaxStages = 500
	// MaxValue is the length in bytes of a word once ARG and ENV are put in.
	MaxValue = 64 << 10
	// MaxExpansion is the length of all such words together.
	MaxExpansion = 16 << 20
)

// otherKinds are the endings of files that only have a Dockerfile's name in theirs.
var otherKinds = strings.Fields(`go py rb rs js mjs ts tsx java kt cs c h cpp php pl lua vim el sh bash ps1 bat bzl nix cue rego tf mk
	md mdx rst txt adoc html pdf png svg json yaml yml toml xml snippets
	tmpl tpl template gotmpl j2 jinja jinja2 erb ejs hbs mustache ftl m4 in
	dockerignore containerignore gitignore orig bak swp patch diff golden snap lock`)

var (
	// plainName matches Dockerfile, Dockerfile.api and api.Dockerfile.
	plainName = regexp.MustCompile(`^(docker|container)file($|[._-])|\.(docker|container)file$`)
	// looseName matches api-Dockerfile too, which a script such as lint-dockerfile shares.
	looseName = regexp.MustCompile(`(^|[._-])(docker|container)file($|[._-])`)
	// opening matches the first instruction of a Dockerfile.
	opening = regexp.MustCompile(`(?i)\A\x{FEFF}?(\s*#([^!\n].*)?\n)*\s*(FROM|ARG)\s`)
)

// IsName reports whether a file of this name may be a Dockerfile.
func IsName(name string) bool {
	name = strings.ToLower(path.Base(name))
	return strings.Contains(name, "erfile") && looseName.MatchString(name) &&
		!slices.Contains(otherKinds, strings.TrimPrefix(path.Ext(name), ".")) && !strings.HasSuffix(name, "~")
}

// Is reports whether a file is a Dockerfile. Where its name leaves a doubt, its first instruction decides.
func Is(fsys fs.FS, name string) bool {
	if !IsName(name) || plainName.MatchString(strings.ToLower(path.Base(name))) {
		return IsName(name)
	}
	data, err := readFile(fsys, name)
	return err == nil && opening.Match(data)
}

// An Error says what is wrong with a Dockerfile, and where.
type Error struct {
	Pos     finding.Position
	Message string
	// Foreign is true for a file that is not broken, but is some other tool's
	// template or is written for another frontend, and so can only be skipped.
	Foreign bool
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Message }

// A File is a parsed Dockerfile. It may be built many times, also concurrently.
type File struct {
	// Name is the file's path in the repository.
	Name string

	fsys   fs.FS
	doc    *shell.Document
	inline *shell.Source // leads from doc to the Compose file that holds it
	syntax *parser.Result
	stages []string
	args   []string
}

// Parse reads a Dockerfile. Its error is an *Error.
func Parse(fsys fs.FS, name string) (*File, error) {
	data, err := readFile(fsys, name)
	if err != nil {
		return nil, &Error{Pos: finding.Position{File: name}, Message: err.Error()}
	}
	f := &File{Name: name, fsys: fsys, doc: shell.NewDocument(name, data)}
	return f.parse()
}

// ParseInline reads the dockerfile_inline of a Compose service. Its findings have no fixes.
func ParseInline(fsys fs.FS, text Word) (*File, error) {
	name := text.Pos.File
	if len(text.Text) > MaxSize {
		return nil, &Error{Pos: text.Pos, Message: errTooLarge.Error()}
	}
	f := &File{Name: name, fsys: fsys, doc: shell.NewDocument(name, []byte(text.Text)), inline: shell.Loose(text.Text, text.Pos)}
	if data, err := fs.ReadFile(fsys, name); err == nil {
		f.inline = shell.NewDocument(name, data).Embedded(text.Text, text.Pos)
	}
	return f.parse()
}

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d KiB", MaxSize>>10)

// readFile reads a Dockerfile, or a file that one names. Its error leaves out the name.
func readFile(fsys fs.FS, name string) ([]byte, error) {
	if info, err := fs.Stat(fsys, name); err == nil && info.Size() > MaxSize {
		return nil, errTooLarge
	}
	data, err := fs.ReadFile(fsys, name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return data, err
}

func (f *File) parse() (*File, error) {
	if bytes.IndexByte(f.doc.Data, 0) >= 0 {
		return nil, &Error{Pos: f.position(0), Message: "not a Dockerfile: it is binary or UTF-16, and Docker reads only UTF-8"}
	}
	var err error
	if f.syntax, err = parser.Parse(bytes.NewReader(f.doc.Data)); err != nil {
		return nil, f.syntaxError(err)
	}
	stages, globals, err := f.instructions()
	if err != nil {
		return nil, err
	}
	if len(stages) == 0 {
		return nil, &Error{Pos: f.position(0), Message: "the Dockerfile has no FROM"}
	}
	if len(stages) > MaxStages {
		return nil, f.errorAt(stages[MaxStages].Location, "the Dockerfile has more than the limit of %d stages", MaxStages)
	}
	for _, stage := range stages {
		if stage.Name != "" {
			f.stages = append(f.stages, stage.Name)
		}
		for _, command := range stage.Commands {
			if arg, ok := command.(*instructions.ArgCommand); ok {
				globals = append(globals, *arg)
			}
		}
	}
	for _, command := range globals {
		for _, arg := range command.Args {
			f.args = append(f.args, arg.Key)
		}
	}
	slices.Sort(f.args)
	f.args = slices.Compact(f.args)
	return f, nil
}

// Stages returns the names of the stages that have one, in lower case and in order.
func (f *File) Stages() []string { return slices.Clone(f.stages) }

// instructions returns new ones each time, since expanding them changes them.
func (f *File) instructions() ([]instructions.Stage, []instructions.ArgCommand, error) {
	stages, globals, err := instructions.Parse(f.syntax.AST, nil)
	if err != nil {
		return nil, nil, f.syntaxError(err)
	}
	return stages, globals, nil
}

var (
	templateMark = regexp.MustCompile(`\{\{|\{%|<%|%%\w+%%|^\s*(@\w+@|\$\{?\w+|__\w+__)`)
	errorPrefix  = regexp.MustCompile(`^dockerfile parse error on line \d+: `)
)

func (f *File) syntaxError(err error) error {
	const longest = 200
	e := &Error{Pos: f.position(0), Message: errorPrefix.ReplaceAllString(err.Error(), "")}
	if len(e.Message) > longest {
		e.Message = e.Message[:longest] + "..."
	}
	e.Message = strings.ToValidUTF8(e.Message, "?")
	if located, ok := errors.AsType[*parser.LocationError](err); ok && len(located.Locations) > 0 && len(located.Locations[0]) > 0 {
		line := max(located.Locations[0][0].Start.Line, 1)
		e.Pos = f.position(f.startOf(line))
		if templateMark.Match(f.doc.Data[f.doc.Offset(line, 1):f.doc.Offset(line+1, 1)]) {
			e.Foreign, e.Message = true, "it is a template for a Dockerfile"
		}
	}
	if frontend, _, _, ok := parser.DetectSyntax(f.doc.Data); ok && !strings.Contains(frontend, "docker/dockerfile") {
		e.Foreign, e.Message = true, "it is written for the frontend "+frontend
	}
	return e
}

func (f *File) errorAt(location []parser.Range, format string, args ...any) error {
	return &Error{Pos: f.position(f.span(location).start), Message: fmt.Sprintf(format, args...)}
}

// position returns the place in the repository of a byte of the Dockerfile.
func (f *File) position(offset int) finding.Position {
	if f.inline != nil {
		return f.inline.Position(offset)
	}
	return f.doc.Position(offset)
}

// startOf returns the offset of the first word on a line.
func (f *File) startOf(line int) int {
	rest := f.doc.Data[f.doc.Offset(line, 1):]
	return len(f.doc.Data) - len(bytes.TrimLeft(rest, " \t"))
}

// A span is the bytes of an instruction: its keyword is at start, and its arguments at args.
type span struct{ start, args, end int }

func (f *File) span(location []parser.Range) span {
	if len(location) == 0 {
		return span{}
	}
	data := f.doc.Data
	s := span{start: f.startOf(location[0].Start.Line)}
	s.end = max(s.start, len(bytes.TrimRight(data[:f.doc.Offset(location[len(location)-1].End.Line+1, 1)], " \t\r\n")))
	s.args = s.start + len(keyword.Find(data[s.start:s.end]))
	return s
}

var keyword = regexp.MustCompile(`(?i)^(onbuild[\s\\]+)?[a-z]*[ \t]*`)

// nodeAt returns the instruction that starts on a line, or nil.
func (f *File) nodeAt(line int) *parser.Node {
	nodes := f.syntax.AST.Children
	if i, ok := slices.BinarySearchFunc(nodes, line, func(n *parser.Node, line int) int { return n.StartLine - line }); ok {
		return nodes[i]
	}
	return nil
}

// isLastStage reports whether no FROM comes after a line.
func (f *File) isLastStage(line int) bool {
	return !slices.ContainsFunc(f.syntax.AST.Children, func(n *parser.Node) bool { return n.StartLine > line && strings.EqualFold(n.Value, "from") })
}

// hasCmd reports whether any stage has a CMD, also behind ONBUILD.
func (f *File) hasCmd() bool {
	return slices.ContainsFunc(f.syntax.AST.Children, func(n *parser.Node) bool {
		if n.Next != nil && len(n.Next.Children) > 0 {
			n = n.Next.Children[0]
		}
		return strings.EqualFold(n.Value, "cmd")
	})
}
