package libraries

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A module is one line of modules.txt, as go mod download describes it.
type module struct {
	Path, Dir, Error string
	used             bool
}

// A shelf holds the pinned modules and the standard library.
type shelf struct {
	// modules are in reverse order of their paths, so that a nested one comes before the one around it.
	modules []*module
	goroot  string
	fset    *token.FileSet
	apis    map[string]*api
}

// openShelf downloads the pinned modules, and none that they require.
func openShelf(t *testing.T) *shelf {
	t.Helper()
	pins, err := os.ReadFile("modules.txt")
	if err != nil {
		t.Fatal(err)
	}
	s := &shelf{goroot: strings.TrimSpace(string(goCommand(t, "env", "GOROOT"))), fset: token.NewFileSet(), apis: map[string]*api{}}
	listing := goCommand(t, append([]string{"mod", "download", "-json"}, strings.Fields(string(pins))...)...)
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		m := new(module)
		if err := decoder.Decode(m); err != nil {
			t.Fatal(err)
		}
		if m.Error != "" {
			t.Fatal(m.Error)
		}
		s.modules = append(s.modules, m)
	}
	slices.SortFunc(s.modules, func(a, b *module) int { return strings.Compare(b.Path, a.Path) })
	return s
}

// goCommand runs outside any module, so that no go.sum is written.
func goCommand(t *testing.T, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = t.TempDir(), &stderr
	out, err := cmd.Output()
	// A module that cannot be downloaded says why in the output.
	if err != nil && len(out) == 0 {
		t.Fatalf("go %s: %v\n%s", args[0], err, &stderr)
	}
	return out
}

func within(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }

func isStandard(path string) bool {
	host, _, _ := strings.Cut(path, "/")
	return !strings.Contains(host, ".")
}

// folder returns where the package or tree at an import path lies.
func (s *shelf) folder(path string) (string, error) {
	dir := filepath.Join(s.goroot, "src", path)
	if !isStandard(path) {
		i := slices.IndexFunc(s.modules, func(m *module) bool { return within(path, m.Path) })
		if i < 0 {
			return "", fmt.Errorf("no module of modules.txt holds %s: pin one, or mend the path", path)
		}
		s.modules[i].used = true
		dir = filepath.Join(s.modules[i].Dir, path[len(s.modules[i].Path):])
	}
	_, err := os.Stat(dir)
	return dir, err
}

// findTree checks the root of a "path/..." pattern, which may lie in a module or above several.
func (s *shelf) findTree(root string) error {
	above := false
	for _, m := range s.modules {
		if within(m.Path, root) {
			m.used, above = true, true
		}
	}
	if above {
		return nil
	}
	_, err := s.folder(root)
	return err
}

// An api is what one package declares.
type api struct {
	types *types.Package
	// calls are its functions and methods, promoted ones too, as "Func" and "Type.Method".
	calls []string
	// fields are those of its structs, as "Type.Field".
	fields []string
	// literals are its string literals, quoted.
	literals []string
}

// read returns the declarations of a package, as built for Linux.
func (s *shelf) read(path string) (*api, error) {
	if a := s.apis[path]; a != nil {
		return a, nil
	}
	files, err := s.parse(path)
	if err != nil {
		return nil, err
	}
	// Most imports are missing, so errors are expected. Declarations survive them.
	config := types.Config{IgnoreFuncBodies: true, FakeImportC: true, Error: func(error) {}, Importer: lenders{s, embeddedFrom(files)}}
	a := &api{}
	a.types, _ = config.Check(path, s.fset, files, nil)
	for _, name := range a.types.Scope().Names() {
		a.add(a.types.Scope().Lookup(name))
	}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			if lit, ok := node.(*ast.BasicLit); ok && lit.Kind == token.STRING {
				a.literals = append(a.literals, lit.Value)
			}
		}
	}
	s.apis[path] = a
	return a, nil
}

func (s *shelf) parse(path string) ([]*ast.File, error) {
	dir, err := s.folder(path)
	if err != nil {
		return nil, err
	}
	linux := build.Default
	linux.GOOS, linux.GOARCH, linux.CgoEnabled = "linux", "amd64", true
	pkg, err := linux.ImportDir(dir, 0)
	if err != nil {
		return nil, err
	}
	var files []*ast.File
	for _, name := range slices.Concat(pkg.GoFiles, pkg.CgoFiles) {
		file, err := parser.ParseFile(s.fset, filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (a *api) add(obj types.Object) {
	switch obj.(type) {
	case *types.Func, *types.Var: // controller-runtime offers its functions as variables.
		a.calls = append(a.calls, obj.Name())
	case *types.TypeName:
		// A method called on an alias goes by the name of the type behind it.
		named, ok := obj.Type().(*types.Named)
		if !ok {
			return
		}
		for _, t := range []types.Type{named, types.NewPointer(named)} {
			for sel := range types.NewMethodSet(t).Methods() {
				a.calls = append(a.calls, obj.Name()+"."+sel.Obj().Name())
			}
		}
		if fields, ok := named.Underlying().(*types.Struct); ok {
			for field := range fields.Fields() {
				a.fields = append(a.fields, obj.Name()+"."+field.Name())
			}
		}
	}
}

// embeddedFrom returns the names of the packages whose types the files embed.
func embeddedFrom(files []*ast.File) []string {
	var names []string
	for _, file := range files {
		for node := range ast.Preorder(file) {
			var members []*ast.Field
			switch t := node.(type) {
			case *ast.StructType:
				members = t.Fields.List
			case *ast.InterfaceType:
				members = t.Methods.List
			}
			for _, member := range members {
				if member.Names == nil {
					name, _, _ := strings.Cut(strings.TrimPrefix(types.ExprString(member.Type), "*"), ".")
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// lenders imports only the standard packages that lend methods to a package's types, as database/sql does to sqlx.
type lenders struct {
	*shelf
	names []string
}

func (l lenders) Import(path string) (*types.Package, error) {
	if !isStandard(path) || !slices.Contains(l.names, filepath.Base(path)) {
		return nil, errors.New("not needed")
	}
	a, err := l.read(path)
	if err != nil {
		return nil, err
	}
	return a.types, nil
}
