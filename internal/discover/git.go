package discover

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/gracelint/gracelint/internal/repo"
)

// MaxIgnoreRules is the most .gitignore lines that apply to one folder.
const MaxIgnoreRules = 10_000

// ignoreRules are the lines of the .gitignore files above a folder, the weakest first.
type ignoreRules []gitignore.Pattern

func (r ignoreRules) ignore(name string, isDir bool) bool {
	return len(r) > 0 && gitignore.NewMatcher(r).Match(strings.Split(name, "/"), isDir)
}

// readIgnoreFile returns rules and those of a file that governs dir.
func (w *walker) readIgnoreFile(rules ignoreRules, dir, file string) ignoreRules {
	// Like git, pass over a file that cannot be read: more is checked, not less.
	data, _ := w.fsys.ReadFile(file)
	var domain []string
	if dir != "." {
		domain = strings.Split(dir, "/")
	}
	all := slices.Clip(rules)
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		if len(all) == MaxIgnoreRules {
			w.skip(file, fmt.Sprintf("it is not applied, since it passes the limit of %d patterns", MaxIgnoreRules), "shorten it")
			return rules
		}
		all = append(all, gitignore.ParsePattern(line, domain))
	}
	return all
}

// trackedBy returns a test for whether git tracks a file, or any below a folder.
// Git ignores nothing that it tracks, and a line meant for a binary, such as
// "api", often matches the folder of its source too.
//
// The index is read here, since git runs commands that its configuration names.
func trackedBy(fsys *repo.FS) func(string) bool {
	tracked := sync.OnceValue(func() map[string]bool {
		gitDir := fsys.Path(".git")
		// In a worktree or submodule, .git is a file that names the folder.
		if data, err := fsys.ReadFile(".git"); err == nil {
			gitDir = string(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("gitdir:"))))
			if !filepath.IsAbs(gitDir) {
				gitDir = fsys.Path(gitDir)
			}
		}
		return readIndex(filepath.Join(gitDir, "index"))
	})
	return func(name string) bool { return tracked()[name] }
}

func readIndex(name string) map[string]bool {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	// The entries come first, and are good even if the decoder does not know an extension after them.
	var idx index.Index
	_ = index.NewDecoder(file).Decode(&idx)
	tracked := map[string]bool{}
	for _, entry := range idx.Entries {
		for above := range upward(entry.Name) {
			tracked[above] = true
		}
	}
	return tracked
}
