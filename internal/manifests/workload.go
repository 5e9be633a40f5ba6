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

// A Workload is what one grace period applies to, as one variant renders it: a pod template, a
// Compose service, a container of an ECS task, a Nomad task, a Fly.io process or a systemd unit.
type Workload struct {
	Platform Platform
	// Kind is the Kubernetes kind, or the platform's own word: "service", "task", "app", "unit", "deployment".
	Kind      string
	Name      string
	Namespace string
	// DeclaredName is Name before any overlay changed it, so variants share it.
	DeclaredName string
	// Pos is where the workload is named.
	Pos     finding.Position
	Variant Variant
	// Chart is the chart whose template prints the workload, or nil.
	Chart *Chart
	Grace Grace
	// Unshipped is true if it is for examples, tests or local development.
	Unshipped bool
	// Recreate is true if a rollout stops every old pod before it starts a new one.
	Recreate bool
	// Gap is nil unless a rollout can take away the last ready pod.
	Gap *Gap
	// Mesh is nil unless the pod has a mesh's proxy that may stop with its other containers.
	Mesh *Mesh
	// Beside lists the other workloads of an ECS task or a Nomad group that are not held back until this one has exited.
	Beside []*Workload
	// Containers holds the init containers, then the others, as they are written.
	Containers []*Container
	// Misplaced lists the shutdown fields that Kubernetes does not read.
	Misplaced []Misplaced
	// Spec is the pod spec or the Compose service, which fixes edit. It may be empty.
	Spec yamltree.Field
}

// Occurrence returns a finding as this workload has it.
func (w *Workload) Occurrence(f finding.Finding) finding.Occurrence {
	return finding.Occurrence{
		Workload: w.Pos, Name: w.Name, Variant: w.Variant.Name, Root: w.Variant.Root, Unshipped: w.Unshipped, Severity: f.Severity, Excess: f.Excess,
	}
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
	// GraceUnlimited means that the platform waits for ever. Period is 0.
	GraceUnlimited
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
	// Capped is true if the field asks for more than the platform's maximum, which Period then is.
	Capped bool
	// Overlooked is a line that was meant to set the period and does not, with the reason. Its Pos is not valid if there is none.
	Overlooked finding.Related
	// Max replaces the platform's usual maximum, if it is not 0.
	Max time.Duration
	// Slot is where a fix writes the period on the platforms that have no Spec. It is nil where no edit is sure.
	Slot *Slot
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
	// Build is how Compose or Fly.io builds the image, or nil.
	Build *Build
	// OnHost marks a process with no image, as of a systemd unit or Nomad's exec driver. Entrypoint
	// is its whole command. It is not PID 1, and the host has a shell and the usual tools.
	OnHost bool
	// SignalsAll is true if every process gets the stop signal and is waited for, as under systemd's default KillMode.
	SignalsAll bool
	// Program is the folder of the main package that the configuration names, from the
	// repository's root. If it is set there is no Image, and Args are the program's own.
	Program string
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
	// Preludes are what precedes the stop signal on a clock of its own, and so is no part of the budget.
	Preludes []Prelude
	// StopSignal has empty Text if the image's own is kept.
	StopSignal Word
	// SignalIsDefault is true if StopSignal is written nowhere, and is the platform's choice. Its Pos is then the workload's.
	SignalIsDefault bool
	// SignalOverlooked is a line that was meant to set the signal and does not. Its Pos is not valid if there is none.
	SignalOverlooked finding.Related
	// Init is true if the platform puts a signal forwarder at PID 1, as for Compose's init: true.
	Init bool
	// Readiness is nil if there is no readiness probe.
	Readiness *Probe
	// Services are those that send traffic to this container, the likeliest first. Side ones are there only if all are.
	Services []Service
}

// A Prelude is a step before the grace period starts, such as Nomad's shutdown_delay.
type Prelude struct {
	Name string
	Pos  finding.Position
	// Duration is 0 if it is not known.
	Duration time.Duration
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
	// Path is what an httpGet hook requests from the container itself. Its Text is empty if the request may go elsewhere.
	Path Word

	// port is that of an httpGet hook, as it is written.
	port string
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
	// Port is the number that the Service itself listens on, or empty.
	Port string
	// Shared is true if it sends to another workload as well, such as a canary.
	Shared bool
	// Side is true if its name, or its port's, says that it serves only metrics, profiles or health.
	Side bool
	// Balancer is the mark of a load balancer that sends straight to the pods, and its name. Its Pos is not valid if there is none.
	Balancer finding.Related

	headless bool
}

// A Build is how a platform builds a service's image.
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
