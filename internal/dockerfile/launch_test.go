package dockerfile_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

func TestCommand(t *testing.T) {
	for archive, want := range map[string]string{
		"FROM scratch":                                                                                      "",
		debian + `CMD ["c"]`:                                                                                "c",
		debian + "CMD c":                                                                                    "c",
		debian + "ENTRYPOINT e $0\nCMD [\"c\"]":                                                             "e c",
		debian + "ENTRYPOINT e\nCMD c":                                                                      "e",
		debian + "ENTRYPOINT [\"e\"]\nCMD [\"c\"]":                                                          "e c",
		debian + "ENTRYPOINT [\"e\"]\nCMD c":                                                                "e /bin/sh -c c",
		debian + "CMD [\"c\"]\nENTRYPOINT [\"e\"]":                                                          "e c",
		debian + "ARG A=x\nENV B=y\nCMD e $A $B":                                                            "e y",
		debian + "ENV A=x\nENV A=y B=$A\nCMD e $A $B":                                                       "e y x",
		debian + "ENV A=x\nARG A=y\nENV B=$A\nCMD e $B":                                                     "e x",
		debian + "ARG A\nENV B=$A C=${A:-c}\nCMD e $B $C":                                                   "e ? c",
		"ARG A=x\n" + debian + "ARG A\nENV B=$A\nCMD e $B":                                                  "e x",
		"FROM debian AS a\nCMD [\"c\"]\nFROM A\nENTRYPOINT [\"e\"]":                                         "e",
		"FROM debian AS a\nENTRYPOINT [\"e\"]\nFROM a\nENTRYPOINT []\nCMD [\"c\"]":                          "c",
		"FROM debian AS a\nARG A=x\nENTRYPOINT e $B\nFROM a\nENV B=$A":                                      "e x",
		"FROM gcr.io/distroless/python3\nCMD [\"main.py\"]":                                                 "python main.py",
		"FROM acme/base\nCMD [\"--port\", \"80\"]":                                                          "? --port 80",
		"FROM golang\nCMD [\"go\", \"run\", \"-race\", \"a.go\", \"b.go\", \"-t\", \"5s\"]":                 "a.go -t 5s",
		debian + "COPY bin/entrypoint bin/app /bin/\nENTRYPOINT [\"entrypoint\"]\nCMD [\"app\", \"serve\"]": "app serve",
	} {
		if got := argv(launch(t, archive)); got != want {
			t.Errorf("%q: got %q, want %q", archive, got, want)
		}
	}
}

func TestOnbuild(t *testing.T) {
	const parent = "FROM debian AS a\nCMD [\"old\"]\nONBUILD ENV N=x\nONBUILD CMD new $N\n"
	for rest, want := range map[string]string{
		"":                                   "old",
		"FROM a":                             "new x",
		"FROM a\nCMD [\"own\"]":              "own",
		"FROM a AS b\nCMD [\"own\"]\nFROM b": "own",
		"FROM debian\nCOPY --from=a /a /a\nCMD [\"own\"]": "own",
	} {
		if got := argv(launch(t, parent+rest)); got != want {
			t.Errorf("%q: got %q, want %q", rest, got, want)
		}
	}
}

func TestRead(t *testing.T) {
	const files = "\n-- conf/app.yaml --\na: 1\n-- conf/local.yaml --\nb: 2\n-- .dockerignore --\n**/local.yaml\n"
	const stage = "FROM golang AS b\nWORKDIR /src\nCOPY . .\n"
	for _, c := range []struct{ dockerfile, name, want string }{
		{alpine + "COPY conf /etc/app", "/etc/app/app.yaml", "conf/app.yaml:1"},
		{stage + alpine + "COPY --from=b /src/conf/app.yaml /c.yaml", "/c.yaml", "conf/app.yaml:1"},
		{alpine + "COPY conf /c\nRUN ln -s /c/app.yaml /app.yaml", "/app.yaml", "conf/app.yaml:1"},
		{alpine + "COPY <<EOF /app.yaml\na: 1\nEOF", "/app.yaml", "Dockerfile:3"},
		{alpine + "COPY conf /c", "/c/local.yaml", "absent"},
		{alpine + "COPY conf /c", "/app.yaml", "absent"},
		{alpine + "COPY conf /c\nRUN sed -i s/1/2/ /c/app.yaml", "/c/app.yaml", "unknown"},
		{"FROM acme/base", "/app.yaml", "unknown"},
	} {
		file, presence := build(t, repo(c.dockerfile+files)).Read(c.name)
		got := map[shutdown.Presence]string{shutdown.Absent: "absent", shutdown.MaybePresent: "unknown"}[presence]
		if presence == shutdown.Present && file.Text == "a: 1\n" {
			got = file.Lines[0].String()
		}
		if got != c.want {
			t.Errorf("%q: %s is %q, want %q", c.dockerfile, c.name, got, c.want)
		}
	}
}

