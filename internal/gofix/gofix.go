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
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// Unlinked stands for the room that is left where no grace period is known.
const Unlinked time.Duration = 1<<63 - 1

// defaultWait leaves 5s for a preStop hook and 5s to spare in Kubernetes' default 30s.
const defaultWait = 20 * time.Second

// Fix returns the edits that carry out m, or nil where it cannot promise that
// they do and that the code still builds. It reads m's file, the other files
// of its package and the nearest go.mod from fsys. A wait that the fix sets is
// no longer than room.
func Fix(fsys fs.FS, m finding.FixRequest, room time.Duration) *finding.Fix {
	if m.Kind == 0 || m.Kind.AddsWait() && room < time.Second {
		return nil
	}
	f := load(fsys, m.Pos.File)
	if f == nil {
		return nil
	}
	if m.Kind == finding.FixDetachResult {
		return detachResult(f, m.Pos)
	}
	c := f.callAt(m.Pos, m.Callee)
	if c == nil || m.Arg < 0 {
		return nil
	}
	wait := room.Truncate(time.Second)
	if room == Unlinked {
		wait = defaultWait
	}
	switch m.Kind {
	case finding.FixAddSigterm:
		return addSigterm(c, m.Arg)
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
	}
	return nil
}

// FixOnDisk is Fix for drivers that name files by their absolute paths, as the edits then do.
func FixOnDisk(m finding.FixRequest, room time.Duration) *finding.Fix {
	if !filepath.IsAbs(m.Pos.File) {
		return nil
	}
	name := filepath.Clean(m.Pos.File)
	root := filepath.VolumeName(name) + string(filepath.Separator)
	m.Pos.File = filepath.ToSlash(strings.TrimPrefix(name, root))
	fix := Fix(os.DirFS(root), m, room)
	if fix == nil {
		return nil
	}
	for i, e := range fix.Edits {
		fix.Edits[i].File = filepath.Join(root, filepath.FromSlash(e.File))
	}
	return fix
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
