package cli

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/gracelint/gracelint/internal/escape"
)

const (
	// quietTime is how long a run may take before it shows what it is working on.
	quietTime   = time.Second
	refreshTime = 100 * time.Millisecond
	eraseLine   = "\r\x1b[K"
)

// A progress keeps one line of a terminal saying what is being worked on.
type progress struct {
	mu sync.Mutex
	// tasks are those that are running, in the order they began.
	tasks []*string
}

// begin records that a task runs until end is called.
func (p *progress) begin(task string) (end func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tasks = append(p.tasks, &task)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.tasks = slices.DeleteFunc(p.tasks, func(t *string) bool { return t == &task })
	}
}

// latest returns the most specific task, which is the last to have begun.
func (p *progress) latest() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.tasks) == 0 {
		return "working"
	}
	return *p.tasks[len(p.tasks)-1]
}

// showOn draws on stream, if it is a terminal, until stop is called.
func (p *progress) showOn(stream io.Writer) (stop func()) {
	fd, ok := terminal(stream)
	if !ok {
		return func() {}
	}
	width, _, err := term.GetSize(fd)
	if err != nil || width == 0 {
		width = 80
	}
	return p.draw(stream, width)
}

// draw leaves the line empty by the time stop returns. A failure to draw is none of the run's.
func (p *progress) draw(w io.Writer, width int) (stop func()) {
	start, stopped := time.Now(), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for wait := quietTime; ; wait = refreshTime {
			select {
			case <-time.After(wait):
				line := fmt.Sprintf("%ds  %s", int(time.Since(start).Seconds()), escape.Text(p.latest()))
				_, _ = io.WriteString(w, eraseLine+runewidth.Truncate(line, width-1, "..."))
			case <-stopped:
				if wait != quietTime {
					_, _ = io.WriteString(w, eraseLine)
				}
				return
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
	}
}