func TestBuildOptions(t *testing.T) {
	fsys := repo("ARG BASE=one\nFROM debian AS one\nCMD [\"one\"]\nFROM debian AS two\nCOPY run.sh /\nCMD [\"/run.sh\"]\nFROM $BASE\n" +
		"-- run.sh --\nexec top\n-- sub/run.sh --\nexec sub")
	for want, options := range map[string]dockerfile.BuildOptions{
		"one": {}, "top": {Args: map[string]string{"BASE": "two"}}, "sub": {Target: "Two", Context: "sub"},
	} {
		im, err := tryBuild(fsys, options)
		if err != nil || argv(im.Launch(dockerfile.Override{})) != want {
			t.Errorf("%+v does not start %s: %v", options, want, err)
		}
	}
	if _, err := tryBuild(fsys, dockerfile.BuildOptions{Target: "three"}); err == nil || !strings.Contains(err.Error(), `no stage "three"`) {
		t.Errorf("got %v", err)
	}
}

func TestSettingsKeepTheirPlaces(t *testing.T) {
	im := build(t, repo(withScript(debian, "ENV T=5s\nCMD [\"-v\"]", "export A=${A:-1}\nB=2 exec env C=3 app --timeout=$T \"$@\"")))
	l := im.Launch(dockerfile.Override{Env: map[string]dockerfile.Word{"D": words("4")[0]}})
	var got []string
	for _, w := range append(l.Argv, l.Env["A"], l.Env["B"], l.Env["C"], l.Env["D"], l.Env["T"]) {
		got = append(got, w.Text+" "+w.Pos.String())
	}
	want := []string{"app run.sh:3", "--timeout=5s Dockerfile:5", "-v Dockerfile:6", "1 run.sh:2", "2 run.sh:3", "3 run.sh:3", "4 app.yaml:1", "5s Dockerfile:5"}
	if diff := cmp.Diff(want, got); diff != "" || l.At.Line != 4 {
		t.Errorf("starts at %v\n%s", l.At, diff)
	}
	if l := im.Launch(dockerfile.Override{EnvIncomplete: true}); !l.Env["A"].Unknown {
		t.Errorf("A is %+v, though a Secret may set it", l.Env["A"])
	}
}

func TestStopSignal(t *testing.T) {
	for archive, want := range map[string]struct {
		signal shutdown.Signal
		line   int
	}{
		debian + `CMD ["app"]`:                                                {shutdown.SIGTERM, 0},
		debian + "STOPSIGNAL int\nCMD [\"app\"]":                              {shutdown.SIGINT, 2},
		debian + "ARG S\nSTOPSIGNAL $S\nCMD [\"app\"]":                        {0, 3},
		"FROM debian AS a\nSTOPSIGNAL 3\nFROM a\nCMD [\"app\"]":               {shutdown.SIGQUIT, 2},
		debian + `CMD ["dumb-init", "--rewrite", "15:3", "app"]`:              {shutdown.SIGQUIT, 2},
		withScript(debian, "", "app &\ntrap 'kill -INT $!; wait' TERM\nwait"): {shutdown.SIGINT, 3},
		"FROM nginx:1.29":     {shutdown.SIGQUIT, 1},
		"FROM php:8.4-apache": {28, 1},
		"FROM postgres:18":    {shutdown.SIGINT, 1},
		"FROM haproxy:3.2":    {10, 1},

		"FROM public.ecr.aws/nginx/nginx-unprivileged:1.29": {shutdown.SIGQUIT, 1},
		"FROM debian AS a\nONBUILD STOPSIGNAL 3\nFROM a":    {shutdown.SIGQUIT, 2},
	} {
		if l := launch(t, archive); l.StopSignal != want.signal || l.StopSignalAt.Line != want.line {
			t.Errorf("%q: got %d at %v, want %+v", archive, l.StopSignal, l.StopSignalAt, want)
		}
	}
}

