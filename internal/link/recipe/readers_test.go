package recipe

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"
)

type imagesCase struct {
	name, archive string
	want          []string
}

// checkImages holds each case to its images, as "name = Dockerfile target args" with ? for a placeholder, also with CRLF.
func checkImages(t *testing.T, cases []imagesCase) {
	t.Helper()
	for _, c := range cases {
		for _, newline := range []string{"\n", "\r\n"} {
			fsys := fstest.MapFS{"go.mod": {Data: []byte("module github.com/acme/shop/v2\n")}}
			for _, f := range txtar.Parse([]byte(c.archive)).Files {
				fsys[f.Name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(string(f.Data), "\n", newline))}
			}
			book := Read(fsys, slices.Sorted(maps.Keys(fsys)))
			var got []string
			for _, i := range book.Images {
				text := fmt.Sprintln(i.Name, "=", i.Dockerfile, i.Package.Spec, i.Target, strings.Trim(strings.TrimPrefix(fmt.Sprint(i.Args), "map"), "[]"))
				got = append(got, strings.ReplaceAll(strings.Join(strings.Fields(text), " "), Placeholder, "?"))
			}
			slices.Sort(got)
			if got = slices.Compact(got); !slices.Equal(got, c.want) || len(book.Skipped) > 0 {
				t.Errorf("%s, with %q: got %q, want %q; skipped %v", c.name, newline, got, c.want, book.Skipped)
			}
		}
	}
}

func TestGitHub(t *testing.T) {
	const file = "-- .github/workflows/release.yml --\n"
	checkImages(t, []imagesCase{
		{"a matrix with metadata-action", file + `env: {REGISTRY: ghcr.io}
jobs:
  images:
    strategy:
      matrix:
        include:
          - {name: front, dir: cmd/web}
          - {name: back, dir: cmd/staff}
    steps:
      - id: meta
        uses: docker/metadata-action@v5
        with:
          images: ${{ env.REGISTRY }}/${{ github.repository }}/${{ matrix.name }}
      - uses: docker/build-push-action@v6
        with:
          context: ${{ matrix.dir }}
          target: run
          tags: ${{ steps.meta.outputs.tags }}
          build-args: |
            WHICH=${{ matrix.name }}
            SHA=${{ github.sha }}
`, []string{"ghcr.io/acme/shop/back = cmd/staff/Dockerfile run WHICH:back", "ghcr.io/acme/shop/front = cmd/web/Dockerfile run WHICH:front"}},
		{"a command in a folder, with a variable of an earlier step", file + `jobs:
  image:
    steps:
      - run: echo "NAME=front" >> "$GITHUB_ENV"
      - working-directory: web
        run: docker build -t ${{ secrets.REGISTRY }}/$NAME:$GITHUB_SHA .
`, []string{"?/front:? = web/Dockerfile"}},
		{"a workflow and an action that are called", file + `jobs:
  a: {uses: ./.github/workflows/shared/image.yml, with: {name: front}}
-- .github/workflows/shared/image.yml --
on: {workflow_call: {inputs: {name: {type: string}, file: {default: web.image}}}}
jobs:
  b:
    steps:
      - {uses: ./.github/actions/push, with: {tag: "r.io/${{ inputs.name }}", from: "${{ inputs.file }}"}}
-- .github/actions/push/action.yml --
runs:
  steps:
    - {uses: docker/build-push-action@v6, with: {file: "${{ inputs.from }}", tags: "${{ inputs.tag }}"}}
`, []string{"r.io/front = web.image"}},
		{"make with a variable", file + `jobs:
  a: {steps: [{run: make image IMG=r.io/front}, {run: make test-image IMG=r.io/probe}]}
-- Makefile --
image test-image:
	docker build -t $(IMG) .
`, []string{"? = Dockerfile", "r.io/front = Dockerfile"}},
		{"names for Bake's targets", file + `jobs:
  a:
    steps:
      - {uses: docker/metadata-action@v5, with: {images: r.io/front}}
      - {uses: docker/bake-action@v6, with: {targets: web}}
-- docker-bake.hcl --
target "web" { dockerfile = "web.image" }
`, []string{"= web.image", "r.io/front = web.image"}},
	})
}

