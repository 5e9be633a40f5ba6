package check

import (
	"fmt"
	"path"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ignore"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/rulebook"
)

// MaxDirectives is the most ignore comments in one file.
const MaxDirectives = 10_000

// applyIgnores takes out the findings that a comment silences, and adds those about the comments.
func (r *run) applyIgnores(whole *finding.Report, complete func(finding.Rule) bool) {
	var directives []ignore.Directive
	for _, name := range r.commentedFiles(whole.Findings) {
		if err := r.attempt("reading the comments of "+name, func() error {
			found := ignore.Parse(name, r.text(name))
			if len(found) > MaxDirectives {
				return fmt.Errorf("more ignore comments than the limit of %d; exclude the file instead", MaxDirectives)
			}
			directives = append(directives, found...)
			return nil
		}); err != nil {
			whole.Errors = append(whole.Errors, finding.Error{Pos: finding.Position{File: name}, Message: err.Error()})
		}
	}
	whole.Findings = ignore.Apply(whole.Findings, directives, func(d ignore.Directive) bool { return complete(d.Rule) })
}

// text returns a file as UTF-8, or nothing: whoever needed the file has said why it cannot be read.
func (r *run) text(name string) []byte {
	data := r.Stdin
	if name != manifests.StandardInput {
		data, _ = r.fsys.ReadFile(name)
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data
}

// completeRules returns a test for whether a rule was on and saw all that it needs.
// What was not checked may hold the very finding that a comment or a baseline's entry is for.
func (r *run) completeRules() func(finding.Rule) bool {
	complete := func(report finding.Report) bool { return len(report.Errors)+len(report.Skipped) == 0 }
	goComplete := complete(r.code.libraries) &&
		!slices.ContainsFunc(r.code.targets, func(t *target) bool { return len(t.problems) > 0 }) &&
		!slices.ContainsFunc(r.code.programs, func(p *program) bool { return !complete(p.report) })
	restComplete := r.Stdin == nil && complete(r.manifests.Report) && len(r.joined.Errors) == 0
	failed := len(r.failures) > 0
	return func(rule finding.Rule) bool {
		page, _ := rulebook.Lookup(rule)
		switch {
		case failed || r.Config.IsOff(rule):
			return false
		case page.Group == rulebook.Go:
			return goComplete
		case page.Group == rulebook.Image && rule != finding.StopSignalMismatch:
			return restComplete
		}
		return goComplete && restComplete
	}
}

// commentedFiles returns, sorted, the files whose ignore comments count.
func (r *run) commentedFiles(findings []finding.Finding) []string {
	names := slices.Concat(r.manifests.Files, r.joined.Dockerfiles)
	for _, t := range r.code.targets {
		for _, p := range t.packages {
			names = append(names, p.commented...)
		}
	}
	for _, name := range r.Tree.Files {
		if path.Ext(name) == ".sh" {
			names = append(names, name)
		}
	}
	for _, f := range findings {
		names = append(names, ignore.Files(f)...)
	}
	if r.Stdin != nil {
		names = append(names, manifests.StandardInput)
	}
	for i, name := range names {
		names[i] = r.original(name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
