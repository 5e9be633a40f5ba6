package dockerfile

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

// A layer is one change to an image's files. Nothing is ever copied: a file
// is looked for from the top layer down, and from there in the stages that it came from.
type layer struct {
	change change
	below  *layer
}

// A change knows whether it put a file at an absolute path.
type change interface {
	find(q *search, below *layer, name string) file
}

func (s *stage) add(c change) { s.top = &layer{c, s.top} }

// base returns what the lowest layer is, if it is an image.
func (l *layer) base() base {
	for l.below != nil {
		l = l.below
	}
	b, _ := l.change.(base)
	return b
}

// A certainty says how sure it is that a file is there.
type certainty int

const (
	absent   certainty = iota
	possible           // a base image or a RUN may have anything
	copied             // it would be in a folder that is copied
	compiled           // it would be among what a compiler wrote
	sure
)

// A file is what is known of one path in an image.
type file struct {
	certainty certainty
	// name is its base name where it was first seen.
	name  string
	isDir bool
	// repo is its path in the repository, where it is only if inRepo is true.
	repo   string
	inRepo bool
	text   *written
	build  *goBuild
	make   *makeRun
	notGo  bool
	added  bool
	steps  []finding.Related
}

func likelier(upper, lower file) file {
	if lower.certainty > upper.certainty {
		upper, lower = lower, upper
	}
	if upper.certainty < sure && upper.make == nil {
		upper.make = lower.make
	}
	upper.notGo = upper.notGo || lower.notGo && upper.certainty == possible
	return upper
}

// A search is one look-up. Stages that copy from one another many times over
// could make it take for ever, so it gives up after maxLookups.
type search struct {
	lookups int
	// program is the base name of what the image starts, which is therefore no folder.
	program string
	// forData is true if the file is one that the program reads, and no executable.
	// Such a file is taken to be absent where nothing suggests that it is there.
	forData bool
}

const maxLookups = 20_000

func (q *search) find(l *layer, name string) file {
	var best file
	for ; l != nil; l = l.below {
		if q.lookups++; q.lookups > maxLookups {
			return file{certainty: possible}
		}
		f := l.change.find(q, l.below, name)
		if f.certainty == sure {
			return f
		}
		best = likelier(best, f)
	}
	return best
}

// A copying is a COPY or ADD, or a cp, mv or ln in a RUN.
type copying struct {
	from    *layer
	sources []string // absolute, and ending in a slash if written so
	dest    string
	intoDir bool
	parents bool
	// own is true if from is the build context or a stage.
	own bool
	// notGo is true if from is built on another language's toolchain.
	notGo bool
	step  finding.Related
}

var binFolders = strings.Split(defaultPath+":/:/opt:/srv:/go/bin", ":")

func newCopy(from *layer, fromDir string, sources []string, dir, dest string) *copying {
	c := &copying{from: from, dest: shell.Resolve(dir, dest)}
	c.intoDir = strings.HasSuffix(dest, "/") || path.Base(dest) == "." || len(sources) > 1 || c.dest == dir || slices.Contains(binFolders, c.dest)
	for _, source := range sources {
		if strings.Contains(source, "://") {
			c.from = &layer{change: base{}}
		}
		clean := shell.Resolve(fromDir, source)
		if strings.HasSuffix(source, "/") || path.Base(source) == "." {
			clean = strings.TrimSuffix(clean, "/") + "/"
		}
		c.sources = append(c.sources, clean)
	}
	return c
}

func (c *copying) find(q *search, _ *layer, name string) file {
	rest, inside := strings.CutPrefix(name, strings.TrimSuffix(c.dest, "/")+"/")
	if !inside && (!matches(name, c.dest) || c.intoDir) {
		return file{}
	}
	var best file
	for _, source := range slices.Backward(c.sources) {
		var f file
		if inside {
			f = c.findInside(q, source, rest)
		} else {
			f = q.find(c.from, path.Clean(source))
			f.certainty = sure // or the build would fail
		}
		if best = likelier(best, f); best.certainty == sure {
			break
		}
	}
	if best.certainty != absent {
		// A folder that is copied to / is no reason to think that it holds /usr/bin.
		best.added = best.added || c.own && (best.certainty == sure || c.dest != "/" || !strings.Contains(rest, "/"))
		best.certainty = max(best.certainty, copied)
		best.notGo = best.notGo || c.notGo && best.make == nil && !best.inRepo
		if best.added || best.certainty == sure {
			best.steps = append([]finding.Related{c.step}, best.steps...)
		}
	}
	return best
}

