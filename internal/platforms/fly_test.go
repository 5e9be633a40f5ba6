package platforms

import (
	"strings"
	"testing"
)

const (
	flyHead = "app = \"api\"\n"
	built   = " build=Dockerfile default:SIGINT"
)

var flyReads = []readTest{
	{"default", flyHead, "api default:5s" + built},
	{"a number", flyHead + "kill_timeout = 30.9\nkill_signal = 'SIGTERM'", "api 30s@2 build=Dockerfile SIGTERM@3"},
	{"a duration", flyHead + `kill_timeout = "1m30s"`, "api 1m30s@2" + built},
	{"the maximum", flyHead + `kill_timeout = "24h"`, "api 5m0s@2 capped" + built},
	{"below a table", flyHead + "[[services]]\nkill_timeout = 30\nkill_signal = \"SIGTERM\"", "api default:5s overlooked@3" + built + " overlooked@4"},
	{"experimental", flyHead + "[experimental]\nkill_timeout = 30\nentrypoint = \"/init\"\ncmd = [\"a\", \"b\"]", "api 30s@3 build=Dockerfile entrypoint=[/init] args=[a|b] default:SIGINT"},
	{"exec", flyHead + "experimental = {exec = [\"/api\"], cmd = \"a\"}", "api default:5s build=Dockerfile entrypoint=[/api] default:SIGINT"},
	{"processes", flyHead + "env.A = 1\n[processes]\nweb = \"/api -name 'a b' && x\"\nworker = \"\"",
		"web default:5s build=Dockerfile args=[/api|-name|a b|&&|x] A=1 default:SIGINT\nworker default:5s build=Dockerfile A=1 default:SIGINT"},
	{"files", flyHead + "[[files]]\nguest_path = \"/a\"\nlocal_path = \"ci/app.docker\"\n[[files]]\nguest_path = \"/b\"\nlocal_path = \"../x\"",
		"api default:5s build=Dockerfile /a<ci/app.docker default:SIGINT"},
	{"no name", "kill_timeout = 9", "fly.toml 9s@1" + built},
	{"an image", flyHead + "[build]\nimage = \"shop/api\"", "api default:5s image=shop/api default:SIGINT"},
	{"a target", flyHead + "[build]\ndockerfile = \"ci/app.docker\"\nbuild-target = \"run\"", "api default:5s build=ci/app.docker run default:SIGINT"},
	{"buildpacks", flyHead + "[build]\nbuilder = \"paketobuildpacks/builder\"", "api default:5s build=./ default:SIGINT"},
	{"a Dockerfile outside the repository", flyHead + "[build]\ndockerfile = \"../Dockerfile\"", "api default:5s build=./ default:SIGINT"},
	{"a placeholder", flyHead + `kill_timeout = "${KILL}"`, "api unknown" + built + "\nskip fly.toml:2: kill_timeout has no value"},

	{"a number in quotes", flyHead + `kill_timeout = "30"`, "api unknown" + built + "\nerror fly.toml:2: Fly.io refuses"},
	{"no signal", flyHead + `kill_signal = "STOPIT"`, "api default:5s build=Dockerfile STOPIT@2\nerror fly.toml:2: Fly.io refuses"},
	{"an open string", flyHead + "kill_signal = \"SIGTERM\nkill_timeout = 30", "error fly.toml:2: invalid TOML"},
	{"a key twice", flyHead + "\n" + flyHead, "error fly.toml:3: invalid TOML"},
	{"a template", flyHead + "kill_timeout = {{ .Kill }}", "skip fly.toml:2: this file is another tool's template"},
	{"too many keys", strings.Repeat("a.", MaxTOMLKeys) + "a = 1", "skip fly.toml: the file has more keys"},
	{"empty", "# to do\n", ""},
}

var flyFixes = []readTest{
	{"a number", flyHead + "kill_timeout = 5 # why\n", flyHead + "kill_timeout = 25 # why\n"},
	{"a duration", flyHead + "kill_timeout = '5s'\n", flyHead + "kill_timeout = '25s'\n"},
	{"added", flyHead + "[env]\n", flyHead + "kill_timeout = 25\n[env]\n"},
	{"with no app", "[env]\n", "kill_timeout = 25\n[env]\n"},
}

func TestFly(t *testing.T) {
	runReadTests(t, "fly.toml", files{"Dockerfile": "", "ci/app.docker": ""}, flyReads)
	runFixTests(t, "fly.toml", flyFixes)
}

func TestFlyFilesOfOtherNames(t *testing.T) {
	const want = "api default:5s" + built
	for name, test := range map[string]struct{ text, want string }{
		"deploy/fly.staging.toml": {flyHead, want},
		"deploy/staging.toml":     {flyHead + `primary_region = "ams"`, want},
		"fly.json":                {`{"app": "api", "primary_region": "ams"}`, want},
		"fly.yaml":                {"app: api\nprimary_region: ams", want},
		"fly.toml.tmpl":           {flyHead, want},
		"fly.toml.j2":             {"{# a #}\n" + flyHead, "skip fly.toml.j2:1: this file is another tool's template"},
		"flyway.toml":             {flyHead, ""},
		"config.toml":             {"app = [", ""},
		"on-the-fly.toml":         {"speed = 1", ""},
	} {
		if got := describe(read(t, files{name: test.text, "Dockerfile": ""})); !matches(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func FuzzFly(f *testing.F) { fuzz(f, "fly.toml", flyReads, flyFixes) }
