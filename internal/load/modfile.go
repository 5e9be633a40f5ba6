package load

import (
	"bytes"
	"errors"
	"go/version"
	"path"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/gracelint/gracelint/internal/finding"
)

// A modFile is as much of a go.mod or go.work file as could be read.
type modFile struct {
	dir  folder
	name string
	// module is the module's path. A go.work file has none.
	module   string
	goLine   *modfile.Go
	requires []*modfile.Require
	replaces []*modfile.Replace
	excludes []*modfile.Exclude
	ignores  []*modfile.Ignore
	uses     []folder
	// unreadable says why there is no text, and broken is the text's first fault.
	unreadable error
	broken     *finding.Error
}

func (f *modFile) faulty() bool { return f.unreadable != nil || f.broken != nil }

// isWorkspace reports whether f is a go.work file, to which GOWORK may give any name.
func (f *modFile) isWorkspace() bool { return f.name != "go.mod" }

func (f *modFile) path() string { return path.Join(f.dir.path, f.name) }

// position returns the place of a line of the file, or of the whole file.
func (f *modFile) position(line *modfile.Line) finding.Position {
	pos := finding.Position{File: f.path()}
	if line != nil {
		pos.Line, pos.Column = line.Start.Line, line.Start.LineRune
	}
	return pos
}

// defaultLanguage is that of a module with no go line: https://go.dev/ref/mod#go-mod-file-go
const defaultLanguage = "go1.16"

// language returns the language version that the file asks for.
func (f *modFile) language() string {
	if f.goLine == nil {
		return defaultLanguage
	}
	return version.Lang("go" + f.goLine.Version)
}

var byteOrderMark = []byte("\ufeff")

// readText reads a file without its byte order mark.
func (l *Loader) readText(dir folder, name string) ([]byte, error) {
	text, err := l.readFile(dir, name)
	return bytes.TrimPrefix(text, byteOrderMark), err
}

// readModFile reads dir's file of that name, go.mod or go.work.
func (l *Loader) readModFile(dir folder, name string) *modFile {
	return l.modFiles.get(dir.join(name), func() *modFile {
		f := &modFile{dir: dir, name: name}
		text, err := l.readText(dir, name)
		if err != nil {
			f.unreadable = err
			return f
		}
		if faults, ok := errors.AsType[modfile.ErrorList](l.parseModFile(f, text)); ok {
			first := faults[0]
			pos := finding.Position{File: f.path(), Line: first.Pos.Line, Column: first.Pos.LineRune}
			first.Filename, first.Pos = "", modfile.Position{}
			f.broken = &finding.Error{Pos: pos, Message: firstLine(first.Error())}
			// A bad line should cost only what it says.
			if l.parseModFile(f, withoutLines(text, faults)) != nil {
				f.module = modfile.ModulePath(text)
			}
		}
		if name == "go.mod" && f.module == "" && f.broken == nil {
			f.broken = &finding.Error{Pos: f.position(nil), Message: "go.mod has no module line"}
		}
		return f
	})
}

func (l *Loader) parseModFile(f *modFile, text []byte) error {
	if f.isWorkspace() {
		work, err := modfile.ParseWork(f.name, text, nil)
		if err != nil {
			return err
		}
		f.goLine, f.replaces = work.Go, work.Replace
		for _, use := range work.Use {
			f.uses = append(f.uses, l.locate(f.dir, use.Path))
		}
		return nil
	}
	mod, err := modfile.Parse(f.name, text, nil)
	if err != nil {
		return err
	}
	f.goLine, f.requires, f.replaces, f.excludes, f.ignores = mod.Go, mod.Require, mod.Replace, mod.Exclude, mod.Ignore
	if mod.Module != nil {
		f.module = mod.Module.Mod.Path
	}
	return nil
}

func withoutLines(text []byte, faults modfile.ErrorList) []byte {
	lines := bytes.Split(text, []byte("\n"))
	for _, fault := range faults {
		if n := fault.Pos.Line; 0 < n && n <= len(lines) {
			lines[n-1] = nil
		}
	}
	return bytes.Join(lines, []byte("\n"))
}

// parseSums returns the lines of a go.sum file that vouch for a module's
// content, each with the line for its go.mod.
func parseSums(text []byte) map[module.Version]string {
	content, manifests := map[module.Version]string{}, map[module.Version]string{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		sums := content
		release, ok := strings.CutSuffix(fields[1], "/go.mod")
		if ok {
			sums = manifests
		}
		sums[module.Version{Path: fields[0], Version: release}] = strings.Join(fields, " ") + "\n"
	}
	for m := range content {
		content[m] += manifests[m]
	}
	return content
}

// readVendored returns each module in the vendor folder of a
// module or workspace, or nil if it has none. Where the two share a folder,
// the first line says whose it is.
func (l *Loader) readVendored(f *modFile) map[string]vendoredModule {
	text, err := l.readText(f.dir.join("vendor"), "modules.txt")
	if err != nil || bytes.HasPrefix(text, []byte("## workspace")) != f.isWorkspace() {
		return nil
	}
	modules := map[string]vendoredModule{}
	last := ""
	for line := range strings.Lines(string(text)) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 3 && fields[0] == "#" && fields[2] != "=>":
			last = fields[1]
			modules[last] = vendoredModule{fields[2], defaultLanguage}
		case len(fields) >= 3 && fields[0] == "##" && fields[len(fields)-2] == "go" && last != "":
			modules[last] = vendoredModule{modules[last].version, version.Lang("go" + fields[len(fields)-1])}
		}
	}
	return modules
}

type vendoredModule struct{ version, language string }
