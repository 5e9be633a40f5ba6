package cli

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgress(t *testing.T) {
	tests := map[time.Duration]string{
		quietTime - time.Millisecond: "",
		quietTime + time.Millisecond: eraseLine + `1s  checking ./\x1b...` + eraseLine,
	}
	for takes, want := range tests {
		synctest.Test(t, func(t *testing.T) {
			var (
				p      progress
				screen strings.Builder
			)
			stop := p.draw(&screen, 23)
			p.begin("checking Go")
			p.begin("checking ./\x1b/a/long/name")
			p.begin("reading the manifests")()
			time.Sleep(takes)
			stop()
			if got := screen.String(); got != want {
				t.Errorf("after %v the screen got %q, want %q", takes, got, want)
			}
		})
	}
}

func TestPipeGetsNoProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pipe strings.Builder
		stop := new(progress).showOn(&pipe)
		time.Sleep(2 * quietTime)
		stop()
		if pipe.Len() > 0 {
			t.Errorf("the pipe got %q", &pipe)
		}
	})
}

func TestInterruptEndsAWaitForInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, writer := io.Pipe()
		defer func() { _ = writer.Close() }()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)

		var stderr strings.Builder
		status := Run(ctx, Env{Dir: t.TempDir(), Stdin: stdin, Stdout: io.Discard, Stderr: &stderr}, []string{"-"})
		if status != statusIncomplete || stderr.String() != "gracelint: interrupted\n" {
			t.Errorf("status %d, %q", status, &stderr)
		}
	})
}

// A brokenStream panics when it is used.
type brokenStream struct{}

func (brokenStream) Read([]byte) (int, error)  { panic("broken") }
func (brokenStream) Write([]byte) (int, error) { panic("broken") }

func TestPanicIsAnErrorWithItsPlace(t *testing.T) {
	for arg, method := range map[string]string{"-": "Read", "version": "Write"} {
		var stderr strings.Builder
		status := Run(t.Context(), Env{Dir: t.TempDir(), Stdin: brokenStream{}, Stdout: brokenStream{}, Stderr: &stderr}, []string{arg})
		if want := "broken (cli.brokenStream." + method + ", cli_test.go:"; status != statusIncomplete || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: status %d, %q", arg, status, &stderr)
		}
	}
}

func TestIsVetCall(t *testing.T) {
	for args, want := range map[string]bool{
		"-V=full": true, "-flags": true, "-json /tmp/b001/vet.cfg": true,
		"": false, "./...": false, "--config lint.cfg": false,
	} {
		if got := IsVetCall(strings.Fields(args)); got != want {
			t.Errorf("IsVetCall(%q) = %v", args, got)
		}
	}
}
