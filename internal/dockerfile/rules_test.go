package dockerfile_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
)

type findingsCase struct{ name, archive, want string }

// checkFindings also holds each case to the same result with CRLF and a byte order mark.
func checkFindings(t *testing.T, cases []findingsCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			fsys := repo(c.archive)
			if got := summary(t, build(t, fsys).Launch(dockerfile.Override{})); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			for _, f := range fsys {
				f.Data = []byte("\uFEFF" + strings.ReplaceAll(string(f.Data), "\n", "\r\n"))
			}
			if got := summary(t, build(t, fsys).Launch(dockerfile.Override{})); got != c.want {
				t.Errorf("as Windows saves it: got %q, want %q", got, c.want)
			}
		})
	}
}

func TestShellForm(t *testing.T) {
	const isError, isWarning = "shell-form error Dockerfile:2", "shell-form warning Dockerfile:2"
	checkFindings(t, []findingsCase{
		{"dash", debian + "CMD app", isError},
		{"continued", debian + "entrypoint true && \\\n  app", isError},
		{"ash by habit", alpine + "CMD app", isWarning},
		{"bash by habit", "FROM registry.access.redhat.com/ubi9/ubi-micro\nCMD app", isWarning},
		{"unknown shell", "FROM acme/base\nCMD app", isWarning},
		{"pipeline in any shell", "FROM acme/base\nCMD app | tee log", isError},
		{"tag from an ARG", "FROM node:${TAG}\nCMD app", isWarning},
		{"no shell", "FROM scratch\nCMD /app", isError},
		{"no shell, with exec", "FROM gcr.io/distroless/static\nCMD exec /app", isError},
		{"no /bin/sh in debug", "FROM gcr.io/distroless/static:debug\nENTRYPOINT exec /app", isError},
		{"program in a variable", debian + "CMD $SERVICE", isError},
		{"outranks the launcher", "FROM golang:1.26\nCMD go run .", isError},
		{"one finding for two shells", debian + `CMD sh -c "app | tee log"`, isError},
		{"SHELL", debian + "SHELL [\"/bin/bash\", \"-c\"]\nCMD app", "shell-form warning Dockerfile:3"},
		{"SHELL comes too late", debian + "CMD app\nSHELL [\"/bin/bash\", \"-c\"]", isError},
		{"sh linked to bash", debian + "RUN ln -sf /bin/bash /bin/sh\nCMD app", "shell-form warning Dockerfile:3"},
		{"single quotes", alpine + "CMD ['app', 'serve']", isError},
		{"curly quotes", alpine + "CMD [“app”]", isError},
		{"trailing comma", alpine + `CMD [ "app", ]`, isError},
		{"missing comma", alpine + `CMD [ "app" "serve" ]`, isError},
		{"bad escape", alpine + `CMD ["sh", "-c", "exec app \$X"]`, isError},
		{"comment after the array", alpine + `CMD ["app"] # serve`, isError},
		{"program named like a utility", debian + "CMD /app/logger", isError},
		{"service named like a task", debian + "CMD backup\nEXPOSE 80", isError},
		{"with a script's own fault", debian + "CMD /run.sh\nCOPY run.sh /\n-- run.sh --\n#!/bin/sh\napp", isError + "; script-no-exec error run.sh:2"},

		{"exec", debian + "CMD app migrate && exec app", ""},
		{"the shell's own [", debian + `CMD [ -f x ] && exec app`, ""},
		{"the shell's own [ with quotes", debian + `CMD [ "$A" = b ] || exec app`, ""},
		{"healthcheck", debian + "HEALTHCHECK CMD app ping\nCMD [\"app\"]", ""},
		{"replaced", debian + "CMD app\nCMD [\"app\"]", ""},
		{"only arguments", debian + "ENTRYPOINT [\"app\"]\nCMD serve", ""},
		{"arguments of the base's runtime", "FROM gcr.io/distroless/nodejs22\nCMD server.js", ""},
		{"behind an unknown entrypoint", debian + "ENTRYPOINT [\"/start.sh\"]\nCMD app", ""},
		{"interactive", debian + "CMD bash -l", ""},
		{"stage that does not ship", debian + "CMD app\n" + debian + `CMD ["app"]`, ""},
		{"Windows", "FROM mcr.microsoft.com/windows/servercore:ltsc2022\nCMD app.exe", ""},
	})
}

