package recipe

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func read(name, text string) *Book {
	return Read(fstest.MapFS{name: {Data: []byte(text)}}, []string{name})
}

func describe(book *Book) []string {
	var all []string
	for _, i := range book.Images {
		all = append(all, fmt.Sprintf("%d: %s = %s in %s %s %v", i.Pos.Line, i.Name, i.Dockerfile, i.Context, i.Target, i.Args))
	}
	for _, b := range book.Binaries {
		all = append(all, fmt.Sprintf("%d: %s = %s", b.Pos.Line, b.Name, b.Package.Folder()))
	}
	return all
}

func TestMakefile(t *testing.T) {
	const text = `APP := till # the name
APP ?= other
FLAGS = -tags netgo -ldflags '-s -w'
ifdef X
KIND = a
else
KIND = b
endif
bin/$(APP):
	CGO_ENABLED=0 go build $(FLAGS) $(UNSET) -o $@ cmd/api/main.go
	cd tools && go build -o ../bin/gen
	go build -o bin/ ./...
	-docker buildx build .. --target=final --build-arg KIND=$(KIND) \
	    --build-arg APP=${APP} -t "r.io/$(APP):$$TAG"
	echo "an unclosed build
`
	want := []string{
		"13: r.io/till:" + Placeholder + " = Dockerfile in . final map[APP:till]",
		"10: till = svc/cmd/api",
		"11: gen = svc/tools",
		"12:  = svc/...",
	}
	for _, text := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		if got := describe(read("svc/Makefile", text)); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSkaffold(t *testing.T) {
	got := describe(read("ops/skaffold.yaml", `build:
  artifacts:
  - image: a
    context: ../a
    kaniko: {target: run, buildArgs: {N: 1, T: "{{.TAG}}", E: null}}
  - {image: b, jib: {}}
profiles:
- build: {artifacts: [{image: a, docker: {dockerfile: Dockerfile.debug}}, {image: c}]}
`))
	if want := []string{"3: a = a/Dockerfile in a run map[N:1]", "8: c = ops/Dockerfile in ops  map[]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKoBase(t *testing.T) {
	book := read("svc/.ko.yaml", "defaultBaseImage: alpine\nbaseImageOverrides: {m/cmd/b: debian}")
	base := func(dir, importPath string) string {
		image, _ := book.Ko(dir, importPath)
		return image
	}
	got := []string{base("svc/cmd/a", "m/cmd/a"), base("svc/cmd/b", "m/cmd/b"), base("other", "m/other")}
	if want := []string{"alpine", "debian", defaultKoBase}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLimits(t *testing.T) {
	doubling := "V0 =\n"
	for i := range 60 {
		doubling += fmt.Sprintf("V%d = $(V%d)$(V%[2]d)\n", i+1, i)
	}
	for text, want := range map[string]string{
		doubling + "a:\n\tgo build -o $(V60)": "limit of 100000 expansions",
		strings.Repeat("#", MaxFileSize+1):    "limit of 1 MiB",
		"A = $(A)\na:\n\tgo build -o $(A) $(": "[]",
	} {
		if got := fmt.Sprint(read("Makefile", text).Skipped); !strings.Contains(got, want) {
			t.Errorf("skipped %s, want %q", got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("A = b\nx:\n\tdocker build -t $(A) . && go build -o $@")
	f.Add("builds: [{main: .}]\nbuild: {artifacts: [{image: a}]}")
	f.Add("jobs: {a: {strategy: {matrix: {s: [a], include: [{t: b}]}}, steps: [{run: 'docker build -t ${{ matrix.s }} .'}, {uses: docker/build-push-action@v6, with: {tags: a}}]}}")
	f.Add(".t: {script: ['docker build -t $N .']}\na: {extends: .t, parallel: {matrix: [{N: [a, b]}]}}")
	f.Add("variable \"V\" { default = \"a\" }\ntarget \"t\" {\nmatrix = { s = [V] }\nname = s\ninherits = [\"t\"]\ntags = [for x in [s] : format(\"%s\", x)]\n}")
	f.Add("def f(n, d='x'):\n  docker_build('r/%s' % n, '.', dockerfile='{}'.format(d))\nfor k, v in {'a': 'b'}.items():\n  f(k, v)\nlocal(['go', 'build'])")
	f.Add("cd \"$(dirname $0)\"; for s in a b; do docker build -t $s -f $s.image .; done; sed s/IMAGE/a/; ko build -B ./a")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{
			"Makefile", "skaffold.yaml", ".goreleaser.yaml", ".ko.yaml", ".github/workflows/a.yml", ".gitlab-ci.yml", "docker-bake.hcl", "docker-bake.json", "Tiltfile", "a.sh",
		} {
			for _, image := range read(name, text).Images {
				if image.Pos.File != name {
					t.Errorf("%+v is not placed in %s", image, name)
				}
			}
		}
	})
}
