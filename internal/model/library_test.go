package model_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/fixture"
	"github.com/gracelint/gracelint/internal/inputs"
	"github.com/gracelint/gracelint/internal/model"
	"github.com/gracelint/gracelint/internal/model/testdata/probes"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

const probeMain = `package main

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"example.com/svc/probes"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
	probe := probes.Exact[os.Getenv("PROBE")]
	if probe == nil {
		probe = probes.MayBeUnknown[os.Getenv("PROBE")]
	}
	time.Sleep(time.Duration(probe()) * time.Second)
}
`

// Each probe is compiled into this test and run, and is also interpreted as the length of a sleep.
// So the real standard library says what the models must give.
func TestModelsAgreeWithTheStandardLibrary(t *testing.T) {
	program := fixture.Program(t, probeMain+fixture.Folder(t, "testdata/probes", "probes"))
	all := maps.Clone(probes.Exact)
	maps.Copy(all, probes.MayBeUnknown)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t.Run(name, func(t *testing.T) {
			launch := shutdown.Launch{Env: map[string]shutdown.Setting{"PROBE": {Text: name}}}
			got := shutDown(t, program, model.Scenario{Launch: launch, Inputs: inputs.NewReader(launch)})
			if got.Outcome != timeline.Exited {
				t.Fatalf("outcome %v, want an exit", got.Outcome)
			}
			want, total := time.Duration(all[name]())*time.Second, got.Exit.After.Round(time.Second)
			exact := !got.Exit.AtLeast && total == want
			if bound := got.Exit.AtLeast && total <= want; !exact && (!bound || probes.Exact[name] != nil) {
				t.Errorf("the sleep takes %v (at least: %t), but Go computes %v", total, got.Exit.AtLeast, want)
			}
		})
	}
}
