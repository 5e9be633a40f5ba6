package explain

import (
	"fmt"
	"strings"

	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// maxTraceDepth keeps deep calls on the screen.
const maxTraceDepth = 30

// traceLines returns a run as escaped lines, each with its goroutine and indented by its depth.
// They are neither wrapped nor cut, so that they can be searched.
func traceLines(trace []shutdown.TraceLine, o Options) []string {
	lines := make([]string, len(trace))
	for i, t := range trace {
		line := fmt.Sprintf("g%-3d %s%s  %s", t.Goroutine, strings.Repeat(indent, min(max(t.Depth, 0), maxTraceDepth)), t.Text, o.place(t.Pos))
		lines[i] = escape.Text(strings.TrimRight(line, " "))
	}
	return lines
}

func traceRecords(trace []shutdown.TraceLine, o Options) (records []TraceRecord) {
	for _, t := range trace {
		records = append(records, TraceRecord{Remark{o.path(t.Pos.File), t.Pos.Line, t.Text}, t.Goroutine, t.Depth})
	}
	return records
}
