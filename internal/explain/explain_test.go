package explain_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mattn/go-runewidth"

	"github.com/gracelint/gracelint/internal/explain"
	st "github.com/gracelint/gracelint/internal/service/servicetest"
	"github.com/gracelint/gracelint/internal/verdict"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func services(t *testing.T, archive string) explain.Subject {
	t.Helper()
	in := st.Input(t, st.Files(archive))
	in.Undeployed = true
	result := st.Check(t, in)
	judge := verdict.NewJudge(result.Findings)
	all := judge.Services(slices.Concat(result.Services, result.Undeployed))
	return explain.Subject{Services: all, Programs: judge.Programs(in.Programs, all), Skipped: result.Skipped}
}

type format func(io.Writer, explain.Subject, explain.Options) error

func asJSON(w io.Writer, services explain.Subject, o explain.Options) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(explain.Records(services.Services, o))
}

func render(t *testing.T, write format, services explain.Subject, o explain.Options) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out, services, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGolden(t *testing.T) {
	for golden, write := range map[string]format{
		"overrun.txt": explain.Text, "overrun.md": explain.Markdown, "overrun.json": asJSON, "gallery.txt": explain.Text,
		"gallery.table": explain.Table, "overrun.table": explain.MarkdownTable,
	} {
		golden = filepath.Join("testdata", golden)
		archive, err := os.ReadFile(strings.TrimSuffix(golden, filepath.Ext(golden)) + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		got := render(t, write, services(t, string(archive)), explain.Options{})
		if *update {
			if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", golden, err, diff)
		}
	}
}

var colour = regexp.MustCompile(`\x1b\[\d+m`)

func TestAnyShutdownFitsThePage(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	width := &runewidth.Condition{}
	for range 300 {
		dir := pick("a", "cmd/api", "服务/订单/入口", strings.Repeat("long/", 30)+"x", strings.Repeat("w", 100))
		script := "drain " + pick("1ms", "5s", "29.9s", "2562047h")
		for range random.IntN(5) {
			script += "\n" + pick("sleep 3s", "drain 90s", "beside 7s", "wait wg.Wait", "close "+dir, "lost")
		}
		repo := st.File(dir+"/main.go", script) + pick("", st.File(dir+"/d.yaml", st.Deployment("api",
			"image: x"+pick("", ", lifecycle: {preStop: {exec: {command: [sleep, '45']}}}"), "terminationGracePeriodSeconds: "+pick("0", "1", "30", "86400"))))
		all := services(t, repo)
		text := render(t, explain.Text, all, explain.Options{})
		for line := range strings.SplitSeq(text, "\n") {
			if width.StringWidth(line) > 80 || strings.HasSuffix(line, " ") {
				t.Fatalf("line %q in\n%s", line, text)
			}
		}
		if coloured := render(t, explain.Text, all, explain.Options{Color: true}); coloured == text || colour.ReplaceAllString(coloured, "") != text {
			t.Fatalf("colour changes more than the colour of\n%s", text)
		}
	}
}

func TestLongNamesAndSpentDeadlines(t *testing.T) {
	text := render(t, explain.Text, services(t, st.File("main.go", "drain 5s\ndrain 0s\nwait s.telemetry.loggerProvider.Shutdown")+
		st.File("d.yaml", st.Deployment("api", "image: x")+st.Deployment("cache", "image: redis"))), explain.Options{})
	for _, want := range []string{"….Shutdown ", "• no time left", "  d.yaml:4  cache: SIGKILL after 30s\n"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	all := services(t, st.File("main.go", "drain 5s\nclose ```\nclose ::error::x\nclose \x1b[2J")+
		st.File("d.yaml", st.Deployment(`"<img src=x>\n::warning::\e[31m"`, "image: x")))
	for _, write := range []format{explain.Text, explain.Markdown, explain.Table, explain.MarkdownTable} {
		if out := render(t, write, all, explain.Options{}); regexp.MustCompile(`(?m)\x1b|^\s*::`).MatchString(out) {
			t.Errorf("a terminal or a runner would obey:\n%s", out)
		}
	}
	if out := render(t, explain.Markdown, all, explain.Options{}); strings.Contains(out, "<img") || !strings.Contains(out, "````text") {
		t.Errorf("markup gets through:\n%s", out)
	}
}

func TestEveryPathIsTranslated(t *testing.T) {
	archive, err := os.ReadFile("testdata/overrun.txtar")
	if err != nil {
		t.Fatal(err)
	}
	o := explain.Options{Path: func(string) string { return "../x" }}
	for _, write := range []format{explain.Text, explain.Markdown, explain.Table, asJSON} {
		out := render(t, write, services(t, string(archive)), o)
		if strings.Contains(out, ".yaml") || strings.Contains(out, "main.go") {
			t.Errorf("a path from the root is left in\n%s", out)
		}
	}
}

func ExampleText() {
	if err := explain.Text(os.Stdout, explain.Subject{}, explain.Options{}); err != nil {
		fmt.Println(err)
	}
	// Output: No container or serving program was found to explain.
}
