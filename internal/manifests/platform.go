package manifests

import (
	"fmt"
	"strconv"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// A Platform is what starts and stops a workload's containers.
type Platform int

// The platforms.
const (
	Kubernetes Platform = iota
	// Knative adds a preStop hook of its own, and allows no other.
	Knative
	Compose
	CloudRun
	ECS
	Nomad
	Fly
	Systemd
	// Stated is an entry of deployments in the configuration.
	Stated
)

// The traits of a platform.
type traits struct {
	name string
	// graceField is empty if nothing sets the grace period.
	graceField string
	// maxGrace is the greatest period that the platform takes as it comes, or 0 if it takes any.
	defaultGrace, maxGrace time.Duration
	// unitless is true if graceField takes a bare number of seconds.
	unitless bool
}

var platforms = [...]traits{
	Kubernetes: {"Kubernetes", "terminationGracePeriodSeconds", 30 * time.Second, 0, true},
	Knative:    {"Knative", "timeoutSeconds", 300 * time.Second, 600 * time.Second, true},
	Compose:    {"Compose", "stop_grace_period", 10 * time.Second, 0, false},
	CloudRun:   {"Cloud Run", "", 10 * time.Second, 10 * time.Second, true},
	ECS:        {"ECS", "stopTimeout", 30 * time.Second, 120 * time.Second, true},
	Nomad:      {"Nomad", "kill_timeout", 5 * time.Second, 30 * time.Second, false},
	Fly:        {"Fly.io", "kill_timeout", 5 * time.Second, 300 * time.Second, true},
	Systemd:    {"systemd", "TimeoutStopSec", 90 * time.Second, 0, true},
	Stated:     {"the stated deployment", "grace", 30 * time.Second, 0, false},
}

// String returns the platform's name, as a message has it.
func (p Platform) String() string { return platforms[p].name }

// DefaultGrace is the grace period of a workload that sets none.
func (p Platform) DefaultGrace() time.Duration { return platforms[p].defaultGrace }

// GraceField is the name of the field that sets the grace period. It is empty if the period is fixed.
func (p Platform) GraceField() string { return platforms[p].graceField }

// GraceIsUnitless reports whether GraceField takes a bare number of seconds.
func (p Platform) GraceIsUnitless() bool { return platforms[p].unitless }

// MaxGrace returns the longest grace period that the workload can be given.
func (w *Workload) MaxGrace() time.Duration {
	if w.Grace.Max > 0 {
		return w.Grace.Max
	}
	if usual := platforms[w.Platform].maxGrace; usual > 0 {
		return usual
	}
	return MaxPeriod
}

// A Slot is the place for a number of seconds in a file of any syntax. The
// edit replaces the bytes from Start up to End with Before, the number and After.
type Slot struct {
	File          string
	Start, End    int
	Before, After string
}

// FillGraceSlot returns the fix that writes a grace period, rounded up to whole seconds,
// in the syntax of the workload's own file. It is nil with no slot, and past the platform's maximum.
func (w *Workload) FillGraceSlot(period time.Duration) *finding.Fix {
	slot := w.Grace.Slot
	if slot == nil || period > w.MaxGrace() {
		return nil
	}
	seconds := strconv.FormatInt(int64((period+time.Second-1)/time.Second), 10)
	return &finding.Fix{
		Title: fmt.Sprintf("Set %s to %s seconds", w.Platform.GraceField(), seconds),
		Edits: []finding.Edit{{File: slot.File, Start: slot.Start, End: slot.End, Text: slot.Before + seconds + slot.After}},
	}
}
