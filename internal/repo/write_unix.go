//go:build unix

package repo

import (
	"io/fs"
	"os"
	"syscall"
)

// standsAlone reports whether a new file can take the place of one with no loss:
// it has one name, and the owner and group that a new file beside it gets.
func standsAlone(file, dir fs.FileInfo) bool {
	stat, ok := file.Sys().(*syscall.Stat_t)
	parent, known := dir.Sys().(*syscall.Stat_t)
	// A new file gets the group of the process or of its folder, depending on the system and the folder's mode.
	return ok && known && stat.Nlink == 1 && int(stat.Uid) == os.Geteuid() && int(stat.Gid) == os.Getegid() && stat.Gid == parent.Gid
}