func TestGitLab(t *testing.T) {
	const file = "-- .gitlab-ci.yml --\n"
	checkImages(t, []imagesCase{
		{"kaniko in a template that jobs extend", file + `include: [{local: /ci/build.yml}]
front: {extends: .build, variables: {NAME: front, DIR: cmd/web}}
-- ci/build.yml --
.build:
  variables: {IMAGE: $CI_REGISTRY_IMAGE/$NAME}
  script:
    - >-
      /kaniko/executor --context $CI_PROJECT_DIR --dockerfile $CI_PROJECT_DIR/$DIR/Dockerfile
      --destination $IMAGE:$CI_COMMIT_SHA
`, []string{"?/acme/shop/front:? = cmd/web/Dockerfile"}},
		{"a matrix and a reference", file + `.steps:
  script: ["buildah bud --build-arg WHICH=$S -t r.io/$S ."]
images:
  parallel: {matrix: [{S: [a, b]}]}
  script: [!reference [.steps, script]]
`, []string{"r.io/a = Dockerfile WHICH:a", "r.io/b = Dockerfile WHICH:b"}},
	})
}

func TestBake(t *testing.T) {
	checkImages(t, []imagesCase{
		{"a matrix, a function and a parent", `-- docker-bake.hcl --
variable "REGISTRY" { default = "r.io" }
function "tag" {
  params = [name]
  result = ["${REGISTRY}/${name}:${timestamp()}"]
}
target "_base" { target = "run" }
target "all" {
  inherits = ["_base"]
  name     = item.image
  matrix   = { item = [{ image = "front", dir = "web" }, { image = "back", dir = "staff" }] }
  context  = "cmd/${item.dir}"
  tags     = tag(item.image)
}
`, []string{"= Dockerfile run", "r.io/back:? = cmd/staff/Dockerfile run", "r.io/front:? = cmd/web/Dockerfile run"}},
		{"JSON", `-- docker-bake.json --
{"target": {"web": {"args": {"WHICH": "web"}, "tags": ["r.io/front"]}}}
`, []string{"r.io/front = Dockerfile WHICH:web"}},
	})
}

func TestTilt(t *testing.T) {
	checkImages(t, []imagesCase{
		{"a function in a loop", `-- ops/Tiltfile --
registry = os.getenv('REGISTRY', 'r.io')
def service(name, folder):
    docker_build('%s/%s' % (registry, name), '..', dockerfile='../cmd/{}/Dockerfile'.format(folder), build_args={'WHICH': folder})
for name, folder in {'front': 'web'}.items():
    service(name, folder)
custom_build('r.io/back', 'docker build -t $EXPECTED_REF -f staff.image .', ['.'])
ko_build('r.io/jobs', './jobs')
`, []string{"r.io/back = ops/staff.image", "r.io/front = cmd/web/Dockerfile WHICH:web", "r.io/jobs = ./jobs"}},
	})
}

func TestScriptsAndRenames(t *testing.T) {
	checkImages(t, []imagesCase{
		{"run from the root", "-- ops/build.sh --\ndocker build -t a -f ops/Dockerfile .\n-- ops/Dockerfile --\n", []string{"a = ops/Dockerfile"}},
		{"run beside its Dockerfile", "-- ops/build.sh --\ndocker build -t a .\n-- ops/Dockerfile --\n", []string{"a = ops/Dockerfile"}},
		{"a word that make replaces in a manifest", `-- Makefile --
IMG ?= r.io/front:1
image:
	docker build -t $(IMG) .
deploy:
	cd config && kustomize edit set image controller=$(IMG)
	sed -e 's|PICTURE|$(IMG)|' deploy.yaml
`, []string{"${IMG} = Dockerfile", "PICTURE = Dockerfile", "controller = Dockerfile", "r.io/front:1 = Dockerfile"}},
		{"GoReleaser's own variables", `-- .goreleaser.yaml --
env: [REGISTRY=r.io]
dockers: [{image_templates: ["{{ .Env.REGISTRY }}/front:{{ .Tag }}", "ghcr.io/{{ .Env.GITHUB_REPOSITORY }}"]}]
`, []string{"ghcr.io/acme/shop = Dockerfile", "r.io/front:? = Dockerfile"}},
	})
}

func TestCostlyBuildFilesEnd(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"docker-bake.hcl":         {"a = " + strings.Repeat("(", 10_000), "limit of 64 levels"},
		"Tiltfile":                {"def f():\n  f()\n  f()\nf()", "limit of 2000000 steps"},
		".gitlab-ci.yml":          {"a: {extends: [a, a, a, a, a, a, a, a], script: [make]}", "limit of 2000000 steps"},
		".github/workflows/a.yml": {"jobs: [", "not read for links"},
	} {
		if got := fmt.Sprint(read(name, c.text).Skipped); !strings.Contains(got, c.want) {
			t.Errorf("%s: skipped %s, want %q", name, got, c.want)
		}
	}
}
