// Package service joins a container, its image and its Go program, and holds
// the rules that need more than one of them.
package service

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// Input is a whole repository, whatever part of it the user asked about.
type Input struct {
	FS fs.FS
	// Files lists the repository's files, and Dockerfiles those among them that ship an image.
	Files, Dockerfiles []string
	Workloads          []*manifests.Workload
	Programs           []*link.Program
	Links              []link.Declared
	Margin             budget.Margin
	// DrainDelay is the least time that a listener must stay open once its pod starts to stop, or 0.
	DrainDelay time.Duration
	// Undeployed asks for Result.Undeployed, which costs a run for each program.
	Undeployed bool
}

// Result is all that Check found.
type Result struct {
	// Report holds the findings of the image rules too, and the Dockerfiles' errors.
	finding.Report
	// Services has an entry for each long-running container in each variant, in order of position.
	Services []*Service
	// Undeployed has an entry for each serving program that no container runs.
	Undeployed []*Service
	// Images has an entry for each image that no container runs.
	Images []*Service
	// Uses says which images and programs each container and build needs.
	Uses []link.Use
	// Dockerfiles are those that were read, sorted.
	Dockerfiles []string
	// StopSignals has the signals that a program's images and containers stop it with,
	// for each program that gets one other than SIGTERM.
	StopSignals map[*link.Program][]shutdown.Signal
	// Room is the time that a program may add to its shutdown and still fit every linked grace
	// period with the margin. It has no entry for a program with no known grace period.
	Room map[*link.Program]time.Duration
}

// Check links the containers, images and programs, and judges them. It fails only if ctx ends.
func Check(ctx context.Context, in Input) (Result, error) {
	linker, err := link.New(ctx, link.Input{
		FS: in.FS, Files: in.Files, Dockerfiles: in.Dockerfiles,
		Workloads: in.Workloads, Programs: in.Programs, Declared: in.Links,
	})
	if err != nil {
		return Result{}, err
	}
	pods := podsOf(in.Workloads, linker)
	services := slices.Concat(pods...)
	for _, s := range services {
		s.drainDelay = in.DrainDelay
	}
	spare, undeployed := withoutContainers(services, in.Programs, linker)

	// With no container, a course matters only to explain and to a stop signal of the image's own.
	toRun := slices.Clone(services)
	for i, s := range slices.Concat(undeployed, spare) {
		if s.hasOwnSignal() || in.Undeployed && i < len(undeployed) {
			toRun = append(toRun, s)
		}
	}
	var all merger
	if all.Errors, err = runPrograms(ctx, toRun); err != nil {
		return Result{}, err
	}
	for _, pod := range pods {
		addUp(pod, in.Margin)
	}
	for _, s := range undeployed {
		addUp([]*Service{s}, in.Margin)
	}

	markLocalCompose(services)

	all.Add(linker.Report())
	fixer := newFixer(in.FS, services)
	for _, s := range slices.Concat(services, spare) {
		all.judge(s, fixer)
	}
	all.judgeProxies(pods, fixer)
	for _, s := range undeployed {
		all.add(s, s.stopSignalMismatch())
	}

	result := Result{
		Report: all.merged(), Services: sorted(services), Images: spare, Uses: linker.Uses(), Dockerfiles: linker.Dockerfiles(),
		StopSignals: stopSignals(slices.Concat(services, spare, undeployed)), Room: room(pods),
	}
	if in.Undeployed {
		result.Undeployed = sorted(undeployed)
	}
	return result, ctx.Err()
}

// podsOf returns the long-running containers of each workload.
func podsOf(workloads []*manifests.Workload, linker *link.Linker) [][]*Service {
	pods := make([][]*Service, 0, len(workloads))
	for _, w := range workloads {
		var pod []*Service
		for _, c := range w.Containers {
			k := linker.Container(c)
			// A unit for another project's program is the host's business.
			foreign := w.Platform == manifests.Systemd && k.Program == nil
			if !c.RunOnce && !k.Idle() && !foreign {
				s := newService(k)
				s.Name, s.Pos, s.Workload, s.Container = c.Name, c.Pos, w, c
				s.readHook()
				pod = append(pod, s)
			}
		}
		pods = append(pods, pod)
	}
	return pods
}

// withoutContainers returns the images and the serving programs that no container runs.
func withoutContainers(services []*Service, programs []*link.Program, linker *link.Linker) (images, undeployed []*Service) {
	for _, k := range linker.Spare() {
		images = append(images, newService(k))
	}
	deployed := map[*link.Program]bool{}
	for _, s := range services {
		deployed[s.Program] = true
	}
	for _, p := range programs {
		if p.Serves && !deployed[p] {
			s := newService(linker.Program(p))
			s.Name, s.Pos = p.Name(), p.Pos
			undeployed = append(undeployed, s)
		}
	}
	return images, undeployed
}

func sorted(services []*Service) []*Service {
	return slices.SortedStableFunc(slices.Values(services), func(a, b *Service) int {
		return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Variant().Name, b.Variant().Name), cmp.Compare(a.Name, b.Name))
	})
}

func stopSignals(services []*Service) map[*link.Program][]shutdown.Signal {
	signals := map[*link.Program][]shutdown.Signal{}
	for _, s := range services {
		// A test's SIGTERM is no reason to handle it, if all that ships sends another signal.
		forTests := s.Workload != nil && s.Workload.Unshipped && !s.hasOwnSignal()
		if s.Program != nil && !forTests && !slices.Contains(signals[s.Program], s.Signal()) {
			signals[s.Program] = append(signals[s.Program], s.Signal())
		}
	}
	for p, list := range signals {
		if slices.Sort(list); slices.Equal(list, []shutdown.Signal{shutdown.SIGTERM}) {
			delete(signals, p)
		}
	}
	return signals
}
