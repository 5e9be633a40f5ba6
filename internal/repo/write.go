package repo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// WriteFile replaces a file, given by its absolute path, all at once, and keeps
// its mode. It follows no link out of f. A device, pipe or link that lies outside
// f is the user's own, such as /dev/stdout, and is written in place.
func (f *FS) WriteFile(abs string, data []byte) error {
	const mode = 0o644
	info, err := os.Lstat(abs)
	isNew := errors.Is(err, fs.ErrNotExist)
	special := err == nil && !info.Mode().IsRegular()
	if name, inside := f.Name(abs); inside {
		if special {
			return ErrNotRegular
		}
		if _, err := f.Stat(path.Dir(name)); err != nil {
			return Cause(err)
		}
	} else if special {
		return Cause(os.WriteFile(abs, data, mode))
	} else if _, err := os.Stat(filepath.Dir(abs)); err != nil {
		return Cause(err)
	}
	if err := atomic.WriteFile(abs, bytes.NewReader(data)); err != nil || !isNew {
		return err
	}
	return os.Chmod(abs, mode)
}

// ReadPath reads a file that the user named, by its absolute path. It follows
// no link out of f, and holds any file to [MaxFileSize].
func (f *FS) ReadPath(abs string) ([]byte, error) {
	if name, inside := f.Name(abs); inside {
		data, err := f.ReadFile(name)
		return data, Cause(err)
	}
	file, err := os.Open(abs)
	if err != nil {
		return nil, Cause(err)
	}
	defer func() { _ = file.Close() }()
	data, err := ReadAll(file)
	return data, Cause(err)
}
