package dockerfile

import (
	"path"
	"strings"

	"github.com/gracelint/gracelint/internal/shell"
)

// A Mount is a volume. What it holds is unknown, unless Source or Script says.
type Mount struct {
	Path string
	// Source is the file or folder of the repository that is mounted.
	Source string
	// Script is the text of the one file that is mounted.
	Script Word
}

// mounted returns what the volumes hold in place of a program, and false if they cover no place where it could be.
func (f *follower) mounted(name string, p process) (found file, covered bool) {
	if len(f.override.Mounts) == 0 {
		return file{}, false
	}
	places := []string{name}
	if !strings.Contains(name, "/") {
		places = strings.Split(strings.ReplaceAll(p.env["PATH"].Text, ":", "/"+name+":")+"/"+name, ":")
	}
	for _, place := range places {
		if !f.budget.Spend(len(f.override.Mounts)/4 + 1) {
			break
		}
		mount, rest, ok := innermost(f.override.Mounts, shell.Resolve(p.dir, place))
		covered = covered || ok
		switch {
		case mount.Script.Text != "" && rest == "/":
			return file{certainty: sure, text: &written{text: toShell(mount.Script)}}, true
		case mount.Source != "":
			if found := (&buildContext{fsys: f.fsys, folders: []string{mount.Source}}).find(&search{}, nil, rest); found.inRepo {
				return found, true
			}
		}
	}
	return file{certainty: possible}, covered
}

// innermost returns the mount that an absolute path is in, and the path from there.
func innermost(mounts []Mount, name string) (inner Mount, rest string, ok bool) {
	for _, mount := range mounts {
		below, covers := strings.CutPrefix(name+"/", strings.TrimSuffix(mount.Path, "/")+"/")
		if covers && (!ok || len(below) <= len(rest)) {
			inner, rest, ok = mount, below, true
		}
	}
	return inner, path.Join("/", rest), ok
}
