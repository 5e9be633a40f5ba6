package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/report"
	"github.com/gracelint/gracelint/internal/rulebook"
)

// A command is one invocation.
type command struct {
	Env
	flags
	subcommands []string
	status      int
}

const about = `Gracelint finds why a service drops requests or is killed when it is stopped.
It reads Go code, Dockerfiles and the files that deploy them (Kubernetes, Helm,
Kustomize, Compose and others), and adds up a shutdown's waits against the
grace period.

A pattern is a Go package pattern, a folder or a file; the default is ./...
Patterns choose where findings are reported. The rest of the repository is still
read for links. The pattern - reads rendered manifests from standard input.

Exit status:
  0  nothing at or above --fail-on
  1  findings
  2  the answer is incomplete: bad usage or configuration, broken input, or
     a skip that the baseline does not hold`

const examples = `  gracelint                                    check the repository
  gracelint services                           list each service with its verdict
  gracelint explain api                        draw one service's shutdown
  gracelint --fix ./cmd/api                    fix what can be fixed there
  gracelint --write-baseline baseline.json     accept today's findings
  gracelint --format github --format sarif=gracelint.sarif
  helm template ./chart | gracelint -`

func (c *command) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "gracelint [flags] [pattern ...]",
		Short:         "Check a service's graceful shutdown",
		Long:          about,
		Example:       examples,
		Version:       c.Version,
		Args:          cobra.ArbitraryArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(cmd *cobra.Command, args []string) error { return c.check(cmd.Context(), args) },
	}
	root.SetOut(c.Stdout)
	root.SetErr(c.Stderr)
	root.SetVersionTemplate(c.versionLine())
	root.SetFlagErrorFunc(flagError)
	c.addInputFlags(root, report.Formats())
	c.addGateFlags(root)

	explain := &cobra.Command{
		Use:   "explain [flags] [NAME | pattern ...]",
		Short: "Draw each service's shutdown as a timeline",
		Long: "Explain draws each service's shutdown as a timeline, with how its parts were\n" +
			"linked and where the analysis lost track. A NAME picks one service. Findings do\n" +
			"not set its exit status.",
		RunE: func(cmd *cobra.Command, args []string) error { return c.explain(cmd.Context(), args) },
	}
	c.addInputFlags(explain, explainFormats)
	explain.Flags().BoolVar(&c.trace, "trace", false, "print the analysis: each function entered, each\nguess, and where it lost track")

	services := &cobra.Command{
		Use:   "services [flags] [pattern ...]",
		Short: "List each service with its budget and its verdict",
		Long: "Services prints a row for each container in each variant, and for each serving\n" +
			"program that no container runs. The verdict is ok, fault or unknown. Findings\n" +
			"do not set its exit status.",
		RunE: func(cmd *cobra.Command, args []string) error { return c.services(cmd.Context(), args) },
	}
	c.addInputFlags(services, explainFormats)

	root.AddCommand(services, explain, &cobra.Command{
		Use:       "rules [NAME]",
		Short:     "List the rules, or print one rule's page",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names(finding.Rules()),
		RunE:      func(_ *cobra.Command, args []string) error { return c.rules(args) },
	}, &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(c.Stdout, c.versionLine())
			return err
		},
	})
	for _, sub := range root.Commands() {
		c.subcommands = append(c.subcommands, sub.Name())
	}
	return root
}

func (c *command) versionLine() string {
	return fmt.Sprintf("gracelint %s, built with %s for %s/%s\n", c.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func (c *command) rules(args []string) error {
	if len(args) == 0 {
		_, err := fmt.Fprint(c.Stdout, ruleList())
		return err
	}
	rule, err := config.ParseRule(args[0])
	if err != nil {
		return err
	}
	page, _ := rulebook.Lookup(rule)
	_, err = fmt.Fprintf(c.Stdout, "%s\n%s\n", rule, strings.TrimRight(page.Text(), "\n"))
	return err
}

func ruleList() string {
	width := 0
	for _, rule := range finding.Rules() {
		width = max(width, len(rule))
	}
	var list strings.Builder
	var group rulebook.Group
	for _, page := range rulebook.Pages() {
		if page.Group != group {
			if group != "" {
				list.WriteString("\n")
			}
			group = page.Group
			fmt.Fprintf(&list, "%s\n", group)
		}
		fixable := ""
		if page.Fixable {
			fixable = "fix"
		}
		fmt.Fprintf(&list, "  %-*s  %-7s  %-3s  %s\n", width, page.Rule, page.Severity, fixable, page.Summary)
	}
	return list.String() + "\n\"gracelint rules NAME\" prints a rule's page.\n"
}

func names[S ~string](list []S) []string {
	all := make([]string, len(list))
	for i, name := range list {
		all[i] = string(name)
	}
	return all
}
