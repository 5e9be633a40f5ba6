package link_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/service"
	st "github.com/gracelint/gracelint/internal/service/servicetest"
)

func check(t *testing.T, repo string) service.Result {
	t.Helper()
	return st.Check(t, st.Input(t, st.Files(repo)))
}

// findings gives each finding of the image rules as "rule severity file", with "fix" if it has one.
func findings(result service.Result) string {
	var all []string
	for _, f := range result.Findings {
		if rule := string(f.Rule); strings.HasPrefix(rule, "s") || strings.HasPrefix(rule, "launcher") {
			all = append(all, fmt.Sprint(f.Rule, " ", f.Severity, " ", f.Pos.File, map[bool]string{true: " fix"}[f.Fix != nil]))
		}
	}
	return strings.Join(all, "; ")
}

const buildsAll = "FROM golang\nWORKDIR /src\nCOPY . .\nRUN go build -o /bin/ ./cmd/...\n"

func TestLinksByCommandAndBinary(t *testing.T) {
	two := mains("cmd/api", "cmd/worker")
	const unlinked = "- -"
	for name, test := range map[string]struct {
		repo string
		want []string
	}{
		"a Dockerfile that leaves the command to the container": {
			two + file("images/all/Dockerfile", "FROM debian\nCOPY bin/worker /bin/") + deploys("r.io/all, command: [/bin/worker]", "r.io/all"),
			[]string{"images/all/Dockerfile cmd/worker name", unlinked},
		},
		"an image or a binary with the project's name": {
			mains("cmd/api", "cmd/shopd") + deploys("r.io/local-shop, command: [/api]", "r.io/bundle, command: [shopd]", "r.io/x/billing, command: [/api]"),
			[]string{"- cmd/api name", "- cmd/shopd name", unlinked},
		},
		"a link to the binary": {
			two + file("Dockerfile", buildsAll+"RUN ln -s worker /bin/mailer\nCMD [\"api\"]") + deploys("r.io/shop, command: [mailer]"),
			[]string{"Dockerfile cmd/worker name"},
		},
		"an image that only adds to the project's own": {
			two + builds("Dockerfile", "./cmd/api") + file("Makefile", "a:\n\tdocker build -t r.io/front .") +
				file("site/Dockerfile", "FROM r.io/front") + file("site/compose.yaml", "services: {x: {image: r.io/front, build: .}}"),
			[]string{"site/Dockerfile cmd/api stated"},
		},
		"examples with the name of what ships": {
			two + mains("examples/a/api", "examples/b/api") + builds("examples/a/api/Dockerfile", "./examples/a/api") +
				builds("examples/b/api/Dockerfile", "./examples/b/api") + deploys("r.io/shop-api"),
			[]string{"- cmd/api name"},
		},
		"a registry that ends in its own slash": {
			two + builds("b.Dockerfile", "./cmd/worker") + file("Makefile", "a:\n\tdocker build -f b.Dockerfile -t $(REGISTRY)jobs .") + deploys("r.io/jobs"),
			[]string{"b.Dockerfile cmd/worker name"},
		},
		"each operator's own controller": {
			mains("a", "b") + builds("a/Dockerfile", ".") + builds("b/Dockerfile", ".") +
				file("a/Makefile", "IMG ?= controller:latest\ni:\n\tdocker build -t ${IMG} .") + file("a/m.yaml", st.Deployment("a", "image: controller")) +
				file("b/Makefile", "IMG ?= controller:latest\ni:\n\tdocker build -t ${IMG} .") + file("b/m.yaml", st.Deployment("b", `image: "${IMG}"`)),
			[]string{"a/Dockerfile a stated", "b/Dockerfile b stated"},
		},
		"a unit, by the name that make gives the binary": {
			two + file("Makefile", "a:\n\tgo build -o bin/tilld ./cmd/worker") + file("till.service", "[Service]\nExecStart=/usr/bin/tilld -v"),
			[]string{"- cmd/worker stated"},
		},
		"no elimination to a mock":    {mains("cmd/mockserver") + deploys("r.io/x/billing"), []string{unlinked}},
		"no elimination to a test":    {mains("test/e2e/backend") + deploys("r.io/x/billing"), []string{unlinked}},
		"elimination beside a mock":   {mains("cmd/api", "cmd/fake-bank") + deploys("r.io/x/billing"), []string{"- cmd/api elimination"}},
		"no link by the name server":  {mains("cmd/server") + deploys("r.io/vendor/server"), []string{unlinked}},
		"server under the project":    {mains("cmd/server", "cmd/worker") + deploys("r.io/shop/server"), []string{"- cmd/server name"}},
		"api is no such name":         {two + deploys("r.io/vendor/api"), []string{"- cmd/api name"}},
		"no link to another language": {mains("cmd/api") + deploys("r.io/x/billing, args: [bundle, exec, puma]"), []string{unlinked}},
	} {
		if got := summary(check(t, test.repo)); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestHintNamesOnlyAnImageThatMayBeThePrograms(t *testing.T) {
	programs := mains("cmd/api", "cmd/worker")
	published := builds("w.Dockerfile", "./cmd/worker") + file("Makefile", "a:\n\tdocker build -f w.Dockerfile -t r.io/acme/jobs .")
	for name, test := range map[string]struct{ repo, want string }{
		"any image of the project":     {deploys("r.io/acme/api", "r.io/acme/billing"), "r.io/acme/billing"},
		"another owner's":              {deploys("r.io/acme/api", "r.io/vendor/billing"), ""},
		"another language's":           {deploys("r.io/acme/api", "r.io/acme/billing, env: [{name: JAVA_OPTS, value: x}]"), ""},
		"it has an image of its own":   {published + deploys("r.io/acme/api", "r.io/acme/billing"), ""},
		"that, and one with its name":  {published + deploys("r.io/acme/api", "r.io/acme/mail-worker-pool"), "r.io/acme/mail-worker-pool"},
		"a Dockerfile for development": {deploys("r.io/acme/api") + file("Dockerfile.dev", "FROM r.io/tools\nCMD [\"up\"]") + file("compose.yaml", "services: {x: {build: {dockerfile: Dockerfile.dev}}}"), ""},
	} {
		got := ""
		for _, skip := range check(t, programs+test.repo).Skipped {
			_, entry, _ := strings.Cut(skip.Remedy, "links: [{")
			got += strings.TrimSuffix(strings.TrimPrefix(entry, "image: "), ", program: ./cmd/worker}]")
		}
		if got != test.want {
			t.Errorf("%s: the hint names %q, want %q", name, got, test.want)
		}
	}
}

func TestComposeHidesNoFaultOfTheImage(t *testing.T) {
	image := file("Dockerfile", "FROM debian\nCOPY api /bin/\nEXPOSE 80\nCMD api serve")
	const fault = "shell-form error Dockerfile fix"
	replaced := file("compose.yaml", "services: {x: {build: ., command: [api, -v]}}")
	for name, want := range map[string]string{
		replaced + file(".gitlab-ci.yml", "a: {script: [docker build -t r.io/api .]}"): fault,
		replaced + deploys("r.io/one", "r.io/two"):                                     fault,

		file("compose.dev.yaml", "services: {x: {build: ., command: [api, -v]}}"):                     fault,
		file("test/compose.yaml", "services: {x: {build: .., entrypoint: [api]}}"):                    fault,
		file(".devcontainer/compose.yaml", "services: {x: {build: .., command: [api]}}"):              fault,
		file("compose.yaml", "services: {x: {build: ., command: [go, test, ./...]}}"):                 fault,
		file("compose.yaml", "services: {x: {build: ., command: [api], volumes: ['.:/src']}}"):        fault,
		file("compose.yaml", "services: {api-dev: {build: ., command: [api]}}"):                       fault,
		file("compose.yaml", "services: {x: {build: ., command: []}}"):                                fault,
		file("compose.yaml", "services: {x: {build: ., command: [api, serve], restart: always}}"):     "",
		file("compose.yaml", "services: {x: {build: ., entrypoint: [api], restart: unless-stopped}}"): "",
	} {
		if got := findings(check(t, image+name)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestBaseImageOfTheRepository(t *testing.T) {
	rest := file("Makefile", "a:\n\tdocker build -t acme/base:1 base") + file("base/run.sh", "#!/bin/sh\n\"$@\"") + mains("cmd/api")
	const own = "FROM golang AS b\nWORKDIR /src\nCOPY . .\nRUN go build -o /api ./cmd/api\nFROM acme/base:1\n"
	const copied = "COPY --from=b /api /bin/\n"
	for _, test := range []struct{ base, image, want string }{
		{"COPY run.sh /\nENTRYPOINT [\"/run.sh\"]", copied + `CMD ["api"]`, "script-no-exec error base/run.sh fix"},
		{"ONBUILD " + copied + "ONBUILD CMD api", "", "shell-form error base/Dockerfile fix"},
		{"STOPSIGNAL SIGQUIT", copied + `CMD ["api"]`, "stop-signal-mismatch error base/Dockerfile"},
		{"", copied + "CMD api", "shell-form error Dockerfile fix"}, // the base's shell is dash
		{"ONBUILD CMD api", copied + `CMD ["api"]`, ""},
	} {
		result := check(t, rest+file("base/Dockerfile", "FROM debian\n"+test.base)+file("Dockerfile", own+test.image))
		if got := findings(result); got != test.want {
			t.Errorf("%q on %q: got %q, want %q", test.image, test.base, got, test.want)
		}
	}
	circle := file("Makefile", "a:\n\tdocker build -t a a\n\tdocker build -t b b") + file("a/Dockerfile", "FROM b") + file("b/Dockerfile", "FROM a")
	if result := check(t, circle); len(result.Errors) > 0 {
		t.Errorf("images that are built on each other: %v", result.Errors)
	}
}

func TestLocalCommandsAreNotes(t *testing.T) {
	for service, want := range map[string]string{
		"image: golang, command: go run ., working_dir: /src, volumes: ['.:/src']": "launcher-drops-signal note compose.yaml",
		"image: golang, command: go run .":                                         "launcher-drops-signal warning compose.yaml",
		"image: minio/minio, entrypoint: [sh, -c, minio server]":                   "shell-wrapper note compose.yaml fix",
		"image: r.io/billing, entrypoint: [sh, -c, billing serve]":                 "shell-wrapper warning compose.yaml fix",
	} {
		if got := findings(check(t, file("compose.yaml", "services: {x: {"+service+"}}"))); got != want {
			t.Errorf("%s: got %q, want %q", service, got, want)
		}
	}
}

func TestScriptThatRunsOnce(t *testing.T) {
	programs := mains("cmd/api") + file("cmd/sitemap/main.go", "tool")
	const fault = "script-no-exec error run.sh"
	for _, test := range []struct{ script, rest, want string }{
		{"sitemap", "", ""},
		{"sitemap; echo done", file("compose.yaml", "services: {x: {build: .}}"), ""},
		{"api", "", fault + " fix"},
		{"api\nsitemap", "", fault},
		{"while true; do sitemap; done", "", fault},
		{"sitemap", deploys("r.io/shop"), fault + " fix"}, // a Deployment shows that it stays up
	} {
		repo := programs + file("Dockerfile", buildsAll+"CMD [\"./run.sh\"]") + file("run.sh", "#!/bin/sh\n"+test.script) + test.rest
		if got := findings(check(t, repo)); got != test.want {
			t.Errorf("%q with %q: got %q, want %q", test.script, test.rest, got, test.want)
		}
	}
}

func TestStopSignalFix(t *testing.T) {
	const mismatch = "stop-signal-mismatch error Dockerfile"
	image := file("Dockerfile", buildsAll+"STOPSIGNAL SIGQUIT\nCMD [\"api\"]")
	for name, test := range map[string]struct{ repo, want string }{
		"it handles SIGTERM":     {mains("cmd/api"), mismatch + " fix"},
		"it handles only SIGINT": {file("cmd/api/main.go", "signals 2\ndrain 1s"), mismatch},
		"another program needs the signal": {
			mains("cmd/api") + file("cmd/worker/main.go", "signals 3\ndrain 1s") + deploys("r.io/shop", "r.io/shop, command: [worker]"), mismatch,
		},
	} {
		if got := findings(check(t, image+test.repo)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestStart(t *testing.T) {
	result := check(t, mains("cmd/shop")+file("conf/app.yaml", "a: 1")+deploys("r.io/shop, command: [mailer, -v]")+file("Dockerfile", `FROM golang AS b
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -tags prod -ldflags "-X main.wait=5s" -o /out/shop ./cmd/shop
FROM alpine
WORKDIR /srv
COPY --from=b /out/shop /bin/
COPY conf conf
RUN ln -s /bin/shop /bin/mailer`+"\nCMD [\"shop\"]"))
	launch := result.Services[0].Start()
	conf, _ := launch.Files.Read("/srv/conf/app.yaml")
	build := launch.Build
	got := fmt.Sprintln(launch.Name.Text, launch.Args[0].Text, launch.WorkingDir, launch.KeepsRunning, build.Tags, build.NoCgo, build.Variables["main.wait"].Text, conf.Lines)
	if want := "mailer -v /srv true [prod] true 5s [conf/app.yaml:1]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGoEntrypoint(t *testing.T) {
	rest := mains("cmd/api") + deploys("r.io/shop") + file("Dockerfile", buildsAll+"EXPOSE 80\nENTRYPOINT [\"setup\", \"-v\", \"--\"]\nCMD [\"api\", \"-port=80\"]")
	s := check(t, rest+file("cmd/setup/main.go", "tool")).Services[0]
	wrappers := s.Wrappers()
	if s.Program.Dir != "cmd/api" || len(wrappers) != 1 || wrappers[0].Program.Dir != "cmd/setup" {
		t.Fatalf("it runs %s behind %d programs", s.Program, len(wrappers))
	}
	if launch := wrappers[0].Start(); len(launch.Args) != 4 || !launch.KeepsRunning {
		t.Errorf("the entrypoint is started with %+v", launch)
	}
	if s := check(t, rest+file("cmd/setup/main.go", "tool\nalone")).Services[0]; s.Program.Dir != "cmd/setup" || s.Wrapper != nil {
		t.Errorf("an entrypoint that can start no program is taken to run %s", s.Program)
	}
}
