package dockerfile

import (
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

// A PreStop is a container's hook, as far as it can stop the service by itself.
type PreStop struct {
	Pos finding.Position
	// Command is empty if what the hook does cannot be read, as with httpGet.
	Command []Word
}

// A bypass says whether a preStop hook stops the service, so that the signal need not reach it.
type bypass int

const (
	noBypass bypass = iota
	maybeBypassed
	bypassed
)

// bypassOf says whether the hook makes up for a branch's fault. It can do so only for a
// shell that sits the signal out: one that exits or kills takes the service with it.
func (r *shellRun) bypassOf(b branch) bypass {
	preStop := r.override.PreStop
	if preStop == nil || b.Cut || b.Fault == shell.Killed || r.missing() {
		return noBypass
	}
	if len(preStop.Command) == 0 {
		return maybeBypassed
	}
	if r.preStop == nil {
		r.preStop = new(r.Hook(preStop.Command, r.override))
	}
	switch {
	case r.preStop.Missing != "":
		return noBypass
	case r.preStop.Stops:
		return bypassed
	case r.preStop.Opaque:
		return maybeBypassed
	}
	return noBypass
}
