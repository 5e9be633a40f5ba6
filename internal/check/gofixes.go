package check

import (
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gofix"
)

// addGoFixes turns the findings' requests into edits.
func (r *run) addGoFixes(findings []finding.Finding) {
	rooms := r.rooms()
	for i, f := range findings {
		if f.Request.Kind == 0 {
			continue
		}
		room, ok := rooms[f.Request]
		if !ok {
			room = gofix.Unlinked
		}
		r.do("preparing the fix for "+f.Pos.String(), func() error {
			findings[i].Fix = gofix.Fix(r.fsys, f.Request, room)
			return nil
		})
	}
}

// rooms returns how long each new wait may be, so that all of a program's together fit its grace periods.
func (r *run) rooms() map[finding.FixRequest]time.Duration {
	rooms := map[finding.FixRequest]time.Duration{}
	for _, p := range r.code.programs {
		room, linked := r.joined.Room[p.Program]
		if !linked {
			continue
		}
		waits := map[finding.FixRequest]bool{}
		for _, f := range p.report.Findings {
			if f.Request.Kind.AddsWait() {
				waits[f.Request] = true
			}
		}
		for mend := range waits {
			share := room / time.Duration(len(waits))
			if least, ok := rooms[mend]; !ok || share < least {
				rooms[mend] = share
			}
		}
	}
	return rooms
}
