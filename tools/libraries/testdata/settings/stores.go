package main

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/providers/env/v2"
	fromfile "github.com/knadh/koanf/providers/file"
	"github.com/knadh/koanf/providers/posflag"
	"github.com/knadh/koanf/providers/structs"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

type web struct {
	Drain time.Duration `koanf:"drain"`
	Wait  time.Duration `koanf:"wait"`
}

type stored struct {
	HTTP    web `koanf:"http"`
	Seconds int `mapstructure:"stop_seconds" koanf:"stop_seconds"`
}

func (s stored) total() time.Duration {
	return s.HTTP.Drain + s.HTTP.Wait + time.Duration(s.Seconds)*time.Second
}

func drainFlag() *pflag.FlagSet {
	set := pflag.NewFlagSet("", pflag.ExitOnError)
	set.Duration("http.drain", 2*time.Second, "")
	must(set.Parse(os.Args[1:]))
	return set
}

func newViper(options ...viper.Option) *viper.Viper {
	v := viper.NewWithOptions(append(options, viper.EnvKeyReplacer(strings.NewReplacer(".", "_")))...)
	v.SetEnvPrefix("app")
	v.AutomaticEnv()
	v.SetDefault("http.wait", "1m")
	must(v.BindPFlags(drainFlag()))
	v.SetConfigName("app")
	v.AddConfigPath("missing")
	v.AddConfigPath(".")
	var notFound viper.ConfigFileNotFoundError
	if err := v.ReadInConfig(); !errors.As(err, &notFound) {
		must(err)
	}
	return v
}

func newKoanf() *koanf.Koanf {
	k := koanf.New(".")
	must(k.Load(structs.Provider(stored{HTTP: web{Wait: time.Minute}}, "koanf"), nil))
	must(k.Load(confmap.Provider(map[string]any{"http.drain": "4s"}, "."), nil))
	_ = k.Load(fromfile.Provider("app.yaml"), yaml.Parser())
	must(k.Load(env.Provider(".", env.Opt{Prefix: "APP_", TransformFunc: func(name, value string) (string, any) {
		return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(name, "APP_")), "__", "."), value
	}}), nil))
	must(k.Load(posflag.Provider(drainFlag(), ".", k), nil))
	return k
}

func init() {
	cases["viper"] = func() time.Duration {
		v := newViper()
		total := v.GetDuration("HTTP.drain") + v.GetDuration("http.wait")
		if v.IsSet("stop_seconds") {
			total += time.Duration(v.GetInt("stop_seconds")) * time.Second
		}
		return total
	}
	cases["viper-unmarshal"] = func() time.Duration {
		s := stored{Seconds: 100}
		must(newViper().Unmarshal(&s))
		return s.total()
	}
	cases["viper-bind-struct"] = func() time.Duration {
		var s stored
		must(newViper(viper.ExperimentalBindStruct()).Unmarshal(&s))
		return s.total()
	}
	cases["viper-key"] = func() time.Duration {
		w := web{Wait: 100 * time.Second}
		must(newViper().UnmarshalKey("http", &w))
		return w.Drain + w.Wait
	}
	cases["viper-sub"] = func() time.Duration { return newViper().Sub("http").GetDuration("drain") }
	cases["viper-hook"] = func() time.Duration {
		var c struct {
			Pause text `json:"hold"`
		}
		viper.SetConfigFile("app.env")
		must(viper.ReadInConfig())
		must(viper.Unmarshal(&c, viper.DecodeHook(mapstructure.TextUnmarshallerHookFunc()), func(c *mapstructure.DecoderConfig) { c.TagName = "json" }))
		return c.Pause.Duration
	}
	cases["koanf"] = func() time.Duration {
		k := newKoanf()
		return k.Duration("http.drain") + k.Cut("http").MustDuration("wait") + time.Duration(k.Int("stop_seconds"))*time.Second
	}
	cases["koanf-unmarshal"] = func() time.Duration {
		var s stored
		must(newKoanf().Unmarshal("", &s))
		return s.total()
	}
}
