// Package manifests models what a deployment says about stopping a container,
// with the line to edit for each field, and reads that model from Kubernetes
// objects. It links no renderer: packages helm, kustomize and compose below it
// do, and package sources finds out which of them a file is for.
package manifests

import (
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A Platform is what starts and stops a workload's containers.
type Platform int

// The platforms.
const (
	Kubernetes Platform = iota
	// Knative adds a preStop hook of its own, and allows no other.
	Knative
	Compose
)

// DefaultGrace is the grace period of a workload that sets none.
func (p Platform) DefaultGrace() time.Duration {
	switch p {
	case Knative:
		return 300 * time.Second
	case Compose:
		return 10 * time.Second
	default:
		return 30 * time.Second
	}
}

// GraceField is the name of the field that sets the grace period.
func (p Platform) GraceField() string {
	switch p {
	case Knative:
		return "timeoutSeconds"
	case Compose:
		return "stop_grace_period"
	default:
		return "terminationGracePeriodSeconds"
	}
}

// A Workload is a pod template or a Compose service, as one variant renders it.
type Workload struct {
	Platform Platform
	// Kind is the Kubernetes kind, or "service" under Compose.
	Kind      string
	Name      string
	Namespace string
	// DeclaredName is Name before any overlay changed it, so variants share it.
	DeclaredName string
	// Pos is where the workload is named.
	Pos     finding.Position
	Variant Variant
	Grace   Grace
	// Recreate is true if a rollout stops every old pod before it starts a new one.
	Recreate bool
	// Containers holds the init containers, then the others, as they are written.
	Containers []*Container
	// Misplaced lists the shutdown fields that Kubernetes does not read.
	Misplaced []Misplaced
	// Spec is the pod spec or the Compose service, which fixes edit. It may be empty.
	Spec yamltree.Field
}

// GraceState says how much is known of a grace period.
type GraceState int

const (
	// GraceDefault means that the field is absent or null.
	GraceDefault GraceState = iota
	// GraceSet means that the field has a value.
	GraceSet
	// GraceUnknown means that the field holds a placeholder, or a value that the platform refuses.
	GraceUnknown
)

// Grace is the time from the start of a stop to SIGKILL.
type Grace struct {
	State GraceState
	// Period is what the platform uses: the value, or its default. It is 0 if unknown.
	Period time.Duration
	// Pos is where the period is set, or else the workload's own position.
	Pos finding.Position
	// Misplaced is true if the period is the default only because the field
	// that was meant to set it is misplaced, which misplaced-field reports.
	Misplaced bool
}

// A Container is one process tree that the platform stops.
type Container struct {
	// Name is the container's, or the workload's if it has none.
	Name string
	// Pos is the start of the container's entry.
	Pos finding.Position
	// Sidecar marks an init container with restartPolicy Always. Its signal waits
	// until the main containers, and the sidecars after it, have exited.
	Sidecar bool
	// RunOnce marks a container that is not a service: a plain init container, or
	// one of a Job, a CronJob, a Pod that never restarts, a Helm test, or a
	// Compose service whose completion another one waits for.
	RunOnce bool
	// Restarts is true if the platform starts the container again when it exits, also after a success.
	Restarts bool
	// Image has empty Text if there is none. A reference with a placeholder in it is
	// Unknown, and keeps its Text: "shop/api:${TAG}" still has a name to link by.
	Image Word
	// DeclaredImage is the image before any overlay changed it.
	DeclaredImage string
	// Build is how Compose builds the image, or nil.
	Build *Build
	// Entrypoint replaces the image's ENTRYPOINT and drops its CMD: command in
	// Kubernetes, entrypoint in Compose. It is nil if the image's own is kept.
	Entrypoint *Command
	// Args replaces the image's CMD: args in Kubernetes, command in Compose.
	Args *Command
	// WorkingDir is empty if the image's own is kept.
	WorkingDir string
	// Env holds the variables that the deployment sets, which beat the image's.
	Env map[string]Word
	// EnvIncomplete is true if variables beyond Env may be set, as by envFrom of a Secret.
	EnvIncomplete bool
	// Mounts are where volumes hide or add to the image's files.
	Mounts []Mount
	// PreStop is nil if there is no hook. Compose's pre_stop is not one, since it
	// runs before the grace period starts.
	PreStop *Hook
	// HookMisplaced is true if a hook that may be meant for this container is
	// written where Kubernetes does not read it, which misplaced-field reports.
	HookMisplaced bool
	// StopSignal has empty Text if the image's own is kept.
	StopSignal Word
	// Init is Compose's init: true, which puts a signal forwarder at PID 1.
	Init bool
	// Readiness is nil if there is no readiness probe.
	Readiness *Probe
	// Services are those that send traffic to this container, the likeliest first. Side ones are there only if all are.
	Services []Service
}

// A Command is a list of words that runs with no shell. Under Compose it may be
// empty, which clears what the image has.
type Command struct {
	Words []Word
	// Pos is the field's key.
	Pos finding.Position
}

// A Word is an argument or another value, with $(VAR) and Compose variables expanded.
type Word struct {
	Text string
	// Unknown marks a value that cannot be read in full: a Secret, a field of the
	// running pod, a placeholder. Text keeps the reference as it is written, or is empty.
	Unknown bool
	// Pos is where the value starts, in the file that sets it.
	Pos finding.Position
}

// HookKind is the handler of a preStop hook.
type HookKind int

// The handlers. HookUnknown is a hook with none, with several, or with a placeholder.
const (
	HookUnknown HookKind = iota
	HookExec
	HookSleep
	HookHTTPGet
	HookTCPSocket
)

// A Hook is a container's preStop hook.
type Hook struct {
	Kind HookKind
	// Pos is the line that says what the hook does: its command, its seconds, or else its handler.
	Pos finding.Position
	// Command is what an exec hook runs, with no shell and no $(VAR) expansion.
	Command []Word
	// Sleep is the length of a sleep hook.
	Sleep time.Duration

	// exec is the handler as it is written, if it is safe to edit.
	exec yamltree.Field
}

// A Probe is a readiness probe.
type Probe struct {
	Pos finding.Position
	// Path is what an httpGet probe asks for; it is empty for other probes.
	Path string
}

// A Service is a Kubernetes Service that sends traffic to a container.
type Service struct {
	Name string
	// Pos is its selector.
	Pos finding.Position
	// Side is true if its name, or its port's, says that it serves only metrics, profiles or health.
	Side bool

	headless bool
}

// A Build is how Compose builds a service's image.
type Build struct {
	Pos finding.Position
	// Context and Dockerfile are paths from the repository's root. Both are empty
	// if the context is remote, outside the repository or unknown.
	Context, Dockerfile string
	// Inline is the text of dockerfile_inline. If it is set, Dockerfile is empty.
	Inline Word
	Target string
	Args   map[string]Word
}

// A Misplaced field is at a level, or in a letter case, that Kubernetes does not read.
type Misplaced struct {
	// Key is as it is written, and Field as Kubernetes spells it.
	Key, Field string
	Pos        finding.Position
	// Parent is the dotted path of the mapping that holds the key, and Home that of the one that should.
	Parent, Home string
	// WrongLevel is false if only the letter case is wrong.
	WrongLevel bool

	written yamltree.Field
	// container is the one that the key is inside, or nil.
	container *Container
}
