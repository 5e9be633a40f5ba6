package gofix

import (
	"flag"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/gracelint/gracelint/internal/finding"
)

var update = flag.Bool("update", false, "rewrite the fixed files in testdata")

var kinds = map[string]finding.FixKind{
	"add-sigterm": finding.FixAddSigterm, "drop-uncatchable": finding.FixDropUncatchable,
	"list-signals": finding.FixListSignals, "buffer": finding.FixBufferChannel,
	"server-closed": finding.FixSkipServerClosed, "deadline": finding.FixAddDeadline,
	"detach": finding.FixDetach, "detach-deadline": finding.FixDetachWithDeadline,
	"detach-result": finding.FixDetachResult, "start-late": finding.FixStartTimerLate,
	"unit": finding.FixAddUnit, "stop-on-timer": finding.FixStopOnTimer, "drain-first": finding.FixDrainFirst,
	"with-context": finding.FixCallWithContext, "with-timeout": finding.FixCallWithTimeout,
	"add-shutdown": finding.FixAddShutdown, "drain-on-signal": finding.FixDrainOnSignal,
	"await": finding.FixAwaitDrain, "move-after": finding.FixMoveAfter,
	"defer-close": finding.FixDeferClose, "defer-shutdown": finding.FixDeferShutdown,
	"cancel-with-sigterm": finding.FixCancelWithSigterm, "forward-sigterm": finding.FixForwardSigterm, "wake": finding.FixWakeOnCancel,
	"leave-loop": finding.FixLeaveLoop,
}

const fixedSuffix = ".fixed"

// TestFixes runs each archive in testdata. A line of its header that starts with ">" reads
//
//	> KIND CALLEE [-arg N] [-method NAME] [-of LIBRARY] [-shared] [-room DURATION] [-in FUNCTION]
//
// and asks for that change at each call of CALLEE. Functions whose names start with
// "refuse" must get no fix, and all others one. A request's After is the function's last call of Shutdown or wake.
// The fixes must build, each
// alone and all together, and together turn x.go into x.go.fixed.
func TestFixes(t *testing.T) {
	names, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatalf("no archives: %v", err)
	}
	styles := map[string]func(string) string{
		"plain":        func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	}
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if *update {
			rewriteArchive(t, name, archive, styles["plain"])
		}
		for styleName, style := range styles {
			t.Run(filepath.Base(name)+"/"+styleName, func(t *testing.T) {
				before, want := unpack(archive, style)
				if diff := cmp.Diff(want, fixAll(t, string(archive.Comment), before)); diff != "" {
					t.Errorf("fixed files (-want +got):\n%s", diff)
				}
			})
		}
	}
}

func unpack(archive *txtar.Archive, style func(string) string) (before, after map[string]string) {
	before, after = map[string]string{}, map[string]string{}
	for _, f := range archive.Files {
		name, isFixed := strings.CutSuffix(f.Name, fixedSuffix)
		text := string(f.Data)
		if strings.HasSuffix(name, ".go") {
			text = style(text)
		}
		after[name] = text
		if !isFixed {
			before[name] = text
		}
	}
	return before, after
}

func rewriteArchive(t *testing.T, name string, archive *txtar.Archive, style func(string) string) {
	before, _ := unpack(archive, style)
	after := fixAll(t, string(archive.Comment), before)
	var files []txtar.File
	for _, f := range archive.Files {
		if _, ok := before[f.Name]; ok {
			files = append(files, f)
		}
		if after[f.Name] != before[f.Name] {
			files = append(files, txtar.File{Name: f.Name + fixedSuffix, Data: []byte(after[f.Name])})
		}
	}
	archive.Files = files
	if err := os.WriteFile(name, txtar.Format(archive), 0o644); err != nil {
		t.Fatal(err)
	}
}

func fixAll(t *testing.T, header string, files map[string]string) map[string]string {
	t.Helper()
	mustBuild(t, "before the fixes", files)
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	var all []finding.Edit
	for line := range strings.Lines(header) {
		if !strings.HasPrefix(line, ">") {
			continue
		}
		for _, r := range requests(t, strings.Fields(line)[1:], files) {
			fix := New(fsys).Fix(r.request, r.room)
			if refuse := strings.HasPrefix(r.function, "refuse"); refuse != (fix == nil) {
				t.Errorf("%s in %s: got fix %+v", strings.TrimSpace(line), r.function, fix)
			}
			if fix == nil {
				continue
			}
			mustBuild(t, "after the fix in "+r.function, edited(t, files, fix.Edits))
			for _, e := range fix.Edits {
				if !slices.Contains(all, e) {
					all = append(all, e)
				}
			}
		}
	}
	fixed := edited(t, files, all)
	mustBuild(t, "after all fixes", fixed)
	return fixed
}

type trial struct {
	request  finding.FixRequest
	room     time.Duration
	function string
}

