// Package ignore reads the comments that silence findings, and judges the
// comments themselves.
package ignore

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/gracelint/gracelint/internal/finding"
)

const (
	linter  = "gracelint"
	keyword = linter + ":ignore"
)

// A Directive is one comment's request to silence one rule. It is plain data,
// so that it can travel in an analysis fact.
type Directive struct {
	// Pos is where the comment starts.
	Pos finding.Position
	// Rule is the name as written, which may be no rule's.
	Rule      finding.Rule
	HasReason bool
	// From and To are the first and last line that it covers.
	From, To int
	// NoLint marks //nolint:gracelint, which silences every rule. Judging it is left to nolintlint.
	NoLint bool
	// Embedded marks a comment inside a YAML block or a here-document. That text
	// may be a script or only data, so the comment works, but is never a finding.
	Embedded bool
}

// Parse returns the directives in a file of UTF-8 text, in order. A name that
// ends in .go is Go; in any other file comments start with # or {{/*, and
// also with // in HCL and ; in a systemd unit.
func Parse(name string, data []byte) []Directive {
	switch {
	case !bytes.Contains(data, []byte(linter)):
		return nil
	case strings.HasSuffix(name, ".go"):
		return parseGo(name, data)
	}
	return parseText(name, string(data))
}

// directives reads a comment's text, without its markers, and gives a copy of
// place for each rule that it names.
func directives(text string, place Directive) []Directive {
	rest, ok := strings.CutPrefix(strings.TrimLeft(text, " "), keyword)
	if !ok || rest != "" && !unicode.IsSpace(rune(rest[0])) {
		return nil
	}
	words := strings.Fields(rest)
	var names string
	for len(words) > 0 && (names == "" || strings.HasSuffix(names, ",")) {
		names, words = names+words[0], words[1:]
	}
	place.HasReason = strings.ContainsFunc(strings.Join(words, ""), func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r)
	})
	var all []Directive
	for name := range strings.SplitSeq(strings.TrimRight(names, ":,"), ",") {
		place.Rule = finding.Rule(name)
		all = append(all, place)
	}
	return all
}

func (d Directive) wellFormed() bool {
	return d.NoLint || d.HasReason && slices.Contains(finding.Rules(), d.Rule)
}

// Silences reports whether d hides f: it names f's rule, gives a reason, and
// covers f's line or one of its related locations.
func (d Directive) Silences(f finding.Finding) bool {
	if !d.NoLint && (d.Rule != f.Rule || !d.HasReason) {
		return false
	}
	return d.covers(f.Pos) || slices.ContainsFunc(f.Related, func(r finding.Related) bool { return d.covers(r.Pos) })
}

func (d Directive) covers(pos finding.Position) bool {
	return pos.File == d.Pos.File && d.From <= pos.Line && pos.Line <= d.To
}

// Apply returns the findings that no directive silences, followed by a
// bad-ignore for each directive that is malformed or has nothing to ignore.
//
// A directive is only called unused if checked returns true for it: the caller
// knows whether its rule was on and could have matched. A nil checked calls
// none unused.
func Apply(findings []finding.Finding, all []Directive, checked func(Directive) bool) []finding.Finding {
	byFile := map[string][]Directive{}
	for _, d := range all {
		byFile[d.Pos.File] = append(byFile[d.Pos.File], d)
	}
	used := map[Directive]bool{}
	var kept []finding.Finding
	for _, f := range findings {
		silenced := false
		for _, file := range Files(f) {
			for _, d := range byFile[file] {
				if d.Silences(f) {
					used[d], silenced = true, true
				}
			}
		}
		if !silenced {
			kept = append(kept, f)
		}
	}
	for _, d := range all {
		if d.NoLint || d.Embedded || used[d] {
			continue
		}
		if !d.wellFormed() || checked != nil && checked(d) {
			kept = append(kept, d.fault())
		}
	}
	return kept
}

// Files returns the files in which a comment can silence f.
func Files(f finding.Finding) []string {
	names := []string{f.Pos.File}
	for _, r := range f.Related {
		if !slices.Contains(names, r.Pos.File) {
			names = append(names, r.Pos.File)
		}
	}
	return names
}

// fault says what is wrong with a directive that silenced nothing.
func (d Directive) fault() finding.Finding {
	f := finding.Finding{Rule: finding.BadIgnore, Severity: finding.SeverityWarning, Pos: d.Pos, Subject: string(d.Rule)}
	switch {
	case d.Rule == "":
		f.Message = "this ignore comment names no rule, so it silences nothing"
		f.Help = "write " + keyword + " RULE, followed by the reason"
	case !slices.Contains(finding.Rules(), d.Rule):
		f.Message = fmt.Sprintf("there is no rule %q, so this ignore comment silences nothing", d.Rule)
		f.Help = `"gracelint rules" lists the names`
		if near, ok := nearestRule(d.Rule); ok {
			f.Help = fmt.Sprintf("did you mean %s? %s", near, f.Help)
		}
	case !d.HasReason:
		f.Message = fmt.Sprintf("this comment gives no reason for ignoring %s, so it silences nothing", d.Rule)
		f.Help = "say after the rule's name why the finding is acceptable"
	default:
		f.Message = fmt.Sprintf("there is no %s finding here to ignore", d.Rule)
		f.Help = "remove the comment, or move it to the finding's line or the line above"
	}
	return f
}

// nearestRule returns the rule that shares most of its start and end with
// name, if that is more than half of it.
func nearestRule(name finding.Rule) (finding.Rule, bool) {
	typed := strings.ToLower(string(name))
	var best finding.Rule
	most := len(typed) / 2
	for _, rule := range finding.Rules() {
		n := min(len(typed), len(rule))
		head, tail := 0, 0
		for head < n && typed[head] == rule[head] {
			head++
		}
		for head+tail < n && typed[len(typed)-1-tail] == rule[len(rule)-1-tail] {
			tail++
		}
		if head+tail > most {
			best, most = rule, head+tail
		}
	}
	return best, best != ""
}
