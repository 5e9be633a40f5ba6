package shell_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// In these scripts app is the service, and a and tee are chores.
type system map[string]string

func (s system) Read(name string) *shell.Source {
	if !strings.Contains(name, "/") {
		name = "/app/" + name // its PATH
	}
	if text, ok := s[name]; ok {
		return shell.NewDocument(name, []byte(text)).Source()
	}
	return nil
}

func (s system) Exists(name string) bool { return s.Read(name) != nil }

func (system) Purpose(c *shell.Command) shell.Purpose {
	switch c.Args[0].Text {
	case "a", "tee", "echo", "sleep", "cat", "pkill":
		return shell.Chore
	case "tail":
		return shell.Idle
	case "migrate":
		return shell.Task
	case "app":
		return shell.Server
	}
	return shell.Program
}

func script(text string, dialect shell.Dialect) *shell.Script {
	return &shell.Script{
		Source: shell.NewDocument("run.sh", []byte(text)).Source(), Dialect: dialect, Name: shell.Word{Text: "/app/run.sh"}, Dir: "/",
		Env: map[string]shell.Word{"CMD": {Text: "app"}}, Stop: shell.Stop{Signal: shutdown.SIGTERM},
		System: system{"/app/lib.sh": "start() { exec app \"$@\"; }\n"}, Budget: &shell.Budget{},
	}
}

func mainEnding(t *testing.T, s *shell.Script) shell.Ending {
	t.Helper()
	endings, err := s.Endings()
	if err != nil || len(endings) == 0 || endings[0].Command == nil {
		t.Fatalf("%q: endings %v, error %v", s.Source.Text, endings, err)
	}
	return endings[0]
}

// fate is ok if the service gets the signal and finishes, hang if it never
// gets it, and cut if the shell ends first.
func fate(e shell.Ending) string {
	switch {
	case e.Fault == shell.NoFault || e.Habit:
		return "ok"
	case e.Fault == shell.Unsure:
		return "unsure"
	case e.Cut:
		return "cut"
	}
	return "hang"
}

var dialects = []shell.Dialect{shell.Dash, shell.Bash, shell.Ash}

type fates struct {
	dashBashAsh string
	scripts     []string
}

func checkFates(t *testing.T, table []fates, prepare func(*shell.Script)) {
	t.Helper()
	for _, row := range table {
		for _, text := range row.scripts {
			var got []string
			for _, dialect := range dialects {
				s := script(text, dialect)
				prepare(s)
				e := mainEnding(t, s)
				got = append(got, fate(e))
				if e.Command.Args[0].Text != "app" {
					t.Errorf("%q: the service is %q", text, e.Command.Args[0].Text)
				}
			}
			if strings.Join(got, " ") != row.dashBashAsh {
				t.Errorf("%q: got %v, want %s", text, got, row.dashBashAsh)
			}
		}
	}
}

// The expected fates of the first rows here and below were measured with the shell as PID 1.
func TestCommandStrings(t *testing.T) {
	checkFates(t, []fates{
		{"ok ok ok", []string{"exec app", "a && exec app", "V=x exec app", "exec app > log 2>&1", "exec $CMD", "eval exec app", "{ a; exec app; }"}},
		{"hang ok ok", []string{"app", "a && app", "a; app", "V=x app", "$CMD", "set -e; app", "a\napp", "false || app"}},
		{"hang ok hang", []string{"a\napp\n"}},
		{"hang hang ok", []string{"set -e; a && app", "a; false || app", "a & app"}},
		{"hang hang ok", []string{"app > log", "app 2>&1", "(app)", "(exec app)", "if a; then app; fi"}},
		{"hang hang hang", []string{
			"app | tee", "exec app | tee", "app; a", "app && a", "app || a", "app; exec a", "app & wait", "eval app", "f() { app; }; f",
		}},
		{"hang cut hang", []string{"trap a EXIT; app"}},
	}, func(s *shell.Script) { s.Inline = true })
}

