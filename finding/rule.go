package finding

import "fmt"

// A Rule is the public name of a kind of fault.
type Rule string

// Rules about Go code.
const (
	MissingSigterm         Rule = "missing-sigterm"
	UncatchableSignal      Rule = "uncatchable-signal"
	UnbufferedSignal       Rule = "unbuffered-signal"
	AnySignalStops         Rule = "any-signal-stops"
	NoSignalHandler        Rule = "no-signal-handler"
	SignalSwallowed        Rule = "signal-swallowed"
	ExitWithoutShutdown    Rule = "exit-without-shutdown"
	AbruptStop             Rule = "abrupt-stop"
	ShutdownNoDeadline     Rule = "shutdown-no-deadline"
	ShutdownContextExpired Rule = "shutdown-context-expired"
	ShutdownNotAwaited     Rule = "shutdown-not-awaited"
	FatalOnServerClosed    Rule = "fatal-on-server-closed"
	RequestsCanceled       Rule = "requests-canceled"
	WorkerNotAwaited       Rule = "worker-not-awaited"
	AckContextCanceled     Rule = "ack-context-canceled"
	CloseBeforeDrain       Rule = "close-before-drain"
	ResourceNotClosed      Rule = "resource-not-closed"
)

// Rules about what an image starts.
const (
	ShellForm           Rule = "shell-form"
	ShellWrapper        Rule = "shell-wrapper"
	ScriptNoExec        Rule = "script-no-exec"
	LauncherDropsSignal Rule = "launcher-drops-signal"
	StopSignalMismatch  Rule = "stop-signal-mismatch"
)

// Rules about deployments.
const (
	GraceTooShort       Rule = "grace-too-short"
	GraceMargin         Rule = "grace-margin"
	NoDrainDelay        Rule = "no-drain-delay"
	PreStopCannotRun    Rule = "prestop-cannot-run"
	MisplacedField      Rule = "misplaced-field"
	NoReadinessProbe    Rule = "no-readiness-probe"
	ReadinessNotFlipped Rule = "readiness-not-flipped"
)

// The rule about ignore comments.
const (
	BadIgnore Rule = "bad-ignore"
)

// Rules lists every rule, in the order of the manual.
func Rules() []Rule {
	return []Rule{
		MissingSigterm, UncatchableSignal, UnbufferedSignal, AnySignalStops, NoSignalHandler,
		SignalSwallowed, ExitWithoutShutdown, AbruptStop, ShutdownNoDeadline, ShutdownContextExpired,
		ShutdownNotAwaited, FatalOnServerClosed, RequestsCanceled, WorkerNotAwaited, AckContextCanceled,
		CloseBeforeDrain, ResourceNotClosed,
		ShellForm, ShellWrapper, ScriptNoExec, LauncherDropsSignal, StopSignalMismatch,
		GraceTooShort, GraceMargin, NoDrainDelay, PreStopCannotRun, MisplacedField,
		NoReadinessProbe, ReadinessNotFlipped,
		BadIgnore,
	}
}

// Severity says how sure it is that work is lost. A greater one is worse.
type Severity int

const (
	// SeverityNote is advice.
	SeverityNote Severity = iota + 1
	// SeverityWarning means that a loss is likely, or depends on something outside the repository.
	SeverityWarning
	// SeverityError means that work is lost once the situation arises.
	SeverityError
)

func (s Severity) String() string {
	switch s {
	case SeverityNote:
		return "note"
	case SeverityWarning:
		return "warning"
	case SeverityError:
		return "error"
	}
	return fmt.Sprintf("Severity(%d)", int(s))
}