func TestRole(t *testing.T) {
	for role, commands := range map[dockerfile.Role][]string{
		dockerfile.RoleService: {
			"app", "app --env test", "test-server", "python manage.py runserver", "node build", "java -jar app.jar", "./gradlew bootRun",
			"python -m http.server", "rsync-proxy", "php -S :80", "/init", "app server --migrate",
		},
		dockerfile.RoleTask: {
			"go test ./...", "make", "make test", "pytest -v", "python -m pytest", "app migrate up", "python manage.py migrate", "./run_tests.sh",
			"mvn package", "app --help", "psql -f a.sql && echo done", "npm ci", "node create-bucket.js", "go run example.com/tool@latest",
			"cp -r /a /b",
		},
		dockerfile.RoleIdle: {
			"bash", "python3", "sleep infinity", "prepare && tail -f /dev/null", "while true; do sleep 30; done", "sleep 1d & wait", "air -c .air.toml",
			"crond -f",
		},
		dockerfile.RoleUnknown: {`exec "$@"`},
	} {
		for _, command := range commands {
			if l := launch(t, debian+"CMD "+command); l.Role != role || role != dockerfile.RoleService && len(l.Findings) > 0 {
				t.Errorf("%s: got role %d and %d findings, want role %d", command, l.Role, len(l.Findings), role)
			}
		}
	}
	for _, name := range []string{"Dockerfile.test", "e2e/Dockerfile", "action.yml --\n-- Dockerfile"} {
		if l := launch(t, "-- "+name+" --\n"+debian+"CMD tool"); l.Role != dockerfile.RoleTask {
			t.Errorf("%s: got role %d", name, l.Role)
		}
	}
}

