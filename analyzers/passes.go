// Package analyzers offers gracelint's rules about Go code as go/analysis passes.
package analyzers

import (
	"cmp"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/analysis"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/rulebook"
)

// A Library describes a team's own server, logger or pool.
type Library = gocheck.Library

// Settings configure the passes. The zero value has every rule, and no notes.
type Settings struct {
	// Rules are those to report; empty means all. Disable takes some away.
	Rules, Disable []finding.Rule
	Notes          bool
	Libraries      []Library
	// Grace, if it is set, is the grace period that each program's budget is held against, after PreStop.
	Grace, PreStop time.Duration
	// Margin replaces the time that a shutdown should leave to spare.
	Margin *time.Duration
}

// Rules returns the rules that the passes can report.
func Rules() []finding.Rule {
	return append(gocheck.Rules(), finding.GraceTooShort, finding.GraceMargin, finding.BadIgnore)
}

// Analyzers returns a pass for each rule, with the default settings.
func Analyzers() []*analysis.Analyzer { return New(Settings{}) }

// New returns a pass for each rule that the settings choose. Rules hide one
// another, so one pass that they all require does the work, and reports nothing.
func New(settings Settings) []*analysis.Analyzer {
	rehearsal := &analysis.Analyzer{
		Name:             "rehearsal",
		Doc:              "rehearse each program's shutdown, for gracelint's rules",
		Run:              func(pass *analysis.Pass) (any, error) { return rehearsePackage(pass, settings) },
		ResultType:       reflect.TypeFor[[]finding.Finding](),
		FactTypes:        []analysis.Fact{new(codeFact)},
		RunDespiteErrors: true,
	}
	var passes []*analysis.Analyzer
	for _, name := range Rules() {
		if !settings.reports(name) {
			continue
		}
		page, _ := rulebook.Lookup(name)
		passes = append(passes, &analysis.Analyzer{
			Name: strings.ReplaceAll(string(name), "-", ""), Doc: page.Text(), URL: page.URL(),
			Requires: []*analysis.Analyzer{rehearsal}, RunDespiteErrors: true,
			Run: func(pass *analysis.Pass) (any, error) {
				findings, _ := pass.ResultOf[rehearsal].([]finding.Finding)
				return nil, reportRule(pass, name, findings)
			},
		})
	}
	return passes
}

func (s Settings) reports(name finding.Rule) bool {
	return (len(s.Rules) == 0 || slices.Contains(s.Rules, name)) && !slices.Contains(s.Disable, name)
}

func reportRule(pass *analysis.Pass, name finding.Rule, findings []finding.Finding) error {
	files := &fileIndex{pass: pass}
	for _, f := range findings {
		if f.Rule != name {
			continue
		}
		file, err := files.find(f.Pos.File)
		if err != nil {
			return err
		}
		pos := file.LineStart(min(f.Pos.Line, file.LineCount())) + token.Pos(max(f.Pos.Column-1, 0))
		d := analysis.Diagnostic{Pos: pos, Category: string(name), Message: oneLine(f)}
		// golangci-lint drops the edits of a fix that lie in another file, and applies the rest.
		if f.Fix != nil && !slices.ContainsFunc(f.Fix.Edits, func(e finding.Edit) bool { return e.File != f.Pos.File }) {
			fix := analysis.SuggestedFix{Message: f.Fix.Title}
			for _, e := range f.Fix.Edits {
				fix.TextEdits = append(fix.TextEdits, analysis.TextEdit{Pos: file.Pos(e.Start), End: file.Pos(e.End), NewText: []byte(e.Text)})
			}
			d.SuggestedFixes = []analysis.SuggestedFix{fix}
		}
		pass.Report(d)
	}
	return nil
}

// oneLine puts the related places into the message, since golangci-lint would make an issue of each.
func oneLine(f finding.Finding) string {
	var places []string
	for _, r := range f.Related {
		place := strings.TrimSpace(r.Takes + " " + r.Message)
		if r.Pos.IsValid() {
			place += fmt.Sprintf(": %s:%d", filepath.Base(r.Pos.File), r.Pos.Line)
		}
		places = append(places, place)
	}
	message := f.Message
	if len(places) > 0 {
		message += " (" + strings.Join(places, "; ") + ")"
	}
	return fmt.Sprintf("%s; %s [%s]", message, cmp.Or(f.Help, "see the rule's page"), f.Rule)
}

// A fileIndex finds the files that findings lie in. A fault that main reveals may lie in a package that it imports.
type fileIndex struct {
	pass  *analysis.Pass
	added map[string]*token.File
}

func (x *fileIndex) find(name string) (*token.File, error) {
	for _, syntax := range x.pass.Files {
		if file := x.pass.Fset.File(syntax.FileStart); file.Name() == name {
			return file, nil
		}
	}
	if file := x.added[name]; file != nil {
		return file, nil
	}
	// The file set knows another package's files from export data at best, with no columns or offsets.
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	file := x.pass.Fset.AddFile(name, -1, len(content))
	file.SetLinesForContent(content)
	if x.added == nil {
		x.added = map[string]*token.File{}
	}
	x.added[name] = file
	return file, nil
}
