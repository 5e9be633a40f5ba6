package rules

import "github.com/gracelint/gracelint/internal/finding"

// afterTheSignal are the rules about what follows a signal that is caught.
var afterTheSignal = []finding.Rule{
	finding.ExitWithoutShutdown, finding.AbruptStop, finding.ShutdownNoDeadline, finding.ShutdownContextExpired,
	finding.ShutdownNotAwaited, finding.FatalOnServerClosed, finding.RequestsCanceled, finding.WorkerNotAwaited,
	finding.AckContextCanceled, finding.CloseBeforeDrain, finding.ResourceNotClosed,
	finding.TaskNotAwaited, finding.StreamNotEnded, finding.StopIgnored, finding.SignalNotForwarded, finding.WorkCanceled,
}

var all = []rule{
	missingSigterm, uncatchableSignal, unbufferedSignal, anySignalStops, noSignalHandler, signalSwallowed,
	exitWithoutShutdown, abruptStop, shutdownNoDeadline, shutdownContextExpired, shutdownNotAwaited, fatalOnServerClosed,
	requestsCanceled, workerNotAwaited, ackContextCanceled, closeBeforeDrain, resourceNotClosed,
	taskNotAwaited, streamNotEnded, stopIgnored, signalNotForwarded, workCanceled,
}
