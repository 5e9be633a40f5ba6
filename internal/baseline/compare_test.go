package baseline

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// in gives a finding variants, each as "overlay=excess" or "chart:values=excess".
func in(f finding.Finding, variants ...string) finding.Finding {
	for _, variant := range variants {
		variant, seconds, _ := strings.Cut(variant, "=")
		excess, _ := time.ParseDuration(seconds + "s")
		root, name, isChart := strings.Cut(variant, ":")
		if !isChart {
			name = root
		}
		f.Occurrences = append(slices.Clip(f.Occurrences), finding.Occurrence{Root: root, Variant: name, Severity: f.Severity, Excess: excess})
	}
	return f
}

func TestEntryHoldsForItsVariants(t *testing.T) {
	margin := budget(finding.GraceMargin, time.Second)
	margin.Severity = finding.SeverityWarning
	lesser := in(overrun, "dev=5", "prod=1")
	lesser.Occurrences[1].Severity = finding.SeverityWarning
	const same = "dev/k prod/k chart/values-eu.yaml"
	tests := []struct {
		name     string
		was, now findings
		files    string
		accepted bool
	}{
		{"fewer variants", findings{in(overrun, "dev=5", "prod=1")}, findings{in(overrun, "prod=1")}, same, true},
		{"one more variant", findings{in(overrun, "dev=5")}, findings{in(overrun, "dev=5", "prod=5")}, same, false},
		{"another variant", findings{in(overrun, "dev=5")}, findings{in(overrun, "prod=5")}, same, false},
		{"another variant, with the first removed", findings{in(overrun, "dev=5")}, findings{in(overrun, "prod=5")}, "prod/k", false},
		{"grown, but less than the worst", findings{in(overrun, "dev=5", "prod=1")}, findings{in(overrun, "dev=5", "prod=2")}, same, false},
		{"more severe in one", findings{lesser}, findings{in(overrun, "dev=5", "prod=1")}, same, false},
		{"overlays moved", findings{in(overrun, "dev=5")}, findings{in(overrun, "k8s/dev=5")}, "k8s/dev/k", true},
		{"the chart gets another values file", findings{in(overrun, "chart:=5")}, findings{in(overrun, "chart:values.yaml=5")}, same, true},
		{"which has the fault too", findings{in(overrun, "chart:=5")}, findings{in(overrun, "chart:values.yaml=5", "chart:values-eu.yaml=5")}, same, false},
		{"values file renamed", findings{in(overrun, "chart:values.eu.yaml=5")}, findings{in(overrun, "chart:values-eu.yaml=5")}, same, true},
		{"other values", findings{in(overrun, "chart:values-us.yaml=5")}, findings{in(overrun, "chart:values-eu.yaml=5")}, same, false},
		{
			"one variant shrinks into the margin", findings{in(overrun, "dev=5", "prod=1")},
			findings{in(overrun, "dev=5"), in(margin, "prod=3")}, same, true,
		},
		{
			"and joins another there", findings{in(overrun, "dev=5"), in(margin, "prod=1")},
			findings{in(margin, "dev=4", "prod=1")}, same, true,
		},
		{"another variant enters the margin", findings{in(overrun, "dev=5")}, findings{in(margin, "prod=1")}, same, false},
	}
	for _, tt := range tests {
		repo := files(append(strings.Fields(tt.files), "deploy/api.yaml")...)
		got := written(t, finding.Report{Findings: tt.was}, repo).Compare(finding.Report{Findings: tt.now}, repo, everywhere)
		if accepted := len(got.Fresh.Findings) == 0; accepted != tt.accepted {
			t.Errorf("%s: accepted is %v", tt.name, accepted)
		}
		if again := got.Pruned.Compare(finding.Report{Findings: tt.now}, repo, everywhere); len(again.Fresh.Findings) != len(got.Fresh.Findings) {
			t.Errorf("%s: pruning changes what is accepted", tt.name)
		}
	}
}

