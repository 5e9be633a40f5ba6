package analyzers

import (
	"cmp"
	"fmt"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/gracelint/gracelint/internal/finding"
)

// diagnostics have the name of their rule, or what else they are, as their category.
type diagnostics []analysis.Diagnostic

// A reporter puts a report into a driver's terms.
type reporter struct {
	pass *analysis.Pass
	*unit
	added map[string]*token.File
}

func (r *reporter) diagnose(report finding.Report) (all diagnostics) {
	for _, f := range report.Findings {
		d, file := r.diagnostic(f.Pos, string(f.Rule), oneLine(f))
		// golangci-lint drops the edits of a fix that lie in another file, and applies the rest.
		if file != nil && f.Fix != nil && !slices.ContainsFunc(f.Fix.Edits, func(e finding.Edit) bool { return e.File != f.Pos.File }) {
			fix := analysis.SuggestedFix{Message: f.Fix.Title}
			for _, e := range f.Fix.Edits {
				fix.TextEdits = append(fix.TextEdits, analysis.TextEdit{Pos: file.Pos(e.Start), End: file.Pos(e.End), NewText: []byte(e.Text)})
			}
			d.SuggestedFixes = []analysis.SuggestedFix{fix}
		}
		all = append(all, d)
	}
	for _, skip := range report.Skipped {
		d, _ := r.diagnostic(skip.Pos, skipped, strings.TrimSuffix(skip.Reason+"; "+skip.Remedy, "; "))
		all = append(all, d)
	}
	for _, e := range report.Errors {
		d, _ := r.diagnostic(e.Pos, unchecked, e.Message)
		all = append(all, d)
	}
	return all
}

// diagnostic also returns the file that the position is in. A driver shows only places
// in the user's Go files, so any other goes into the message, on the package clause.
func (r *reporter) diagnostic(at finding.Position, category, message string) (analysis.Diagnostic, *token.File) {
	d := analysis.Diagnostic{Pos: r.pass.Files[0].Package, Category: category, Message: fmt.Sprintf("%s [%s]", message, category)}
	file := r.find(at)
	if file != nil {
		d.Pos = file.LineStart(min(max(at.Line, 1), file.LineCount())) + token.Pos(max(at.Column-1, 0))
		return d, file
	}
	if names := r.names(); len(names) > 0 {
		d.Pos = r.files[names[0]].Package
	}
	if at.IsValid() {
		d.Message = at.String() + ": " + d.Message
	}
	return d, nil
}

// find returns the file of a position, or nil. A fault that main reveals may lie in a package that it imports.
func (r *reporter) find(at finding.Position) *token.File {
	if path.Ext(at.File) != ".go" || at.InDependency() {
		return nil
	}
	if syntax := r.files[at.File]; syntax != nil {
		// cgo's output has other offsets than its source.
		if file := r.pass.Fset.File(syntax.FileStart); filepath.Base(file.Name()) == path.Base(at.File) {
			return file
		}
	}
	if file := r.added[at.File]; file != nil {
		return file
	}
	// The file set knows another package's files from export data at best, with no columns or offsets.
	text, err := r.fsys.ReadFile(at.File)
	rel, relErr := filepath.Rel(filepath.FromSlash(r.dir), filepath.FromSlash(at.File))
	if err != nil || relErr != nil || len(text) == 0 {
		return nil
	}
	file := r.pass.Fset.AddFile(filepath.Join(r.driverDir, rel), -1, len(text))
	file.SetLinesForContent(text)
	if r.added == nil {
		r.added = map[string]*token.File{}
	}
	r.added[at.File] = file
	return file
}

// oneLine puts the related places into the message, since golangci-lint would make an issue of each.
func oneLine(f finding.Finding) string {
	var places []string
	for _, related := range f.Related {
		place := strings.TrimSpace(related.Takes + " " + related.Message)
		if at := related.Pos; at.InDependency() {
			place += fmt.Sprintf(": %s:%d", at.File, at.Line)
		} else if at.IsValid() {
			place += fmt.Sprintf(": %s:%d", path.Base(at.File), at.Line)
		}
		places = append(places, place)
	}
	message := f.Message
	if len(places) > 0 {
		message += " (" + strings.Join(places, "; ") + ")"
	}
	return message + "; " + cmp.Or(f.Help, "see the rule's page")
}
