package gocheck_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// faultyService has one fault, which only a run that gets to the end of main can find.
// Its gaps are for declarations, start-up and the time after the signal.
const faultyService = `package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)
%s
var _, _, _, _, _, _, _ = errors.New, fmt.Sprint, os.Exit, slices.Max[[]int], strings.Cut, sync.NewCond, time.Now

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	%s
	srv := &http.Server{}
	go srv.ListenAndServe()
	<-ctx.Done()
	%s
	srv.Shutdown(ctx)
}
`

// A strain is code that is put into faultyService.
type strain struct{ name, declarations, statements string }

func (s strain) atStartUp() tree {
	return tree{"main.go": fmt.Sprintf(faultyService, s.declarations, s.statements, "")}
}

func (s strain) afterTheSignal() tree {
	return tree{"main.go": fmt.Sprintf(faultyService, s.declarations, "", s.statements)}
}

// numbered repeats a format for 0 to n-1. %[1]d is the number, and %[2]d the next.
func numbered(n int, format string) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, format+"\n", i, i+1)
	}
	return all.String()
}

func nested(n int, open, middle, end string) string {
	return strings.Repeat(open, n) + middle + strings.Repeat(end, n)
}

var strains = []strain{
	{"endless recursion", "func f(n int) int { return f(n+1) + 1 }", "f(0)"},
	{"recursion that branches", "func f(n int) int { if n < 2 { return n }; return f(n-1) + f(n-2) + f(n-3) }", "f(90)"},
	{"recursion that branches and waits", "func f(n int) { if n > 0 { time.Sleep(1); f(n-1); f(n-1); f(n-1); f(n-1) } }", "f(90)"},
	{"mutual recursion", numbered(50, "func f%d() { f%d(); f0() }") + "func f50() { f0() }", "f0()"},
	{"recursion through defer", "func f() { defer f(); defer f() }", "f()"},
	{"recursion through panics", "func f() { defer func() { recover(); f() }(); panic(1) }", "f()"},
	{"recursion through go", "func f() { go f(); go f() }", "f()"},
	{"recursion through a model", "func f() { var o sync.Once; o.Do(f) }", "f()"},
	{"recursion through an iterator", "func f(yield func(int) bool) { for v := range f { yield(v) }; yield(1) }", "for range f {}"},
	{"recursion through an embedded interface", "type I interface{ m() }; type T struct{ I }", "t := &T{}; t.I = t; t.m()"},
	{"an error that wraps itself", "type E struct{}; func (e *E) Error() string { return \"\" }; func (e *E) Unwrap() error { return e }", "_ = errors.Is(&E{}, os.ErrClosed)"},
	{"a long chain of calls", numbered(3000, "func f%d() { f%d() }") + "func f3000() { time.Sleep(1) }", "f0()"},
	{"a wide call tree", numbered(40, "func f%[1]d() { f%[2]d(); f%[2]d(); f%[2]d() }") + "func f40() {}", "f0()"},
	{"a wide call tree that waits", numbered(40, "func f%[1]d() { f%[2]d(); f%[2]d() }") + "func f40() { time.Sleep(1) }", "f0()"},
	{"thousands of go statements", "func f(_, _ int) { select {} }", numbered(6000, "go f(%d, %d)")},
	{"a chain of goroutines", "", "c := make(chan int); first := c; for range 2000 { in, out := c, make(chan int); go func() { out <- <-in }(); c = out }; first <- 1; <-c"},
	{"goroutines that never rest", "", "a, b := make(chan int), make(chan int); go func() { for { a <- <-b } }(); go func() { for { b <- 1; <-a } }()"},
	{"thousands of timers", "", "for i := range 100000 { time.AfterFunc(time.Duration(i), func() {}) }"},
	{"a timer that sets itself", "func f() { time.AfterFunc(time.Millisecond, f) }", "f()"},
	{"a chain of contexts", "", "c := ctx; for range 100000 { c, _ = context.WithTimeout(c, time.Hour) }; _ = c.Err()"},
	{"a huge bound", "", "n := 0; for i := 0; i < 1<<62; i++ { n += i }; for range 1 << 62 { n++ }"},
	{"an endless loop", "", "n := 0; for n >= 0 { n++ }"},
	{"an endless goto", "", "n := 0\nagain: n++; if n > 0 { goto again }"},
	{"a string that doubles", "", `s := "ab"; for range 200 { s += s; s = strings.ReplaceAll(s, "", s); s = fmt.Sprintf("%s%s", s, s) }`},
	{"an error that doubles", "", `err := errors.New(""); for range 200 { err = errors.Join(err, err) }; _ = errors.Is(err, os.ErrClosed)`},
	{"a closure that doubles", "", "f := func() {}; for range 200 { g := f; f = func() { g(); g() } }; f(); http.HandleFunc(\"/\", func(http.ResponseWriter, *http.Request) { f() })"},
	{"a condition that doubles", "", `b := os.Getenv("A") == ""; for range 200 { b = b && !b || b }; if b { fmt.Println() }`},
	{"a type that doubles", numbered(18, "type T%d struct{ a, b T%d }") + "type T18 struct{ n int }", "var t T0; u := t; fmt.Println(&u)"},
	{"huge arrays", "var a [1 << 30]byte; var b [60][60][60][60][60]byte", "a[5] = 1; c := b; c[1][1][1][1][1] = 1; _ = [...]int{1 << 28: 1}"},
	{"huge makes", "", "n := 1 << 40; _, _, _ = make([]int, n), make(chan int, n), make(map[int]int, n); n = -1; _, _ = make([]int, n), make(chan int, n)"},
	{"values that hold themselves", "type T struct{ next *T; all []any; by map[int]any }", "t := &T{all: []any{nil}, by: map[int]any{}}; t.next, t.all[0], t.by[0] = t, t.all, t.by; os.NewFile(0, fmt.Sprint(t)); http.Handle(\"/\", any(t).(http.Handler))"},
	{"integers that overflow", "", "n := 3; for range 200 { n *= n; n <<= n }; m := -1 << 63; _, _, _ = m / -1, -m, 1<<m"},
	{"durations that overflow", "", "d := time.Duration(1<<63 - 1); time.Sleep(d); time.Sleep(d); time.Sleep(d * d); time.Sleep(-d); <-time.After(d)"},
	{"division by zero", "", "z, f := 0, 0.0; time.Sleep(time.Duration(1/z + 1%z)); time.Sleep(time.Duration(1 / f)); time.Sleep(time.Duration(f / f))"},
	{"indices out of range", "", `s, i := []int{1}, -5; _, _, _, _, _ = s[i], s[-i], s[i:], s[-i:1], "a"[-i:]`},
	{"nil everywhere", "", "var (p *http.Server; m map[int]int; f func(); e error; w *sync.WaitGroup; t *time.Timer); m[1] = 1; f(); _ = e.Error(); w.Wait(); t.Stop(); p.Close()"},
	{"misused channels and groups", "", "c := make(chan int); close(c); close(c); var wg sync.WaitGroup; wg.Done(); wg.Wait(); var mu sync.Mutex; mu.Unlock(); c <- 1"},
	{"deep parentheses", "", "n := 1; n = " + nested(900, "-(", "n", ")")},
	{"a long sum", "", `s := os.Getenv("A"); _ = s` + strings.Repeat(" + s", 5000)},
	{"a long condition", "", `if s := os.Getenv("A"); ` + numbered(2000, `s == "%d/%d" ||`) + "false { fmt.Println() }"},
	{"deep blocks", "", nested(400, `if os.Getenv("A") != "" {`, "time.Sleep(1)", "}")},
	{"deep closures", "", "n := 0;" + nested(400, "func() {", "n++; time.Sleep(1)", "}()")},
	{"a long else-if chain", "", strings.TrimSpace(strings.ReplaceAll(numbered(900, `if os.Getenv("A") == "%d" { time.Sleep(%d) } else`), "\n", " ")) + " {}"},
	{"a long switch", "", "switch len(os.Args) {\n" + numbered(3000, "case %d: time.Sleep(%d)") + "}"},
	{"a long chain of methods", "type T struct{}; func (t T) m() T { return t }", "T{}" + strings.Repeat(".m()", 2000)},
	{"many servers", "", numbered(300, `if os.Getenv("A%d") == "%d" { go new(http.Server).ListenAndServe() }`)},
}