func TestPruningDropsAFixedVariant(t *testing.T) {
	repo := files("deploy/api.yaml", "dev/k", "prod/k")
	both := finding.Report{Findings: findings{in(overrun, "dev=5", "prod=5")}}
	pruned := written(t, both, repo).Compare(finding.Report{Findings: findings{in(overrun, "dev=5")}}, repo, everywhere).Pruned
	if len(pruned.Compare(both, repo, everywhere).Fresh.Findings) != 1 {
		t.Errorf("the fault may come back to prod: %v", pruned)
	}
}

func TestEntrySurvivesRenamesAndMoves(t *testing.T) {
	// A side is a finding on line 3 of the first file, with its subject, and the repository's files.
	type side []string
	code := func(name, function, call string) string {
		return name + "=package web\nfunc " + function + "() {\n" + call + "()\n}\n"
	}
	was := side{"web.run srv.Close", code("web/a.go", "run", "srv.Close")}
	image := side{"CMD", "api/Dockerfile=\n\nCMD api"}
	tests := []struct {
		name     string
		was, now side
		accepted bool
	}{
		{"function renamed", was, side{"web.serve srv.Close", code("web/a.go", "serve", "srv.Close") + "// run was its name"}, true},
		{"function made a method", was, side{"web.T.run srv.Close", code("web/a.go", "(t *T) run", "srv.Close")}, true},
		{"callee renamed", was, side{"web.run server.Close", code("web/a.go", "run", "server.Close")}, true},
		{"file and package moved", was, side{"api.run srv.Close", code("api/b.go", "run", "srv.Close")}, true},
		{"moved and renamed", was, side{"web.serve srv.Close", code("web/b.go", "serve", "srv.Close")}, true},
		{"function moved out", was, side{"web.run srv.Close", code("web/b.go", "run", "srv.Close"), "web/a.go=package web"}, true},
		{"fixed, and made in another function", was, side{"web.admin srv.Close", code("web/a.go", "admin", "srv.Close") + "func run() {}"}, false},
		{"fixed, and made in another file", was, side{"api.run srv.Close", code("api/a.go", "run", "srv.Close"), code("web/a.go", "run", "ok")}, false},
		{"fixed, and made in another call", was, side{"web.run admin.Close", code("web/a.go", "run", "admin.Close") + "var _ = srv.Close"}, false},
		{"Dockerfile moved", image, side{"CMD", "build/api.Dockerfile=\r\n\r\nCMD  api\r\n"}, true},
		{"Dockerfile removed, and another at fault", image, side{"CMD", "worker/Dockerfile=\n\nCMD worker"}, false},
		{"Dockerfile fixed, and a copy at fault", image, side{"CMD", "copy/Dockerfile=\n\nCMD api", "api/Dockerfile"}, false},
		{"script renamed", side{"a.sh", "a.sh=\n\napi"}, side{"b.sh", "b.sh=\n\napi"}, true},
		{"manifest of another workload", side{"Deployment a", "a.yaml=\n\nx: 1"}, side{"Deployment b", "b.yaml=\n\nx: 1"}, false},
	}
	report := func(s side) finding.Report {
		name, _, _ := strings.Cut(s[1], "=")
		return finding.Report{Findings: findings{{
			Rule: finding.AbruptStop, Severity: finding.SeverityError, Pos: finding.Position{File: name, Line: 3}, Subject: s[0],
		}}}
	}
	for _, tt := range tests {
		got := written(t, report(tt.was), files(tt.was[1:]...)).Compare(report(tt.now), files(tt.now[1:]...), everywhere)
		if accepted := len(got.Fresh.Findings) == 0; accepted != tt.accepted || accepted == (len(got.Stale.Findings) > 0) {
			t.Errorf("%s: fresh %v, stale %v", tt.name, got.Fresh.Findings, got.Stale.Findings)
		}
	}
}

