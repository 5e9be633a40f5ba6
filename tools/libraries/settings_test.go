package libraries

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var linter = flag.String("gracelint", "", "the binary to test; by default it is built")

// A launch starts one case of testdata/settings.
type launch struct {
	name string
	// line has variables and then arguments, as in a shell.
	line  string
	files files
}

type files map[string]string

var (
	httpYAML = files{"app.yaml": "http:\n  drain: 11s\nstop_seconds: 30\n"}
	httpTOML = files{"app.toml": "[HTTP]\nDrain = '12s'\n"}
	fullTOML = files{"app.toml": "pause = '1s'\nstop_seconds = 2\nsteps = ['4s', '8s']\n[named]\na = '16s'\n"}
)

var launches = []launch{
	{"flag", "", nil},
	{"flag", "-v --drain 9s -extra=20s", nil},
	{"flag", "-drain=9s serve -drain=20s", nil},
	{"pflag", "", nil},
	{"pflag", "-vd40s --steps 3s,4s --steps=5s", nil},
	{"pflag", "word --linger -d=9s -- --drain=1s", nil},
	{"cobra", "serve", nil},
	{"cobra", "--wait 20s s -d 7s", nil},
	{"kingpin", "", nil},
	{"kingpin", "DRAIN=7s MY_APP_WEB_WAIT=20s --no-linger serve", nil},
	{"kingpin", "DRAIN=7s serve -d9s", nil},
	{"kingpin", "other --seconds 12", nil},
	{"kingpin-global", "--drain=14s", nil},
	{"kong", "", nil},
	{"kong", "DRAIN=20s HTTP_IDLE=3s serve --no-linger", nil},
	{"kong", "DRAIN=20s serve -d 5s --http.idle-wait=2s", nil},
	{"kong-variables", "APP_DRAIN_TIMEOUT=17s", nil},
	{"go-flags", "serve", nil},
	{"go-flags", "STEPS=20s,40s WEB_WAIT=1s serve -d3s", nil},
	{"go-flags", "STEPS=20s --step 4s --step=8s --web.wait 100s serve", nil},
	{"urfave-v2", "--drain 2s serve", nil},
	{"urfave-v2", "EXTRA=3 serve -d 9s", nil},
	{"urfave-v3", "--drain 2s serve", nil},
	{"urfave-v3", "EXTRA=30s serve --drain 9s", nil},
	{"fx", "", nil},

	{"yaml", "", nil},
	{"yaml", "PAUSE=1s", files{"app.yaml": "pause: ${PAUSE}\nhttp: {drain: 4}\nsteps: [&s 8s, *s]\nnamed: {a: 32s}\nignored: 9s\n"}},
	{"yaml", "", files{"app.yaml": "\ufeffbase: &b {drain: 4s, wait: 8}\r\nhttp:\r\n  <<: *b\r\n  wait: 16s\r\nPause: 1s\r\n"}},
	{"yaml-over-embedded", "", nil},
	{"yaml-over-embedded", "", files{"app.yaml": "pause: 7s\n"}},
	{"json", "", files{"app.json": `{"PAUSE": "1s", "stop_seconds": 2, "http": {"drain": 4}, "steps": ["8s"], "named": {"a": "16s"}}`}},
	{"json", "", files{"app.json": `{"http": {"drain": "4s", "wait": "8s"}, "steps": null}`}},
	{"json-local-type", "", files{"app.json": `{"drainSeconds": 2.5}`}},
	{"toml", "", fullTOML},
	{"go-toml", "", fullTOML},
	{"godotenv", "", nil},
	{"godotenv", "B=2s", files{".env": "export A='10s' # long\nB=20s\n"}},
	{"godotenv", "B=2s", files{"local.env": "A=4s\n", ".env": "A=10s\n", "forced.env": "B=30s\n"}},
	{"own-dotenv", "", files{".env": "# times\r\nA=13s\r\n"}},
	{"cleanenv", "", files{"app.yaml": "drain: 8s\n"}},
	{"cleanenv", "DRAIN=2s", files{"app.yaml": "drain: 8s\nwait: 20s\n"}},
	{"file-then-variables", "", files{"app.yaml": "drain: 10s\nwait: 100s\n"}},
	{"file-then-variables", "DRAIN=7s WAIT=30s", files{"app.yaml": "drain: 10s\nwait: 100s\n"}},
	{"file-then-variables", "", files{"app.yaml": "wait: 100s\n"}},
	{"yaml-to-json", "", httpYAML},
	{"envconfig", "", nil},
	{"envconfig", "APP_HTTP_DRAIN_FOR=9 APP_WAIT=20s", nil},
	{"caarlos0", "", nil},
	{"caarlos0", "APP_HTTP_DRAIN=9s APP_STEPS=1s,30s HTTP_DRAIN=1s", nil},

	{"viper", "", nil},
	{"viper", "", httpYAML},
	{"viper", "APP_HTTP_DRAIN=5s APP_STOP_SECONDS=7", httpTOML},
	{"viper", "APP_HTTP_DRAIN=5s --http.drain=6s", httpYAML},
	{"viper-unmarshal", "APP_STOP_SECONDS=7 APP_HTTP_WAIT=9s", nil},
	{"viper-unmarshal", "APP_STOP_SECONDS=7", httpYAML},
	{"viper-bind-struct", "APP_STOP_SECONDS=7", nil},
	{"viper-key", "APP_HTTP_DRAIN=5s", httpYAML},
	{"viper-sub", "", httpTOML},
	{"viper-sub", "APP_HTTP_DRAIN=5s", httpTOML},
	{"viper-hook", "", files{"app.env": "HOLD=21s\n"}},
	{"koanf", "", nil},
	{"koanf", "APP_HTTP__WAIT=9s", httpYAML},
	{"koanf-unmarshal", "APP_STOP_SECONDS=7", httpYAML},
	{"koanf-unmarshal", "APP_HTTP__DRAIN=5s --http.drain=6s", nil},
}

