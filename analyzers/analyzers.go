// Package analyzers offers gracelint's rules about Go code to go/analysis drivers.
//
// A shutdown spans a whole program and its libraries, and a driver shows one
// package at a time. So the analyzers read the program from disk as the command
// does, and report on it when the driver comes to its main package.
package analyzers

import (
	"reflect"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/rulebook"
)

// The categories of the diagnostics that are no rule's.
const (
	skipped   = "skipped"
	unchecked = "unchecked"
)

// Analyzers returns an analyzer for each rule, with the default settings.
func Analyzers() []*analysis.Analyzer { return New(Settings{}) }

// New returns an analyzer for each rule that the settings choose, one for skips and one for errors.
// They suit go vet, which starts a process for each package: each reads only what its package imports.
func New(settings Settings) []*analysis.Analyzer {
	c := &checker{settings: settings}
	sources := c.sourcesAnalyzer()
	// Rules hide one another, so one analyzer that they all require does the work.
	work := &analysis.Analyzer{
		Name: "gracelint", Doc: "follow each program's shutdown, for gracelint's rules",
		Requires: []*analysis.Analyzer{sources}, ResultType: reflect.TypeFor[diagnostics](), RunDespiteErrors: true,
		Run: func(pass *analysis.Pass) (any, error) { return c.check(pass, pass.ResultOf[sources].(*unit)), nil },
	}
	var all []*analysis.Analyzer
	add := func(category, doc, url string) {
		all = append(all, &analysis.Analyzer{
			Name: strings.ReplaceAll(category, "-", ""), Doc: doc, URL: url,
			Requires: []*analysis.Analyzer{work}, RunDespiteErrors: true,
			Run: func(pass *analysis.Pass) (any, error) {
				for _, d := range pass.ResultOf[work].(diagnostics) {
					if d.Category == category {
						pass.Report(d)
					}
				}
				return nil, nil
			},
		})
	}
	for _, rule := range Rules() {
		if settings.reports(rule) {
			page, _ := rulebook.Lookup(finding.Rule(rule))
			add(rule, page.Text(), page.URL())
		}
	}
	add(skipped, "report where a program's shutdown could not be followed", "")
	add(unchecked, "report the code that gracelint could not read", "")
	return all
}

// Combined returns one analyzer, named gracelint, that reports all that those of [New] do.
// It suits a driver that runs once, in one process: it reads each module once, whole, and keeps it.
func Combined(settings Settings) *analysis.Analyzer {
	c := &checker{settings: settings, wholeModules: true}
	sources := c.sourcesAnalyzer()
	return &analysis.Analyzer{
		Name: "gracelint", Doc: "find why a service drops requests or is killed when it is stopped",
		Requires: []*analysis.Analyzer{sources}, RunDespiteErrors: true,
		Run: func(pass *analysis.Pass) (any, error) {
			for _, d := range c.check(pass, pass.ResultOf[sources].(*unit)) {
				pass.Report(d)
			}
			return nil, nil
		},
	}
}
