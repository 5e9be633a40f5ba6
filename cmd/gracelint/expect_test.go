package main

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// expectations are the lines of a case's header, each as its words.
type expectations [][]string

var expectation = regexp.MustCompile(
	`^((want|note|some) [a-z|-]+( \S+)?|(may|never) [a-z-]+|skip( \S+)?|(budget|grace) [\d.]+|exit \d+|args: .+)\s*$`)

func parseExpectations(header string) expectations {
	var e expectations
	for line := range strings.Lines(header) {
		if expectation.MatchString(line) {
			e = append(e, strings.Fields(line))
		}
	}
	return e
}

// of returns the lines that start with one of the words.
func (e expectations) of(kinds ...string) expectations {
	return slices.DeleteFunc(slices.Clone(e), func(line []string) bool { return !slices.Contains(kinds, line[0]) })
}

func (e expectations) has(words ...string) bool {
	return slices.ContainsFunc(e, func(line []string) bool { return slices.Equal(line, words) })
}

func (e expectations) args() []string {
	if lines := e.of("args:"); len(lines) > 0 {
		return lines[0][1:]
	}
	return []string{"./..."}
}

// judge returns what is wrong with a report.
func (e expectations) judge(report jsonReport, status int) []string {
	wrong := slices.Concat(e.judgeFindings(report.Findings), e.judgeSkips(report), e.judgeDurations(report))
	wantStatus := int(min(countFaults(report), 1))
	for _, line := range e.of("exit") {
		wantStatus, _ = strconv.Atoi(line[1])
	}
	if status != wantStatus {
		wrong = append(wrong, fmt.Sprintf("exit status %d, want %d; errors: %v", status, wantStatus, report.Errors))
	}
	return wrong
}

func (e expectations) judgeFindings(findings []jsonFinding) (wrong []string) {
	left := slices.Clone(findings)
	// The lines that name a file choose first, and among equals those that name a severity.
	lines := slices.Concat(e.of("want", "note"), e.of("some"))
	slices.SortStableFunc(lines, func(a, b []string) int { return cmp.Compare(len(b), len(a)) })
	for _, line := range lines {
		matches := func(f jsonFinding) bool {
			return slices.Contains(strings.Split(line[1], "|"), f.Rule) && (len(line) == 2 || line[2] == f.File)
		}
		i := slices.IndexFunc(left, func(f jsonFinding) bool { return matches(f) && f.isNote() == (line[0] == "note") })
		if i < 0 {
			if i = slices.IndexFunc(left, matches); i < 0 {
				wrong = append(wrong, "missed "+strings.Join(line[1:], " "))
				continue
			}
			if line[0] != "some" {
				wrong = append(wrong, fmt.Sprintf("%s has severity %s", left[i].Rule, left[i].Severity))
			}
		}
		left = slices.Delete(left, i, i+1)
	}
	for _, f := range left {
		if e.has("never", f.Rule) || !f.isNote() && !e.has("may", f.Rule) {
			wrong = append(wrong, fmt.Sprintf("false alarm %s at %s:%d: %s", f.Rule, f.File, f.Line, f.Message))
		}
	}
	return wrong
}

func (e expectations) judgeSkips(report jsonReport) (wrong []string) {
	wanted := e.of("skip")
	for _, line := range wanted {
		if !slices.ContainsFunc(report.Skipped, func(s jsonSkip) bool { return len(line) == 1 || line[1] == s.File }) {
			wrong = append(wrong, "missed "+strings.Join(line, " "))
		}
	}
	if len(wanted) > 0 || e.has("may", "skip") {
		return wrong
	}
	for _, s := range report.Skipped {
		if path.Ext(s.File) == ".go" {
			wrong = append(wrong, fmt.Sprintf("lost track at %s:%d: %s", s.File, s.Line, s.Reason))
		}
	}
	return wrong
}

func (e expectations) judgeDurations(report jsonReport) (wrong []string) {
	seen := map[string][]float64{}
	for _, service := range report.Services {
		for kind, seconds := range map[string]*float64{"budget": service.BudgetSeconds, "grace": service.GraceSeconds} {
			if seconds != nil {
				seen[kind] = append(seen[kind], *seconds)
			}
		}
	}
	for _, line := range e.of("budget", "grace") {
		want, _ := strconv.ParseFloat(line[1], 64)
		if !slices.ContainsFunc(seen[line[0]], func(got float64) bool { return math.Abs(got-want) < 1e-3 }) {
			wrong = append(wrong, fmt.Sprintf("%s %s is not among %v", line[0], line[1], seen[line[0]]))
		}
	}
	return wrong
}

// judgeVerdicts holds each service to what is promised of all: nothing is unknown without a place, a reason and a remedy.
func judgeVerdicts(report jsonReport) (wrong []string) {
	for _, s := range report.Services {
		isOpen := s.Verdict == "unknown" || s.Program != "" && (s.BudgetSeconds == nil || s.BudgetIsLowerBound)
		if isOpen && len(s.Reasons) == 0 {
			wrong = append(wrong, fmt.Sprintf("no reason is given for what is unknown of %s", s.Name))
		}
		for _, r := range s.Reasons {
			if r.File == "" || r.Remedy == "" {
				wrong = append(wrong, fmt.Sprintf("the reason %q has no place or no remedy", r.Reason))
			}
		}
	}
	return wrong
}
