package check

import (
	"context"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/verdict"
)

// traced is a program whose every run is recorded.
type traced struct{ link.Code }

func (t traced) Shutdown(ctx context.Context, launch shutdown.Launch) (shutdown.Summary, error) {
	launch.Trace = true
	return t.Code.Shutdown(ctx, launch)
}

// traceTheRest records the selected programs that no service shows, where a trace
// is needed most: the analysis never got as far as a server.
func (r *run) traceTheRest(ctx context.Context, result *Result) {
	shown := map[*link.Program]bool{}
	for _, s := range result.Services {
		shown[s.Program] = true
	}
	record := func(p *verdict.Program) {
		if err := r.attempt("tracing "+p.String(), func() error {
			summary, err := p.Code.Shutdown(ctx, shutdown.Launch{Signal: shutdown.SIGTERM})
			p.Trace = summary.Trace
			return err
		}); err != nil {
			result.Errors = append(result.Errors, finding.Error{Pos: p.Pos, Message: err.Error()})
		}
	}
	for i, p := range result.Programs {
		if !shown[p.Program] {
			record(&result.Programs[i])
		}
	}
	// Beside a service, a repository's tools would only be in the way.
	if len(result.Programs) > 0 {
		return
	}
	for _, p := range r.code.programs {
		if result.Selects(p.Pos.File) && !shown[p.Program] {
			tool := verdict.Program{Program: p.Program}
			record(&tool)
			result.Tools = append(result.Tools, tool)
		}
	}
}