func (l launch) split() (env, args []string) {
	env, args = []string{"CASE=" + l.name}, strings.Fields(l.line)
	for len(args) > 0 && args[0][0] >= 'A' && args[0][0] <= 'Z' {
		env, args = append(env, args[0]), args[1:]
	}
	return env, args
}

// Each launch is run with the real libraries, and linted as a service of a Compose file. The budget must be what the run read.
func TestSettingsAreThoseOfTheRealLibraries(t *testing.T) {
	root, bin := t.TempDir(), t.TempDir()
	if err := os.CopyFS(root, os.DirFS("testdata/settings")); err != nil {
		t.Fatal(err)
	}
	type service struct {
		Build       string   `json:"build"`
		Command     []string `json:"command,omitempty"`
		Environment []string `json:"environment"`
		Volumes     []string `json:"volumes,omitempty"`
	}
	services := map[string]service{}
	for i, l := range launches {
		name := fmt.Sprint(l.name, "-", i)
		s := service{Build: "."}
		s.Environment, s.Command = l.split()
		if err := os.Mkdir(filepath.Join(root, name), 0o755); err != nil {
			t.Fatal(err)
		}
		for file, text := range l.files {
			write(t, filepath.Join(root, name, file), []byte(text))
			s.Volumes = append(s.Volumes, fmt.Sprintf("./%s/%s:/work/%[2]s", name, file))
		}
		services[name] = s
	}
	compose, err := json.Marshal(map[string]map[string]service{"services": services})
	if err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(root, "compose.yaml"), compose)

	output(t, "testdata/settings", nil, "go", "build", "-ldflags=-w", "-buildvcs=false", "-o", bin, ".")
	if *linter == "" {
		output(t, "../..", nil, "go", "build", "-o", bin, "./cmd/gracelint")
		*linter = filepath.Join(bin, "gracelint")
	}
	var report struct {
		Services []struct {
			Name          string
			BudgetSeconds float64
			Reasons       []struct{ Reason string }
		}
	}
	if err := json.Unmarshal(output(t, root, nil, *linter, "services", "--format", "json"), &report); err != nil || len(report.Services) != len(launches) {
		t.Fatalf("%d services for %d launches: %v", len(report.Services), len(launches), err)
	}
	for _, got := range report.Services {
		t.Run(got.Name, func(t *testing.T) {
			s := services[got.Name]
			printed := output(t, filepath.Join(root, got.Name), append(s.Environment, "PRINT=1"), filepath.Join(bin, "settings"), s.Command...)
			want, err := time.ParseDuration(strings.TrimSpace(string(printed)))
			if err != nil || want.Seconds() != got.BudgetSeconds || len(got.Reasons) > 0 {
				t.Errorf("with %q %q the program read %q, but the budget is %vs %v", s.Environment, s.Command, printed, got.BudgetSeconds, got.Reasons)
			}
		})
	}
}

func write(t *testing.T, name string, data []byte) {
	t.Helper()
	if err := os.WriteFile(name, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

// output runs a command. With a nil env, it gets the test's.
func output(t *testing.T, dir string, env []string, name string, args ...string) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, &stderr)
	}
	return out
}
