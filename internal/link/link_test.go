package link_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/service"
	st "github.com/gracelint/gracelint/internal/service/servicetest"
)

var file = st.File

func mains(dirs ...string) string {
	var archive string
	for _, dir := range dirs {
		archive += file(strings.TrimPrefix(dir+"/main.go", "./"), "drain 1s")
	}
	return archive
}

func builds(name, pkg string) string { return file(name, st.Dockerfile(pkg, "alpine")) }

func copies(name, binary string) string {
	return file(name, fmt.Sprintf("FROM alpine\nCOPY %s /run/it\nEXPOSE 80\nENTRYPOINT [\"/run/it\"]", binary))
}

// deploys returns a manifest with a Deployment for each container: an image, and perhaps more fields.
func deploys(containers ...string) string {
	var text string
	for i, container := range containers {
		text += st.Deployment(fmt.Sprint("c", i), "image: "+container)
	}
	return file("deploy.yaml", text)
}

// summary returns "Dockerfile program basis" for each container, with - for what is missing.
func summary(result service.Result) []string {
	var links []string
	for _, s := range result.Services {
		text := cmp.Or(s.Dockerfile, "-") + " -"
		if s.Program != nil {
			text = fmt.Sprintf("%s %s %s", cmp.Or(s.Dockerfile, "-"), s.Program.Dir, [...]string{"stated", "name", "elimination"}[s.Basis])
		}
		links = append(links, text)
	}
	return links
}

