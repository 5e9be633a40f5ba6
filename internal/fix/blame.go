package fix

import (
	"slices"

	"github.com/gracelint/gracelint/internal/finding"
)

// A problem is a finding, an error or a skip that should not be there after some fixes.
type problem struct {
	// fault is the zero value for an error or a skip.
	fault fault
	// files are those that it mentions, its own first.
	files []string
}

// A fault names a finding in terms that survive moved lines.
type fault struct {
	rule          finding.Rule
	file, subject string
}

func faultOf(f finding.Finding) fault { return fault{f.Rule, f.Pos.File, f.Subject} }

// kind leaves out the subject, which a fix of another finding may reword.
func (f fault) kind() fault { return fault{rule: f.rule, file: f.file} }

func filesOf(f finding.Finding) []string {
	files := []string{f.Pos.File}
	for _, related := range f.Related {
		files = append(files, related.Pos.File)
	}
	return files
}

// compare returns nothing if the applied findings are gone, with nothing new in their place.
// A finding that has only turned into an error or a skip is not gone.
func compare(before, after finding.Report, applied []finding.Finding) []problem {
	// Nothing that follows the signal was judged in a program that had no shutdown, so its notes are not new faults.
	firstJudged := map[string]bool{}
	for _, f := range applied {
		if f.Rule == finding.NoSignalHandler {
			firstJudged[f.Pos.File] = true
		}
	}
	left, spare := map[fault]int{}, map[fault]int{}
	count := func(f finding.Finding, n int) {
		left[faultOf(f)] += n
		spare[faultOf(f).kind()] += n
	}
	for _, f := range before.Findings {
		count(f, 1)
	}
	for _, f := range applied {
		count(f, -1)
	}
	var problems []problem
	for _, f := range after.Findings {
		if f.Severity == finding.SeverityNote && f.Rule != finding.NoSignalHandler &&
			slices.ContainsFunc(filesOf(f), func(name string) bool { return firstJudged[name] }) {
			continue
		}
		if count(f, -1); left[faultOf(f)] < 0 {
			problems = append(problems, problem{faultOf(f), filesOf(f)})
		}
	}
	problems = slices.DeleteFunc(problems, func(p problem) bool { return spare[p.fault.kind()] >= 0 })
	return slices.Concat(problems,
		surplus(before.Errors, after.Errors, func(e finding.Error) string { return e.Pos.File }),
		surplus(before.Skipped, after.Skipped, func(s finding.Skip) string { return s.Pos.File }))
}

// surplus returns a problem for each item that a file has more than before.
func surplus[T any](before, after []T, file func(T) string) []problem {
	spare := map[string]int{}
	for _, item := range before {
		spare[file(item)]++
	}
	var problems []problem
	for _, item := range after {
		if spare[file(item)]--; spare[file(item)] < 0 {
			problems = append(problems, problem{files: []string{file(item)}})
		}
	}
	return problems
}

// fixableAmong returns the reported findings that are among the problems and have a fix that has not been tried.
func fixableAmong(problems []problem, reported, applied []finding.Finding) []finding.Finding {
	uncovered := map[fault]bool{}
	for _, p := range problems {
		uncovered[p.fault] = true
	}
	for _, f := range applied {
		delete(uncovered, faultOf(f))
	}
	return slices.DeleteFunc(withFix(reported), func(f finding.Finding) bool { return !uncovered[faultOf(f)] })
}

// blame drops each applied finding that is the only suspect of a problem. Of several
// suspects, half are doubtful: they are to be tried apart from the cleared ones.
func blame(problems []problem, applied []finding.Finding) (cleared, doubtful []finding.Finding) {
	bySubject, byFile := map[fault][]int{}, map[string][]int{}
	everyone := make([]int, len(applied))
	for i, f := range applied {
		everyone[i] = i
		for _, key := range []fault{faultOf(f), {file: f.Pos.File, subject: f.Subject}} {
			bySubject[key] = append(bySubject[key], i)
		}
		files := filesOf(f)
		for _, e := range f.Fix.Edits {
			files = append(files, e.File)
		}
		slices.Sort(files)
		for _, name := range slices.Compact(files) {
			byFile[name] = append(byFile[name], i)
		}
	}
	suspectsOf := func(p problem) []int {
		circles := [][]int{bySubject[p.fault], bySubject[fault{file: p.fault.file, subject: p.fault.subject}]}
		for _, name := range p.files {
			circles = append(circles, byFile[name])
		}
		circles = append(circles, everyone)
		return circles[slices.IndexFunc(circles, func(circle []int) bool { return len(circle) > 0 })]
	}

	guilty, doubted := map[int]bool{}, map[int]bool{}
	var unsolved [][]int
	for _, p := range problems {
		if suspects := suspectsOf(p); len(suspects) == 1 {
			guilty[suspects[0]] = true
		} else {
			unsolved = append(unsolved, suspects)
		}
	}
	for _, suspects := range unsolved {
		// The next check shows whether a suspect that is already out was the cause.
		if !slices.ContainsFunc(suspects, func(i int) bool { return guilty[i] || doubted[i] }) {
			for _, i := range suspects[len(suspects)/2:] {
				doubted[i] = true
			}
		}
	}
	for i, f := range applied {
		if doubted[i] {
			doubtful = append(doubtful, f)
		} else if !guilty[i] {
			cleared = append(cleared, f)
		}
	}
	return cleared, doubtful
}
