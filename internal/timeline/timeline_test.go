package timeline

import (
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/finding"
)

func started(side, drained bool) *Server {
	s := &Server{Serve: Site{Pos: finding.Position{File: "main.go", Line: 1}}, Side: side}
	if drained {
		s.Drains = []*Drain{{}}
	}
	return s
}

func TestSideServerIsMainOnlyIfDrainedAndAlone(t *testing.T) {
	for name, tc := range map[string]struct {
		timeline Timeline
		main     int
		traffic  bool
	}{
		"never started":           {Timeline{Servers: []*Server{{}}}, 0, false},
		"side":                    {Timeline{Servers: []*Server{started(true, false)}}, 0, false},
		"drained side":            {Timeline{Servers: []*Server{started(true, true)}}, 1, false},
		"drained side, main":      {Timeline{Servers: []*Server{started(true, true), started(false, false)}}, 1, true},
		"drained side, consumers": {Timeline{Servers: []*Server{started(true, true)}, Consumers: []Site{{}}}, 0, true},
	} {
		if main, traffic := len(tc.timeline.MainServers()), tc.timeline.TakesTraffic(); main != tc.main || traffic != tc.traffic {
			t.Errorf("%s: %d main servers, traffic %t; want %d, %t", name, main, traffic, tc.main, tc.traffic)
		}
	}
}

func TestDoubtfulOutcomeOfAServiceIsASkip(t *testing.T) {
	serving := []*Server{started(false, false)}
	for name, tc := range map[string]struct {
		timeline Timeline
		want     string
	}{
		"sure hang":          {Timeline{Servers: serving, Outcome: Hung}, ""},
		"doubtful hang":      {Timeline{Servers: serving, Outcome: Hung, Doubtful: true}, "not followed past this wait"},
		"no service":         {Timeline{Outcome: Hung, Doubtful: true}, ""},
		"doubtful handler":   {Timeline{Servers: serving, Outcome: Unhandled, Doubtful: true}, "no subscription"},
		"exit before signal": {Timeline{Servers: serving, Outcome: EndedEarly, Exit: &Exit{}}, "before any signal"},
		"loss comes first":   {Timeline{Servers: serving, Outcome: Hung, Doubtful: true, Losses: []Loss{{Reason: "handed over"}}}, "handed over"},
	} {
		skips := tc.timeline.Skips()
		if tc.want == "" && len(skips) > 0 || tc.want != "" && (len(skips) != 1 || !strings.Contains(skips[0].Reason, tc.want)) {
			t.Errorf("%s: skips = %v, want %q", name, skips, tc.want)
		}
	}
}
