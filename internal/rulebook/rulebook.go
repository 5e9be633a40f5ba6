// Package rulebook holds each rule's page: the one source of the command's
// help, SARIF help, the analyzers' documentation and docs/rules.md.
package rulebook

import "github.com/gracelint/gracelint/finding"

// A Group is the link of the shutdown chain that a rule is about.
type Group string

// The groups, in the order of the manual.
const (
	Go         Group = "Go"
	Image      Group = "Image"
	Deployment Group = "Deployment"
	Comments   Group = "Comments"
)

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
}

// Pages returns every page, in the order of finding.Rules.
func Pages() []Page { return nil }

// Lookup returns a rule's page, and whether there is such a rule.
func Lookup(rule finding.Rule) (Page, bool) { return Page{}, false }

// Description says, in one paragraph of plain text, what the rule reports and what is lost.
func (p Page) Description() string { return "" }

// Text returns the whole page as plain text that fits 80 columns. Its first line is the summary.
func (p Page) Text() string { return "" }

// Markdown returns the whole page, without a title.
func (p Page) Markdown() string { return "" }

// URL returns the address of the page in the manual.
func (p Page) URL() string { return "" }