// findInside looks for dest/rest, which is either source itself or a file in the folder source.
func (c *copying) findInside(q *search, source, rest string) file {
	folder := strings.HasSuffix(source, "/")
	source = path.Clean(source)
	if c.parents {
		if matches(source, "/"+rest) || strings.HasPrefix("/"+rest, strings.TrimSuffix(source, "/")+"/") {
			return q.find(c.from, "/"+rest)
		}
		return file{}
	}
	if isPattern(source) {
		if matches(path.Base(source), rest) {
			return q.find(c.from, path.Join(path.Dir(source), rest))
		}
		if path.Ext(source) != "" && !isArchive(source) {
			return file{}
		}
	}
	within := q.find(c.from, path.Join(source, rest))
	if within.certainty == sure {
		return within
	}
	itself := q.find(c.from, source)
	if q.forData && itself.certainty != sure { // a folder that is made before the build may hold anything
		within.certainty = max(within.certainty, possible)
	}
	switch {
	case folder && (itself.build == nil || itself.certainty != sure): // Docker passes over a slash after a file
		return within
	case itself.isDir || isArchive(source) || isPattern(source):
		return within
	case matches(rest, path.Base(source)):
		itself.certainty = sure
		return itself
	case itself.certainty == sure || path.Base(source) == q.program || path.Ext(source) != "":
		return file{}
	}
	return within
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

func isArchive(name string) bool {
	return strings.Contains(path.Base(name), ".tar") || path.Ext(name) == ".tgz"
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name) // a bad pattern matches only itself
	return ok || pattern == name
}

// A written file has its text in the Dockerfile, or an unknown one if that is empty.
type written struct {
	name string
	text shell.Word
}

func (w written) find(_ *search, _ *layer, name string) file {
	if name != w.name {
		return file{}
	}
	return file{certainty: sure, name: path.Base(name), text: &w}
}

// A changed file, or folder, is one that a RUN edits or removes, so that a program would not read what was copied.
type changed string

func (c changed) find(q *search, _ *layer, name string) file {
	if !q.forData || !Covers(string(c), name) {
		return file{}
	}
	return file{certainty: sure, name: path.Base(name)}
}

// anything is what a RUN may have made besides what is followed here.
type anything struct{ code string }

// unpacks matches the commands that make files which they do not name.
var unpacks = regexp.MustCompile(`\b(tar|unzip|git|dpkg|rpm|generate)\s|\.sh\b`)

func (a anything) find(q *search, _ *layer, name string) file {
	if q.forData && !strings.Contains(a.code, path.Base(name)) && !unpacks.MatchString(a.code) {
		return file{}
	}
	return file{certainty: possible, name: path.Base(name)}
}

// A buildContext is the folders of the repository that COPY may read from, the likeliest first.
type buildContext struct {
	fsys    fs.FS
	folders []string
	// ignores, if it is set, reports whether .dockerignore keeps a file out.
	ignores func(folder, name string) bool
}

func (c *buildContext) find(q *search, _ *layer, name string) file {
	for _, folder := range c.folders {
		repo, info := c.stat(path.Join(folder, name))
		if info == nil || q.forData && !info.IsDir() && c.ignores != nil && c.ignores(folder, name) {
			continue
		}
		return file{certainty: sure, name: path.Base(repo), repo: repo, inRepo: true, isDir: info.IsDir()}
	}
	if q.forData {
		return file{}
	}
	return file{certainty: possible, name: path.Base(name), repo: path.Join(c.folders[0], name)}
}

// stat returns a file of the repository, or the first in a folder that a pattern matches.
func (c *buildContext) stat(name string) (string, fs.FileInfo) {
	if dir, pattern := path.Split(name); isPattern(pattern) {
		entries, _ := fs.ReadDir(c.fsys, path.Clean(dir)) // no folder, no match
		if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return matches(pattern, e.Name()) }); i >= 0 {
			name = dir + entries[i].Name()
		}
	}
	info, err := fs.Stat(c.fsys, name)
	if err != nil {
		return "", nil
	}
	return name, info
}

// findContext returns the given context, or else those of the Dockerfile's
// folder and the ones above it that hold the most of what it copies.
func (f *File) findContext(given string, stages []instructions.Stage) *buildContext {
	c := &buildContext{fsys: f.fsys, ignores: f.dockerignore()}
	if given != "" {
		c.folders = []string{path.Clean(given)}
		return c
	}
	var needs []string
	for _, stage := range stages {
		for _, command := range stage.Commands {
			switch command := command.(type) {
			case *instructions.CopyCommand:
				if command.From == "" {
					needs = append(needs, command.SourcePaths...)
				}
			case *instructions.AddCommand:
				needs = append(needs, command.SourcePaths...)
			case *instructions.RunCommand:
				if strings.Contains(command.String(), "go build") || strings.Contains(command.String(), "go mod ") {
					needs = append(needs, "go.mod")
				}
			}
		}
	}
	const enough = 64
	slices.Sort(needs)
	needs = slices.Compact(needs)
	best := -1
	for folder := path.Dir(f.Name); ; folder = path.Dir(folder) {
		score := 0
		for _, need := range needs[:min(len(needs), enough)] {
			if _, info := c.stat(path.Join(folder, path.Clean("/"+need))); info != nil {
				score++
			}
		}
		if score > best {
			best, c.folders = score, nil
		}
		if score == best {
			c.folders = append(c.folders, folder)
		}
		if folder == path.Dir(folder) {
			return c
		}
	}
}
