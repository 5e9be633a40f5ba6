package interp_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/fixture"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/interp/testdata/probes"
)

func wantInt(t *testing.T, got interp.Value, want int) {
	t.Helper()
	if n, ok := interp.Unwrap(got).(interp.Scalar); !ok || n.Int != int64(want) {
		t.Errorf("got %+v, want %d", interp.Unwrap(got), want)
	}
}

// Each probe is compiled into this test and run, and is also interpreted. So the Go compiler says what is right.
func TestComputesAsTheCompilerDoes(t *testing.T) {
	w := &world{code: fixture.Program(t, fixture.Folder(t, "testdata/probes", "."))}
	for _, name := range slices.Sorted(maps.Keys(probes.All)) {
		t.Run(name, func(t *testing.T) {
			got := w.run(t.Context(), func(g *interp.Goroutine) interp.Value {
				all, _ := g.Global(fixture.Module+".All", interp.NoType).Value.(*interp.Map)
				probe, _ := g.Entry(all, interp.String(name), interp.FuncType, false)
				return g.Apply(probe.Value)
			})
			usual, hasUsual := interp.DefaultOf(got.result)
			if hasUsual || probes.MayBeUnknown[name] == nil {
				wantInt(t, usual, probes.All[name]())
			}
		})
	}
}

func TestLoopVariablesFollowTheGoVersion(t *testing.T) {
	const source = `package main

func captured() (sum int) {
	var later []func()
	for i := 0; i < 3; i++ {
		later = append(later, func() { sum += i })
	}
	for _, n := range []int{100, 200} {
		later = append(later, func() { sum += n })
	}
	for _, f := range later {
		f()
	}
	return sum
}
-- go.mod --
module example.com/svc

go `
	for version, want := range map[string]int{"1.21": 409, "1.22": 303} {
		w := &world{code: fixture.Program(t, source+version)}
		wantInt(t, w.call(t, "captured").result, want)
	}
}

const behaviours = `package main

import "time"

func askedTwice(mode string) (n int) {
	if mode == "fast" {
		n++
	}
	if mode != "fast" {
		n += 10
	}
	return n + len(mode)*100
}

func inTurn() {
	<-time.After(2 * time.Second)
	<-time.After(3 * time.Second)
}

func together() {
	done := make(chan bool)
	for _, d := range []time.Duration{4 * time.Second, 7 * time.Second} {
		go func() { <-time.After(d); done <- true }()
	}
	<-done
	<-done
}

func besideALongerWait() {
	go func() { <-time.After(time.Hour) }()
	select {
	case <-time.After(9 * time.Second):
	case <-time.After(time.Second):
	}
}

func unknownWait(d time.Duration) {
	<-time.After(time.Second)
	<-time.After(d)
}

func bothReady() int {
	a, b := make(chan int, 1), make(chan int, 1)
	a <- 1
	b <- 2
	select {
	case n := <-a:
		return n
	case n := <-b:
		return n
	}
}

func blocked() { <-make(chan int) }

func panics() { panic("no") }

func spins() {
	for {
	}
}

func multiplies() {
	for {
		go blocked()
	}
}
`

func TestBehaviours(t *testing.T) {
	code := fixture.Program(t, behaviours)

	t.Run("a guess keeps its answer", func(t *testing.T) {
		w := &world{code: code}
		wantInt(t, w.call(t, "askedTwice").result, 401)
		if w.branches != 1 {
			t.Errorf("%d guesses, want one", w.branches)
		}
	})

	t.Run("time holds only the waits that lead to the end", func(t *testing.T) {
		for name, want := range map[string]time.Duration{"inTurn": 5 * time.Second, "together": 7 * time.Second, "besideALongerWait": time.Second} {
			if got := (&world{code: code}).call(t, name).at; got.At != want || got.AtLeast {
				t.Errorf("%s takes %v (at least: %t), want %v", name, got.At, got.AtLeast, want)
			}
		}
		if got := (&world{code: code}).call(t, "unknownWait").at; got.At != time.Second || !got.AtLeast {
			t.Errorf("a wait of unknown length gives %v (at least: %t), want at least 1s", got.At, got.AtLeast)
		}
	})

	t.Run("the oracle picks among ready cases", func(t *testing.T) {
		for ready := range 2 {
			wantInt(t, (&world{code: code, ready: ready}).call(t, "bothReady").result, ready+1)
		}
	})

	t.Run("a receive with no sender blocks", func(t *testing.T) {
		if got := (&world{code: code}).call(t, "blocked"); got.returned || got.exhausted != "" {
			t.Errorf("got %+v, want it left waiting", got)
		}
	})

	t.Run("the host hears of a panic", func(t *testing.T) {
		w := &world{code: code}
		if w.call(t, "panics").returned || len(w.panics) != 1 {
			t.Errorf("panics at %v, want one", w.panics)
		}
	})

	t.Run("limits are named", func(t *testing.T) {
		for name, want := range map[string]string{"spins": "steps", "multiplies": "goroutines"} {
			if got := (&world{code: code}).call(t, name).exhausted; !strings.Contains(got, want) {
				t.Errorf("%s ends with %q, want the limit on %s", name, got, want)
			}
		}
	})
}