// exhausting strains run until a limit stops them, wherever they stand, so one place is enough.
var exhausting = []strain{
	{"thousands of goroutines", "", "var wg sync.WaitGroup; for range 100 { for range 1000 { wg.Go(func() { time.Sleep(time.Second) }) } }; wg.Wait()"},
	{"nested huge bounds", "", "n := 0;" + nested(30, "for range 1 << 40 {", "n++", "}")},
	{"a slice that doubles", "", "s := []int{1}; for range 2000 { s = append(s, s...); s = slices.Concat(s, s) }"},
	{"a struct that doubles", "type T struct{ a, b any }", "var t T; for range 200 { t = T{t, t} }; _ = t == t; fmt.Println(t)"},
	{"a map that grows", "", "m := map[int]int{}; for i := range 2000 { for j := range 2000 { m[i*2000+j] = j } }"},
	{"a map of unknown keys", "var m = map[string]func(){}; func f(n int) { k := os.Getenv(fmt.Sprint(n)); if m[k] == nil && n > 0 { f(n-1); f(n-1); f(n-1); m[k] = func() { time.Sleep(1) } } }", "f(11)"},
}

// mostAllocated is all that one judgement may allocate. It bounds both memory and work, where a clock would make the test flaky.
const mostAllocated = 1 << 30

