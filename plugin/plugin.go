// Package plugin makes gracelint's Go rules a golangci-lint module plugin.
// Importing it registers the linter "gracelint".
package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/gracelint/gracelint/analyzers"
	"github.com/gracelint/gracelint/internal/finding"
)

func init() {
	register.Plugin("gracelint", New)
}

// settings are the keys under linters.settings.custom.gracelint.settings.
type settings struct {
	Rules       []string            `json:"rules"`
	Disable     []string            `json:"disable"`
	Notes       bool                `json:"notes"`
	Skips       *bool               `json:"skips"`
	Libraries   []analyzers.Library `json:"libraries"`
	GracePeriod *duration           `json:"grace-period"`
	PreStop     duration            `json:"pre-stop"`
	Margin      *duration           `json:"margin"`
}

type plugin struct{ settings analyzers.Settings }

// New returns the plugin for the settings that golangci-lint has read.
func New(raw any) (register.LinterPlugin, error) {
	s, err := register.DecodeSettings[settings](raw)
	if err == nil {
		err = s.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%w; .golangci.example.yml in gracelint's repository shows every setting", err)
	}
	p := plugin{analyzers.Settings{
		Rules: s.Rules, Disable: s.Disable, Notes: s.Notes, Libraries: s.Libraries, PreStop: time.Duration(s.PreStop),
		Margin: (*time.Duration)(s.Margin), HideSkips: s.Skips != nil && !*s.Skips,
	}}
	if s.GracePeriod != nil {
		p.settings.Grace = time.Duration(*s.GracePeriod)
	}
	return p, nil
}

func (p plugin) BuildAnalyzers() ([]*analysis.Analyzer, error) {
	return []*analysis.Analyzer{analyzers.Combined(p.settings)}, nil
}

func (plugin) GetLoadMode() string { return register.LoadModeTypesInfo }

// validate refuses settings that would check less than they seem to.
func (s settings) validate() error {
	for _, rule := range slices.Concat(s.Rules, s.Disable) {
		if !slices.Contains(finding.Rules(), finding.Rule(rule)) {
			return fmt.Errorf("no rule is named %q (gracelint rules lists them)", rule)
		}
	}
	for _, rule := range s.Rules {
		budget := rule == string(finding.GraceTooShort) || rule == string(finding.GraceMargin)
		switch {
		case budget && s.GracePeriod == nil:
			return fmt.Errorf("the rule %s needs grace-period", rule)
		case !budget && !slices.Contains(analyzers.Rules(), rule):
			return fmt.Errorf("the rule %s needs more than Go code, so only the gracelint command runs it", rule)
		}
	}
	switch {
	case s.GracePeriod == nil && (s.PreStop > 0 || s.Margin != nil):
		return errors.New("pre-stop and margin need grace-period")
	case s.GracePeriod != nil && *s.GracePeriod == 0:
		return errors.New("grace-period is 0; leave it out to check no budget")
	}
	for _, library := range s.Libraries {
		if err := library.Validate(); err != nil {
			return fmt.Errorf("libraries: %w", err)
		}
	}
	return nil
}

// A duration is written as in Go, "1m30s", or as in a manifest, in seconds.
type duration time.Duration

func (d *duration) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 {
		return fmt.Errorf("%s is not a length of time such as 30s", data)
	}
	*d = duration(length)
	return nil
}
