package check

import (
	"context"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
)

func (r *run) checkProgram(ctx context.Context, p *program, options gocheck.Options) {
	err := r.attempt("checking "+p.String(), func() error {
		result := p.code.Check(ctx, options)
		p.report, p.Serves = result.Report, result.Serves
		return nil
	})
	if err != nil {
		p.report = finding.Report{Errors: []finding.Error{{Pos: p.Pos, Message: err.Error()}}}
	}
}

// recheckPrograms judges again the programs that turn out to be stopped with another signal than SIGTERM.
func (r *run) recheckPrograms(ctx context.Context) {
	inParallel(ctx, len(r.code.programs), func(i int) {
		p := r.code.programs[i]
		if signals, ok := r.joined.StopSignals[p.Program]; ok {
			r.checkProgram(ctx, p, gocheck.Options{StopSignals: signals})
		}
	})
}
