package verdict

import (
	"testing"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/shutdown"
)

func TestVerdicts(t *testing.T) {
	program := &link.Program{Dir: "cmd/api", Serves: true}
	container := func(name string, summary shutdown.Summary) *service.Service {
		return &service.Service{
			Workload: &manifests.Workload{Pos: finding.Position{File: name + ".yaml"}, Name: name}, Container: &manifests.Container{Name: name},
			Link: &link.Link{Program: program, Launch: &dockerfile.Launch{Delivery: dockerfile.Delivered}}, Shutdown: summary,
		}
	}
	drains := shutdown.Summary{Handled: true}
	in := func(name string, rule finding.Rule, severity finding.Severity) []finding.Finding {
		f := finding.Finding{Rule: rule, Severity: severity}
		f.Occurrences = append(f.Occurrences, container(name, drains).Occurrence(f))
		return []finding.Finding{f}
	}
	tests := []struct {
		name    string
		summary shutdown.Summary
		// kept are the findings that are not ignored.
		kept []finding.Finding
		own  finding.Report
		want Verdict
	}{
		{name: "followed to its exit", summary: drains, want: OK},
		{name: "a note", summary: drains, kept: in("api", finding.AbruptStop, finding.SeverityNote), want: OK},
		{name: "a warning", summary: drains, kept: in("api", finding.AbruptStop, finding.SeverityWarning), want: Fault},
		{name: "another container's error", summary: drains, kept: in("other", finding.AbruptStop, finding.SeverityError), want: OK},
		{name: "a wait of unknown length", summary: shutdown.Summary{Handled: true, AtLeast: true}, want: Unknown},
		{name: "a program that does not load", summary: drains, own: finding.Report{Errors: []finding.Error{{Message: "broken"}}}, want: Unknown},
		{name: "no shutdown was seen", want: Unknown},
		{name: "it has none, which is ignored", own: finding.Report{Findings: in("api", finding.NoSignalHandler, finding.SeverityError)}, want: OK},
		{name: "another command has none", own: finding.Report{Findings: in("other", finding.NoSignalHandler, finding.SeverityError)}, want: Unknown},
	}
	for _, tt := range tests {
		judge := NewJudge(tt.kept)
		judge.AddProgram(program, tt.own)
		services := judge.Services([]*service.Service{container("api", tt.summary)})
		programs := judge.Programs([]*link.Program{program}, services)
		if services[0].Verdict() != tt.want || programs[0].Verdict() != tt.want {
			t.Errorf("%s: the service is %v and its program %v, want %v", tt.name, services[0].Verdict(), programs[0].Verdict(), tt.want)
		}
	}
}