func TestShellWrapper(t *testing.T) {
	checkFindings(t, []findingsCase{
		{"dash", debian + `CMD ["sh", "-c", "app"]`, "shell-wrapper error Dockerfile:2"},
		{"bash by habit", debian + `CMD ["bash", "-o", "pipefail", "-ec", "app"]`, "shell-wrapper note Dockerfile:2"},
		{"ash by habit", alpine + `CMD ["sh", "-c", "app"]`, "shell-wrapper note Dockerfile:2"},
		{"bash after a list", debian + `CMD ["bash", "-c", "set -e; mkdir a && app"]`, "shell-wrapper error Dockerfile:2"},
		{"no package is named bash", "FROM golang\n" + `CMD ["bash", "-c", "app; echo done"]` + "\nCOPY . .\nRUN go install ./...", "shell-wrapper error Dockerfile:2"},
		{"unknown shell", "FROM acme/base\n" + `CMD ["sh", "-c", "app"]`, "shell-wrapper warning Dockerfile:2"},
		{"a note hides no launcher", debian + `CMD ["bash", "-c", "go run ."]`, "shell-wrapper note Dockerfile:2; launcher-drops-signal warning Dockerfile:2"},
		{"split", debian + "ENTRYPOINT [\"sh\", \"-c\"]\nCMD [\"app\"]", "shell-wrapper error Dockerfile:3"},
		{"continued", debian + "CMD [\"sh\", \\\n \"-c\", \\\n \"app\"]", "shell-wrapper error Dockerfile:2"},
		{"behind tini", debian + `CMD ["tini", "-g", "--", "sh", "-c", "app"]`, "shell-wrapper error Dockerfile:2"},
		{"behind sudo", debian + `CMD ["sudo", "sh", "-c", "app"]`, "shell-wrapper error Dockerfile:2"},
		{"behind node's entrypoint", "FROM node:22\nENTRYPOINT [\"docker-entrypoint.sh\"]\nCMD [\"sh\", \"-c\", \"app\"]", "shell-wrapper error Dockerfile:3"},
		{"behind a wait that was downloaded", debian + `CMD ["wait-for-it.sh", "db:5432", "--", "sh", "-c", "app"]`, "shell-wrapper error Dockerfile:2"},
		{"no shell", "FROM scratch\n" + `CMD ["sh", "-c", "exec /app"]`, "shell-wrapper error Dockerfile:2"},
		{"exec", debian + `CMD ["sh", "-c", "exec \"$@\"", "--", "app"]`, ""},
		{"shell copied in", "FROM scratch\nCOPY --from=busybox /bin/sh /bin/sh\n" + `CMD ["sh", "-c", "exec /app"]`, ""},
		{"no code", debian + `ENTRYPOINT ["sh", "-c"]`, ""},
	})
}

