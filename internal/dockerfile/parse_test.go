package dockerfile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gracelint/gracelint/internal/dockerfile"
)

func TestIsName(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "Dockerfile a/dockerfile Containerfile api.Dockerfile Dockerfile.prod Dockerfile-web DOCKERFILE_dev Dockerfile.alpine3.22",
		false: "dockerfile.go Dockerfile.md Dockerfile.dockerignore Dockerfile.j2 Dockerfile-alpine.template dockerfiles dockerfile_test.py Dockerfile/a",
	} {
		for name := range strings.FieldsSeq(names) {
			if dockerfile.IsName(name) != want {
				t.Errorf("IsName(%q) is not %v", name, want)
			}
		}
	}
}

func TestFirstInstructionDecidesForALooseName(t *testing.T) {
	fsys := repo("-- api-Dockerfile --\n# syntax=docker/dockerfile:1\n\nFROM a\n-- api_dockerfile --\narg A\n-- lint-dockerfile --\n#!/bin/sh\nFROM a\n-- Dockerfile.x --\nFORM a")
	for name, want := range map[string]bool{"api-Dockerfile": true, "api_dockerfile": true, "lint-dockerfile": false, "Dockerfile.x": true} {
		if dockerfile.Is(fsys, name) != want {
			t.Errorf("Is(%q) is not %v", name, want)
		}
	}
}

