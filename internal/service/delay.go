package service

import (
	"fmt"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// How long a listener stays open once its pod starts to stop. No maker states a minimum, so the least
// ones are low enough to be sure of, and the usual ones are what a fix writes. Behind a balancer that
// sends straight to pods, 5s lost requests and 25s did not (aws-load-balancer-controller issue 1064).
const (
	leastDelay       = time.Second
	usualDelay       = 5 * time.Second
	leastDirectDelay = 10 * time.Second
	usualDirectDelay = 30 * time.Second
)

// A delay is the time from the start of a pod's stop until its listener closes. The
// kubelet does not wait until proxies have dropped the pod's endpoint, so the pod has to.
type delay struct {
	// service has a Balancer if any of the container's Services has.
	service manifests.Service
	// has is what the hook and the program give, least what passes, and want what a fix gives.
	has, least, want time.Duration
}

// delay reports false if the container needs none, or if its length is not known.
func (s *Service) delay() (delay, bool) {
	services := s.traffic()
	// A hook that is misplaced or fails has its own finding, and one that cannot be read may wait.
	if len(services) == 0 || s.Workload.Recreate || s.Container.HookMisplaced || s.hook.fails || s.Before.AtLeast {
		return delay{}, false
	}
	d := delay{service: services[0], has: s.Before.Total, least: max(leastDelay, s.drainDelay), want: max(usualDelay, s.drainDelay)}
	if i := slices.IndexFunc(services, func(service manifests.Service) bool { return service.Balancer.Pos.IsValid() }); i >= 0 {
		d.service, d.least, d.want = services[i], max(d.least, leastDirectDelay), max(d.want, usualDirectDelay)
	}
	if s.Program == nil {
		return d, true
	}
	program := s.Shutdown
	// Where the analysis lost track, it may have missed a wait, unless it saw the listener close.
	unsure := len(program.Lost) > 0 && !program.ListenerClosedAt.IsValid() || program.DelayUnknown || program.Delays && program.Delay == 0
	d.has += program.Delay
	return d, program.Handled && program.Listens && !unsure
}

// finding returns what both rules on the delay have in common. A program whose source is elsewhere may wait by itself, which makes a note.
func (d delay) finding(s *Service, rule finding.Rule) *finding.Finding {
	f := &finding.Finding{
		Rule: rule, Severity: finding.SeverityNote, Pos: s.Container.Pos, Subject: s.subject(),
		Related: []finding.Related{selects(d.service)},
	}
	if balancer := d.service.Balancer; balancer.Pos.IsValid() {
		f.Related = append(f.Related, finding.Related{Pos: balancer.Pos, Message: balancer.Message + " sends straight to the pods"})
	}
	f.Related = append(f.Related, s.Before.Terms()...)
	if s.Program == nil {
		return f
	}
	f.Severity = finding.SeverityWarning
	waits := slices.DeleteFunc(slices.Clone(s.Shutdown.Steps), func(step shutdown.Step) bool { return step.Start >= s.Shutdown.Delay })
	f.Related = append(f.Related, budget.Budget{Steps: waits}.Terms()...)
	if s.Shutdown.ListenerClosedAt.IsValid() {
		f.Related = append(f.Related, finding.Related{Pos: s.Shutdown.ListenerClosedAt, Message: "the listener closes"})
	}
	f.Related = append(f.Related, s.programRelated())
	return f
}

func selects(service manifests.Service) finding.Related {
	return finding.Related{Pos: service.Pos, Message: "Service " + service.Name + " selects the pod"}
}

func sleepHook(d time.Duration) string {
	return fmt.Sprintf("lifecycle: {preStop: {sleep: {seconds: %d}}}", (d+time.Second-1)/time.Second)
}

// noDrainDelay reports a listener that closes at once.
func (s *Service) noDrainDelay(d delay) *finding.Finding {
	if d.has > 0 {
		return nil
	}
	f := d.finding(s, finding.NoDrainDelay)
	f.Message = fmt.Sprintf("Service %s still sends traffic to %s as it stops, and no preStop hook waits for that to end", d.service.Name, s.noun())
	f.Help = "unless the program waits by itself, add " + sleepHook(d.want)
	if s.Program != nil {
		f.Message = fmt.Sprintf("%s closes its listener as soon as it gets %s, while Service %s still sends it traffic", s.noun(), s.SignalName(), d.service.Name)
		f.Help = "add " + sleepHook(d.want) + ", or wait in the program before the drain, and leave room for that in the grace period"
	}
	return f
}

// drainDelayTooShort reports a listener that closes late, but not late enough.
func (s *Service) drainDelayTooShort(d delay) *finding.Finding {
	if d.has == 0 || d.has >= d.least {
		return nil
	}
	f := d.finding(s, finding.DrainDelayTooShort)
	if f.Excess = d.least - d.has; s.Container.PreStop != nil {
		f.Pos = s.Container.PreStop.Pos
	}
	var why string
	switch {
	case d.least == s.drainDelay:
		why = fmt.Sprintf("drainDelay says that Service %s sends it traffic for %s", d.service.Name, budget.Format(d.least))
	case d.service.Balancer.Pos.IsValid():
		why = fmt.Sprintf("%s sends straight to the pod, and takes %s or more to stop doing so", d.service.Balancer.Message, budget.Format(d.least))
	default:
		why = fmt.Sprintf("Service %s can send it traffic for %s or more", d.service.Name, budget.Format(d.least))
	}
	has := budget.Format(max(d.has, time.Millisecond))
	f.Message = fmt.Sprintf("%s closes its listener after %s, but %s", s.noun(), has, why)
	f.Help = fmt.Sprintf("wait %s in all, in preStop or in the program, and leave room for that in the grace period", budget.Format(d.want))
	if s.Program == nil {
		f.Message = fmt.Sprintf("the preStop hook of %s waits %s, but %s", s.noun(), has, why)
		f.Help = fmt.Sprintf("unless the program waits by itself, let the hook wait %s, and leave room for that in the grace period", budget.Format(d.want))
	}
	return f
}
