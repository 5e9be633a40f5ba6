package service

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

var signalNames = map[shutdown.Signal]string{
	shutdown.SIGHUP: "SIGHUP", shutdown.SIGINT: "SIGINT", shutdown.SIGQUIT: "SIGQUIT", shutdown.SIGKILL: "SIGKILL",
	shutdown.SIGTERM: "SIGTERM", shutdown.SIGSTOP: "SIGSTOP", 6: "SIGABRT", 10: "SIGUSR1", 12: "SIGUSR2", 28: "SIGWINCH",
}

// SignalName returns the name of the stop signal on Linux.
func (s *Service) SignalName() string {
	return cmp.Or(signalNames[s.Signal()], "signal "+strconv.Itoa(int(s.Signal())))
}

// stopSignalMismatch reports a stop signal that the program does not stop on.
// SIGKILL needs no program to tell, so package dockerfile reports that.
func (s *Service) stopSignalMismatch() *finding.Finding {
	if !s.WrongSignal || !s.Launch.StopSignalAt.IsValid() {
		return nil
	}
	f := &finding.Finding{
		Rule: finding.StopSignalMismatch, Severity: finding.SeverityError, Pos: s.Launch.StopSignalAt, Subject: s.Program.ImportPath,
		Message: fmt.Sprintf("the container is stopped with %s, but %s does not shut down on that signal", s.SignalName(), s.Program.Name()),
		Help:    fmt.Sprintf("stop it with a signal that it handles, or have it stop on %s too", s.SignalName()),
	}
	if c := s.Container; c != nil && c.SignalIsDefault {
		f.Message = fmt.Sprintf("%s stops %s with %s by default, but %s does not shut down on that signal",
			s.Workload.Platform, s.noun(), s.SignalName(), s.Program.Name())
		f.Help = fmt.Sprintf(`set kill_signal = "SIGTERM", or have the program stop on %s too`, s.SignalName())
		if c.SignalOverlooked.Pos.IsValid() {
			f.Related = append(f.Related, c.SignalOverlooked)
		}
	} else if c != nil && (c.OnHost || c.Program != "") {
		f.Message = fmt.Sprintf("%s is stopped with %s, but %s does not shut down on that signal", s.noun(), s.SignalName(), s.Program.Name())
	}
	if slices.Contains(s.Shutdown.Signals, shutdown.SIGTERM) {
		f.Fix = s.Launch.UseSigterm
	}
	if s.Shutdown.SubscribedAt.IsValid() {
		f.Related = append(f.Related, finding.Related{Pos: s.Shutdown.SubscribedAt, Message: "the program asks for its signals"})
	}
	f.Related = append(f.Related, s.programRelated())
	return f
}