func TestScriptNoExec(t *testing.T) {
	at := func(line string) string { return "script-no-exec error run.sh:" + line }
	const branches = "case $1 in\nweb) app;;\nmigrate) app migrate;;\n*) exec \"$@\";;\nesac"
	checkFindings(t, []findingsCase{
		{"last line, even in ash", withScript(alpine, "", "app"), at("2")},
		{"arguments", withScript(debian, `CMD ["app"]`, "app migrate\n\"$@\""), at("3")},
		{"selected branch", withScript(debian, `CMD ["web"]`, branches), at("3")},
		{"one-off branch", withScript(debian, `CMD ["migrate"]`, branches), ""},
		{"branch not selected", withScript(debian, `CMD ["app"]`, branches), ""},
		{"only as root", withScript(debian, `CMD ["app"]`, "if [ $(id -u) = 0 ]; then\ngosu app \"$@\"\nelse exec \"$@\"; fi"), at("3")},
		{"role from a variable", withScript(debian, "", "if [ \"$ROLE\" = w ]; then\napp worker\nelse exec app; fi"), at("3")},
		{"role that ENV rules out", withScript(debian, "ENV ROLE=web", "if [ \"$ROLE\" = w ]; then\napp worker\nelse exec app; fi"), ""},
		{"task behind a variable", withScript(debian, "", "if [ -n \"$DUMP\" ]; then app reindex; exit; fi\nexec app"), ""},
		{"server's own task", withScript(debian, "", "if [ -n \"$CHECK\" ]; then server -t; exit; fi\nexec server"), ""},
		{"server's other subcommand", withScript(debian, "", "if api migrate; then exec api serve; else api rollback; fi"), ""},
		{"server with other flags", withScript(debian, "", "if [ -f /c ]; then\napi --config /c\nelse exec api; fi"), at("3")},
		{"server for a test", withScript(debian, "", "api serve & p=$!\nprobe\nkill $p\nwait $p"), ""},
		{"task on first start", withScript(debian, "", "if [ ! -f /data/x ]; then app join; else exec app; fi"), ""},
		{"one finding for two branches", withScript(debian, "", "if [ -f x ]; then\napp serve -x\nelse\napp serve\nfi"), at("5")},
		{"clean-up after it", withScript(debian, "", "app serve\napp cleanup\necho done"), at("2")},
		{"the image's own program, with nothing exposed", debian + "COPY app run.sh /\nCMD [\"/run.sh\"]\n-- run.sh --\n/app\necho done", at("1")},
		{"trap that names the job too early", withScript(debian, "", "trap \"kill -TERM $p; wait $p\" TERM\napp &\np=$!\nwait $p"), at("2")},
		{"behind a script that rotates its arguments", withScript(debian, `CMD ["db:5432", "app"]`,
			"for i in $(seq $(($# - 1))); do a=$1; shift; set -- \"$@\" \"$a\"; done\n$1"), at("3")},
		{"trap that does not wait", withScript(debian, "", "app &\ntrap 'kill $!' TERM\nwait"), at("3")},
		{"sh -c inside", withScript(debian, "", `exec sh -c "app"`), at("2")},
		{"outranks the launcher", withScript(debian, "", "su app -c app"), at("2")},
		{"sourced", withScript(debian, "COPY lib.sh /", ". /lib.sh\nstart") + "-- lib.sh --\nstart() {\napp\n}", "script-no-exec error lib.sh:2"},
		{"starts itself as another user", withScript(debian, "", "if [ $(id -u) != 1 ]; then exec gosu app \"$0\" \"$@\"; fi\napp"), at("3")},
		{"heredoc", debian + "COPY <<'A' <<'B' /\n#!/bin/sh\nexec /B\nA\n#!/bin/sh\napp\nB\nCMD [\"/A\"]", "script-no-exec error Dockerfile:7"},
		{"written by RUN", debian + "RUN cat > /s <<'EOF'\n#!/bin/sh\napp\nEOF\nCMD [\"/s\"]", "script-no-exec error Dockerfile:4"},
		{"through a stage and a link", debian + "COPY . /src\n" + debian + "COPY --from=0 /src/run.sh /opt/\nRUN ln -s /opt/run.sh /usr/bin/up\n" +
			"CMD [\"up\"]\n-- run.sh --\n#!/usr/bin/env bash\napp", at("2")},
		{"by a pattern", debian + "COPY *.sh /bin/\nCMD [\"sh\", \"run.sh\"]\n-- run.sh --\n\napp", at("2")},
		{"context above", "-- ops/Dockerfile --\n" + debian + "COPY ops/a run.sh /\nCMD [\"/run.sh\"]\n-- ops/a --\n-- ops/run.sh --\nexec app\n-- run.sh --\napp", at("1")},

		{"unquoted heredoc loses $@", debian + "COPY <<EOF /s\n#!/bin/sh\n\"$@\"\nEOF\nENTRYPOINT [\"/s\"]\nCMD [\"app\"]", ""},
		{"no arguments to run", withScript(debian, "", "prepare\n\"$@\""), ""},
		{"overwritten", withScript(debian, "RUN generate > /run.sh", "app"), ""},
		{"another language", debian + "COPY run /\nCMD [\"/run\"]\n-- run --\n#!/usr/bin/env python3\napp", ""},
		{"function of an unknown file", withScript(debian, "", ". /opt/lib.sh\nexec_as_user app"), ""},
		{"function of an unknown file, after the service", withScript(debian, "", ". /opt/lib.sh\ntrap stop TERM\nlog.info done"), ""},
		{"sourced from PATH", withScript(debian, "COPY lib.sh /usr/bin/", ". lib.sh\nstart") + "-- lib.sh --\nstart() { exec app; }", ""},
		{"unknown code", withScript(debian, "", `eval "$START"`), ""},
		{"repeats a job", withScript(debian, "", "while true; do report; sleep 300; done"), ""},
		{"a job with nothing exposed", debian + "COPY run.sh /\nCMD [\"/run.sh\"]\n-- run.sh --\nconvert a b\necho done", ""},
	})
}

