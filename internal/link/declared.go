package link

import (
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
)

// A Declared link is an entry of the configuration's links.
type Declared struct {
	// Image is a reference, with or without its tag. It may be empty, to tie a Dockerfile to a program.
	Image string
	// Dockerfile and Program are paths from the repository's root. Either may be empty.
	Dockerfile, Program string
	// Pos is the entry.
	Pos finding.Position
}

// A declaration is a Declared link whose paths were found.
type declaration struct {
	Declared
	tag     string
	program *Program
}

type declarations struct {
	byRepository map[string][]*declaration
	// byDockerfile has the entries that tie a Dockerfile to a program.
	byDockerfile map[string][]*declaration
}

func (l *Linker) indexDeclared(entries []Declared) {
	l.declared = declarations{map[string][]*declaration{}, map[string][]*declaration{}}
	for _, entry := range entries {
		ref := parseReference(entry.Image)
		d := &declaration{Declared: entry, tag: ref.tag}
		if d.Dockerfile != "" && !l.exists(d.Dockerfile) {
			l.report.Errors = append(l.report.Errors, finding.Error{Pos: d.Pos, Message: "links: there is no Dockerfile " + d.Dockerfile})
			d.Dockerfile = ""
		}
		if d.Program != "" {
			d.program = l.declaredProgram("links", d.Program, d.Pos)
		}
		if d.Image != "" {
			l.declared.byRepository[ref.repository] = append(l.declared.byRepository[ref.repository], d)
		}
		if d.Dockerfile != "" && d.program != nil {
			l.declared.byDockerfile[d.Dockerfile] = append(l.declared.byDockerfile[d.Dockerfile], d)
		}
	}
}

// declaredProgram returns the program in a folder that a setting names, or reports that there is none.
func (l *Linker) declaredProgram(setting, dir string, pos finding.Position) *Program {
	dir = path.Clean(dir)
	if p := l.programs.byDir[dir]; p != nil {
		return p
	}
	if l.goFolders[dir] {
		l.report.Skipped = append(l.report.Skipped, finding.Skip{
			Pos:    pos,
			Reason: setting + ": no main package was loaded from " + dir,
			Remedy: "name the folder that holds func main",
		})
	} else {
		l.report.Errors = append(l.report.Errors, finding.Error{Pos: pos, Message: setting + ": there is no Go program in " + dir})
	}
	return nil
}

// forImage returns the entry with the image's tag, or else one with no tag, or else the only one.
func (d declarations) forImage(ref reference) *declaration {
	entries := d.byRepository[ref.repository]
	for _, tag := range []string{ref.tag, ""} {
		if i := slices.IndexFunc(entries, func(entry *declaration) bool { return entry.tag == tag }); i >= 0 {
			return entries[i]
		}
	}
	if len(entries) == 1 {
		return entries[0]
	}
	return nil
}

// declaredSource returns the source that an entry gives. What the entry leaves
// out comes from the source that was found without it, if that is stated too.
func (l *Linker) declaredSource(entry *declaration, found *source) *source {
	src := &source{}
	sameFile := len(found.builds) == 1 && found.builds[0].file.Name == entry.Dockerfile
	switch {
	case found.basis == Stated && len(found.builds) == 1 && (sameFile || entry.Dockerfile == ""):
		src.builds, src.tool = found.builds, found.tool
	case entry.Dockerfile != "":
		if b := l.build(l.parse(entry.Dockerfile), dockerfile.BuildOptions{}); b != nil {
			src.builds = []*build{b}
		}
		if entry.program == nil && len(src.builds) == 1 {
			src = l.chooseByName(src, parseReference(entry.Image))
		}
	case entry.program != nil:
		src.builds, src.base = l.programSource(entry.program, entry.tag).builds, found.base
	}
	if src.program = entry.program; src.program != nil && len(src.builds) == 1 {
		if b := l.instantiate(src.builds[0], src.program); b != nil {
			src.builds = []*build{b}
		}
	}
	src.evidence = slices.Insert(src.evidence, 0, entry.evidence())
	return src
}

// withDeclaredProgram gives a source the program that the configuration ties to its Dockerfile.
func (l *Linker) withDeclaredProgram(src *source) *source {
	if len(src.builds) == 1 && src.program == nil {
		if entry := l.declared.forDockerfile(src.builds[0]); entry != nil {
			src.program, src.evidence = entry.program, append(src.evidence, entry.evidence())
		}
	}
	return src
}

// forDockerfile returns the one entry about a build's Dockerfile, unless that serves several programs.
func (d declarations) forDockerfile(b *build) *declaration {
	entries := d.byDockerfile[b.file.Name]
	if len(entries) != 1 || b.options.Target != "" || len(b.asBuilt.Launch.Origin.BuildArgs) > 0 && entries[0].Image != "" {
		return nil
	}
	return entries[0]
}

func (d *declaration) evidence() finding.Related {
	var to []string
	if d.Dockerfile != "" {
		to = append(to, d.Dockerfile)
	}
	if d.program != nil {
		to = append(to, d.program.label())
	}
	return finding.Related{Pos: d.Pos, Message: "the configuration names " + strings.Join(to, " and ")}
}
