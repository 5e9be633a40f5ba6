package main

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/caarlos0/env/v11"
	"github.com/creasty/defaults"
	"github.com/ilyakaznacheev/cleanenv"
	"github.com/joho/godotenv"
	"github.com/kelseyhightower/envconfig"
	pelletier "github.com/pelletier/go-toml/v2"
	sethvargo "github.com/sethvargo/go-envconfig"
	"gopkg.in/yaml.v3"
	viajson "sigs.k8s.io/yaml"
)

//go:embed defaults
var embedded embed.FS

// either reads itself from text or from a number of seconds.
type either time.Duration

func (e *either) UnmarshalJSON(b []byte) error {
	var v any
	if err := json.Unmarshal(b, &v); err != nil {
		return err
	}
	switch v := v.(type) {
	case float64:
		*e = either(time.Duration(v) * time.Second)
		return nil
	case string:
		d, err := time.ParseDuration(v)
		*e = either(d)
		return err
	}
	return errors.New("no duration")
}

func (e *either) UnmarshalYAML(node *yaml.Node) error {
	var n int
	if node.Decode(&n) == nil {
		*e = either(time.Duration(n) * time.Second)
		return nil
	}
	d, err := time.ParseDuration(node.Value)
	*e = either(d)
	return err
}

// section gives itself defaults.
type section struct {
	Drain, Wait either
}

func (s *section) UnmarshalYAML(decode func(any) error) error {
	type plain section
	*s = section{Wait: either(time.Minute)}
	return decode((*plain)(s))
}

func (s *section) UnmarshalJSON(b []byte) error {
	type plain section
	p := plain{Wait: either(time.Minute)}
	err := json.Unmarshal(b, &p)
	*s = section(p)
	return err
}

type Common struct {
	Pause text `json:"pause" yaml:"pause" toml:"pause"`
}

type file struct {
	Common  `yaml:",inline"`
	HTTP    *section        `json:"http" toml:"-"`
	Seconds int             `json:"stop_seconds" yaml:"stop_seconds" toml:"stop_seconds"`
	Steps   []text          `json:"steps"`
	Named   map[string]text `json:"named"`
	Ignored text            `json:"-" yaml:"-" toml:"-"`
}

func (f *file) total() time.Duration {
	total := f.Pause.Duration + time.Duration(f.Seconds)*time.Second + f.Named["a"].Duration + f.Ignored.Duration
	if f.HTTP != nil {
		total += time.Duration(f.HTTP.Drain + f.HTTP.Wait)
	}
	for _, step := range f.Steps {
		total += step.Duration
	}
	return total
}

func durationIn(name string) time.Duration {
	if d, err := time.ParseDuration(os.Getenv(name)); err == nil {
		return d
	}
	return time.Second
}

func init() {
	cases["yaml"] = func() time.Duration {
		f := &file{Seconds: 2}
		data, err := os.ReadFile("app.yaml")
		if errors.Is(err, fs.ErrNotExist) {
			return f.total()
		}
		must(err)
		must(yaml.Unmarshal([]byte(os.ExpandEnv(string(data))), f))
		return f.total()
	}
	cases["yaml-over-embedded"] = func() time.Duration {
		var f *file
		data, err := embedded.ReadFile("defaults/app.yaml")
		must(err)
		must(yaml.NewDecoder(bytes.NewReader(data)).Decode(&f))
		if _, err := os.Stat("app.yaml"); !os.IsNotExist(err) {
			opened, err := os.Open("app.yaml")
			must(err)
			defer opened.Close()
			must(yaml.NewDecoder(opened).Decode(f))
		}
		return f.total()
	}
	cases["json"] = func() time.Duration {
		var f file
		opened, err := os.Open("app.json")
		must(err)
		data, err := io.ReadAll(opened)
		must(err)
		must(json.Unmarshal(data, &f))
		return f.total()
	}
	cases["json-local-type"] = func() time.Duration {
		type local struct{ DrainSeconds float64 }
		l := local{DrainSeconds: 1}
		data, _ := os.ReadFile("app.json")
		must(json.Unmarshal(data, &l))
		return time.Duration(l.DrainSeconds * float64(time.Second))
	}
	cases["toml"] = func() time.Duration {
		var f file
		_, err := toml.DecodeFile("app.toml", &f)
		must(err)
		return f.total()
	}
	cases["go-toml"] = func() time.Duration {
		var f file
		data, err := os.ReadFile("app.toml")
		must(err)
		must(pelletier.Unmarshal(data, &f))
		return f.total()
	}
	cases["godotenv"] = func() time.Duration {
		_ = godotenv.Load("local.env")
		_ = godotenv.Load()
		_ = godotenv.Overload("forced.env")
		return durationIn("A") + durationIn("B")
	}
	cases["own-dotenv"] = func() time.Duration {
		opened, err := os.Open(".env")
		must(err)
		for lines := bufio.NewScanner(opened); lines.Scan(); {
			if name, value, ok := strings.Cut(lines.Text(), "="); ok {
				os.Setenv(name, strings.TrimSpace(value))
			}
		}
		return durationIn("A")
	}
	cases["cleanenv"] = func() time.Duration {
		var c struct {
			Drain time.Duration `yaml:"drain" env:"DRAIN" env-default:"3s"`
			Wait  time.Duration `yaml:"wait" env:"WAIT" env-default:"1m"`
		}
		must(cleanenv.ReadConfig("app.yaml", &c))
		return c.Drain + c.Wait
	}
	cases["file-then-variables"] = func() time.Duration {
		var c struct {
			Drain time.Duration `envDefault:"1s" env:"DRAIN"`
			Wait  time.Duration `env:"WAIT"`
		}
		var kept struct {
			Drain time.Duration `env:"DRAIN, default=2s"`
			Wait  time.Duration `env:"WAIT, overwrite"`
		}
		var filled struct {
			Drain time.Duration `default:"4s"`
		}
		data, err := os.ReadFile("app.yaml")
		must(errors.Join(err, yaml.Unmarshal(data, &c), yaml.Unmarshal(data, &kept), yaml.Unmarshal(data, &filled)))
		must(errors.Join(env.Parse(&c), sethvargo.Process(context.Background(), &kept), defaults.Set(&filled)))
		return c.Drain + c.Wait + kept.Drain + kept.Wait + filled.Drain
	}
	cases["yaml-to-json"] = func() time.Duration {
		var f file
		data, _ := os.ReadFile("app.yaml")
		data, err := viajson.YAMLToJSON(data)
		must(err)
		must(json.NewDecoder(bytes.NewReader(data)).Decode(&f))
		return f.total()
	}
	cases["envconfig"] = func() time.Duration {
		var c struct {
			HTTP struct {
				DrainFor seconds `split_words:"true" default:"4"`
			}
			Wait text `default:"1m"`
		}
		must(envconfig.Process("app", &c))
		return time.Duration(c.HTTP.DrainFor) + c.Wait.Duration
	}
	cases["caarlos0"] = func() time.Duration {
		var c struct {
			HTTP struct {
				Drain time.Duration `env:"DRAIN" envDefault:"4s"`
			} `envPrefix:"HTTP_"`
			Steps []time.Duration `env:"STEPS" envDefault:"1s,2s"`
		}
		must(env.ParseWithOptions(&c, env.Options{Prefix: "APP_"}))
		return c.HTTP.Drain + c.Steps[len(c.Steps)-1]
	}
}
