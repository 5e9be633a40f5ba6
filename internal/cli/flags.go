package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/report"
)

type flags struct {
	formats                                []string
	configFile                             string
	disable, tags                          []string
	color, failOn                          choice
	strict, fix, diff                      bool
	notes, trace                           bool
	baseline, writeBaseline, pruneBaseline string
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value string
	words []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "WORD" }

func (c *choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("write one of: %s", strings.Join(c.words, ", "))
	}
	c.value = word
	return nil
}

// addInputFlags adds the flags that checking and explaining share.
func (f *flags) addInputFlags(cmd *cobra.Command, formats []report.Format) {
	f.color = choice{"auto", []string{"auto", "always", "never"}}
	set := cmd.Flags()
	set.StringArrayVar(&f.formats, "format", nil,
		"write the report as `NAME[=FILE]`; may be repeated\n("+strings.Join(names(formats), ", ")+")")
	set.StringVar(&f.configFile, "config", "", "read this `FILE`, not the nearest .gracelint.yml")
	set.StringSliceVar(&f.tags, "tags", nil, "Go build tags, as a comma-separated `LIST`")
	set.Var(&f.color, "color", "`WHEN` to use colour: auto, always\nor never")
	set.BoolVar(&f.strict, "strict", false, "exit with status 2 if anything is skipped")
	complete(cmd, "format", names(formats))
	complete(cmd, "color", f.color.words)
}

// addGateFlags adds the flags that say what to do about findings.
func (f *flags) addGateFlags(cmd *cobra.Command) {
	f.failOn = choice{"warning", []string{"error", "warning", "note", "never"}}
	set := cmd.Flags()
	set.Var(&f.failOn, "fail-on", "the least `SEVERITY` that fails the run: error,\nwarning, note or never")
	set.BoolVar(&f.notes, "notes", false, "show the notes, which are otherwise only counted")
	set.StringSliceVar(&f.disable, "disable", nil, "switch a `RULE` off; may be repeated")
	set.BoolVar(&f.fix, "fix", false, "apply the fixes, and report what is left")
	set.BoolVar(&f.diff, "diff", false, "print the fixes as a unified diff; change nothing")
	set.StringVar(&f.baseline, "baseline", "", "fail only on findings and skips that `FILE`\ndoes not hold")
	set.StringVar(&f.writeBaseline, "write-baseline", "", "accept every finding and skip, by writing them\nto `FILE`")
	set.StringVar(&f.pruneBaseline, "prune-baseline", "", "like --baseline, and drop from `FILE` what is\nfixed; adds nothing")
	complete(cmd, "fail-on", f.failOn.words)
	complete(cmd, "disable", names(finding.Rules()))
}

func complete(cmd *cobra.Command, flag string, words []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// flagError adds the nearest flag to an unknown one. Go users often type -fix for --fix.
func flagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	}
	typed := "--" + unknown.GetSpecifiedName()
	if short := unknown.GetSpecifiedShortnames(); short != "" {
		typed, _, _ = strings.Cut("-"+short, "=")
	}
	if format := strings.TrimLeft(typed, "-"); slices.Contains(report.Formats(), report.Format(format)) {
		return fmt.Errorf(`unknown flag %q; did you mean "--format %s"?`, typed, format)
	}
	var known []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
	return config.Unknown("flag", typed, known)
}

// validate refuses flags that contradict one another or the patterns.
func (f *flags) validate(patterns []string) error {
	piped := slices.Contains(patterns, "-")
	switch {
	case piped && len(patterns) > 1:
		return errors.New("the pattern - stands alone: the rest of the repository is read for links anyway")
	case piped && (f.fix || f.diff):
		return errors.New("standard input cannot be fixed; name the chart or overlay instead")
	case f.fix && f.diff:
		return errors.New("--diff shows what --fix would do; give only one of them")
	case strings.HasSuffix(f.writeBaseline, "..."):
		return fmt.Errorf("--write-baseline takes a file, as in --write-baseline .gracelint-baseline.json %s", f.writeBaseline)
	case strings.HasSuffix(f.pruneBaseline, "..."):
		return fmt.Errorf("--prune-baseline takes a file, as in --prune-baseline .gracelint-baseline.json %s", f.pruneBaseline)
	case f.pruneBaseline != "" && (f.writeBaseline != "" || f.baseline != "" && f.baseline != f.pruneBaseline):
		return errors.New("--prune-baseline reads and writes one file; give it without --baseline and --write-baseline")
	case f.pruneBaseline != "" && f.diff:
		return errors.New("--diff changes nothing; run --prune-baseline on its own")
	case f.writeBaseline != "" && f.diff:
		return errors.New("--diff changes nothing; run --write-baseline on its own")
	}
	return nil
}

// fails reports whether a finding fails the run.
func (f *flags) fails(found finding.Finding) bool {
	for severity := finding.SeverityNote; severity <= found.Severity; severity++ {
		if severity.String() == f.failOn.value {
			return true
		}
	}
	return false
}
