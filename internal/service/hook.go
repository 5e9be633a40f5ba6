package service

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A hook is what a container's preStop does.
type hook struct {
	// waits are empty if the hook fails, since the kubelet then sends the signal at once.
	waits budget.Budget
	fails bool
	// missing is the executable for want of which it fails.
	missing string
	// meant is the length of a hook that fails and would do nothing but sleep.
	meant time.Duration
	// requests is true if the last of its waits is a request to the program's own server.
	requests bool
}

func (s *Service) readHook() {
	wait := func(name string, pos finding.Position, d time.Duration, length shutdown.Length) {
		s.hook.waits = s.hook.waits.Then(shutdown.Step{Name: name, Pos: pos, Duration: d, Length: length})
	}
	written := s.Container.PreStop
	switch {
	case s.Workload.Platform == manifests.Knative:
		// It waits until its proxy has been without requests for a time that the cluster sets.
		wait("Knative's preStop", s.Workload.Pos, 0, shutdown.Unknown)
	case written == nil:
	case written.Kind == manifests.HookSleep:
		wait("preStop sleep", written.Pos, written.Sleep, shutdown.Exact)
	case written.Kind == manifests.HookTCPSocket:
		s.hook.fails = true
	case written.Kind == manifests.HookHTTPGet:
		s.hook.requests = true
		wait("preStop httpGet", written.Pos, 0, shutdown.Unknown)
	case written.Kind == manifests.HookExec:
		exec := s.Hook(written.Command)
		if exec.Missing != "" {
			s.hook.fails, s.hook.missing, s.hook.meant = true, exec.Missing, plainSleep(written.Command)
			return
		}
		for _, sleep := range exec.Sleeps {
			length := shutdown.Exact
			if sleep.Seconds < 0 {
				length = shutdown.Unknown
			}
			wait("preStop sleep", sleep.Pos, budget.FromSeconds(sleep.Seconds), length)
		}
		if exec.Opaque && !exec.OnlyRequest {
			wait("preStop command", written.Pos, 0, shutdown.Unknown)
		}
		if s.hook.requests = exec.Request.Text != ""; s.hook.requests {
			wait("preStop request", written.Pos, 0, shutdown.Unknown)
		}
	default:
		wait("preStop", written.Pos, 0, shutdown.Unknown)
	}
}

// awaitHandler puts the waits of the program's own handler in the place of the hook's request for it.
func (s *Service) awaitHandler() {
	if !s.hook.requests || !s.Shutdown.PreStopServed {
		return
	}
	var before budget.Budget
	for _, step := range s.hook.waits.Steps[:len(s.hook.waits.Steps)-1] {
		before = before.Then(step)
	}
	var handler shutdown.Summary
	for _, step := range s.Shutdown.PreStop {
		step.Name += " in the preStop handler"
		handler.Steps, handler.Total = append(handler.Steps, step), max(handler.Total, step.Start+step.Duration)
		handler.AtLeast = handler.AtLeast || step.Length == shutdown.Unknown
	}
	s.hook.waits = before.ThenProgram(handler)
}

var onlySleeps = regexp.MustCompile(`^(?:\S*sh -\w*c (?:exec )?)?(?:\S*/)?sleep (\d+(?:\.\d+)?)([smh]?)\s*;?$`)

// plainSleep returns the length of a command that is one sleep and nothing else, or 0.
func plainSleep(command []manifests.Word) time.Duration {
	var words []string
	for _, word := range command {
		words = append(words, strings.Fields(word.Text)...)
	}
	match := onlySleeps.FindStringSubmatch(strings.Join(words, " "))
	if match == nil {
		return 0
	}
	if match[2] == "" {
		match[2] = "s"
	}
	d, err := time.ParseDuration(match[1] + match[2])
	if err != nil || d > manifests.MaxPeriod {
		return 0
	}
	// preStop.sleep takes whole seconds.
	return (d + time.Second - 1).Truncate(time.Second)
}

// preStopCannotRun reports a hook that fails every time. The kubelet does not
// retry it, and sends the stop signal at once (executePreStopHook).
func (s *Service) preStopCannotRun() *finding.Finding {
	if !s.hook.fails {
		return nil
	}
	f := &finding.Finding{
		Rule: finding.PreStopCannotRun, Severity: finding.SeverityError, Pos: s.Container.PreStop.Pos, Subject: s.subject(),
		Message: fmt.Sprintf("the kubelet cannot run a tcpSocket hook, so the preStop of %s fails and %s comes at once", s.noun(), s.SignalName()),
		Help:    "wait with preStop.sleep, which needs nothing in the image (Kubernetes 1.30 and later)",
	}
	if s.hook.missing == "" {
		return f
	}
	f.Message = fmt.Sprintf("the preStop hook of %s needs %s, which its image lacks, so the hook fails and %s comes at once",
		s.noun(), s.hook.missing, s.SignalName())
	if s.hook.meant > 0 {
		f.Help = fmt.Sprintf("use preStop: {sleep: {seconds: %d}}, which needs nothing in the image (Kubernetes 1.30 and later)", s.hook.meant/time.Second)
	} else {
		f.Help = fmt.Sprintf("copy %s into the image, or %s", path.Base(s.hook.missing), f.Help)
	}
	if s.Image.Pos.IsValid() {
		f.Related = []finding.Related{{Pos: s.Image.Pos, Message: "the image is built on " + s.Image.Base}}
	}
	return f
}
