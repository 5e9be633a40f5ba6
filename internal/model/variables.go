package model

import (
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// An embedded is the files of an embed.FS, which names them from dir.
type embedded struct {
	files ir.Embed
	dir   string
}

// ownVariable returns what a variable of the user's holds before its package is initialised: what the linker or //go:embed put there.
func (m *Process) ownVariable(name string, t *ir.Type) interp.Value {
	if s, ok := m.linkerValue(name); ok && t.Kind == ir.String {
		return given(s)
	}
	if t.Kind != ir.String && t.Kind != ir.Slice && t.Name != "embed.FS" {
		return interp.Zero(t)
	}
	bare := ir.BareName(name)
	i := slices.IndexFunc(m.Program.Packages, func(pkg *ir.Package) bool { return pkg.Embed != nil && pkg.Path == name[:len(name)-len(bare)-1] })
	if i < 0 || m.Program.Packages[i].Embed(bare) == nil {
		return interp.Zero(t)
	}
	e := &embedded{m.Program.Packages[i].Embed(bare), m.Program.Packages[i].Dir}
	if t.Kind == ir.Struct {
		return &interp.Struct{Type: t, State: e}
	}
	if names, err := e.files.Files(); err == nil && len(names) == 1 {
		if text, ok := e.read(names[0]); ok {
			return text
		}
	}
	return interp.NewUnknown(t)
}

// read returns the text of a file by its path in the repository.
func (e *embedded) read(name string) (interp.Scalar, bool) {
	text, err := e.files.ReadFile(path.Clean(name))
	return fileText(text, finding.Position{File: path.Clean(name)}), err == nil
}

// fileText returns a file's content, as a string or as bytes. Its position has no line, which marks it as a whole file.
func fileText(text string, file finding.Position) interp.Scalar {
	return interp.Scalar{Kind: ir.String, Text: text, Origin: interp.Origin{At: &file, Setting: true}}
}

// linkerValue returns what -ldflags -X gives a variable. The linker knows the main package as "main".
func (m *Process) linkerValue(name string) (shutdown.Setting, bool) {
	linked := m.Scenario.Launch.Build.Variables
	if len(linked) == 0 {
		return shutdown.Setting{}, false
	}
	if root := m.Program.Root.Path; strings.TrimSuffix(name, "."+ir.BareName(name)) == root {
		name = "main." + ir.BareName(name)
	}
	s, ok := linked[name]
	return s, ok
}

// initPackage sets a package's variables and runs its init functions. The linker's -X replaces a constant first value, and no other.
func (g *Goroutine) initPackage(pkg *ir.Package) {
	fn := *pkg.Init
	if len(g.Scenario.Launch.Build.Variables) == 0 {
		g.Apply(&interp.Closure{Func: pkg.Init})
		return
	}
	fn.Body = &ir.Block{List: slices.Clone(fn.Body.List)}
	for i, stmt := range fn.Body.List {
		assign, ok := stmt.(*ir.Assign)
		if !ok || len(assign.Left) != len(assign.Right) {
			continue
		}
		for j, left := range assign.Left {
			global, isGlobal := left.(*ir.Global)
			if constant, ok := assign.Right[j].(*ir.Const); !isGlobal || !ok || constant.Kind != ir.String {
				continue
			}
			if _, isLinked := g.linkerValue(global.Name); isLinked {
				kept := *assign
				kept.Right = slices.Clone(assign.Right)
				kept.Right[j], assign = global, &kept
				fn.Body.List[i] = assign
			}
		}
	}
	g.Apply(&interp.Closure{Func: &fn})
}