func TestScriptFiles(t *testing.T) {
	const start = "app & p=$!; "
	checkFates(t, []fates{
		{"ok ok ok", []string{
			"exec app", "f() { exec app; }; f", "while true; do exec app; done", `eval "exec app"`, "other & exec app", "exec app > >(tee log)",
			start + "trap 'kill $p' TERM; wait $p; wait $p",
			start + "trap 'kill $p' TERM; while kill -0 $p; do wait $p; done",
			start + "set -e; trap 'kill $p' TERM; wait $p || true; wait $p",
			start + "trap 'kill $p; wait $p' TERM; wait $p",
			start + "trap 'kill $p; wait $p' 15; wait $p",
			start + "trap 'kill $p; wait $p; exit' TERM; while true; do sleep 1; done",
			start + "set -e; trap 'kill $p; wait $p' TERM; wait $p",
			start + "trap 'kill -INT $p; wait $p' TERM; wait $p",
			start + "trap 'kill 0; wait $p' TERM; wait $p",
			start + "trap 'kill $(jobs -p); wait' TERM; wait",

			start + `trap "kill -s TERM $p; wait $p" term; wait`,
			start + "trap 'kill $p' TERM; while kill -0 $p; do sleep 1; done",
			start + "trap 'kill $p; while kill -0 $p; do :; done' TERM; wait",
			start + "trap 'kill $p' TERM; wait $p; s=$?; if [ $s -gt 128 ]; then wait $p; fi",
			start + "trap exit TERM; trap 'kill $p; wait $p' EXIT; wait",
			start + "trap 'pkill app; wait' TERM; wait",
			start + `trap 'kill "$(cat pid)"; wait' TERM; wait`,
			start + "stop() { kill $p; wait $p; }; for s in INT TERM; do trap stop $s; done; wait",
			start + "trap 'kill $p; wait $p; exit' TERM; while :; do tail -f /dev/null & wait $!; done",
			"p=0; stop() { if [ $p -ne 0 ]; then kill $p; wait $p; fi; exit 143; }; trap stop TERM; app & p=$!; wait",
			"trap 'kill ${p:-}; wait' TERM; app & p=$!; other & wait $p",
			"one & two & wait; exec app",
			`. "$(dirname "$0")/lib.sh"; start`,
			`cd "$(cd "$(dirname "$0")" && pwd)"; source ./lib.sh; start`,
			"source lib.sh; start",
			start + "trap 'kill $p; wait $p' TERM; wait $p; other",
			"until other; do sleep 1; done; exec app",
			`while true; do s=$(other); if [ "$s" = 200 ]; then break; fi; sleep 1; done; exec app`,
			`[ -n "$A" ] || exit 1; if [ -z "$B" ]; then exit 2; fi; exec app`,
		}},
		{"hang hang hang", []string{
			"app", "exec 2>&1\napp", `eval "$CMD"`, "while true; do app; done", "app & wait", "app & wait; other", "exec app & wait", "app & exec tail -f log",
			"trap a TERM; app", start + "trap 'kill $p; wait $p' TERM; tail -f log",
			start + "trap 'kill $p; wait $p' INT; wait $p",
			"app | tee & p=$!; trap 'kill $p; wait $p' TERM; wait $p; wait",

			"while true; do app; sleep 1; done",
			start + "trap 'echo stopping; wait $p' TERM; wait $p",
			start + "trap 'kill $p; wait $p' TERM; trap - TERM; wait $p",
			"test -x /bin/app || exit 0; app", "$SUDO app", "command app",
		}},
		{"cut cut cut", []string{
			start + "trap 'kill $p' TERM; wait $p",
			start + "set -e; trap 'kill $p' TERM; wait $p; wait $p",
			start + "trap exit TERM; wait $p",
			start + "trap 'kill $p; exit' TERM; wait $p",
			start + "trap 'kill -9 $p; wait $p' TERM; wait $p",
		}},
		{"hang ok hang", []string{start + "trap 'kill $p; wait $p' EXIT; wait $p"}},
		{"hang ok ok", []string{start + "trap 'kill $p; wait $p' SIGTERM; wait $p"}},
		{"unsure unsure unsure", []string{
			start + "trap 'other stop' TERM; wait $p",
			start + "trap 'kill $p; sleep 10' TERM; wait $p",
			start + "trap 'kill $p; while [ -e /proc/$p ]; do :; done' TERM; wait $p",
			". /opt/traps.sh; app & wait",
		}},
	}, func(*shell.Script) {})
}

func TestBehindAnInit(t *testing.T) {
	forwards := "app & p=$!; trap 'kill $p; wait $p' TERM; wait $p"
	checkFates(t, []fates{
		{"ok ok ok", []string{"exec app", forwards}},
		{"cut cut cut", []string{"app", "app & wait"}},
		{"hang hang hang", []string{"trap : TERM; app"}},
	}, func(s *shell.Script) { s.Stop.Child = true })
	checkFates(t, []fates{
		{"ok ok ok", []string{"trap : TERM; app", forwards, "app & trap wait TERM; wait"}},
		{"cut cut cut", []string{"app"}},
	}, func(s *shell.Script) { s.Stop.Child, s.Stop.Group = true, true })
}

