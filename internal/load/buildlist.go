package load

import (
	"context"
	"fmt"
	"go/version"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/gracelint/gracelint/internal/finding"
)

// A buildList says which version of each module a target uses, and where it is.
//
// It seldom needs the module graph. Since Go 1.17, go.mod lists every module that
// provides a package, at the selected version. What an older go.mod leaves out,
// or a workspace raises, has the hash of its content in go.sum or go.work.sum.
type buildList struct {
	// top is the target's go.mod or go.work, or nil outside any module.
	top *modFile
	// pos is where a fault with no line of its own is put. It is in the repository, as top may not be.
	pos     finding.Position
	members []*modFile
	modules map[string]*provider
	sums    map[module.Version]string
	// vendored is nil if no vendor folder is in use.
	vendored map[string]vendoredModule
	// faults touch every package of the target.
	faults []*cause
}

// A provider is a module in the build list.
type provider struct {
	path, version string
	// local is the go.mod of a module that is a folder. Any other module is
	// a release, which a replace line may have swapped.
	local   *modFile
	release module.Version
	// pos is the line that asks for the module.
	pos finding.Position
	// doubt says why the version is not known.
	doubt *cause
}

func (l *Loader) readBuildList(ctx context.Context, env *goEnv, target Target) *buildList {
	b := &buildList{modules: map[string]*provider{}, sums: map[module.Version]string{}}
	if target.File == "" {
		return b
	}
	b.top = l.readModFile(repoFolder(path.Dir(target.File)), path.Base(target.File))
	b.members, b.pos = []*modFile{b.top}, b.top.position(nil)
	if !b.top.isWorkspace() {
		switch work := l.workspaceOf(env, b.top.dir); {
		case work == nil:
		case slices.Contains(work.uses, b.top.dir):
			b.top = work
		case work.faulty(): // it may have been meant to use the module
			b.faults = append(b.faults, work.fault(b.pos))
		}
	}
	if b.top.isWorkspace() {
		b.members = nil
		b.judge(b.top, b.pos)
		for _, dir := range b.top.uses {
			b.members = append(b.members, l.readModFile(dir, "go.mod"))
		}
	}

	for _, member := range b.members {
		b.judge(member, b.pos)
		b.modules[member.module] = &provider{path: member.module, local: member, pos: member.position(nil)}
	}
	for _, member := range b.members {
		for _, require := range member.requires {
			pos := member.position(require.Syntax)
			if !member.dir.inRepo {
				pos = b.pos
			}
			b.require(require.Mod, pos)
		}
	}
	// https://go.dev/ref/mod#vendoring
	if mode := env.flag("mod"); mode == "vendor" || mode == "" && b.top.goLine != nil && version.Compare(b.top.language(), "go1.14") >= 0 {
		b.vendored = l.readVendored(b.top)
	}
	if b.vendored == nil {
		l.readAllSums(ctx, b)
	}
	for name, release := range b.vendored {
		if b.modules[name] == nil || b.top.isWorkspace() {
			b.require(module.Version{Path: name, Version: release.version}, b.pos)
		}
	}
	l.applyReplaces(b)
	return b
}

// judge notes what is wrong with a go.mod or go.work file that the line at
// from leads to.
func (b *buildList) judge(f *modFile, from finding.Position) {
	switch {
	case version.Compare(f.language(), knownGo) > 0 && f.dir.inRepo:
		b.faults = append(b.faults, &cause{kind: newerGo, Error: finding.Error{
			Pos: f.position(f.goLine.Syntax),
			Message: fmt.Sprintf("the code needs Go %s, but this gracelint was built with Go %s; install a newer gracelint, or build it with Go %[1]s",
				f.goLine.Version, strings.TrimPrefix(knownGo, "go")),
		}})
	case f.faulty():
		b.faults = append(b.faults, f.fault(from))
	}
}

// fault returns the cause for a broken file that the line at from leads to.
// Text from outside the repository is never quoted.
func (f *modFile) fault(from finding.Position) *cause {
	switch {
	case !f.dir.inRepo && f.isWorkspace():
		return newCause(from, "cannot read the workspace %s, which GOWORK names", f.path())
	case !f.dir.inRepo:
		return newCause(from, "cannot read the module in %s, outside the repository; check it out there", f.dir.path)
	case f.unreadable != nil:
		return newCause(from, "cannot read %s: %v", f.path(), f.unreadable)
	}
	return &cause{Error: *f.broken}
}

// require selects m, unless a folder or a later version is selected.
func (b *buildList) require(m module.Version, pos finding.Position) {
	if old := b.modules[m.Path]; old == nil || old.local == nil && semver.Compare(m.Version, old.version) > 0 {
		b.modules[m.Path] = &provider{path: m.Path, version: m.Version, release: m, pos: pos}
	}
}

// applyReplaces swaps modules. A line of go.work beats one of go.mod, and one
// that names a version beats one that does not.
func (l *Loader) applyReplaces(b *buildList) {
	type replacement struct {
		*modfile.Replace
		in *modFile
	}
	lines := map[module.Version]replacement{}
	for _, f := range append(slices.Clone(b.members), b.top) {
		for _, line := range f.replaces {
			lines[line.Old] = replacement{line, f}
		}
	}
	lineFor := func(name string) (replacement, bool) {
		exact := module.Version{Path: name}
		if m := b.modules[name]; m != nil {
			if m.local != nil {
				return replacement{}, false
			}
			exact.Version = m.version
		}
		line, ok := lines[exact]
		if general, found := lines[module.Version{Path: name}]; found && (!ok || general.in == b.top && line.in != b.top) {
			return general, true
		}
		return line, ok
	}
	var names []string
	for old := range lines {
		names = append(names, old.Path)
	}
	slices.Sort(names)

	// Folders come first, since their requirements may raise other versions.
	for _, wantFolder := range []bool{true, false} {
		for _, name := range slices.Compact(slices.Clone(names)) {
			line, ok := lineFor(name)
			if !ok || wantFolder != (line.New.Version == "") {
				continue
			}
			m := &provider{path: name, release: line.New, pos: b.pos}
			if line.in.dir.inRepo {
				m.pos = line.in.position(line.Syntax)
			}
			if old := b.modules[name]; old != nil {
				m.version = old.version
			}
			b.modules[name] = m
			if wantFolder {
				m.local = l.readModFile(l.locate(line.in.dir, line.New.Path), "go.mod")
				// It is the replacing module whose go.sum or vendor folder has to provide these.
				for _, require := range m.local.requires {
					b.require(require.Mod, m.pos)
				}
			}
		}
	}
}
