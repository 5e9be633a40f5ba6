package service

import "github.com/gracelint/gracelint/internal/shutdown"

// launch returns how the container starts its program.
func (s *Service) launch() shutdown.Launch {
	launch := shutdown.Launch{Env: s.Launch.Env, EnvIncomplete: s.Launch.EnvIncomplete, Signal: s.Signal()}
	if len(s.Launch.Argv) > 1 {
		launch.Args = s.Launch.Argv[1:]
	}
	if s.Container != nil && s.Container.Readiness != nil {
		launch.ReadinessPath = s.Container.Readiness.Path
	}
	return launch
}