func TestErrors(t *testing.T) {
	large := debian + "ENV A=" + strings.Repeat("a", 60_000) + "\n"
	for name, c := range map[string]struct{ text, want string }{
		"unknown instruction": {debian + "ENTRYPONT [\"a\"]", "Dockerfile:2: unknown instruction: ENTRYPONT"},
		"number in an array":  {debian + "\nCMD [\"a\", 80]", "Dockerfile:3: "},
		"open heredoc":        {debian + "RUN <<EOF\na", "Dockerfile:2: unterminated heredoc"},
		"open variable":       {debian + "ENV A=${B:-c", "Dockerfile:2: syntax error"},
		"no FROM":             {"ARG A", "Dockerfile:1: the Dockerfile has no FROM"},
		"before FROM":         {"\nCMD a", "Dockerfile:2: no build stage"},
		"empty":               {"# nothing", "no instructions"},
		"junk":                {"\x7fELF\x00\x01", "binary or UTF-16"},
		"template":            {debian + "{% if a %}", "foreign Dockerfile:2: it is a template"},
		"other frontend":      {"# syntax=acme/lang\nbuild: a", "foreign Dockerfile:2: it is written for the frontend acme/lang"},
		"stage of itself":     {"FROM debian AS a\nCOPY --from=a /a /b", `Dockerfile:1: the stage "a" depends on itself`},
		"stages in a circle":  {"FROM debian AS a\nCOPY --from=b /a /b\nFROM a AS b", "depends on itself"},
		"large":               {debian + strings.Repeat("#\n", dockerfile.MaxSize), "limit of 256 KiB"},
		"many stages":         {strings.Repeat(debian, 501), "Dockerfile:501: the Dockerfile has more than the limit of 500 stages"},
		"doubling":            {debian + "ENV A=aa\n" + strings.Repeat("ENV A=$A$A\n", 60), "Dockerfile:18: a value grows past the limit of 64 KiB"},
		"many copies":         {large + strings.Repeat("ENV B=$A\n", 1000), "limit of 16 MiB"},
	} {
		_, err := tryBuild(repo(c.text), dockerfile.BuildOptions{})
		got := "no error"
		if e, ok := errors.AsType[*dockerfile.Error](err); ok {
			if got = e.Error(); e.Foreign {
				got = "foreign " + got
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSkipped(t *testing.T) {
	var chain strings.Builder
	for i := range 100 {
		fmt.Fprintf(&chain, "-- %d.sh --\nexec /%d.sh\n", i, i+1)
	}
	for name, c := range map[string]struct{ archive, want string }{
		"absent":         {debian + `CMD ["/start.sh"]`, "Dockerfile:2: the script /start.sh is not in the repository"},
		"broken":         {withScript(debian, "", "if app"), "run.sh:2: the shell code does not parse"},
		"large":          {withScript(debian, "", strings.Repeat("#\n", dockerfile.MaxSize)), "run.sh: the file is larger than the limit of 256 KiB"},
		"starts itself":  {withScript(debian, "", "exec /run.sh x \"$@\""), "run.sh:1: the script starts itself"},
		"sources itself": {withScript(debian, "", ". /run.sh"), "limit of 1000 levels"},
		"long chain":     {debian + "COPY . /\nCMD [\"/0.sh\"]\n" + chain.String(), "limit of 64 launchers and scripts"},
		"npm of itself":  {withPackage("FROM node:alpine\nCOPY . .\n", `["npm", "start"]`, "npm start"), "limit of 64"},
	} {
		l := launch(t, c.archive)
		if len(l.Skipped) != 1 || len(l.Findings) > 0 || !strings.Contains(l.Skipped[0].Pos.String()+": "+l.Skipped[0].Reason, c.want) {
			t.Errorf("%s: got %v and findings %v, want %q", name, l.Skipped, l.Findings, c.want)
		}
	}
}

// Each of these would take for ever, or all memory, if it were worked out in full.
func TestCostlyBuildsStillGetJudged(t *testing.T) {
	var stages strings.Builder
	for i := range 100 {
		fmt.Fprintf(&stages, "FROM debian\nCOPY --from=%d / /\nCOPY --from=%[1]d / /\n", i)
	}
	for name, head := range map[string]string{
		"stages that copy twice": debian + stages.String(),
		"replacements":           debian + "ENV A=" + strings.Repeat("a", 30_000) + "\nENV B=${A//a/$A}\n",
		"copies in a RUN":        debian + "RUN " + strings.Repeat("cp -r /usr/. /usr/ && ", 200) + "true\n",
		"deep RUN":               debian + "RUN " + strings.Repeat("(", 60_000) + "\n",
	} {
		if l := launch(t, head+"CMD app"); len(l.Findings) != 1 {
			t.Errorf("%s: got %v, skipped %v", name, l.Findings, l.Skipped)
		}
	}
}

func FuzzDockerfile(f *testing.F) {
	for _, seed := range [][2]string{
		{"ARG B=debian\nFROM $B AS a\nENV A=${B:-x}\nCOPY run.sh /\nENTRYPOINT [\"tini\", \"/run.sh\"]\nCMD app \\\n serve", "#!/bin/sh\n\"$@\"\n"},
		{"FROM golang AS b\nCOPY . .\nRUN --mount=target=. go build -o /a . && mv /a /b\nFROM scratch\nCOPY --from=b /b /\nSTOPSIGNAL 9\nCMD ['/b',]", ""},
		{"# escape=`\nFROM node\nCOPY <<EOF /s\n#!/bin/sh\nsu -c \"npm start\"\nEOF\nSHELL [\"bash\", \"-c\"]\nCMD /s", ""},
		{"FROM alpine\nADD *.sh /bin/\nRUN cat >/a <<E\nx\nE\nCMD [\"sh\", \"-c\", \"env A=b flock /l run.sh\"]", "go run . & trap 'kill $!' TERM; wait"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, script string) {
		fsys := fstest.MapFS{"Dockerfile": {Data: []byte(text)}, "run.sh": {Data: []byte(script)}}
		im, err := tryBuild(fsys, dockerfile.BuildOptions{})
		if err != nil {
			if _, ok := errors.AsType[*dockerfile.Error](err); !ok {
				t.Fatalf("%v has no place", err)
			}
			return
		}
		hooked := dockerfile.Override{PreStop: &dockerfile.PreStop{Command: words("sh", "-c", script)}}
		im.Hook(hooked.PreStop.Command, hooked)
		im.Launch(hooked)
		l := im.Launch(dockerfile.Override{})
		for _, found := range l.Findings {
			if fsys[found.Pos.File] == nil || found.Pos.Line < 1 {
				t.Fatalf("%+v has no place", found)
			}
		}
		if applyFixes(fsys, l) {
			if _, err := tryBuild(fsys, dockerfile.BuildOptions{}); err != nil {
				t.Fatalf("the fix breaks the Dockerfile: %v", err)
			}
		}
	})
}
