package main

import (
	"context"
	"flag"
	"os"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/alecthomas/kong"
	flags "github.com/jessevdk/go-flags"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	cli2 "github.com/urfave/cli/v2"
	cli3 "github.com/urfave/cli/v3"
	"go.uber.org/fx"
)

type kongServe struct {
	Drain time.Duration `kong:"default='${drain}',short='d',env='DRAIN'"`
	HTTP  struct {
		IdleWait text `default:"1s" env:"IDLE"`
	} `embed:"" prefix:"http." envprefix:"HTTP_"`
	Linger bool `default:"true" negatable:""`
}

func (s *kongServe) Run(total *time.Duration) error {
	if *total = s.Drain + s.HTTP.IdleWait.Duration; s.Linger {
		*total += time.Minute
	}
	return nil
}

type goFlagsServe struct {
	Drain time.Duration `long:"drain" short:"d" default:"7s"`
}

func (*goFlagsServe) Execute([]string) error { return nil }

type fxSettings struct{ drain time.Duration }

func init() {
	cases["flag"] = func() time.Duration {
		drain := flag.Duration("drain", 3*time.Second, "")
		var extra time.Duration
		flag.Func("extra", "", func(s string) (err error) { extra, err = time.ParseDuration(s); return err })
		flag.Bool("v", false, "")
		flag.Parse()
		return *drain + extra
	}
	cases["pflag"] = func() time.Duration {
		set := pflag.NewFlagSet("", pflag.ExitOnError)
		set.BoolP("verbose", "v", false, "")
		drain := set.DurationP("drain", "d", 3*time.Second, "")
		steps := set.DurationSlice("steps", []time.Duration{time.Second, 2 * time.Second}, "")
		set.Duration("linger", 0, "")
		set.Lookup("linger").NoOptDefVal = "100s"
		must(set.Parse(os.Args[1:]))
		total, err := set.GetDuration("linger")
		must(err)
		for _, step := range *steps {
			total += step
		}
		if set.Changed("drain") {
			total += time.Minute
		}
		return total + *drain
	}
	cases["cobra"] = func() (total time.Duration) {
		root := &cobra.Command{Use: "app"}
		root.PersistentFlags().Duration("wait", time.Second, "")
		serve := &cobra.Command{Use: "serve", Aliases: []string{"s"}, Run: func(cmd *cobra.Command, _ []string) {
			wait, _ := cmd.Flags().GetDuration("wait")
			total += wait
		}}
		serve.Flags().DurationVarP(&total, "drain", "d", 4*time.Second, "")
		other := &cobra.Command{Use: "other", Run: func(*cobra.Command, []string) {}}
		other.Flags().Duration("drain", 9*time.Second, "")
		root.AddCommand(serve, other)
		must(root.Execute())
		return total
	}
	cases["kingpin"] = func() time.Duration {
		app := kingpin.New("my-app", "").DefaultEnvars()
		wait := app.Flag("web.wait", "").Default("2s").Duration()
		linger := app.Flag("linger", "").Default("true").Bool()
		serve := app.Command("serve", "").Default()
		var drain time.Duration
		serve.Flag("drain", "").Short('d').Envar("DRAIN").Default("5s").DurationVar(&drain)
		other := app.Command("other", "")
		count := other.Flag("seconds", "").Default("9").Int()
		switch kingpin.MustParse(app.Parse(os.Args[1:])) {
		case other.FullCommand():
			return time.Duration(*count) * time.Second
		case serve.FullCommand():
			if *linger {
				drain += time.Minute
			}
		}
		return *wait + drain
	}
	cases["kingpin-global"] = func() time.Duration {
		drain := kingpin.Flag("drain", "").Default("6s").Duration()
		kingpin.Parse()
		return *drain
	}
	cases["kong"] = func() (total time.Duration) {
		var grammar struct {
			Serve kongServe `cmd:"" default:"withargs"`
			Other struct{}  `cmd:""`
		}
		must(kong.Parse(&grammar, kong.Vars{"drain": "8s"}).Run(&total))
		return total
	}
	cases["kong-variables"] = func() time.Duration {
		var grammar struct {
			DrainTimeout time.Duration `default:"3s"`
		}
		kong.Parse(&grammar, kong.DefaultEnvars("app"))
		return grammar.DrainTimeout
	}
	cases["go-flags"] = func() time.Duration {
		var options struct {
			Steps []time.Duration `long:"step" default:"1s" default:"2s" env:"STEPS" env-delim:","`
			Web   struct {
				Wait time.Duration `long:"wait" env:"WAIT" default:"10s"`
			} `group:"web" namespace:"web" env-namespace:"WEB"`
			Serve goFlagsServe `command:"serve"`
		}
		_, err := flags.NewParser(&options, flags.Default).Parse()
		must(err)
		total := options.Web.Wait + options.Serve.Drain
		for _, step := range options.Steps {
			total += step
		}
		return total
	}
	cases["urfave-v2"] = func() (total time.Duration) {
		app := &cli2.App{
			Flags: []cli2.Flag{&cli2.DurationFlag{Name: "drain", Value: time.Second}, &cli2.IntFlag{Name: "extra", EnvVars: []string{"EXTRA"}}},
			Commands: []*cli2.Command{{
				Name:  "serve",
				Flags: []cli2.Flag{&cli2.DurationFlag{Name: "drain", Aliases: []string{"d"}, Value: 5 * time.Second}},
				Action: func(c *cli2.Context) error {
					if total = c.Duration("drain"); c.IsSet("extra") {
						total += time.Minute + time.Duration(c.Int("extra"))*time.Second
					}
					return nil
				},
			}},
		}
		must(app.Run(os.Args))
		return total
	}
	cases["urfave-v3"] = func() (total time.Duration) {
		app := &cli3.Command{
			Flags: []cli3.Flag{&cli3.DurationFlag{Name: "drain", Value: time.Second}, &cli3.DurationFlag{Name: "extra", Sources: cli3.EnvVars("EXTRA")}},
			Commands: []*cli3.Command{{
				Name:  "serve",
				Flags: []cli3.Flag{&cli3.DurationFlag{Name: "drain", Value: 5 * time.Second}},
				Action: func(_ context.Context, c *cli3.Command) error {
					if total = c.Duration("drain"); c.IsSet("extra") {
						total += c.Duration("extra")
					}
					return nil
				},
			}},
		}
		must(app.Run(context.Background(), os.Args))
		return total
	}
	cases["fx"] = func() (total time.Duration) {
		add := func(s fxSettings) { total += s.drain }
		double := func(s fxSettings) fxSettings { return fxSettings{2 * s.drain} }
		must(fx.New(
			fx.NopLogger, fx.Supply(fxSettings{time.Second}), fx.Decorate(double), fx.Invoke(add),
			fx.Module("doubled", fx.Decorate(double), fx.Invoke(add)),
			fx.Module("replaced", fx.Replace(fxSettings{time.Minute}), fx.Invoke(add)),
		).Err())
		return total
	}
}
