package gocheck_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/shutdown"
)

func TestOneRunForLaunchesThatAreAlike(t *testing.T) {
	program := tree{"main.go": fmt.Sprintf(faultyService, "", `wait, _ := time.ParseDuration(os.Getenv("WAIT"))`, "time.Sleep(wait)")}.compile(t).program(t)
	var starts []gocheck.Start
	for i := range 20 {
		wait, at := time.Duration(1+i%2)*time.Second, finding.Position{File: "deploy.yaml", Line: i + 1}
		launch := shutdown.Launch{Env: map[string]shutdown.Setting{"WAIT": {Text: wait.String(), Pos: at}, "REGION": {Text: fmt.Sprint(i)}}}
		summary, err := program.Shutdown(t.Context(), launch)
		if err != nil {
			t.Fatal(err)
		}
		if step := summary.Steps[0]; step.Duration != wait || step.SetAt != at {
			t.Errorf("launch %d waits %v, set at %v", i, step.Duration, step.SetAt)
		}
		starts = append(starts, gocheck.Start{Launch: launch, Code: program, Ships: true})
	}
	found, err := program.AsDeployed(t.Context(), program.Check(t.Context(), gocheck.Options{}), starts)
	if err != nil || len(found) != 1 || len(found[0].In) != len(starts) {
		t.Errorf("got %+v, %v; want one finding in every start", found, err)
	}
	if runs := program.CountRuns(); runs != 2 {
		t.Errorf("the budgets and the rules took %d runs, want one for each value of WAIT", runs)
	}
}
