// Package gofix turns a finding's request for a change to Go source into edits.
// It works from syntax alone, so that every driver can use it.
package gofix

import (
	"io/fs"
	"time"

	"github.com/gracelint/gracelint/finding"
)

// Unlinked stands for the room that is left where no grace period is known.
const Unlinked time.Duration = 1<<63 - 1

// Fix returns the edits that carry out m, or nil where it cannot promise that
// they do and that the code still builds. It reads m's file, the other files
// of its package and the nearest go.mod from fsys. A wait that the fix sets is
// no longer than room.
func Fix(fsys fs.FS, m finding.Mend, room time.Duration) *finding.Fix {
	return nil
}

// FixOnDisk is Fix for drivers that name files by their absolute paths, as the edits then do.
func FixOnDisk(m finding.Mend, room time.Duration) *finding.Fix {
	return nil
}