func TestOtherStopSignal(t *testing.T) {
	checkFates(t, []fates{
		{"ok ok ok", []string{"app & p=$!; trap 'kill $p; wait $p' INT; wait $p"}},
		{"hang hang hang", []string{"app & p=$!; trap 'kill $p; wait $p' TERM; wait $p"}},
	}, func(s *shell.Script) { s.Stop.Signal = shutdown.SIGINT })
	if e := mainEnding(t, script("app & trap 'kill -QUIT $!; wait' TERM; wait", shell.Dash)); e.Stop.Signal != shutdown.SIGQUIT {
		t.Errorf("the service is sent %d, want SIGQUIT", e.Stop.Signal)
	}
}

func TestExpansion(t *testing.T) {
	for text, want := range map[string]string{
		`app "$@" x`:                                                          "app|one|two words|x",
		`app $* "$*"`:                                                         "app|one|two|words|one two words",
		`shift; app "$1" $# "${@:1}"`:                                         "app|two words|1|two words",
		`set -- a "$@"; app "${@:3}"`:                                         "app|two words",
		`app ${A:-x} ${A:+y} $A "$A"`:                                         "app|x|",
		`: ${A:=x}; app $A ${#A}`:                                             "app|x|1",
		`A=/a/b.c; app ${A##*/} ${A%.*}`:                                      "app|b.c|/a/b",
		`app ${1:0:1} ${1#o} ${1^^}`:                                          "app|o|ne|ONE",
		`A=(x "y z"); A+=(w); app "${A[@]}"`:                                  "app|x|y z|w",
		`A=B; B=c; app ${!A} $((1+2*3))`:                                      "app|c|7",
		`app a\ b 'c$d' "e\"f"`:                                               `app|a b|c$d|e"f`,
		`f() { local A=in; }; A=out; f; app $A`:                               "app|out",
		`while [ $# -gt 1 ]; do shift; done; app "$1"`:                        "app|two words",
		`case $1 in t*) app t;; o?e|x) app o;; *) app other;; esac`:           "app|o",
		`if [[ $1 =~ ^(one|x)$ && $2 == two* ]]; then app y; else app n; fi`:  "app|y",
		`if [ "$1" = x -o ! "$1" != one ]; then app y; else app n; fi`:        "app|y",
		`for A in x y z; do [ $A = y ] && break; done; app $A`:                "app|y",
		`A=$(date); app "$A" ${B:?needed}`:                                    "app|?|?",
		`if [ -f /app/lib.sh ]; then app $(basename /a/b); else app none; fi`: "app|b",
	} {
		s := script(text, shell.Bash)
		s.Args = []shell.Word{{Text: "one"}, {Text: "two words"}}
		var got []string
		for _, w := range mainEnding(t, s).Command.Args {
			if w.Unknown {
				w.Text = "?"
			}
			got = append(got, w.Text)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q, want %q", text, strings.Join(got, "|"), want)
		}
	}
}