func TestOrigin(t *testing.T) {
	const files = "\n-- go.mod --\nmodule example.com/shop/v2\n-- main.go --\n-- cmd/api/main.go --\n-- cmd/web/main.go --\n"
	const builder = "FROM golang:1.26 AS b\nWORKDIR /src\nCOPY . .\n"
	ships := func(run, from string) string {
		return builder + run + "\nFROM scratch\nCOPY --from=b " + from + " /app\nCMD [\"/app\"]" + files
	}
	for archive, want := range map[string]string{
		ships("RUN go build -o /a ./cmd/api && go build -o /w ./cmd/web", "/a"):                                      "dir cmd/api",
		ships(`RUN CGO_ENABLED=0 go build -ldflags "-s -w" -o=a cmd/api/main.go`, "/src/a"):                          "dir cmd/api",
		ships("RUN go build -o /a cmd/api/*.go", "/a"):                                                               "dir cmd/api",
		ships("RUN go build -o /a cmd/api/*", "/a"):                                                                  "dir cmd/api",
		ships("WORKDIR /w\nCOPY cmd/api/main.go main.go\nRUN go build -o a ./", "/w/a"):                              "dir cmd/api",
		builder + "RUN go build -o app ./cmd/api\nFROM scratch\nCOPY --from=b /src/app/ ./\nCMD [\"./app\"]" + files: "dir cmd/api",
		"FROM dart AS b\nCOPY . .\nRUN dart compile\nFROM scratch\nCOPY --from=b /bin/server /\nCMD [\"/server\"]":   "not Go",
		ships("RUN go build", "/src/shop"):                                                                           "dir .",
		ships("WORKDIR cmd/web\nRUN go build -o /a", "/a"):                                                           "dir cmd/web",
		ships("RUN cd cmd/web && go build && mv web /a", "/a"):                                                       "dir cmd/web",
		ships("RUN go -C cmd/web build -o /a .", "/a"):                                                               "dir cmd/web",
		ships(`RUN ["go", "install", "./cmd/api", "./cmd/web"]`, "/go/bin/web"):                                      "dir cmd/web",
		ships("RUN <<EOF\nset -e\ngo build -o /out/ ./cmd/api\nEOF", "/out/api"):                                     "dir cmd/api",
		ships("RUN for s in api web; do go build -o /$s ./cmd/$s; done", "/web"):                                     "dir cmd/web",
		ships("RUN --mount=target=/m cd /m && go build -o /a ./cmd/api", "/a"):                                       "dir cmd/api",
		ships("ARG V S=api\nRUN go build -ldflags=-X=v=$V -o /a ./cmd/$S", "/a"):                                     "dir cmd/api by [S]",
		ships("ARG S\nRUN go build -o /a ./cmd/$S", "/a"):                                                            "name a by [S]",
		ships("RUN go build -o /a example.com/shop/v2/cmd/api", "/a"):                                                "import example.com/shop/v2/cmd/api",
		ships("RUN go build -o bin/ ./cmd/...", "/src/bin/web"):                                                      "web below cmd",
		builder + "RUN go install ./...\nCMD [\"time\"]" + files + "-- cmd/time/main.go --\n":                        "time below .",
		ships("RUN make release", "/src/dist/web"):                                                                   "web below .",
		builder + "RUN go install ./cmd/api\nCMD [\"api\"]" + files:                                                  "dir cmd/api",
		builder + `CMD ["go", "run", "./cmd/web"]` + files:                                                           "dir cmd/web",
		"FROM golang\nWORKDIR /src\n" + `CMD ["go", "run", "."]` + files:                                             "dir .",
		"-- cmd/api/Dockerfile --\n" + ships("RUN go build -o /a ./cmd/api", "/a"):                                   "dir cmd/api",
		alpine + "ARG TARGETARCH\nCOPY dist/web-$TARGETARCH /app\nCMD [\"/app\"]":                                    "name web-amd64",
		alpine + "COPY dist/web /usr/local/bin\nCMD [\"web\"]":                                                       "name web",
		"FROM acme/source\nWORKDIR /go/src/example.com/shop/cmd/api\nRUN go build -o /a .\nCMD [\"/a\"]":             "import example.com/shop/cmd/api",
		alpine + "RUN apk add caddy\nCMD [\"caddy\"]":                                                                "caddy from elsewhere",
		node + `CMD ["node", "a.js"]`:                                                                                "not Go",
		"FROM rust AS b\nRUN cargo build\nFROM debian\nCOPY --from=b /t/a /a\nCMD [\"/a\"]":                          "not Go",
	} {
		o, got := launch(t, archive).Origin, ""
		switch {
		case o.NotGo:
			got = "not Go"
		case o.Dir != "":
			got = "dir " + o.Dir
		case o.ImportPath != "":
			got = "import " + o.ImportPath
		case o.Below != "":
			got = o.Name + " below " + o.Below
		case o.Added:
			got = "name " + o.Name
		default:
			got = o.Name + " from elsewhere"
		}
		if o.BuildArgs != nil {
			got += fmt.Sprint(" by ", o.BuildArgs)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", strings.TrimSuffix(archive, files), got, want)
		}
	}
	var evidence []string
	for _, step := range launch(t, ships("RUN go build -o /a ./cmd/api", "/a")).Origin.Evidence {
		evidence = append(evidence, fmt.Sprint(step.Pos.Line, " ", step.Message))
	}
	if diff := cmp.Diff([]string{"7 starts /app", "6 copied from b", "4 built by go build ./cmd/api"}, evidence); diff != "" {
		t.Error(diff)
	}
	// Any file could be in another image's root, which is no sign that this one is.
	for _, step := range launch(t, ships("COPY --from=r.io/tools / /\nRUN make", "/go/bin/api")).Origin.Evidence {
		if strings.Contains(step.Message, "r.io/tools") {
			t.Errorf("the evidence says %q", step.Message)
		}
	}
}

func TestHas(t *testing.T) {
	const distroless = "FROM gcr.io/distroless/"
	const builder = "FROM golang AS b\nRUN make\nRUN go build -o /out/tool .\nFROM scratch\n"
	for archive, want := range map[string]string{ // sh, /bin/sh, sleep
		"FROM scratch":                                               "no no no",
		distroless + "static-debian12:nonroot":                       "no no no",
		distroless + "java21@sha256:00":                              "no no no",
		distroless + "base:debug":                                    "yes no yes",
		"FROM cgr.dev/chainguard/static":                             "no no no",
		"FROM cgr.dev/chainguard/static:latest-dev":                  "yes yes yes",
		"FROM cgr.dev/chainguard/wolfi-base":                         "yes yes yes",
		"FROM busybox":                                               "yes yes yes",
		"FROM docker.io/library/python:3.13-slim":                    "yes yes yes",
		"FROM redhat/ubi9-micro":                                     "yes yes yes",
		"FROM acme/base":                                             "? ? ?",
		"ARG T\n" + distroless + "static:$T":                         "? ? ?",
		builder + "COPY --from=busybox /bin/sleep /bin/":             "no no yes",
		builder + "COPY --from=busybox /bin /bin":                    "yes yes yes",
		distroless + "static\nCOPY --from=busybox /bin/sh /usr/bin/": "yes ? no",
		builder + "ADD rootfs.tar.gz /":                              "? ? ?",
		builder + "COPY --from=b /staging/ /":                        "? ? ?",
		builder + "COPY --from=b /out/tool /bin/":                    "no no no",
		builder + "COPY --from=b /etc/ssl /etc/ssl\nCOPY --from=b /go/app /bin/\nCMD [\"app\"]": "no no no",
		builder + "RUN [\"/busybox\", \"--install\"]":                                           "? ? ?",
	} {
		im := build(t, repo(archive))
		var got []string
		for _, name := range []string{"sh", "/bin/sh", "sleep"} {
			got = append(got, map[dockerfile.Presence]string{dockerfile.Present: "yes", dockerfile.Absent: "no", dockerfile.MaybePresent: "?"}[im.Has(name)])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %s", archive, got, want)
		}
	}
}

