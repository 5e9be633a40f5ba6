package platforms

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gracelint/gracelint/internal/manifests"
)

type files map[string]string

func read(t testing.TB, repo files) manifests.Reading {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range repo {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	reading, err := Read(t.Context(), Input{FS: fsys, Files: slices.Sorted(maps.Keys(repo))})
	if err != nil {
		t.Fatal(err)
	}
	return reading
}

func word(w manifests.Word) string {
	if w.Unknown {
		return "?" + w.Text
	}
	return w.Text
}

// describe writes a reading as one line for each container, skip and error. What is absent is left out.
func describe(reading manifests.Reading) string {
	var lines []string
	for _, w := range reading.Workloads {
		for _, c := range w.Containers {
			lines = append(lines, strings.Join(slices.Concat([]string{c.Name, describeGrace(w.Grace)}, describeContainer(c), describeBeside(w)), " "))
		}
	}
	for _, skip := range reading.Skipped {
		lines = append(lines, fmt.Sprintf("skip %s: %s", skip.Pos, skip.Reason))
	}
	for _, e := range reading.Errors {
		lines = append(lines, fmt.Sprintf("error %s: %s", e.Pos, e.Message))
	}
	return strings.Join(lines, "\n")
}

func describeGrace(g manifests.Grace) string {
	text := map[manifests.GraceState]string{
		manifests.GraceDefault: "default:" + g.Period.String(), manifests.GraceSet: fmt.Sprint(g.Period, "@", g.Pos.Line),
		manifests.GraceUnknown: "unknown", manifests.GraceUnlimited: "unlimited",
	}[g.State]
	if g.Capped {
		text += " capped"
	}
	if g.Overlooked.Pos.IsValid() {
		text += fmt.Sprint(" overlooked@", g.Overlooked.Pos.Line)
	}
	return text
}

func describeContainer(c *manifests.Container) []string {
	var parts []string
	add := func(present bool, format string, args ...any) {
		if present {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	command := func(name string, command *manifests.Command) {
		if command != nil {
			var words []string
			for _, w := range command.Words {
				words = append(words, word(w))
			}
			add(true, "%s=[%s]", name, strings.Join(words, "|"))
		}
	}
	add(c.Image.Text != "", "image=%s", word(c.Image))
	if b := c.Build; b != nil {
		add(true, "build=%s", strings.TrimSpace(cmp.Or(b.Dockerfile, b.Context+"/")+" "+b.Target))
	}
	command("entrypoint", c.Entrypoint)
	command("args", c.Args)
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		add(true, "%s=%s", name, word(c.Env[name]))
	}
	for _, mount := range c.Mounts {
		add(mount.Source != "", "%s<%s", mount.Path, mount.Source)
		if file := mount.File; file != nil && len(file.Lines) > 0 {
			add(true, "%s@%d:%s", mount.Path, file.Lines[len(file.Lines)-1].Line, strings.Join(strings.Fields(file.Text), "|"))
		}
	}
	add(c.EnvIncomplete, "more-env")
	add(c.StopSignal.Text != "" && !c.SignalIsDefault, "%s@%d", word(c.StopSignal), c.StopSignal.Pos.Line)
	add(c.SignalIsDefault, "default:%s", c.StopSignal.Text)
	add(c.SignalOverlooked.Pos.IsValid(), "overlooked@%d", c.SignalOverlooked.Pos.Line)
	for _, prelude := range c.Preludes {
		add(true, "after:%s", prelude.Duration)
	}
	add(c.OnHost && !c.SignalsAll, "main-only")
	add(c.RunOnce, "once")
	return parts
}

func describeBeside(w *manifests.Workload) []string {
	var parts []string
	for _, other := range w.Beside {
		parts = append(parts, "beside:"+other.Name)
	}
	return parts
}

// A readTest is a file, and the start of each line that describes it.
type readTest struct{ name, text, want string }

// runReadTests also reads each file as Windows saves it.
func runReadTests(t *testing.T, file string, beside files, tests []readTest) {
	t.Helper()
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			for _, text := range []string{test.text, "\ufeff" + strings.ReplaceAll(test.text, "\n", "\r\n")} {
				repo := files{file: text}
				maps.Copy(repo, beside)
				if got := describe(read(t, repo)); !slices.EqualFunc(strings.Split(got, "\n"), strings.Split(test.want, "\n"), matches) {
					t.Errorf("got\n%s\nwant\n%s\nfor %q", got, test.want, text)
				}
			}
		})
	}
}

// matches lets a message go on past what is wanted.
func matches(got, want string) bool {
	return got == want || (strings.HasPrefix(want, "error ") || strings.HasPrefix(want, "skip ")) && strings.HasPrefix(got, want)
}

// withGrace returns a file after the fix that gives its first workload a period, or "" if there is no fix.
func withGrace(t testing.TB, name, text string, period time.Duration) string {
	t.Helper()
	workloads := read(t, files{name: text}).Workloads
	if len(workloads) == 0 {
		return ""
	}
	fix := workloads[0].FillGraceSlot(period)
	if fix == nil {
		return ""
	}
	edit := fix.Edits[0]
	return text[:edit.Start] + edit.Text + text[edit.End:]
}

// runFixTests sets 25s in each file, with either line ending.
func runFixTests(t *testing.T, name string, tests []readTest) {
	t.Helper()
	windows := func(text string) string {
		if !strings.Contains(text, "\n") {
			return text
		}
		return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	for _, test := range tests {
		for text, want := range map[string]string{test.text: test.want, windows(test.text): windows(test.want)} {
			if got := withGrace(t, name, text, 25*time.Second); got != want {
				t.Errorf("%s: got %q, want %q", test.name, got, want)
			}
		}
	}
}

// fuzz checks that no file crashes a reader, that all places lie in it, and that a fix sets the period and breaks nothing.
func fuzz(f *testing.F, name string, seeds ...[]readTest) {
	f.Helper()
	for _, seed := range slices.Concat(seeds...) {
		f.Add(seed.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		reading := read(t, files{name: text})
		for _, e := range reading.Errors {
			if strings.Contains(e.Message, "internal error") {
				t.Fatal(e.Message)
			}
		}
		for _, w := range reading.Workloads {
			if w.Name == "" || w.Pos.File != name || w.Grace.Pos.Line < 1 || w.Grace.Period < 0 || w.Grace.Period > w.MaxGrace() {
				t.Fatalf("incomplete workload %+v", w)
			}
		}
		fixed := withGrace(t, name, text, 25*time.Second)
		if fixed == "" || len(reading.Errors) > 0 {
			return
		}
		after := read(t, files{name: fixed})
		if len(after.Errors) > 0 || len(after.Workloads) != len(reading.Workloads) || after.Workloads[0].Grace.Period != 25*time.Second {
			t.Fatalf("the fix gives %q, which reads as\n%s", fixed, describe(after))
		}
	})
}