func TestSkips(t *testing.T) {
	skip := func(file string, line int, reason string) []finding.Skip {
		return []finding.Skip{{Pos: finding.Position{File: file, Line: line}, Reason: reason}}
	}
	was := finding.Report{Findings: findings{shell}, Skipped: skip("a/main.go", 1, "no way from a/main.go:3 to listen")}
	b := written(t, was, files("a/main.go=listen()"))
	tests := []struct {
		name, file string
		now        []finding.Skip
		fresh      int
	}{
		{"lines moved", "a/main.go=\nlisten()", skip("a/main.go", 2, "no way from a/main.go:4 to listen"), 0},
		{"file moved", "b/main.go=listen()", skip("b/main.go", 1, "no way from b/main.go:3 to listen"), 0},
		{"function renamed", "a/main.go=serve()", skip("a/main.go", 1, "no way from a/main.go:3 to serve"), 0},
		{"another call", "a/main.go=serve()\nlisten()", skip("a/main.go", 1, "no way from a/main.go:3 to serve"), 1},
		{"a second of the same", "a/main.go=listen()\nlisten()", append(skip("a/main.go", 2, was.Skipped[0].Reason), was.Skipped...), 1},
	}
	for _, tt := range tests {
		got := b.Compare(finding.Report{Skipped: tt.now}, files(tt.file), everywhere)
		// A new skip may be what hides the accepted finding.
		if len(got.Fresh.Skipped) != tt.fresh || len(got.Stale.Findings) != 1-tt.fresh || len(got.Stale.Skipped) > 0 {
			t.Errorf("%s: fresh %v, stale %v", tt.name, got.Fresh.Skipped, got.Stale)
		}
	}
	if got := b.Compare(finding.Report{}, files(), everywhere); len(got.Stale.Skipped) != 1 || len(got.Pruned.Skipped) != 0 {
		t.Errorf("a skip that is gone is not pruned: %v", got)
	}
	if got := b.Compare(finding.Report{}, files(), func(string, finding.Rule) bool { return false }); len(got.Pruned.Skipped)+len(got.Pruned.Findings) != 2 {
		t.Errorf("what was not checked is pruned: %v", got)
	}
}

func TestNewSkipKeepsOnlyTheEntriesThatItMayHide(t *testing.T) {
	repo := files("Dockerfile", "deploy/api.yaml", "chart/Chart.yaml")
	b := written(t, finding.Report{Findings: findings{shell, in(overrun, "chart:env/eu.yaml=5")}}, repo)
	for file, kept := range map[string]int{
		"main.go": 2, "run.sh": 2, "": 2,
		"deploy/api.yaml": 1, "chart/templates/_helpers.tpl": 1, "env/eu.yaml": 1,
		"chart2/templates/a.yaml": 0, "deploy/other.yaml": 0,
	} {
		got := b.Compare(finding.Report{Skipped: []finding.Skip{{Pos: finding.Position{File: file}, Reason: "unread"}}}, repo, everywhere)
		if len(got.Pruned.Findings) != kept || len(got.Stale.Findings) != 2-kept || len(got.Pruned.Skipped) > 0 {
			t.Errorf("a skip in %q leaves %v", file, got.Pruned)
		}
	}
}

func TestFaultInCodeIsAcceptedForItsManifestOnly(t *testing.T) {
	under := func(manifests ...string) finding.Report {
		f := finding.Finding{Rule: finding.AbruptStop, Severity: finding.SeverityError, Pos: finding.Position{File: "main.go"}, Subject: "api.main srv.Close"}
		for _, file := range manifests {
			f.Occurrences = append(f.Occurrences, finding.Occurrence{Workload: finding.Position{File: file}, Severity: f.Severity})
		}
		return finding.Report{Findings: findings{f}}
	}
	repo := files("main.go", "k8s/dev.yaml", "k8s/prod.yaml")
	for _, tt := range []struct {
		was, now finding.Report
		accepted bool
	}{
		{under("k8s/dev.yaml"), under("k8s/dev.yaml"), true},
		{under("old/dev.yaml"), under("k8s/dev.yaml"), true},
		{under(), under("k8s/prod.yaml"), true},
		{under("k8s/dev.yaml"), under("k8s/dev.yaml", "k8s/prod.yaml"), false},
		{under("k8s/dev.yaml"), under(), false},
	} {
		if got := written(t, tt.was, repo).Compare(tt.now, repo, everywhere); (len(got.Fresh.Findings) == 0) != tt.accepted {
			t.Errorf("written for %v, and now in %v: accepted should be %v", tt.was.Findings[0].Occurrences, tt.now.Findings[0].Occurrences, tt.accepted)
		}
	}
}
