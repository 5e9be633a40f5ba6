//go:build !unix

package repo

import "io/fs"

// standsAlone is false, since a file's description here tells neither its owner nor how many names it has.
func standsAlone(_, _ fs.FileInfo) bool { return false }
