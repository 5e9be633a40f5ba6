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

// WriteFile replaces a file, given by its absolute path, and keeps its mode, its
// owner and its hard links. It follows no link out of f. A device, pipe or link that
// lies outside f is the user's own, such as /dev/stdout, and is written in place.
func (f *FS) WriteFile(abs string, data []byte) error {
	const mode = 0o644
	info, err := os.Lstat(abs)
	isNew := errors.Is(err, fs.ErrNotExist)
	exists := err == nil
	special := exists && !info.Mode().IsRegular()
	if name, inside := f.Name(abs); inside {
		if special {
			return ErrNotRegular
		}
		if _, err := f.Stat(path.Dir(name)); err != nil {
			return Cause(err)
		}
	} else if special {
		return Cause(os.WriteFile(abs, data, mode))
	}
	dir, err := os.Stat(filepath.Dir(abs))
	if err != nil {
		return Cause(err)
	}
	if exists && !standsAlone(info, dir) {
		return Cause(overwrite(abs, data, info.Size()))
	}
	if err := atomic.WriteFile(abs, bytes.NewReader(data)); err != nil || !isNew {
		return err
	}
	return os.Chmod(abs, mode)
}

// overwrite writes into the file itself. It grows the file before it changes any
// of the old bytes, so that a full disk leaves them whole.
func overwrite(abs string, data []byte, oldSize int64) (err error) {
	file, err := os.OpenFile(abs, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	kept := min(oldSize, int64(len(data)))
	if _, err := file.WriteAt(data[kept:], kept); err != nil {
		return errors.Join(err, file.Truncate(oldSize))
	}
	if _, err := file.WriteAt(data[:kept], 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(data))), file.Sync())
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
