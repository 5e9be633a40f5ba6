package fix

import (
	"context"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/repo"
)

const file = "run.sh"

func repository(t *testing.T, text string) *repo.FS {
	t.Helper()
	fsys, err := repo.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fsys.Close() })
	if err := os.WriteFile(fsys.Path(file), []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return fsys
}

// replacing returns a check that finds each key of faults, and offers its value in its place.
// The word "broken" is an error.
func replacing(faults ...[2]string) Check[int] {
	return func(_ context.Context, fsys *repo.FS) (int, Verdict, error) {
		data, err := fsys.ReadFile(file)
		var found finding.Report
		for _, fault := range faults {
			for _, span := range regexp.MustCompile(fault[0]).FindAllIndex(data, -1) {
				found.Findings = append(found.Findings, finding.Finding{
					Rule: finding.Rule(fault[0]),
					Pos:  finding.Position{File: file},
					Fix:  &finding.Fix{Edits: []finding.Edit{{File: file, Start: span[0], End: span[1], Text: fault[1]}}},
				})
			}
		}
		if strings.Contains(string(data), "broken") {
			found.Errors = append(found.Errors, finding.Error{Message: "broken"})
		}
		return len(found.Findings), Verdict{Reported: found.Findings, Whole: found}, err
	}
}

func TestMake(t *testing.T) {
	tests := []struct {
		name, before, after string
		faults              [][2]string
		left                int
	}{
		{"several", "a b a\r\n", "x y x\r\n", [][2]string{{"a", "x"}, {"b", "y"}}, 0},
		{"the same edit twice", "a", "x", [][2]string{{"a", "x"}, {"[a]", "x"}}, 0},
		{"an overlap waits for the next round", "ab", "xy", [][2]string{{"ab", "xb"}, {".b", "xy"}}, 0},
		{"one does not work", "a b", "a y", [][2]string{{"a", "a"}, {"b", "y"}}, 1},
		{"one brings a new finding", "a b", "a y", [][2]string{{"a", "c"}, {"b", "y"}, {"c", "c"}}, 1},
		{"one uncovers a finding that has a fix", "a b", "d y", [][2]string{{"a", "c"}, {"b", "y"}, {"c", "d"}}, 0},
		{"one breaks the file", "x y z", "1 y 3", [][2]string{{"x", "1"}, {"y", "broken"}, {"z", "3"}}, 1},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			fsys := repository(t, tt.before)
			plan, err := Make(t.Context(), fsys, replacing(tt.faults...))
			if err != nil {
				t.Fatal(err)
			}
			if len(plan.Changes) != 1 || string(plan.Changes[0].After) != tt.after || plan.After != tt.left {
				t.Errorf("got %q with %d left, want %q with %d", plan.Changes, plan.After, tt.after, tt.left)
			}
			if data, _ := fsys.ReadFile(file); string(data) != tt.before {
				t.Errorf("planning changed the file to %q", data)
			}
		})
	}
}

func TestInsertionsAtOneOffset(t *testing.T) {
	fsys := repository(t, "(m)")
	edits := editSet{}
	for _, e := range []finding.Edit{{Start: 1, End: 2, Text: "M"}, {Start: 1, End: 1, Text: "b "}, {Start: 1, End: 1, Text: "a "}} {
		e.File = file
		if !edits.add(fsys, &finding.Fix{Edits: []finding.Edit{e}}) {
			t.Errorf("%v conflicts", e)
		}
	}
	if files, err := edits.apply(fsys); err != nil || string(files[file]) != "(a b M)" {
		t.Errorf("got %q, %v", files[file], err)
	}
}

func TestOneSettingIsAddedOnce(t *testing.T) {
	fsys, edits := repository(t, ""), editSet{}
	var added []bool
	for _, text := range []string{"grace: 35\n", "grace: 35\n", "grace: 40\n", "hook: 5\n"} {
		added = append(added, edits.add(fsys, &finding.Fix{Edits: []finding.Edit{{File: file, Text: text}}}))
	}
	if want := []bool{true, true, false, true}; !slices.Equal(added, want) {
		t.Errorf("added %v, want %v", added, want)
	}
}

// Each file has a fault that its fix removes, and one whose fix fails in some way.
func TestChecksDoNotGrowWithFindings(t *testing.T) {
	for _, failure := range []string{"stays", "broken", "worse"} {
		var checks []int
		for _, files := range []int{4, 40} {
			fsys := repository(t, "")
			for i := range files {
				if err := os.WriteFile(fsys.Path(strconv.Itoa(i)), []byte("easy stays"), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			count := 0
			plan, err := Make(t.Context(), fsys, func(_ context.Context, fsys *repo.FS) (int, Verdict, error) {
				count++
				var found finding.Report
				for i := range files {
					found.Add(faultsOf(t, fsys, strconv.Itoa(i), map[string]string{"easy": "done", "stays": failure}))
				}
				return len(found.Findings), Verdict{Reported: found.Findings, Whole: found}, nil
			})
			if err != nil || plan.After != files || len(plan.Changes) != files || string(plan.Changes[0].After) != "done stays" {
				t.Fatalf("%s: %d findings are left in %d files: %v", failure, plan.After, files, err)
			}
			checks = append(checks, count)
		}
		if checks[0] != checks[1] {
			t.Errorf("%s: ten times the files take %d checks in place of %d", failure, checks[1], checks[0])
		}
	}
}

// faultsOf finds each word of a file but "done", and offers its replacement if there is one.
func faultsOf(t *testing.T, fsys *repo.FS, name string, replacements map[string]string) (found finding.Report) {
	data, err := fsys.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	pos := finding.Position{File: name}
	for word := range strings.FieldsSeq(string(data)) {
		f := finding.Finding{Rule: finding.Rule(word), Pos: pos, Subject: word}
		if text, ok := replacements[word]; ok {
			start := strings.Index(string(data), word)
			f.Fix = &finding.Fix{Edits: []finding.Edit{{File: name, Start: start, End: start + len(word), Text: text}}}
		}
		if word == "broken" {
			found.Errors = append(found.Errors, finding.Error{Pos: pos, Message: word})
		} else if word != "done" {
			found.Findings = append(found.Findings, f)
		}
	}
	return found
}

func TestWrite(t *testing.T) {
	fsys := repository(t, "old")
	change := Change{File: file, Before: []byte("old"), After: []byte("new")}
	if err := change.Write(fsys); err != nil {
		t.Fatal(err)
	}
	if data, _ := fsys.ReadFile(file); string(data) != "new" {
		t.Errorf("the file holds %q", data)
	}
	if info, _ := fsys.Stat(file); info.Mode() != 0o700 && runtime.GOOS != "windows" {
		t.Errorf("the mode is now %v", info.Mode())
	}
	if err := change.Write(fsys); err != nil {
		t.Errorf("a file that already has the new contents, as a hard link does: %v", err)
	}
	change.After = []byte("newer")
	if err := change.Write(fsys); err == nil {
		t.Error("a file that has changed since it was checked was replaced")
	}
}

func TestDiff(t *testing.T) {
	got := Change{Before: []byte("a\r\nb\r\n"), After: []byte("a\r\nc\r\n")}.Diff("my dir/é")
	if want := "--- a/my dir/é\t\n+++ b/my dir/é\t\n@@ -1,2 +1,2 @@\n a\r\n-b\r\n+c\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