func TestLaunchers(t *testing.T) {
	at := func(line string) string { return "launcher-drops-signal warning Dockerfile:" + line }
	const nodeAlpine = "FROM node:22-alpine\nWORKDIR /app\nCOPY . .\n"
	checkFindings(t, []findingsCase{
		{"go run", "FROM golang\n" + `CMD ["tini", "-g", "--", "go", "run", "-tags", "x", "."]`, at("2")},
		{"su", debian + `CMD ["su", "app", "-c", "app"]`, at("2")},
		{"runuser", debian + `CMD ["runuser", "-u", "app", "--", "app"]`, at("2")},
		{"xargs", debian + `CMD ["xargs", "-a", "flags", "app"]`, at("2")},
		{"flock", debian + `CMD ["flock", "-n", "/lock", "app"]`, at("2")},
		{"time", debian + `CMD ["time", "app"]`, at("2")},
		{"nodemon", alpine + `CMD ["nodemon", "server.js"]`, at("2")},
		{"npx", node + `CMD ["npx", "next", "start"]`, at("4")},
		{"npm", withPackage(node, `["npm", "run", "start"]`, "node a.js"), at("4")},
		{"npm behind tini", withPackage(node, `["tini", "npm", "start"]`, "node a.js"), at("4")},
		{"npm with no package.json", node + `CMD ["npm", "start"]`, at("4")},
		{"nodemon in the package", withPackage(nodeAlpine, `["npm", "start"]`, "nodemon a.js"), at("4")},
		{"Yarn 1", withPackage(nodeAlpine, `["yarn", "start"]`, "exec node a.js"), at("4")},
		{"pnpm 10", withPackage(node+"RUN npm i -g pnpm@10.34\n", `["pnpm", "start"]`, "node a.js"), at("5")},

		{"go run and SIGINT", "FROM golang\n" + `CMD ["go", "run", "."]` + "\nSTOPSIGNAL SIGINT", at("2")},
		{"go run and SIGINT for the group", "FROM golang\n" + `CMD ["tini", "-g", "--", "go", "run", "."]` + "\nSTOPSIGNAL SIGINT", ""},
		{"npm on Alpine", withPackage(nodeAlpine, `["npm", "start"]`, "node a.js"), ""},
		{"npm with exec", withPackage(node, `["npm", "start"]`, "prisma migrate && exec node a.js"), ""},
		{"npm with exec, copied by a step that is not followed", withPackage("FROM node\nRUN fetch\n", `["npm", "start"]`, "exec node a.js"), ""},
		{"npm on an unknown image", "FROM acme/node\n" + `CMD ["npm", "start"]`, ""},
		{"npm test", node + `CMD ["npm", "test"]`, ""},
		{"npm script that tests", withPackage(node, `["npm", "run", "ship"]`, ""), ""},
		{"npx of a task", node + `CMD ["npx", "prisma", "migrate", "deploy"]`, ""},
		{"Yarn 4", node + "CMD [\"yarn\", \"start\"]\n-- package.json --\n{\"packageManager\": \"yarn@4.19.0\"}", ""},
		{"Yarn with its settings", withPackage(node, `["yarn", "start"]`, "node a.js") + "-- .yarnrc.yml --\n", ""},
		{"pnpm 12", withPackage(node+"RUN corepack prepare pnpm@12.31\n", `["pnpm", "start"]`, "node a.js"), ""},
		{"BusyBox su", alpine + `CMD ["su", "-c", "app", "app"]`, ""},
		{"flock that execs", debian + `CMD ["flock", "--no-fork", "/lock", "app"]`, ""},
		{"go run of a migration", "FROM golang\n" + `CMD ["go", "run", "./cmd/migrate"]`, ""},
		{"make", debian + `CMD ["make", "run"]`, ""},
	})
	for _, launcher := range []string{
		"tini --", "tini -g", "dumb-init", "dumb-init --single-child", "env -u A B=c", "nice -n 5", "nohup", "stdbuf -o L", "chroot /", "gosu app",
		"setpriv --reuid 1 --clear-groups", "su-exec app", "sudo -u app", "timeout -k 5 1h", "bundle exec",
	} {
		l := launch(t, debian+`CMD ["`+strings.ReplaceAll(launcher, " ", `", "`)+`", "app", "-v"]`)
		if len(l.Findings) > 0 || argv(l) != "app -v" || l.Delivery != dockerfile.Delivered || len(l.Via) != 1 {
			t.Errorf("%s: got %q by %v, delivery %v, findings %v", launcher, argv(l), l.Via, l.Delivery, l.Findings)
		}
	}
}

