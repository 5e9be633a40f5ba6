package service_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gracelint/gracelint/internal/finding"
	st "github.com/gracelint/gracelint/internal/service/servicetest"
)

// randomDocuments returns workloads that share images and labels, with Services and a ConfigMap. Each takes one line.
func randomDocuments(random *rand.Rand) []string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	docs := []string{"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {WAIT: " + pick("5s", "27s", "90s") + "}}\n"}
	for _, name := range []string{"api", "admin", "jobs", "edge"} {
		container := pick("image: api", "image: redis", sleep(5), sleep(40), exec("sleep, '3'"), exec("pkill, app")) +
			pick("", ", envFrom: [{configMapRef: {name: conf}}]", `, command: [sh, -c, "/app | tee log"]`, ", prestop: {}") +
			pick("", ", readinessProbe: {httpGet: {path: /ready, port: 80}}")
		docs = append(docs, st.Deployment(name, container, grace(pick("0", "10", "30", "120"))))
		for _, other := range []string{name, "a-" + name, "z-" + name}[:random.IntN(4)] {
			docs = append(docs, strings.Replace(st.Service(name), "name: "+name, "name: "+other, 1))
		}
	}
	return docs
}

func TestOrderOfDocumentsChangesNoFinding(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	rules := map[finding.Rule]bool{}
	judge := func(rest string, docs []string) []string {
		text := strings.Join(docs, "")
		lines := strings.Split(text, "\n")
		at := func(pos finding.Position) string {
			if pos.File != "deploy.yaml" {
				return pos.String()
			}
			return fmt.Sprint(lines[pos.Line-1], ":", pos.Column)
		}
		var all []string
		for _, f := range st.Check(t, st.Input(t, st.Files(rest+file("deploy.yaml", text)))).Findings {
			rules[f.Rule] = true
			said := fmt.Sprintln(at(f.Pos), f.Rule, f.Severity, f.Message, f.Help, f.Subject, f.Fix != nil)
			for _, r := range f.Related {
				said += fmt.Sprintln(at(r.Pos), r.Message)
			}
			all = append(all, said)
		}
		slices.Sort(all)
		return all
	}
	for round := range 40 {
		rest := program([]string{"alpine", "scratch"}[round%2], []string{"close cache", "sleep 2s"}[round/2%2], "stale", "drain 20s WAIT")
		docs := randomDocuments(random)
		want := judge(rest, docs)
		for range 4 {
			random.Shuffle(len(docs), func(i, j int) { docs[i], docs[j] = docs[j], docs[i] })
			if diff := cmp.Diff(want, judge(rest, docs)); diff != "" {
				t.Fatalf("round %d (-written +shuffled):\n%s", round, diff)
			}
		}
	}
	for _, rule := range []finding.Rule{
		finding.GraceTooShort, finding.GraceMargin, finding.NoDrainDelay, finding.PreStopCannotRun, finding.ReadinessNotFlipped, finding.ShellWrapper,
	} {
		if !rules[rule] {
			t.Errorf("no round had a finding of %s", rule)
		}
	}
}
