// Package git tells which files git ignores. It reads git's files itself, since
// the git command may be missing, and runs programs that its configuration names.
package git

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// Name is that of the folder or file that marks a checkout.
const Name = ".git"

// IsCheckout reports whether dir is the top of a repository, worktree or submodule.
func IsCheckout(dir string) bool { return exists(dir, Name) }

// IsOwnFolder reports whether dir is where git keeps a repository, whatever its
// name. The test is that of is_git_directory in git's setup.c.
func IsOwnFolder(dir string) bool {
	return exists(dir, "HEAD") && (exists(dir, "commondir") || exists(dir, "objects") && exists(dir, "refs"))
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// Submodules returns the paths in the text of a .gitmodules file.
func Submodules(text []byte) []string {
	modules := config.New()
	_ = config.NewDecoder(bytes.NewReader(text)).Decode(modules) // what came before a broken line holds
	var paths []string
	for _, module := range modules.Section("submodule").Subsections {
		paths = append(paths, module.Option("path"))
	}
	return paths
}

// A checkout is where git keeps the state of one working tree.
type checkout struct {
	// own has the index. common has the rest, and differs only for a linked worktree.
	own, common string
	settings    *config.Config
}

func openCheckout(dir string) checkout {
	c := checkout{own: filepath.Join(dir, Name), settings: config.New()}
	// In a worktree or submodule, .git is a file that names the folder.
	if named, ok := bytes.CutPrefix(readFile(c.own), []byte("gitdir:")); ok {
		c.own = join(dir, string(named))
	}
	c.common = join(c.own, string(readFile(filepath.Join(c.own, "commondir"))))
	for _, file := range []string{
		userFile("config"), cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), inHome(".gitconfig")), filepath.Join(c.common, "config"),
	} {
		_ = config.NewDecoder(bytes.NewReader(readFile(file))).Decode(c.settings) // what came before a broken line holds
	}
	return c
}

// excludeFiles returns the text of the ignore files that lie outside the working tree, the weakest first.
func (c checkout) excludeFiles() [][]byte {
	users := cmp.Or(c.settings.Section("core").Option("excludesFile"), userFile("ignore"))
	if rest, ok := strings.CutPrefix(users, "~/"); ok {
		users = inHome(rest)
	}
	return [][]byte{readFile(users), readFile(filepath.Join(c.common, "info", "exclude"))}
}

func userFile(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")), "git", name)
}

func inHome(name string) string {
	home, _ := os.UserHomeDir() // with none, the path is relative, and readFile passes over it
	return filepath.Join(home, name)
}

func join(dir, name string) string {
	if name = strings.TrimSpace(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// readFile returns the contents of a regular file with an absolute path, or nothing.
func readFile(name string) []byte {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || !filepath.IsAbs(name) {
		return nil
	}
	data, _ := os.ReadFile(name)
	return data
}
