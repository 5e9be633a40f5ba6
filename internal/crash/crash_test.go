package crash

import (
	"errors"
	"io"
	"iter"
	"regexp"
	"testing"
)

func culprit() {
	var counts map[string]int
	counts["a"]++ //nolint:staticcheck // The panic is the point.
}

// passOn recovers and panics again at each level, as code that uses panics for control flow does.
func passOn(depth int) {
	defer func() { panic(recover()) }()
	if depth == 0 {
		culprit()
	}
	passOn(depth - 1)
}

func TestErrorNamesTheFirstSite(t *testing.T) {
	want := regexp.MustCompile(`^internal error while testing: assignment to entry in nil map \(crash\.culprit, crash_test\.go:13\); please report it$`)
	for name, work := range map[string]func(){
		"direct":    culprit,
		"passed on": func() { passOn(100) },
		"in a defer that another panic runs": func() {
			defer func() { culprit() }()
			panic("other")
		},
		"from a goroutine": func() {
			carried := make(chan *Error)
			go func() {
				defer func() { carried <- Recovered(recover()) }()
				culprit()
			}()
			panic(<-carried)
		},
		"from a coroutine": func() {
			next, stop := iter.Pull(func(func(int) bool) {
				defer func() { panic(Recovered(recover())) }()
				passOn(2)
			})
			defer stop()
			next()
		},
	} {
		if err := Catch("testing", func() error { work(); return nil }); err == nil || !want.MatchString(err.Error()) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCatchKeepsAPlainError(t *testing.T) {
	if err := Catch("testing", func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}
