package service

import (
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// launch returns how the container starts its program.
func (s *Service) launch() shutdown.Launch {
	launch := s.Start()
	launch.Signal, launch.PreStopPath = s.Signal(), s.preStopPath()
	launch.Unshipped = s.Workload != nil && s.Workload.Unshipped
	if s.Container != nil && s.Container.Readiness != nil {
		launch.ReadinessPath = s.Container.Readiness.Path
	}
	return launch
}

// preStopPath returns the path that the container's hook requests from its own program. Its Text is empty if there is none.
func (s *Service) preStopPath() shutdown.Setting {
	if s.Container == nil || s.Container.PreStop == nil {
		return shutdown.Setting{}
	}
	hook := s.Container.PreStop
	if hook.Kind != manifests.HookExec {
		return shutdown.Setting(hook.Path)
	}
	if exec := s.Hook(hook.Command); exec.Missing == "" {
		return exec.Request
	}
	return shutdown.Setting{}
}

// Wrappers returns the repository's Go programs that stand in front of the service with it
// as their arguments, each as a service of the same container with no hook of its own.
func (s *Service) Wrappers() []*Service {
	var wrappers []*Service
	for k := s.Wrapper; k != nil; k = k.Wrapper {
		w := newService(k)
		w.Name, w.Pos, w.Workload = s.Name, s.Pos, s.Workload
		if s.Container != nil {
			container := *s.Container
			container.PreStop, container.Readiness = nil, nil
			w.Container = &container
		}
		wrappers = append(wrappers, w)
	}
	return wrappers
}