func requests(t *testing.T, words []string, files map[string]string) []trial {
	t.Helper()
	r := trial{request: finding.FixRequest{Kind: kinds[words[0]], Callee: words[1]}}
	flags := flag.NewFlagSet(words[0], flag.ContinueOnError)
	flags.IntVar(&r.request.Arg, "arg", 0, "")
	flags.StringVar(&r.request.Method, "method", "", "")
	owner := flags.String("of", "", "")
	flags.BoolVar(&r.request.Shared, "shared", false, "")
	flags.DurationVar(&r.room, "room", Unlinked, "")
	only := flags.String("in", "", "")
	if err := flags.Parse(words[2:]); err != nil {
		t.Fatal(err)
	}
	r.request.Library = *owner + "." + words[1]
	var found []trial
	fset, syntax := parse(t, files)
	for _, f := range syntax {
		for function := range nodes[*ast.FuncDecl](f) {
			r.function = function.Name.Name
			called := map[ast.Expr]bool{}
			for expr := range nodes[*ast.CallExpr](function) {
				if called[expr.Fun] = true; bareName(expr.Fun) == "Shutdown" || bareName(expr.Fun) == "wake" {
					pos := fset.Position(expr.Pos())
					r.request.After = finding.Position{File: pos.Filename, Line: pos.Line, Column: pos.Column}
				}
			}
			for n := range ast.Preorder(function) {
				name := ""
				switch n := n.(type) {
				case *ast.CallExpr:
					name = bareName(n.Fun)
				case *ast.FuncLit:
					name = "func"
				case *ast.SelectorExpr:
					if !called[n] && r.request.Kind == finding.FixStopOnTimer {
						name = n.Sel.Name
					}
				}
				if name == words[1] && (*only == "" || *only == r.function) {
					pos := fset.Position(n.Pos())
					r.request.Pos = finding.Position{File: pos.Filename, Line: pos.Line, Column: pos.Column}
					found = append(found, r)
				}
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("%v matches no call", words)
	}
	return found
}

func edited(t *testing.T, files map[string]string, edits []finding.Edit) map[string]string {
	t.Helper()
	out := map[string]string{}
	for name, text := range files {
		fixed, ok := apply(text, slices.DeleteFunc(slices.Clone(edits), func(e finding.Edit) bool { return e.File != name }))
		if !ok {
			t.Fatalf("edits overlap in %s: %+v", name, edits)
		}
		// Reformat is only for what no single edit can know: the alignment of comments.
		out[name] = string(Reformat([]byte(text), []byte(fixed)))
		if diff := cmp.Diff(out[name], fixed); diff != "" && name != "aligned.go" {
			t.Errorf("the edits to %s are not as gofmt would have them (-gofmt +edits):\n%s", name, diff)
		}
	}
	return out
}

func parse(t *testing.T, files map[string]string) (*token.FileSet, []*ast.File) {
	t.Helper()
	fset := token.NewFileSet()
	var syntax []*ast.File
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_windows.go") {
			continue
		}
		f, err := parser.ParseFile(fset, name, files[name], parser.SkipObjectResolution)
		if err != nil {
			t.Fatalf("%v in\n%s", err, files[name])
		}
		syntax = append(syntax, f)
	}
	return fset, syntax
}

// libraries stand in for other modules.
var libraries = map[string]string{
	"example.com/rpc": `package rpc
		type Server struct{}
		func New() *Server { return nil }
		func (*Server) Serve(any) error { return nil }
		func (*Server) Stop() {}
		func (*Server) GracefulStop() {}
		func (*Server) Shutdown() error { return nil }
		func (*Server) ShutdownWithTimeout(any) error { return nil }`,
	"example.com/gin": `package gin
		import "net/http"
		type Engine = *router
		type router struct{}
		func (*router) Run(...string) error { return nil }
		func (*router) Handler() (_ interface{ ServeHTTP(http.ResponseWriter, *http.Request) }) { return }`,
	"example.com/go-errors": `package errors; func Wrap(error) error { return nil }`,
}

var standard = importer.Default()

type testImporter struct{}

func (testImporter) Import(path string) (*types.Package, error) {
	src, ok := libraries[path]
	if !ok {
		return standard.Import(path)
	}
	fset := token.NewFileSet()
	f, err := parser.ParseFile(fset, path, src, 0)
	if err != nil {
		return nil, err
	}
	return (&types.Config{Importer: standard}).Check(path, fset, []*ast.File{f}, nil)
}

func mustBuild(t *testing.T, when string, files map[string]string) {
	t.Helper()
	fset, syntax := parse(t, files)
	config := types.Config{Importer: testImporter{}}
	if _, err := config.Check("p", fset, syntax, nil); err != nil {
		t.Errorf("%s: %v", when, err)
	}
}

// A request can be stale or mistaken. Whatever it points at, the answer is a fix or nil.
func TestAnyRequestAtAnyCall(t *testing.T) {
	const src = `package p
var v = f(g())
func h(x ...int) { f(); x = f(x...); defer f(f)(); L: for f(1) { a.b().c(x); continue L }; switch f(x) {}; select { case <-f(): } }
`
	fsys := fstest.MapFS{"p.go": {Data: []byte(src)}}
	fset, syntax := parse(t, map[string]string{"p.go": src})
	for expr := range nodes[*ast.CallExpr](syntax[0]) {
		pos := fset.Position(expr.Pos())
		for _, kind := range kinds {
			for arg := -1; arg < 3; arg++ {
				at := finding.Position{File: "p.go", Line: pos.Line, Column: pos.Column}
				fix := New(fsys).Fix(finding.FixRequest{Kind: kind, Pos: at, Callee: bareName(expr.Fun), Arg: arg, Method: "M", Library: "net/http.Server.M"}, Unlinked)
				if fix != nil && (fix.Title == "" || len(fix.Edits) == 0) {
					t.Errorf("kind %d at %v: empty fix %+v", kind, at, fix)
				}
			}
		}
	}
}
