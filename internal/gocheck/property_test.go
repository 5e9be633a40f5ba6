package gocheck_test

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
)

// eachCase runs test on the Go code of each acceptance case that needs only the standard library.
func eachCase(t *testing.T, test func(t *testing.T, src tree, m *typed)) {
	names, err := filepath.Glob("../../testdata/cases/*/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatal("no cases", err)
	}
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		src := tree{}
		for _, file := range archive.Files {
			if path.Ext(file.Name) == ".go" && !strings.HasSuffix(file.Name, "_test.go") {
				src[file.Name] = string(file.Data)
			}
		}
		if m := src.typeCheck(); len(src) > 0 && len(m.errors) == 0 {
			t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) { test(t, src, m) })
		}
	}
}

// An edit replaces the source from pos to end.
type edit struct {
	pos, end token.Pos
	text     string
}

func (m *typed) apply(src tree, edits []edit) tree {
	edited := maps.Clone(src)
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(b.pos, a.pos) })
	for _, e := range edits {
		from, to := m.fset.PositionFor(e.pos, false), m.fset.PositionFor(e.end, false)
		edited[from.Filename] = edited[from.Filename][:from.Offset] + e.text + edited[from.Filename][to.Offset:]
	}
	return edited
}

// inspect visits every node of the tree, in a fixed order.
func (m *typed) inspect(visit func(*ast.File, ast.Node)) {
	for _, importPath := range slices.Sorted(maps.Keys(m.files)) {
		for _, file := range m.files[importPath] {
			for node := range ast.Preorder(file) {
				visit(file, node)
			}
		}
	}
}

// rename gives a random name to all that the tree is free to name.
func rename(src tree, m *typed, random *rand.Rand) tree {
	fixed := map[string]bool{"_": true, "main": true, "init": true}
	for id, object := range m.info.Defs {
		// An exported method may serve an interface, and an embedded field is named by its type.
		switch object := object.(type) {
		case *types.Func:
			fixed[id.Name] = fixed[id.Name] || object.Exported() && object.Signature().Recv() != nil
		case *types.Var:
			fixed[id.Name] = fixed[id.Name] || object.Embedded()
		}
	}
	names := map[string]string{}
	var edits []edit
	m.inspect(func(file *ast.File, node ast.Node) {
		id, ok := node.(*ast.Ident)
		if !ok || id == file.Name || fixed[id.Name] {
			return
		}
		if object := m.info.ObjectOf(id); object != nil {
			if _, isImport := object.(*types.PkgName); isImport || object.Pkg() == nil || m.files[object.Pkg().Path()] == nil {
				return
			}
		}
		if names[id.Name] == "" {
			names[id.Name] = fmt.Sprintf("n%x", random.Uint64())
			if id.IsExported() {
				names[id.Name] = strings.ToUpper(names[id.Name])
			}
		}
		edits = append(edits, edit{id.Pos(), id.End(), names[id.Name]})
	})
	return m.apply(src, edits)
}

// moveCallsToHelper has a function of another package make half of the calls that stand as statements.
func moveCallsToHelper(src tree, m *typed, random *rand.Rand) tree {
	var edits []edit
	imports := map[*ast.File]bool{}
	m.inspect(func(file *ast.File, node ast.Node) {
		block, ok := node.(*ast.BlockStmt)
		if !ok {
			return
		}
		for _, statement := range block.List {
			statement, ok := statement.(*ast.ExprStmt)
			if !ok {
				continue
			}
			// It matters which function calls panic or recover.
			call, ok := statement.X.(*ast.CallExpr)
			if !ok || m.info.Types[call.Fun].IsBuiltin() || random.IntN(2) == 0 {
				continue
			}
			edits = append(edits, edit{call.Pos(), call.Pos(), "helper.Do(func() { "}, edit{call.End(), call.End(), " })"})
			if !imports[file] {
				imports[file] = true
				edits = append(edits, edit{file.Name.End(), file.Name.End(), `; import "` + modulePath + `/internal/helper"`})
			}
		}
	})
	moved := m.apply(src, edits)
	moved["internal/helper/helper.go"] = "package helper\n\nfunc Do(f func()) { f() }\n"
	return moved
}

// moveMainToPackage leaves each main package with nothing but a call of its old self.
func moveMainToPackage(src tree, m *typed, _ *rand.Rand) tree {
	var edits []edit
	m.inspect(func(file *ast.File, node ast.Node) {
		if f, ok := node.(*ast.FuncDecl); ok && file.Name.Name == "main" && f.Recv == nil && f.Name.Name == "main" {
			edits = append(edits, edit{f.Name.Pos(), f.Name.End(), "OldMain"})
		}
	})
	moved := tree{}
	for name, text := range m.apply(src, edits) {
		dir := path.Dir(name)
		if m.packages[path.Join(modulePath, dir)].Name() != "main" {
			moved[name] = text
			continue
		}
		below := path.Join(dir, "internal", "old")
		moved[path.Join(below, path.Base(name))] = strings.Replace(text, "package main", "package old", 1)
		moved[path.Join(dir, "main.go")] = fmt.Sprintf("package main\n\nimport %q\n\nfunc main() { old.OldMain() }\n", path.Join(modulePath, below))
	}
	return moved
}

