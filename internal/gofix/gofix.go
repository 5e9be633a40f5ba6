// Package gofix turns a finding's request for a change to Go source into edits.
// It reads one package's source and none of its dependencies, so that every
// driver can use it.
//
// Fixes for one file can be applied together, provided that identical edits
// count once, and that insertions at one offset go in the order of their text,
// ahead of a replacement that starts there.
package gofix

import (
	"bytes"
	"go/format"
	"io/fs"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// Unlinked stands for the room that is left where no grace period is known.
const Unlinked time.Duration = 1<<63 - 1

// defaultWait leaves 5s for a preStop hook and 5s to spare in Kubernetes' default 30s.
const defaultWait = 20 * time.Second

// preStopWait is what a new shutdown leaves of its room for the preStop hook that it may turn out to need.
const preStopWait = 5 * time.Second

// A Fixer makes the fixes for one set of files, and reads each package once.
type Fixer struct {
	fsys  fs.FS
	files map[string]*file
}

// New returns a Fixer that reads a request's file, the other files of its package and the nearest go.mod from fsys.
func New(fsys fs.FS) *Fixer { return &Fixer{fsys: fsys, files: map[string]*file{}} }

func (x *Fixer) load(name string) *file {
	f, done := x.files[name]
	if done {
		return f
	}
	if f = load(x.fsys, name); f != nil && f.isBuilt {
		for _, sibling := range f.files {
			x.files[sibling.name] = sibling
		}
	}
	x.files[name] = f
	return f
}

// Wait returns the longest wait that a fix sets where it has that much room.
func Wait(room time.Duration) time.Duration {
	if room == Unlinked {
		return defaultWait
	}
	return room.Truncate(time.Second)
}

// firstDrain returns how much of wait a program's first drain gets.
func firstDrain(wait time.Duration) time.Duration {
	return min(wait, max(wait-preStopWait, defaultWait))
}

// Fix returns the edits that carry out m, or nil where it cannot promise that they
// do and that the code still builds. A wait that the fix sets is no longer than room.
func (x *Fixer) Fix(m finding.FixRequest, room time.Duration) *finding.Fix {
	if m.Kind == 0 || m.Kind.AddsWait() && room < time.Second {
		return nil
	}
	f := x.load(m.Pos.File)
	if f == nil {
		return nil
	}
	switch {
	case m.Kind == finding.FixDetachResult:
		return detachResult(f, m.Pos)
	case m.Kind == finding.FixLeaveLoop:
		return leaveLoop(f, m.Pos)
	case m.Kind == finding.FixAddSigterm && m.Callee == "":
		return addSigterm(signalsAt(f, m.Pos))
	}
	c, wait := f.callAt(m.Pos, m.Callee), Wait(room)
	if c == nil && m.Kind == finding.FixStopOnTimer {
		return stopValueOnTimer(f, m, wait)
	}
	if c == nil || m.Arg < 0 {
		return nil
	}
	// Another caller may pass a context whose deadline the fix would cut short or drop.
	if m.Shared && (m.Kind == finding.FixAddDeadline || m.Kind == finding.FixDetachWithDeadline) && !c.isBackground(c.arg(m.Arg)) {
		return nil
	}
	switch m.Kind {
	case finding.FixAddSigterm:
		return addSigterm(signalsFrom(c, m.Arg))
	case finding.FixDropUncatchable:
		return dropUncatchable(c, m.Arg)
	case finding.FixListSignals:
		return listSignals(c)
	case finding.FixBufferChannel:
		return bufferChannel(c)
	case finding.FixSkipServerClosed:
		return skipServerClosed(c)
	case finding.FixAddDeadline:
		return addDeadline(c, m.Arg, wait)
	case finding.FixDetach:
		return detach(c, m.Arg)
	case finding.FixDetachWithDeadline:
		return detachWithDeadline(c, m.Arg, wait)
	case finding.FixStartTimerLate:
		return startTimerLate(c, m.Arg, room)
	case finding.FixAddUnit:
		return addUnit(c, m.Arg, room)
	case finding.FixStopOnTimer:
		return stopOnTimer(c, c.name(), m.Method, wait)
	case finding.FixDrainFirst:
		return stopOnTimer(c, m.Method, c.name(), wait)
	case finding.FixCallWithContext:
		return callWithContext(c, m.Method, wait)
	case finding.FixCallWithTimeout:
		return callWithTimeout(c, m.Method, wait)
	case finding.FixAddShutdown:
		return addShutdown(c, m.Library, c.shareOf(firstDrain(wait)))
	case finding.FixDrainOnSignal:
		if wait = firstDrain(wait); room == Unlinked {
			wait = c.shareOf(wait)
		}
		return drainOnSignal(c, m.Library, m.After, wait)
	case finding.FixAwaitDrain:
		return awaitDrain(c, m.Library)
	case finding.FixMoveAfter:
		return moveAfter(c, m.After)
	case finding.FixDeferClose:
		return deferClose(c, m.Method, 0)
	case finding.FixDeferShutdown:
		return deferClose(c, m.Method, wait)
	case finding.FixCancelWithSigterm:
		return cancelWithSigterm(c, wait)
	case finding.FixForwardSigterm:
		return forwardSigterm(c)
	case finding.FixWakeOnCancel:
		return wakeOnCancel(c)
	}
	return nil
}

// Reformat returns a fixed file as gofmt would lay it out, if that is how it was
// before the fixes; line ends and a byte order mark stay. Edits cannot do this
// themselves: how comments on neighbouring lines align depends on all of them.
func Reformat(before, after []byte) []byte {
	if clean, err := gofmt(before); err != nil || !bytes.Equal(clean, before) {
		return after
	}
	clean, err := gofmt(after)
	if err != nil {
		return after
	}
	return clean
}

func gofmt(src []byte) ([]byte, error) {
	const byteOrderMark = "\uFEFF"
	out, err := format.Source(bytes.ReplaceAll(src, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return nil, err
	}
	out = bytes.ReplaceAll(out, []byte("\n"), []byte(lineEnd(string(src))))
	if bytes.HasPrefix(src, []byte(byteOrderMark)) {
		out = append([]byte(byteOrderMark), out...)
	}
	return out, nil
}

// lineEnd returns the way that text ends its first line.
func lineEnd(text string) string {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}
