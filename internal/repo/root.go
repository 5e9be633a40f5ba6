package repo

import (
	"iter"
	"os"
	"path/filepath"
)

// RealPath returns the absolute path of an existing file, with symbolic links resolved.
func RealPath(name string) (string, error) {
	abs, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// ConfigNames are the names of gracelint's configuration file.
var ConfigNames = []string{".gracelint.yml", ".gracelint.yaml"}

// rootMarks are the files that show a repository's root, the surest first.
var rootMarks = [][]string{
	{".git"},
	ConfigNames,
	{"go.work"},
	{"go.mod"},
}

// Root returns the root of the repository that holds dir, an absolute path:
// the nearest folder with .git, else with a configuration file, else with
// go.work, else with go.mod. If there is none it returns dir.
func Root(dir string) string {
	for _, marks := range rootMarks {
		for folder := range Upward(dir) {
			for _, mark := range marks {
				if _, err := os.Lstat(filepath.Join(folder, mark)); err == nil {
					return folder
				}
			}
		}
	}
	return dir
}

// Upward yields dir, an absolute path, and then each folder above it.
func Upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for folder := dir; yield(folder) && filepath.Dir(folder) != folder; {
			folder = filepath.Dir(folder)
		}
	}
}
