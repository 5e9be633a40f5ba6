package gocheck_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/gocheck/testdata/probes"
	"github.com/gracelint/gracelint/internal/shutdown"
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
	time.Sleep(time.Duration(probes.All[os.Getenv("PROBE")]()) * time.Second)
}
`

// Each probe is compiled into this test and run, and is also rehearsed as the
// length of a sleep. So the Go compiler says what the budget must be.
func TestRehearsalComputesAsGoDoes(t *testing.T) {
	src := tree{"main.go": probeMain}
	names, err := filepath.Glob("testdata/probes/*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		src["probes/"+filepath.Base(name)] = string(content)
	}
	program := src.compile(t).program(t)
	for _, name := range slices.Sorted(maps.Keys(probes.All)) {
		t.Run(name, func(t *testing.T) {
			want := time.Duration(probes.All[name]()) * time.Second
			got, err := program.Shutdown(t.Context(), shutdown.Launch{Env: map[string]shutdown.Setting{"PROBE": {Text: name}}})
			if err != nil {
				t.Fatal(err)
			}
			total := got.Total.Round(time.Second)
			switch {
			case got.Handled && !got.AtLeast && total == want:
			case got.Handled && got.AtLeast && total <= want && probes.MayBeUnknown[name] != nil:
			default:
				t.Errorf("the budget is %v (at least: %t, handled: %t), but Go computes %v", total, got.AtLeast, got.Handled, want)
			}
		})
	}
}