func TestLinks(t *testing.T) {
	two := mains("cmd/api", "cmd/worker")
	both := two + builds("a.Dockerfile", "./cmd/api") + builds("b.Dockerfile", "./cmd/worker")
	template := file("Dockerfile", strings.Replace(st.Dockerfile("./cmd/$WHICH", "alpine"), "WORKDIR", "ARG WHICH\nWORKDIR", 1))
	made := func(binary string) string {
		return file("Dockerfile", "FROM golang AS b\nWORKDIR /src\nCOPY . .\nRUN make\nFROM alpine\nCOPY --from=b /src/bin/"+binary+" /x\nCMD [\"/x\"]")
	}
	const unlinked = "- -"
	for _, test := range []struct {
		name, repo string
		want       []string
	}{
		{
			"Compose build beats the name",
			both + file("compose.yaml", "services: {x: {image: api, build: {dockerfile: b.Dockerfile}}}"),
			[]string{"b.Dockerfile cmd/worker stated"},
		},
		{
			"Compose's build arguments",
			two + template + file("compose.yaml", "services: {x: {build: {context: ., args: {WHICH: worker}}}}"),
			[]string{"Dockerfile cmd/worker stated"},
		},
		{
			"an image that Compose builds, in a cluster",
			both + file("compose.yaml", "services: {x: {image: r.io/front, build: {dockerfile: a.Dockerfile}}}") + deploys("r.io/front:1"),
			[]string{"a.Dockerfile cmd/api stated", "a.Dockerfile cmd/api stated"},
		},
		{
			"Skaffold, also under another registry",
			both + deploys("front", "r.io/x/back:1") + file("skaffold.yaml",
				"build:\n  artifacts:\n  - {image: front, docker: {dockerfile: a.Dockerfile}}\n---\nbuild: {artifacts: [{image: back, ko: {main: ./cmd/worker}}]}"),
			[]string{"a.Dockerfile cmd/api stated", "- cmd/worker name"},
		},
		{
			"ko, by import path and by folder",
			both + deploys("ko://example.com/acme/shop/cmd/worker", "ko://./cmd/api", "ko://example.org/other/cmd/api"),
			[]string{"- cmd/worker stated", "- cmd/api stated", unlinked},
		},
		{
			"GoReleaser's image and binary",
			two + copies("release.Dockerfile", "till") + deploys("r.io/acme/till:1", "r.io/acme/jobs") + file(".goreleaser.yaml", `project_name: till
builds: [{id: a, main: ./cmd/api}, {id: w, main: ./cmd/worker/main.go, binary: w}]
dockers: [{dockerfile: release.Dockerfile, image_templates: ["r.io/acme/{{ .ProjectName }}:{{ .Tag }}"]}]
kos: [{build: w, bare: true, repositories: [r.io/acme/jobs]}]`),
			[]string{"release.Dockerfile cmd/api stated", "- cmd/worker stated"},
		},
		{
			"docker build in a Makefile",
			both + deploys("r.io/front:1", "r.io/other") + file("Makefile", "REG ?= r.io\nimage:\n\t@docker build -f b.Dockerfile \\\n\t  -t $(REG)/front:$(shell git describe) ."),
			[]string{"b.Dockerfile cmd/worker stated", unlinked},
		},
		{
			"a binary built by make",
			two + made("till") + file("Makefile", "GO := go\nbin/till:\n\t$(GO) build -ldflags \"-X a=$(V)\" -o $@ ./cmd/worker") + file("compose.yaml", "services: {x: {build: .}}"),
			[]string{"Dockerfile cmd/worker stated"},
		},
		{
			"a binary built by make, with its folder's name",
			two + made("worker") + file("compose.yaml", "services: {x: {build: .}}"),
			[]string{"Dockerfile cmd/worker name"},
		},
		{
			"a binary that is copied in, with a platform in its name",
			two + copies("Dockerfile", "dist/worker-linux-amd64") + file("compose.yaml", "services: {x: {build: .}}"),
			[]string{"Dockerfile cmd/worker name"},
		},
		{
			"a binary that is copied in, and one serving program",
			mains("cmd/api") + file("cmd/ctl/main.go", "tool") + copies("Dockerfile", "dist/till") + file("compose.yaml", "services: {x: {build: .}}"),
			[]string{"Dockerfile cmd/api elimination"},
		},
		{
			"a binary from a package is not the program",
			mains("cmd/api") + file("Dockerfile", "FROM alpine\nRUN apk add api\nCMD [\"api\"]") + file("compose.yaml", "services: {x: {build: .}}"),
			[]string{"Dockerfile -"},
		},
		{
			"one Dockerfile for several mains",
			two + template + deploys("r.io/api", "r.io/worker", "r.io/shop"),
			[]string{"Dockerfile cmd/api name", "Dockerfile cmd/worker name", unlinked},
		},
		{
			"a target for each main",
			two + deploys("r.io/api", "r.io/worker") + file("Dockerfile", `FROM golang AS build
WORKDIR /src
COPY . .
RUN go build -o /out/ ./cmd/...
FROM alpine AS api
COPY --from=build /out/api /app
CMD ["/app"]
FROM alpine AS worker
COPY --from=build /out/worker /app
CMD ["/app"]`),
			[]string{"Dockerfile cmd/api name", "Dockerfile cmd/worker name"},
		},
		{
			"the command chooses among an image's binaries",
			two + deploys("r.io/shop", "r.io/shop, command: [/bin/worker]") +
				file("Dockerfile", "FROM golang\nWORKDIR /src\nCOPY . .\nRUN go build -o /bin/api ./cmd/api && go build -o /bin/worker ./cmd/worker\nCMD [\"/bin/api\"]"),
			[]string{"Dockerfile cmd/api name", "Dockerfile cmd/worker name"},
		},
		{
			"the command chooses, with no Dockerfile",
			two + deploys("r.io/api, command: [worker]", "r.io/api, command: [/app]", "r.io/api, command: [/usr/bin/indexer]"),
			[]string{"- cmd/worker name", "- cmd/api name", unlinked},
		},
		{
			"a Go entrypoint in front of the service",
			mains("cmd/api") + file("cmd/setup/main.go", "tool") + deploys("r.io/shop") + file("Dockerfile",
				"FROM golang\nWORKDIR /src\nCOPY . .\nRUN go build -o /bin/api ./cmd/api && go build -o /bin/setup ./cmd/setup\nENTRYPOINT [\"setup\"]\nCMD [\"api\"]"),
			[]string{"Dockerfile cmd/api name"},
		},
		{
			"the Dockerfile's name or folder, whatever the separators",
			two + builds("Dockerfile.store_front", "./cmd/api") + builds("jobs/docker/Dockerfile", "./cmd/worker") + deploys("r.io:5000/store-front@sha256:00", "r.io/jobs:1"),
			[]string{"Dockerfile.store_front cmd/api name", "jobs/docker/Dockerfile cmd/worker name"},
		},
		{
			"a Dockerfile that hides what it starts",
			two + file("api.Dockerfile", "FROM r.io/base\nCMD [\"/start\"]") + deploys("r.io/api"),
			[]string{"api.Dockerfile cmd/api name"},
		},
		{
			"the module comes before its command-line client",
			file("go.mod", "module till.example/v2") + mains("cmd/server") + file("cmd/till/main.go", "tool") + deploys("r.io/till", "r.io/other"),
			[]string{"- cmd/server name", unlinked},
		},
		{
			"the project's name in front, and no other word",
			both + deploys("r.io/shop-api", "r.io/post/post-worker", "r.io/x/payments-api"),
			[]string{"a.Dockerfile cmd/api name", "b.Dockerfile cmd/worker name", unlinked},
		},
		{
			"a word in front of two programs' names",
			two + deploys("r.io/till-api", "r.io/till-worker"),
			[]string{"- cmd/api name", "- cmd/worker name"},
		},
		{
			"the folder around a cmd",
			mains("orders/cmd", "users/cmd/server") + deploys("r.io/orders-svc", "r.io/users"),
			[]string{"- orders/cmd name", "- users/cmd/server name"},
		},
		{
			"an ambiguous name",
			mains("a/api", "b/api", "c", "d") + builds("x/web/Dockerfile", "./c") + builds("y/web/Dockerfile", "./d") + deploys("r.io/api", "r.io/web"),
			[]string{unlinked, unlinked},
		},
		{
			"two Dockerfiles for one program, unless the tag tells",
			mains(".") + builds("alpine/Dockerfile", ".") + builds("distroless/Dockerfile", ".") + builds("Dockerfile.dev", ".") + deploys("r.io/shop:1", "r.io/shop:1-distroless"),
			[]string{"- . name", "distroless/Dockerfile . name"},
		},
		{
			"the only image, beside third parties",
			mains("cmd/api") + builds("Dockerfile", "./cmd/api") + deploys("myapp:latest", "postgres:17", "mirror.example/redis"),
			[]string{"Dockerfile cmd/api elimination", unlinked, unlinked},
		},
		{"no elimination for another maker's product", mains("cmd/api") + deploys("docker.io/login/login"), []string{unlinked}},
		{"no elimination for the Dockerfile of a tool", copies("scripts/notes/Dockerfile", "notes") + deploys("r.io/x"), []string{unlinked}},
		{"the project's only Dockerfile", copies("build/Dockerfile", "it") + deploys("r.io/x"), []string{"build/Dockerfile -"}},
		{
			"a word in front of two Dockerfiles' names",
			copies("src/cart/Dockerfile", "a") + copies("src/till/Dockerfile", "b") + deploys("r.io/demo-store-cart", "r.io/demo-store-till"),
			[]string{"src/cart/Dockerfile -", "src/till/Dockerfile -"},
		},
		{
			"a folder called server belongs to the one above it",
			copies("mail/server/Dockerfile", "a") + deploys("other/server", "r.io/mail-server"),
			[]string{unlinked, "mail/server/Dockerfile -"},
		},
		{
			"a binary called server belongs to its own folder",
			mains("chat/cmd/server", "cmd/api") + copies("greeter/Dockerfile", "bin/server") + deploys("r.io/greeter"),
			[]string{"greeter/Dockerfile -"},
		},
		{"no elimination among two images", mains("cmd/api") + deploys("r.io/one", "r.io/two"), []string{unlinked, unlinked}},
		{"no elimination among two programs", two + deploys("myapp"), []string{unlinked}},
		{"the only image is a third party's", mains("cmd/api") + deploys("bitnami/tool"), []string{unlinked}},
		{
			"a third party's name",
			mains("cmd/registry", "cmd/proxy") + deploys("docker.io/library/registry:2", "cr.l5d.io/linkerd/proxy"),
			[]string{unlinked, unlinked},
		},
		{
			"the third party's own repository",
			file("go.mod", "module github.com/grafana/loki/v3") + mains("cmd/loki", "cmd/canary") + deploys("grafana/loki", "grafana/grafana"),
			[]string{"- cmd/loki name", unlinked},
		},
		{"a placeholder for the registry and the tag", two + deploys(`"${REGISTRY}/api:${TAG}"`, `"r.io/${NAME}"`), []string{"- cmd/api name", unlinked}},
	} {
		t.Run(test.name, func(t *testing.T) {
			result := st.Check(t, st.Input(t, st.Files(test.repo)))
			if got := summary(result); !slices.Equal(got, test.want) || len(result.Errors) > 0 {
				t.Errorf("got %q, want %q; errors %v", got, test.want, result.Errors)
			}
			for _, s := range result.Services {
				if s.Program != nil && (len(s.Evidence) == 0 || !s.Evidence[0].Pos.IsValid()) {
					t.Errorf("%s is linked with no evidence", s.Name)
				}
			}
		})
	}
}

