package service

import (
	"cmp"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Service is a container with its image and its program. Any of them may be missing.
type Service struct {
	Name string
	// Pos is the container, or else the program.
	Pos       finding.Position
	Workload  *manifests.Workload
	Container *manifests.Container
	// Link is never nil. Its Program is nil if the container is not linked to its source.
	*link.Link
	// Dockerfile is empty if the image is not known to be built here.
	Dockerfile string

	// Before is all that precedes the stop signal, and Budget is that and all that follows.
	Before, Budget budget.Budget
	// Shutdown is what the program does. It is empty if there is no program.
	Shutdown shutdown.Summary
	// Unrelated are the skips of its program that only concern other commands.
	Unrelated []finding.Skip
	// TimeoutVariable is the variable that stands for a program whose source is elsewhere.
	TimeoutVariable string
	// LacksSigterm is true if Shutdown is what the program would do if it asked for SIGTERM too.
	LacksSigterm bool
	// WrongSignal is true if the program handles a stop signal, but not the one that it is sent.
	WrongSignal bool
	Margin      budget.Margin

	hook hook
	// drainDelay is the configuration's drainDelay, or 0.
	drainDelay time.Duration
	// deployedElsewhere is true for a Compose service that some other platform runs too.
	deployedElsewhere bool
	// sure is the part of the budget that rests on no guess from a name or by elimination.
	sure time.Duration
	// waitsFor is the container whose exit a sidecar's signal waits for longest.
	waitsFor *Service
}

func newService(k *link.Link) *Service { return &Service{Link: k, Dockerfile: k.Image.File} }

// Variant returns the overlay or values file in which the container was found.
func (s *Service) Variant() manifests.Variant {
	if s.Workload == nil {
		return manifests.Variant{}
	}
	return s.Workload.Variant
}

// Signal returns the stop signal. One that cannot be read is taken for SIGTERM.
func (s *Service) Signal() shutdown.Signal { return cmp.Or(s.Launch.StopSignal, shutdown.SIGTERM) }

func (s *Service) hasOwnSignal() bool {
	return s.Signal() != shutdown.SIGTERM && s.Signal() != shutdown.SIGKILL
}

// Grace returns the grace period, and false if none is known.
func (s *Service) Grace() (budget.Grace, bool) {
	w := s.Workload
	if w == nil || w.Grace.State == manifests.GraceUnknown || w.Grace.State == manifests.GraceUnlimited {
		return budget.Grace{}, false
	}
	grace := budget.Grace{
		Period: w.Grace.Period, Margin: s.Margin, Victim: s.noun(), Field: w.Platform.GraceField(),
		Unitless: w.Platform.GraceIsUnitless(), Default: w.Grace.State == manifests.GraceDefault,
	}
	if most := w.MaxGrace(); most < manifests.MaxPeriod && w.Platform != manifests.Knative {
		grace.Limit = budget.Limit{Max: most, SetBy: w.Platform.String(), Reached: w.Grace.Capped || w.Platform == manifests.CloudRun}
	}
	if w.Platform == manifests.Nomad {
		grace.Limit.SetBy = "max_kill_timeout on Nomad's clients"
	}
	return grace, true
}

// Measured reports whether anything is known of the budget.
func (s *Service) Measured() bool {
	return s.Budget.Total > 0 || s.Shutdown.Handled || s.TimeoutVariable != ""
}

// HookFails reports whether the container has a preStop hook that cannot run.
func (s *Service) HookFails() bool { return s.hook.fails }

// subject names the container in a way that survives moved lines.
func (s *Service) subject() string {
	if s.Container == nil {
		return s.Program.ImportPath
	}
	return link.Subject(s.Workload, s.Container)
}

// noun names the container in a message.
func (s *Service) noun() string {
	switch s.Workload.Platform {
	case manifests.Kubernetes, manifests.Knative, manifests.CloudRun:
	case manifests.Fly:
		if s.Container.Name != s.Workload.DeclaredName {
			return "process " + s.Container.Name + " of " + s.Workload.DeclaredName
		}
		fallthrough
	default:
		return s.Workload.Kind + " " + s.Workload.DeclaredName
	}
	if s.Container.Name == s.Workload.DeclaredName {
		return "container " + s.Container.Name
	}
	return "container " + s.Container.Name + " of " + s.Workload.DeclaredName
}

// programRelated points at the program that a finding rests on, and says how sure the link is.
func (s *Service) programRelated() finding.Related {
	how := map[link.Basis]string{link.ByName: ", linked by name", link.ByElimination: ", linked by elimination"}
	return finding.Related{Pos: s.Program.Pos, Message: "the program" + how[s.Basis]}
}