func TestStrainsEndAndDoNotLookClean(t *testing.T) {
	programs := map[string]tree{}
	for _, s := range strains {
		programs[s.name+"/at start-up"] = s.atStartUp()
	}
	for _, s := range slices.Concat(strains, exhausting) {
		programs[s.name+"/after the signal"] = s.afterTheSignal()
	}
	for name, src := range programs {
		t.Run(name, func(t *testing.T) {
			m := src.compile(t)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			goroutines := runtime.NumGoroutine()
			program := m.program(t)
			result := program.Check(t.Context(), gocheck.Options{})
			c, err := program.Shutdown(t.Context(), shutdown.Launch{})
			runtime.ReadMemStats(&after)

			if err != nil || len(result.Errors) > 0 {
				t.Fatal(err, result.Errors)
			}
			if !reports(result.Report, finding.ShutdownContextExpired) && len(result.Skipped) == 0 {
				t.Errorf("the fault is neither found nor skipped: %v", verdict(result.Report))
			}
			if c.Total < 0 {
				t.Errorf("the budget is %v", c.Total)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > mostAllocated {
				t.Errorf("allocated %d MB", allocated>>20)
			}
			if left := runtime.NumGoroutine() - goroutines; left > 0 {
				t.Errorf("%d goroutines are left", left)
			}
		})
	}
}

func TestCancelledCheckIsAnError(t *testing.T) {
	program := tree{"main.go": fmt.Sprintf(faultyService, "", "", "")}.compile(t).program(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if result := program.Check(ctx, gocheck.Options{}); len(result.Errors) != 1 || len(result.Findings) > 0 {
		t.Errorf("Check gave %+v, want one error", result)
	}
	if _, err := program.Shutdown(ctx, shutdown.Launch{}); !errors.Is(err, context.Canceled) {
		t.Errorf("Shutdown gave %v, want the context's error", err)
	}
}