func TestConfiguredLinks(t *testing.T) {
	repo := mains("cmd/api", "cmd/worker") + copies("one.Dockerfile", "dist/one") + builds("two.Dockerfile", "./cmd/worker") + deploys("r.io/api:1", "redis:8")
	for name, test := range map[string]struct {
		links []link.Declared
		want  []string
		error string
	}{
		"beats the name": {links: []link.Declared{{Image: "r.io/api", Program: "cmd/worker"}}, want: []string{"two.Dockerfile cmd/worker stated", "- -"}},
		"all three":      {links: []link.Declared{{Image: "redis", Dockerfile: "one.Dockerfile", Program: "cmd/api"}}, want: []string{"one.Dockerfile cmd/api name", "one.Dockerfile cmd/api stated"}},
		"the tag chooses": {
			links: []link.Declared{{Image: "r.io/api:2", Program: "cmd/api"}, {Image: "r.io/api:1", Dockerfile: "two.Dockerfile"}},
			want:  []string{"two.Dockerfile cmd/worker stated", "- -"},
		},
		"no such program":    {links: []link.Declared{{Image: "x", Program: "cmd/nope"}}, want: []string{"- cmd/api name", "- -"}, error: "no Go program in cmd/nope"},
		"no such Dockerfile": {links: []link.Declared{{Image: "x", Dockerfile: "nope"}}, want: []string{"- cmd/api name", "- -"}, error: "no Dockerfile nope"},
	} {
		in := st.Input(t, st.Files(repo))
		in.Links = test.links
		result := st.Check(t, in)
		if got := summary(result); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		if got := fmt.Sprint(result.Errors); !strings.Contains(got, cmp.Or(test.error, "[]")) {
			t.Errorf("%s: errors %s, want %q", name, got, test.error)
		}
	}
}

