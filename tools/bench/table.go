//go:build unix

package main

import (
	"fmt"
	"strings"
)

const tableHead = `| Work | Command | Wall, s | CPU, s | Peak, MB | Status | Ratio | Target |
|---|---|--:|--:|--:|--:|--:|---|
`

// A comparison sets its first result against its second, if it has one.
type comparison struct {
	work    string
	results []result
	// target is the highest ratio of times that is aimed for, or 0.
	target float64
	// ofMemoryToo holds the peaks to the target as well.
	ofMemoryToo bool
	byCPU       bool
}

// String returns the comparison's lines of the table.
func (c comparison) String() string {
	var b strings.Builder
	for i, r := range c.results {
		var work, ratio, verdict string
		if i == 0 {
			work = c.work
			ratio, verdict = c.judge()
		}
		fmt.Fprintf(&b, "| %s | %s | %.2f | %.2f | %.0f | %d | %s | %s |\n",
			work, r.label, r.wall.Seconds(), r.cpu.Seconds(), float64(r.peak)/1e6, r.status, ratio, verdict)
	}
	return b.String()
}

func (c comparison) judge() (ratio, verdict string) {
	if len(c.results) < 2 {
		return "", ""
	}
	ours, other := c.results[0], c.results[1]
	worst := ours.wall.Seconds() / other.wall.Seconds()
	if c.byCPU {
		worst = ours.cpu.Seconds() / other.cpu.Seconds()
	}
	ratio = fmt.Sprintf("%.3g", worst)
	if c.ofMemoryToo {
		memory := float64(ours.peak) / float64(other.peak)
		worst, ratio = max(worst, memory), fmt.Sprintf("%s; memory %.3g", ratio, memory)
	}
	switch {
	case c.target == 0:
		return ratio, ""
	case ours.status > 1 || other.status > 1:
		verdict = "a command failed"
	case worst <= c.target:
		verdict = "met"
	default:
		verdict = "missed"
	}
	return ratio, fmt.Sprintf("%g: %s", c.target, verdict)
}
