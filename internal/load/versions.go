package load

import (
	"context"
	"go/version"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// readAllSums reads the checksums, and settles the versions that the go.mod files leave open.
//
// A checksum selects nothing, since it may be stale. But the go command builds
// only what has one, so the module graph is needed only where there is a choice.
func (l *Loader) readAllSums(ctx context.Context, b *buildList) {
	var lines []byte
	read := func(dir folder, name string) {
		text, _ := l.readText(dir, name) // a missing file has no lines
		maps.Copy(b.sums, parseSums(text))
		lines = append(append(lines, text...), '\n')
	}
	unpruned := false
	for _, member := range b.members {
		read(member.dir, "go.sum")
		unpruned = unpruned || version.Compare(member.language(), "go1.17") < 0
	}
	if b.top.isWorkspace() {
		read(b.top.dir, b.top.name+".sum")
	}

	listed, open := maps.Clone(b.modules), map[string]bool{}
	for m := range b.sums {
		switch old := listed[m.Path]; {
		case old == nil && unpruned:
			open[m.Path] = b.modules[m.Path] != nil
			b.require(m, b.pos)
		case old != nil && old.local == nil && b.top.isWorkspace() && semver.Compare(m.Version, old.version) > 0:
			open[m.Path] = true
		}
	}
	maps.DeleteFunc(open, func(_ string, isOpen bool) bool { return !isOpen })
	if len(open) == 0 {
		return
	}
	selected, err := l.goCommand.selectVersions(ctx, l.mergedModule(b, listed, unpruned), lines)
	for name := range open {
		m := b.modules[name]
		if err != nil {
			m.doubt = newCause(m.pos, "cannot tell which version of %s is selected: %v; see that go mod graph works here", name, err)
			m.doubt.kind, m.doubt.err = failedDownload, err
		} else if selected[name] != "" {
			m.version, m.release.Version = selected[name], selected[name]
		}
	}
}

// mergedModule returns a go.mod with the requirements of all members, and no folder of the repository.
func (l *Loader) mergedModule(b *buildList, listed map[string]*provider, unpruned bool) []byte {
	merged := &modfile.File{Syntax: &modfile.FileSyntax{}}
	// These fail only on text that the parser has refused already.
	_ = merged.AddModuleStmt("scratch")
	if _ = merged.AddGoStmt("1.17"); unpruned {
		_ = merged.AddGoStmt("1.16")
	}
	local := map[string]bool{}
	required := map[string]string{}
	require := func(m module.Version) {
		if semver.Compare(m.Version, required[m.Path]) > 0 {
			required[m.Path] = m.Version
		}
	}
	for name, m := range listed {
		if local[name] = m.local != nil; m.local == nil {
			require(m.release)
		}
	}
	for _, f := range append(slices.Clone(b.members), b.top) {
		for _, line := range f.excludes {
			_ = merged.AddExclude(line.Mod.Path, line.Mod.Version)
		}
		for _, line := range f.replaces {
			if line.New.Version != "" {
				_ = merged.AddReplace(line.Old.Path, line.Old.Version, line.New.Path, line.New.Version)
				continue
			}
			local[line.Old.Path] = true
			for _, r := range l.readModFile(l.locate(f.dir, line.New.Path), "go.mod").requires {
				require(r.Mod)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(local)) {
		if local[name] {
			_ = merged.AddReplace(name, "", "./"+emptyModule, "")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(required)) {
		if !local[name] {
			merged.AddNewRequire(name, required[name], false)
		}
	}
	merged.Cleanup()
	return modfile.Format(merged.Syntax)
}

// emptyModule is a folder beside the merged go.mod that stands in for local modules.
const emptyModule = "empty"

// selectVersions returns the version of each module in the graph of a go.mod file.
func (c *goCommand) selectVersions(ctx context.Context, goMod, goSum []byte) (map[string]string, error) {
	out, err := c.inScratch(ctx, map[string][]byte{"go.mod": goMod, "go.sum": goSum, emptyModule + "/go.mod": nil}, "mod", "graph")
	selected := map[string]string{}
	for word := range strings.FieldsSeq(string(out)) {
		if name, release, _ := strings.Cut(word, "@"); semver.Compare(release, selected[name]) > 0 {
			selected[name] = release
		}
	}
	return selected, err
}
