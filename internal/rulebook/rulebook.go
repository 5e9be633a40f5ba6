// Package rulebook holds each rule's page: the one source of the command's
// help, SARIF help, the analyzers' documentation and docs/rules.md.
//
// A page is pages/GROUP/RULE.md: a summary line, and then the same sections for
// every rule. Package proof lints and runs its examples.
package rulebook

import (
	"embed"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/finding"
)

//go:generate go test -run TestManual -update .

//go:embed pages/*/*.md
var pageFiles embed.FS

// Helpers is the source of the functions that the Go examples call.
//
//go:embed pages/helpers.txt
var Helpers string

// A Group is the link of the shutdown chain that a rule is about.
type Group string

// The groups, in the order of the manual.
const (
	Go         Group = "Go"
	Image      Group = "Image"
	Deployment Group = "Deployment"
	Comments   Group = "Comments"
)

var groups = []Group{Go, Image, Deployment, Comments}

// The headings of a page, in order.
const (
	headingSeverity = "Severity"
	headingReports  = "Reports"
	headingLost     = "What is lost"
	headingBad      = "Bad"
	headingGood     = "Good"
	headingSilent   = "Stays silent on"
	headingFix      = "Fix"
	headingEvidence = "Evidence"
)

var headings = []string{
	headingSeverity, headingReports, headingLost, headingBad, headingGood, headingSilent, headingFix, headingEvidence,
}

// A Page describes one rule.
type Page struct {
	Rule  finding.Rule
	Group Group
	// Summary is one line of plain text, with no full stop.
	Summary string
	// Severity is that of the rule's usual finding.
	Severity finding.Severity
	// Fixable is true if some of the rule's findings come with a fix.
	Fixable bool
	// Proved is true if a test runs the examples and sees the loss.
	Proved bool
	// Bad is an example of the fault. Good holds those of its files that change to mend it.
	Bad, Good []Snippet

	// sections holds the Markdown under each heading.
	sections map[string]string
}

// A Snippet is one file of an example, without its boilerplate.
type Snippet struct {
	// Language is "go", "dockerfile", "sh" or "yaml".
	Language string
	Text     string
}

// Pages returns every page, in the order of finding.Rules.
func Pages() []Page { return slices.Clone(pages()) }

// Lookup returns a rule's page, and whether there is such a rule.
func Lookup(rule finding.Rule) (Page, bool) {
	i := slices.IndexFunc(pages(), func(p Page) bool { return p.Rule == rule })
	if i < 0 {
		return Page{}, false
	}
	return pages()[i], true
}

var pages = sync.OnceValue(func() []Page {
	var all []Page
	for _, rule := range finding.Rules() {
		for _, group := range groups {
			if text, err := pageFiles.ReadFile(path.Join("pages", strings.ToLower(string(group)), string(rule)+".md")); err == nil {
				all = append(all, parse(rule, group, string(text)))
			}
		}
	}
	return all
})

func parse(rule finding.Rule, group Group, text string) Page {
	// A checkout on Windows may have changed the line ends.
	parts := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n## ")
	p := Page{Rule: rule, Group: group, Summary: strings.TrimSpace(parts[0]), sections: map[string]string{}}
	for _, part := range parts[1:] {
		heading, body, _ := strings.Cut(part, "\n")
		p.sections[heading] = strings.TrimSpace(body)
	}
	for severity := finding.SeverityNote; severity <= finding.SeverityError; severity++ {
		if strings.HasPrefix(p.sections[headingSeverity], severity.String()) {
			p.Severity = severity
		}
	}
	p.Fixable = !strings.HasPrefix(p.sections[headingFix], "None")
	p.Proved = strings.HasPrefix(p.sections[headingEvidence], "Proved by execution")
	p.Bad, p.Good = snippets(p.sections[headingBad]), snippets(p.sections[headingGood])
	return p
}

// snippets returns the fenced blocks of a section.
func snippets(markdown string) []Snippet {
	var found []Snippet
	parts := strings.Split(markdown, "```")
	for i := 1; i < len(parts); i += 2 {
		language, text, _ := strings.Cut(parts[i], "\n")
		found = append(found, Snippet{Language: language, Text: text})
	}
	return found
}