func TestEachDoubtIsTakenBothWays(t *testing.T) {
	endings, err := script(`
if [ "$(id -u)" = 0 ]; then exec app root; fi
case "$ROLE" in
  worker) app worker ;;
  broken) exit 1 ;;
  *) exec app web ;;
esac`, shell.Dash).Endings()
	var got []string
	for _, e := range endings {
		got = append(got, e.Command.Args[1].Text+" "+fate(e)+map[bool]string{true: " if set"}[e.NeedsEnv])
	}
	if want := []string{"web ok", "worker hang if set", "root ok"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestEdit(t *testing.T) {
	for text, want := range map[string]string{
		"a\r\napp serve\r\n":  "a\r\nexec app serve\r\n",
		"\uFEFFV=x app > log": "\uFEFFV=x exec app > log",
		"app\nexit $?":        "exec app\nexit $?",
		"f() { app; }; f":     "f() { exec app; }; f",
		`eval "$CMD"`:         `eval exec "$CMD"`,
		"app & trap 'kill $!; wait' SIGINT SIGTERM; wait": "app & trap 'kill $!; wait' INT TERM; wait",
		"app & trap 'kill $!' SIGTERM; wait":              "",
		"app; a":                                          "",
		"app || a":                                        "",
		"app | tee":                                       "",
		"trap a EXIT; app":                                "",
		"while true; do app; done":                        "",
		`run() { "$@"; }; run migrate; run app`:           "",
		`eval "V=x app"`:                                  "",
		`eval "a; app"`:                                   "",
		"app; notify":                                     "",
	} {
		got := ""
		s := script(text, shell.Dash)
		if endings, _ := s.Endings(); endings[0].Edit != nil {
			e := endings[0].Edit
			got = text[:e.Start] + e.Text + text[e.End:]
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// The same script also runs with settings that the repository does not have.
func TestNoExecWhereAnotherPathLosesByIt(t *testing.T) {
	for _, text := range []string{
		`run() { app "$@"; }; if [ "$CMD" = x ]; then run migrate; fi; run serve`,
		`inner() { app; }; outer() { inner; }; [ "$CMD" = x ] && outer; outer`,
		`run() { app "$@"; }; [ "$CMD" = x ] && V=$(run version); run`,
		`run() { app "$@"; }; R=run; [ "$CMD" = x ] && $R migrate; run serve`,
		`if [ "$CMD" = x ]; then trap a EXIT; fi; app`,
		`[ "$CMD" = x ] && command trap a EXIT; app`,
		`enrol() { trap a EXIT; }; trap - EXIT; [ "$CMD" = x ] && enrol; app`,
		`[ "$CMD" = x ] && . /app/hooks.sh; app`,
	} {
		if e := mainEnding(t, script(text, shell.Dash)); e.Fault != shell.NoExec || e.Edit != nil {
			t.Errorf("%q: fault %d, with the edit %+v; want a missing exec and none", text, e.Fault, e.Edit)
		}
	}
}

func TestEditOfABackgroundJob(t *testing.T) {
	for text, want := range map[string]string{
		"a\napp serve &\nwait $!\n":                              "a\nexec app serve\n",
		"app & p=$!; trap 'kill $p' TERM; wait $p":               "app & p=$!; trap 'kill $p; wait $p' TERM; wait $p",
		"set -e; app & p=$!; trap 'kill $p' TERM; wait $p":       "set -e; app & p=$!; trap 'kill $p; wait $p || true' TERM; wait $p",
		"f() {\nkill $p\nexit\n}\ntrap f TERM; app & p=$!; wait": "f() {\nkill $p; wait $p\nexit\n}\ntrap f TERM; app & p=$!; wait",
		"other &\napp &\nwait":                                   "",
		"app &\nwait\na":                                         "",
		"other & app & p=$!; trap 'kill $p' TERM; wait $p":       "",
		`app & p=$!; trap "kill $p" TERM; wait $p`:               "",
		"app & p=$!; trap 'kill $p && a' TERM; wait $p":          "",
	} {
		got := ""
		if e := mainEnding(t, script(text, shell.Dash)).Edit; e != nil {
			got = text[:e.Start] + e.Text + text[e.End:]
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		} else if got != "" && mainEnding(t, script(got, shell.Dash)).Fault != shell.NoFault {
			t.Errorf("%q still has a fault", got)
		}
	}
}

func TestEmbedded(t *testing.T) {
	for _, c := range []struct{ file, code, want string }{
		{`x: a; app`, "a; app", `x: a; exec app`},
		{`x: "a \"b\"\napp"`, "a \"b\"\napp", `x: "a \"b\"\nexec app"`},
		{`x: 'a ''b'' && app'`, "a 'b' && app", `x: 'a ''b'' && exec app'`},
		{`x: "a \u0026\u0026 app"`, "a && app", `x: "a \u0026\u0026 exec app"`},
		{`x: "a; \"$CMD\""`, `a; "$CMD"`, `x: "a; exec \"$CMD\""`},
		{"x: |\r\n  # app\r\n  a\r\n  app\r\n", "# app\na\napp\n", "x: |\r\n  # app\r\n  a\r\n  exec app\r\n"},
		{"x: >-\n  a &&\n  app\n", "a && app", "x: >-\n  a &&\n  exec app\n"},
		{"x: a && \\\n  # app\n  app", "a &&   app", "x: a && \\\n  # app\n  exec app"},
		{`x: gosu app sh -c "app"`, "app", `x: gosu app sh -c "exec app"`},
		{`x: sh -c 'a $$V; app'`, "a $V; app", `x: sh -c 'a $$V; exec app'`},
		{`x: app {{ .Values.flags }}`, "app -v", `x: exec app {{ .Values.flags }}`},
		{`x: sh -c app`, "app", ""},
		{`x: {{ .Values.command }}`, "app", ""},
		{`x: a; {{ .Values.command }}`, "a; app", ""},
		{`x: ${COMMAND}`, "app", ""},
		{`x: *anchor`, "app", ""},
	} {
		s := script("", shell.Dash)
		s.Source = shell.NewDocument("f", []byte(c.file)).Embedded(c.code, finding.Position{File: "f", Line: 1, Column: 4})
		got := ""
		if e := mainEnding(t, s).Edit; e != nil {
			got = c.file[:e.Start] + e.Text + c.file[e.End:]
		}
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.file, got, c.want)
		}
	}
}

func TestLineAfterATemplateAction(t *testing.T) {
	for _, last := range []string{"app --port={{ .c }}", "{{ .program }} --port=80", "{{ .program }} --{{ .flag }}=80", "{{ .command }}"} {
		template := "x: |\n  {{- if .a }}\n  setup {{ .b }}\n{{- end }}\n  " + last + "\nnext: |\n  app --port=80\n"
		s := script("", shell.Dash)
		s.Source = shell.NewDocument("f", []byte(template)).Embedded("setup b\napp --port=80\n", finding.Position{File: "f", Line: 1, Column: 4})
		if e := mainEnding(t, s); e.Command.Pos.Line != 5 || e.Command.Pos.Column != 3 || e.Edit != nil {
			t.Errorf("%s: the service is at %v, with the edit %v; want 5:3 and none", last, e.Command.Pos, e.Edit)
		}
	}
}

func TestLimits(t *testing.T) {
	doubling := "f0() { a; }\n"
	for _, pair := range []string{"01", "12", "23", "34", "45", "56", "67", "78", "89"} {
		doubling += "f" + pair[1:] + "() { " + strings.Repeat("f"+pair[:1]+"; ", 10) + "}\n"
	}
	for name, c := range map[string]struct{ text, want string }{
		"large":           {strings.Repeat("#\n", shell.MaxSize), "limit of 256 KiB"},
		"parentheses":     {strings.Repeat("( ", 100_000), "limit of 1000 levels"},
		"substitutions":   {strings.Repeat("${a:-", 50_000), "limit of 1000 levels"},
		"recursion":       {"f() { f; }; f", "limit of 1000 levels"},
		"eval of itself":  {`A='eval "$A"'; eval "$A"`, "limit of 1000 levels"},
		"wide calls":      {doubling + "f9", "limit of 2000000 steps"},
		"doubling list":   {`set -- a; while :; do set -- "$@" "$@"; A=$#; done`, "limit of 2000000 steps"},
		"doubling append": {`A=aaaa; while [ -n "$A" ]; do A+=$A; done; exec app`, ""},
		"long chain":      {strings.Repeat("a && ", 20_000) + "exec app", ""},
		"long test":       {"[ " + strings.Repeat("a -o ", 20_000) + "a ]", "limit of"},
		"broken":          {"a\nif then", "run.sh:2: the shell code does not parse"},
	} {
		_, err := script(c.text, shell.Bash).Endings()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func FuzzScript(f *testing.F) {
	for _, seed := range []string{
		"set -e\na && exec app \"$@\"\n", "app & p=$!; trap 'kill $p; wait $p' SIGTERM; wait $p",
		`case "${1:-x}" in -*) set -- app "$@";; a|b) shift 2;& *) eval "$CMD";; esac; "${A[@]:1:2}" | tee`,
		"f() { local a=${1##*/}; export \"$a=${!a}\"; }; for i in $(a); do f $((i+1)); done; cat <<E >f\n$x\nE\n",
		`while kill -0 $! && [[ $a =~ b || ! -f c ]]; do ((i++)); sleep 1 & wait; done; . /app/lib.sh; start`,
	} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, inline bool) {
		s := script(text, shell.Dash)
		file := text
		if s.Inline = inline; inline {
			file = "x: " + text
			s.Source = shell.NewDocument("run.sh", []byte(file)).Embedded(text, finding.Position{File: "run.sh", Line: 1, Column: 4})
		}
		s.Budget.Spend(shell.MaxSteps - 20_000)
		s.Source.Fields()
		// As a block of a template, whose actions hide where the code is.
		template := "x: |\n  {{ .a }}\n  " + strings.ReplaceAll(text, "\n", "\n  ")
		block := shell.NewDocument("t", []byte(template)).Embedded("a\n"+text, finding.Position{File: "t", Line: 1, Column: 4})
		if pos := block.Position(len(text)); pos.Line < 1 || pos.Line > strings.Count(template, "\n")+1 {
			t.Errorf("%v is outside the template", pos)
		}
		endings, _ := s.Endings()
		for _, e := range endings {
			if e.Edit != nil && e.Edit.File == "run.sh" && (e.Edit.Start < 0 || e.Edit.Start > e.Edit.End || e.Edit.End > len(file)) {
				t.Errorf("the edit %+v is outside the file", e.Edit)
			}
		}
	})
}
