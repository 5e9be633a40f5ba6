package finding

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
	TaskNotAwaited         Rule = "task-not-awaited"
	StreamNotEnded         Rule = "stream-not-ended"
	StopIgnored            Rule = "stop-ignored"
	SignalNotForwarded     Rule = "signal-not-forwarded"
	WorkCanceled           Rule = "work-canceled"
)

var goRules = []Rule{
	MissingSigterm, UncatchableSignal, UnbufferedSignal, AnySignalStops, NoSignalHandler,
	SignalSwallowed, ExitWithoutShutdown, AbruptStop, ShutdownNoDeadline, ShutdownContextExpired,
	ShutdownNotAwaited, FatalOnServerClosed, RequestsCanceled, WorkerNotAwaited, AckContextCanceled,
	CloseBeforeDrain, ResourceNotClosed, TaskNotAwaited, StreamNotEnded, StopIgnored,
	SignalNotForwarded, WorkCanceled,
}