func TestRefactoringChangesNoFinding(t *testing.T) {
	refactorings := map[string]func(tree, *typed, *rand.Rand) tree{
		"renaming": rename, "moving calls to a helper": moveCallsToHelper, "moving main to a package": moveMainToPackage,
	}
	eachCase(t, func(t *testing.T, src tree, m *typed) {
		want := verdict(check(t, m.lower()))
		for name, refactor := range refactorings {
			for seed := range uint64(2) {
				changed := refactor(src, m, rand.New(rand.NewPCG(seed, 0)))
				if got := verdict(check(t, changed.compile(t).lower())); !slices.Equal(got, want) {
					t.Errorf("%s with seed %d turns %q into %q:\n%s", name, seed, want, got, changed)
					break
				}
			}
		}
	})
}

// A fault is planted by an edit of each node that it applies to.
var faults = map[string]struct {
	plant func(m *typed, node ast.Node) []edit
	// rules are those that may report it.
	rules []finding.Rule
}{
	"SIGTERM is dropped": {
		plant: func(_ *typed, node ast.Node) []edit {
			if s, ok := node.(*ast.SelectorExpr); ok && s.Sel.Name == "SIGTERM" {
				return []edit{{s.Sel.Pos(), s.Sel.End(), "SIGINT"}}
			}
			return nil
		},
		rules: []finding.Rule{finding.MissingSigterm},
	},
	"the drain's context is cancelled": {
		plant: func(m *typed, node ast.Node) []edit {
			if call := m.drain(node); call != nil {
				arg := call.Args[0]
				return []edit{
					{arg.Pos(), arg.Pos(), "func() context.Context { c, cancel := context.WithCancel("},
					{arg.End(), arg.End(), "); cancel(); return c }()"},
				}
			}
			return nil
		},
		rules: []finding.Rule{finding.ShutdownContextExpired},
	},
	"the drain is left out": {
		plant: func(m *typed, node ast.Node) []edit {
			if call := m.drain(node); call != nil {
				method := call.Fun.(*ast.SelectorExpr)
				return []edit{{call.Pos(), call.Pos(), "func(any, any) error { return nil }("}, {method.X.End(), call.Lparen + 1, ", "}}
			}
			return nil
		},
		rules: []finding.Rule{finding.ExitWithoutShutdown, finding.SignalSwallowed, finding.AbruptStop},
	},
}

// drain returns the node if it is a call of http.Server.Shutdown.
func (m *typed) drain(node ast.Node) *ast.CallExpr {
	if call, ok := node.(*ast.CallExpr); ok {
		if method, ok := call.Fun.(*ast.SelectorExpr); ok {
			if f, ok := m.info.Uses[method.Sel].(*types.Func); ok && f.FullName() == "(*net/http.Server).Shutdown" {
				return call
			}
		}
	}
	return nil
}

// Silence on a correct service must mean that it was followed to its end, so a fault in it must be found.
func TestPlantedFaultsAreFound(t *testing.T) {
	planted := map[string]int{}
	eachCase(t, func(t *testing.T, src tree, m *typed) {
		var drains bool
		m.inspect(func(_ *ast.File, node ast.Node) { drains = drains || m.drain(node) != nil })
		serves := func(m *typed) bool {
			return slices.ContainsFunc(gocheck.NewCodebase(m.lower(), dependencies(t), nil).Programs(), func(p *gocheck.Program) bool {
				return p.Check(t.Context(), gocheck.Options{}).Serves
			})
		}
		if !drains || !serves(m) || len(verdict(check(t, m.lower()))) > 0 {
			return
		}
		for name, fault := range faults {
			var edits []edit
			m.inspect(func(_ *ast.File, node ast.Node) { edits = append(edits, fault.plant(m, node)...) })
			faulty := m.apply(src, edits)
			changed := faulty.typeCheck()
			// A server for metrics alone only counts as the service for as long as it is drained.
			if len(edits) == 0 || len(changed.errors) > 0 || slices.Contains(fault.rules, finding.ExitWithoutShutdown) && !serves(changed) {
				continue
			}
			planted[name]++
			report := check(t, changed.lower())
			if !slices.ContainsFunc(fault.rules, func(rule finding.Rule) bool { return reports(report, rule) }) {
				t.Errorf("%s, but the verdict is %q:\n%s", name, verdict(report), faulty)
			}
		}
	})
	t.Log(planted)
	if len(planted) != len(faults) {
		t.Errorf("not every fault could be planted: %v", planted)
	}
}