func TestHook(t *testing.T) {
	im := build(t, repo(alpine+"ENV D=7\nCOPY stop /bin/\n-- stop --\n#!/bin/sh\ntouch /draining\nsleep $1"))
	scratch := dockerfile.External(fstest.MapFS{}, "scratch")
	for _, c := range []struct {
		im   *dockerfile.Image
		argv []string
		want string
	}{
		{im, []string{"sleep", "1m", "0.5"}, "[60.5]"},
		{im, []string{"sh", "-c", "sleep $D; kill 1; sleep ${E:-2}s"}, "[7 2]"},
		{im, []string{"sh", "-c", "sleep 5 && kill -SIGTERM $(pidof app)"}, "[5] stops"},
		{im, []string{"sh", "-c", "kill -s QUIT `cat /run/app.pid`"}, "[] stops"},
		{im, []string{"pkill", "-f", "app"}, "[] stops"},
		{im, []string{"sh", "-c", "kill -0 $(pidof app); killall -HUP app; pkill --signal=KILL app; kill -s INT 1"}, "[]"},
		{im, []string{"stop", "4"}, "[4]"},
		{im, []string{"sh", "-c", "sleep 5 && nginx -s quit"}, "[5] opaque"},
		{im, []string{"sh", "-c", "sleep $(cat /delay)"}, "[-1]"},
		{im, []string{"sleep", "infinity"}, "[-1]"},
		{im, []string{"sh", "-c", "while pgrep app; do sleep 1; done"}, "[-1] opaque"},
		{scratch, []string{"/bin/sh", "-c", "sleep 5"}, "[5] no /bin/sh"},
		{scratch, []string{"sleep", "5"}, "[5] no sleep"},
		{build(t, repo("FROM scratch\nCOPY stop /\n-- stop --\n#!/bin/sh\nsleep 5")), []string{"/stop"}, "[5] no /bin/sh"},
		{im, []string{"sh", "-c", "for i in $(seq 3); do sleep 2; done"}, "[2 2 2]"},
		{im, []string{"sh", "-c", "for i in $(seq 1 60); do nc -z localhost 80 || break; sleep 1; done"}, "[-1] opaque"},
	} {
		h := c.im.Hook(words(c.argv...), dockerfile.Override{})
		var seconds []float64
		for _, s := range h.Sleeps {
			seconds = append(seconds, s.Seconds)
		}
		got := fmt.Sprint(seconds)
		if h.Opaque {
			got += " opaque"
		}
		if h.Stops {
			got += " stops"
		}
		if h.Missing != "" {
			got += " no " + h.Missing
		}
		if got != c.want {
			t.Errorf("%q: got %s, want %s", c.argv, got, c.want)
		}
	}
}

func TestInline(t *testing.T) {
	fsys := repo("-- compose.yaml --\ndockerfile_inline: |\n  FROM debian\n  CMD app\n")
	f, err := dockerfile.ParseInline(fsys, dockerfile.Word{Text: "FROM debian\nCMD app\n", Pos: finding.Position{File: "compose.yaml", Line: 1, Column: 20}})
	if err != nil {
		t.Fatal(err)
	}
	im, err := f.Build(dockerfile.BuildOptions{})
	if err != nil {
		t.Fatal(err)
	}
	l := im.Launch(dockerfile.Override{})
	if got, want := summary(t, l), "shell-form error compose.yaml:3"; got != want || l.Findings[0].Fix != nil {
		t.Errorf("got %q, want %q with no fix", got, want)
	}
}
