package dockerfile

import (
	"regexp"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// killSignal is the half of stop-signal-mismatch that needs no program.
func (f *follower) killSignal(signal shutdown.Signal) []finding.Finding {
	if signal != shutdown.SIGKILL {
		return nil
	}
	w, subject := f.stopSignal(), "STOPSIGNAL"
	if w != f.Image.stopSignal {
		subject = f.override.Owner
	}
	return []finding.Finding{{
		Rule: finding.StopSignalMismatch, Severity: finding.SeverityError, Pos: w.Pos, Subject: subject,
		Message: "the stop signal is SIGKILL, which no program can handle, so every shutdown kills the service with its work in flight",
		Help:    "remove it to get SIGTERM, or name a signal that the program handles",
		Fix:     f.useSigterm(),
	}}
}

// signalLine matches a line that sets the stop signal and that nothing else reads, with the signal as its group.
var signalLine = regexp.MustCompile(`^\s*(?:(?i:STOPSIGNAL)|stop_signal:)\s+["']?(\w+)["']?\s*(?:#.*)?\s*$`)

// useSigterm returns the fix that makes SIGTERM the stop signal, if that is written out for this image alone.
func (f *follower) useSigterm() *finding.Fix {
	w := f.stopSignal()
	doc := f.document(w.Pos.File)
	// Another stage may be built on the one that sets it, and start some other program.
	if doc == nil || w == f.Image.stopSignal && (w.Pos.File != f.File || f.file == nil || !f.file.isLastStage(w.Pos.Line)) {
		return nil
	}
	start := doc.Offset(w.Pos.Line, 1)
	line := doc.Data[start:doc.Offset(w.Pos.Line+1, 1)]
	match := signalLine.FindSubmatchIndex(line)
	if match == nil || string(line[match[2]:match[3]]) != w.Text {
		return nil
	}
	return &finding.Fix{Title: "Stop the container with SIGTERM", Edits: []finding.Edit{{File: doc.Name, Start: start + match[2], End: start + match[3], Text: "SIGTERM"}}}
}