func TestKillSignal(t *testing.T) {
	const want = "stop-signal-mismatch error Dockerfile:2"
	checkFindings(t, []findingsCase{
		{"number", alpine + "STOPSIGNAL 9\nCMD [\"app\"]", want},
		{"name", alpine + "STOPSIGNAL sigkill\nCMD [\"app\"]", want},
		{"variable", alpine + "STOPSIGNAL ${S:-KILL}\nCMD [\"app\"]", want},
		{"replaced", alpine + "STOPSIGNAL KILL\nSTOPSIGNAL TERM\nCMD [\"app\"]", ""},
		{"idle", alpine + "STOPSIGNAL KILL\nCMD [\"sleep\", \"infinity\"]", ""},
	})
}

func TestOverride(t *testing.T) {
	wrapper := words("sh", "-c", "app")
	kill := dockerfile.Word{Text: "SIGKILL", Pos: finding.Position{File: "app.yaml", Line: 9}}
	scripted := withScript(debian, "", "app")
	mounting := func(mounts ...dockerfile.Mount) dockerfile.Override { return dockerfile.Override{Mounts: mounts} }
	for name, c := range map[string]struct {
		image    string // a Dockerfile, or a reference
		override dockerfile.Override
		want     string
	}{
		"unknown image":       {"acme/app", dockerfile.Override{Entrypoint: wrapper}, "shell-wrapper warning app.yaml:3"},
		"well-known image":    {"python:3.13-slim", dockerfile.Override{Cmd: wrapper}, "shell-wrapper error app.yaml:3"},
		"words with no place": {"debian", dockerfile.Override{Entrypoint: []dockerfile.Word{{Text: "sh"}, {Text: "-c"}, {Text: "app"}}}, "shell-wrapper error "},
		"split":               {debian, dockerfile.Override{Entrypoint: wrapper[:2], Cmd: wrapper[2:]}, "shell-wrapper error app.yaml:3"},
		"init is no cure":     {debian, dockerfile.Override{Cmd: wrapper, Init: true}, "shell-wrapper error app.yaml:3"},
		"replaces CMD":        {debian + "CMD app", dockerfile.Override{Cmd: words("app")}, ""},
		"drops CMD":           {debian + "CMD app", dockerfile.Override{Entrypoint: words("tini", "--")}, ""},
		"only arguments":      {debian + `ENTRYPOINT ["app"]`, dockerfile.Override{Cmd: wrapper}, ""},
		"unknown code":        {debian, dockerfile.Override{Entrypoint: append(words("sh", "-c"), dockerfile.Word{Text: "$(CODE)", Unknown: true})}, ""},
		"stop signal":         {"acme/app", dockerfile.Override{StopSignal: kill}, "stop-signal-mismatch error app.yaml:9"},
		"script is kept":      {scripted, dockerfile.Override{Cmd: words("-v")}, "script-no-exec error run.sh:2"},
		"script is mounted":   {scripted, mounting(dockerfile.Mount{Path: "/run.sh"}), ""},
		"script is bound":     {scripted + "-- dev/up.sh --\n\n\napp", mounting(dockerfile.Mount{Path: "/run.sh", Source: "dev/up.sh"}), "script-no-exec error dev/up.sh:3"},
		"its folder is bound": {scripted + "-- dev/run.sh --\nexec app", mounting(dockerfile.Mount{Path: "/", Source: "dev"}), ""},
		"the inner mount wins": {
			scripted, mounting(dockerfile.Mount{Path: "/run.sh", Script: words("#!/bin/sh\napp")[0]}, dockerfile.Mount{Path: "/"}), "script-no-exec error app.yaml:1",
		},
		"tests that Compose runs": {"FROM node\nCOPY tests.sh /\nCMD [\"/tests.sh\"]\n-- tests.sh --\nbrowser page", dockerfile.Override{Owner: "sut"}, ""},
		"env picks a branch": {
			withScript(debian, "", "if [ \"$M\" = a ]; then\napp\nelse exec other; fi"),
			dockerfile.Override{Env: map[string]dockerfile.Word{"M": {Text: "a"}}}, "script-no-exec error run.sh:3",
		},
	} {
		im := dockerfile.External(fstest.MapFS{}, c.image)
		if strings.HasPrefix(c.image, "FROM") {
			im = build(t, repo(c.image))
		}
		if got := summary(t, im.Launch(c.override)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFixes(t *testing.T) {
	for _, c := range []struct{ archive, file, want string }{
		{debian + `CMD app serve --name "a & b"`, "Dockerfile", `CMD exec app serve --name "a & b"`},
		{debian + `  cmd  app --name 'a "b"'  `, "Dockerfile", `  cmd  ["app", "--name", "a \"b\""]  `},
		{"\uFEFF" + debian + "ENTRYPOINT /app\r\nUSER 1\r", "Dockerfile", "ENTRYPOINT [\"/app\"]\r\n"},
		{"FROM scratch\nCMD exec /app", "Dockerfile", `CMD ["/app"]`},
		{debian + "CMD app --port $PORT", "Dockerfile", "CMD exec app --port $PORT"},
		{debian + "CMD app migrate && \\\n  # app\n  app serve", "Dockerfile", "# app\n  exec app serve"},
		{debian + "ENTRYPOINT app\nCMD [\"-v\"]", "Dockerfile", "ENTRYPOINT exec app"},
		{debian + "SHELL [\"bash\", \"-lc\"]\nCMD app", "Dockerfile", "CMD exec app"},
		{debian + `CMD sh -c "cd /a && app"`, "Dockerfile", `CMD exec sh -c "cd /a && exec app"`},
		{debian + `CMD ["gosu", "app", "sh", "-c", "app"]`, "Dockerfile", `"-c", "exec app"]`},
		{debian + "CMD ['app', 'serve',]", "Dockerfile", `CMD ["app", "serve"]`},
		{debian + `CMD ["sh", "-c", "exec app \$X"]`, "Dockerfile", `CMD ["sh", "-c", "exec app $X"]`},
		{debian + "COPY <<EOF /s\n#!/bin/sh\napp\nEOF\nCMD [\"/s\"]", "Dockerfile", "\nexec app\n"},
		{withScript(debian, "", "if [ -f x ]; then app serve -x; else app serve; fi"), "run.sh", "then exec app serve -x; else exec app serve; fi"},
		{withScript(debian, "CMD app", `[ "$1" = app ] && app migrate; exec "$@"`), "Dockerfile", "CMD exec app"},
		{"FROM debian AS a\nENTRYPOINT app\nFROM a AS b\nCMD [\"-v\"]\nFROM a", "Dockerfile", "ENTRYPOINT exec app"},
		{debian + "ENTRYPOINT app\nONBUILD CMD [\"-v\"]", "Dockerfile", "ENTRYPOINT exec app"},
		{"FROM acme/base\nCMD app", "Dockerfile", "CMD exec app"},
		{debian + "STOPSIGNAL 9\nCMD [\"app\"]", "Dockerfile", "STOPSIGNAL SIGTERM\n"},

		{"FROM debian AS a\nSTOPSIGNAL 9\nFROM a\nCMD [\"app\"]", "", ""},
		{withScript(debian, "CMD ['app']", `[ "$1" = app ] && app migrate; exec "$@"`), "", ""},
		{debian + "CMD app | tee log", "", ""},
		{debian + "CMD app; echo done", "", ""},
		{"FROM golang\nCMD go run .", "", ""},
		{"FROM scratch\nCMD /app $PORT", "", ""},
		{debian + "CMD ['app', '$PORT']", "", ""},
		{debian + "CMD ['sh', '-c', 'app']", "", ""},
		{debian + "CMD [app, serve]", "", ""},
	} {
		fsys := repo(c.archive)
		before := build(t, fsys).Launch(dockerfile.Override{})
		if fixed := applyFixes(fsys, before); len(before.Findings) == 0 || fixed != (c.file != "") {
			t.Errorf("%q: fixed is %v for %v", c.archive, fixed, before.Findings)
		} else if fixed {
			after := build(t, fsys).Launch(dockerfile.Override{})
			if got := string(fsys[c.file].Data); !strings.Contains(got, c.want) || len(after.Findings) > 0 {
				t.Errorf("%q became %q, with findings %v; want %q in it", c.archive, got, after.Findings, c.want)
			}
		}
	}
}

func TestFixInYAML(t *testing.T) {
	quoted := repo("-- app.yaml --\n- sh\n- -c\n- 'cd /a && app'\n")
	applyFixes(quoted, dockerfile.External(quoted, "debian").Launch(dockerfile.Override{Entrypoint: words("sh", "-c", "cd /a && app")}))
	if got := string(quoted["app.yaml"].Data); !strings.HasSuffix(got, "- 'cd /a && exec app'\n") {
		t.Errorf("got %q", got)
	}

	fsys := repo("-- app.yaml --\n- sh\n- -c\n- |\n  export A=b\n  app serve\n")
	l := dockerfile.External(fsys, "debian").Launch(dockerfile.Override{Entrypoint: words("sh", "-c", "export A=b\napp serve\n"), Owner: "web app"})
	if got, want := summary(t, l), "shell-wrapper error app.yaml:5"; got != want || l.Findings[0].Subject != "web app" {
		t.Fatalf("got %q, want %q: %+v", got, want, l.Findings)
	}
	if applyFixes(fsys, l); !strings.HasSuffix(string(fsys["app.yaml"].Data), "\n  exec app serve\n") {
		t.Errorf("got %q", fsys["app.yaml"].Data)
	}
}