func TestUnlinkedProgramsAreSkipped(t *testing.T) {
	programs := mains("cmd/api", "cmd/worker") + file("cmd/ctl/main.go", "tool")
	skipped := st.Check(t, st.Input(t, st.Files(programs+deploys("r.io/api", "r.io/Jobs:1", "redis")))).Skipped
	if len(skipped) != 1 || skipped[0].Pos.File != "cmd/worker/main.go" || !strings.HasSuffix(skipped[0].Remedy, "links: [{image: r.io/jobs, program: ./cmd/worker}]") {
		t.Errorf("got %v", skipped)
	}
	skipped = st.Check(t, st.Input(t, st.Files(programs+deploys("r.io/api", "r.io/billing", "r.io/mail-worker-pool")))).Skipped
	if len(skipped) != 1 || !strings.Contains(skipped[0].Remedy, "{image: r.io/mail-worker-pool,") {
		t.Errorf("with an image that shares a word with the program, got %v", skipped)
	}
	if skipped := st.Check(t, st.Input(t, st.Files(programs+deploys("r.io/api", "redis")))).Skipped; len(skipped) > 0 {
		t.Errorf("with no unlinked container of the repository's own, got %v", skipped)
	}
}

func TestBrokenFilesAreNamedOnce(t *testing.T) {
	result := st.Check(t, st.Input(t, st.Files(mains("cmd/api")+file("Dockerfile", "FORM alpine")+file("skaffold.yaml", "build: {artifacts: 3}")+
		file("compose.yaml", "services: {a: {build: .}, b: {build: .}, c: {build: gone}}"))))
	if len(result.Errors) != 1 || result.Errors[0].Pos.File != "Dockerfile" {
		t.Errorf("errors: %v", result.Errors)
	}
	for _, want := range []string{"there is no gone/Dockerfile", "not read for links"} {
		if got := fmt.Sprint(result.Skipped); strings.Count(got, want) != 1 {
			t.Errorf("skipped %s, want %q once", got, want)
		}
	}
}
