package budget

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

const second = time.Second

func at(line int) finding.Position { return finding.Position{File: "main.go", Line: line} }

func drain(d time.Duration) shutdown.Step {
	return shutdown.Step{Name: "srv.Shutdown", Pos: at(9), Duration: d, Length: shutdown.AtMost}
}

func TestJudge(t *testing.T) {
	hook := Budget{}.Then(shutdown.Step{Name: "preStop", Duration: 5 * second})
	library := drain(30 * second)
	library.LibraryDefault = true
	field := Grace{Period: 30 * second, Field: "terminationGracePeriodSeconds", Unitless: true}
	for name, test := range map[string]struct {
		budget Budget
		grace  Grace
		want   finding.Finding
	}{
		"exactly the margin": {hook.Then(drain(20 * second)), field, finding.Finding{}},
		"a fifth of 10s":     {Budget{}.Then(drain(8 * second)), Grace{Period: 10 * second}, finding.Finding{}},
		"nothing waits":      {Budget{}, Grace{Period: second, Margin: FixedMargin(5 * second)}, finding.Finding{}},
		"over": {hook.Then(drain(28 * second)), field, finding.Finding{
			Rule: finding.GraceTooShort, Severity: finding.SeverityError, Excess: 3 * second,
			Message: "shutdown can take 33s, but the pod is killed after 30s",
			Help:    "raise terminationGracePeriodSeconds to 38, or let srv.Shutdown wait 20s at most",
		}},
		"reaches the default, and more": {hook.Then(drain(25 * second)).Then(shutdown.Step{Length: shutdown.Unknown}), Grace{Period: 30 * second, Default: true}, finding.Finding{
			Rule: finding.GraceTooShort, Severity: finding.SeverityError,
			Message: "shutdown can take 30s or more, but the pod is killed after the default 30s",
			Help:    "set the grace period to 35s, or let srv.Shutdown wait 20s at most",
		}},
		"parallel waits": {hook.Then(drain(22 * second)).Beside(Budget{}.Then(drain(26 * second))), field, finding.Finding{
			Rule: finding.GraceMargin, Severity: finding.SeverityWarning, Excess: 2 * second,
			Message: "shutdown can take 27s and the pod is killed after 30s, which leaves 3s of the 5s margin",
			Help:    "raise terminationGracePeriodSeconds to 32, or shorten the waits to 25s in all",
		}},
		"rests on a library's default": {hook.Then(library), field, finding.Finding{
			Rule: finding.GraceTooShort, Severity: finding.SeverityNote, Excess: 5 * second,
			Message: "shutdown can take 35s, but the pod is killed after 30s",
			Help:    "raise terminationGracePeriodSeconds to 40, or let srv.Shutdown wait 20s at most",
		}},
		"over without the library's default": {hook.Then(library), Grace{Period: 5 * second}, finding.Finding{
			Rule: finding.GraceTooShort, Severity: finding.SeverityError, Excess: 30 * second,
			Message: "shutdown can take 35s, but the pod is killed after 5s",
			Help:    "raise the grace period to 40s, or shorten the waits to 4s in all",
		}},
		"no grace period": {Budget{}, Grace{}, finding.Finding{
			Rule: finding.GraceTooShort, Severity: finding.SeverityError,
			Message: "the grace period is 0, so the pod gets no time to shut down",
			Help:    "raise the grace period to the time that the shutdown needs",
		}},
	} {
		got, _ := Judge(test.budget, test.grace)
		got.Related = nil
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestCheckProgram(t *testing.T) {
	long := drain(28 * second)
	long.SetAt = at(2)
	c := shutdown.Summary{Handled: true, Total: 28 * second, AtLeast: true, Steps: []shutdown.Step{
		long,
		{Name: "admin.Shutdown", Pos: at(12), Duration: second, Length: shutdown.AtMost},
		{Name: "db.Close", Pos: at(13), Start: 28 * second, Length: shutdown.Instant},
		{Name: "wg.Wait", Pos: at(14), Start: 28 * second, Length: shutdown.Unknown},
	}}
	f, found := CheckProgram(c, 5*second, Grace{Period: 30 * second})
	want := []finding.Related{
		{Message: "preStop", Takes: "5s"},
		{Pos: at(9), Message: "srv.Shutdown, at most", Takes: "28s"},
		{Pos: at(2), Message: "its length is set here"},
		{Pos: at(12), Message: "admin.Shutdown, at most, in parallel", Takes: "1s"},
		{Pos: at(14), Message: "wg.Wait, of unknown length", Takes: "?"},
	}
	if diff := cmp.Diff(want, f.Related); !found || f.Pos != at(9) || diff != "" {
		t.Errorf("found %t at %v, with terms (-want +got):\n%s", found, f.Pos, diff)
	}
	if _, found := CheckProgram(shutdown.Summary{}, time.Minute, Grace{Period: second}); found {
		t.Error("a program with no handler has a budget finding")
	}
}

func TestNeededIsTheLeastPeriodThatFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		total := time.Duration(1+random.IntN(400)) * second / 4
		margin := []Margin{{}, FixedMargin(0), FixedMargin(time.Duration(random.IntN(40)) * second / 2)}[random.IntN(3)]
		g := Grace{Period: margin.Needed(total), Margin: margin}
		if g.Rule(total) != "" || g.Rule(total+margin.Room(total, g.Period)) != "" {
			t.Fatalf("%v, or that and its room, does not fit in %v with %+v", total, g.Period, margin)
		}
		if g.Period -= second; g.Rule(total) == "" {
			t.Fatalf("%v already fits in %v with %+v", total, g.Period, margin)
		}
	}
}

func TestSumsDoNotOverflow(t *testing.T) {
	b := Budget{}.Then(drain(math.MaxInt64)).Then(drain(math.MaxInt64)).Then(drain(FromSeconds(math.Inf(1))))
	if f, _ := Judge(b, Grace{Period: second}); b.Total != Longest || f.Excess <= 0 || (Margin{}).Needed(b.Total) < Longest {
		t.Errorf("total %v, excess %v", b.Total, f.Excess)
	}
}
