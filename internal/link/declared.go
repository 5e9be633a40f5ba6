package link

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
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

func (l *Linker) indexDeclared(entries []Declared, files []string) {
	l.declared = declarations{map[string][]*declaration{}, map[string][]*declaration{}}
	for _, entry := range entries {
		ref := parseReference(entry.Image)
		d := &declaration{Declared: entry, tag: ref.tag}
		if d.Dockerfile != "" && !l.exists(d.Dockerfile) {
			l.report.Errors = append(l.report.Errors, finding.Error{Pos: d.Pos, Message: "links: there is no Dockerfile " + d.Dockerfile})
			d.Dockerfile = ""
		}
		if d.Program != "" {
			d.program = l.declaredProgram(entry, files)
		}
		if d.Image != "" {
			l.declared.byRepository[ref.repository] = append(l.declared.byRepository[ref.repository], d)
		}
		if d.Dockerfile != "" && d.program != nil {
			l.declared.byDockerfile[d.Dockerfile] = append(l.declared.byDockerfile[d.Dockerfile], d)
		}
	}
}

func (l *Linker) declaredProgram(entry Declared, files []string) *Program {
	dir := path.Clean(entry.Program)
	if p := l.programs.byDir[dir]; p != nil {
		return p
	}
	if slices.ContainsFunc(files, func(file string) bool { return path.Dir(file) == dir && path.Ext(file) == ".go" }) {
		l.report.Skipped = append(l.report.Skipped, finding.Skip{
			Pos:    entry.Pos,
			Reason: "links: no main package was loaded from " + dir,
			Remedy: "name the folder that holds func main",
		})
	} else {
		l.report.Errors = append(l.report.Errors, finding.Error{Pos: entry.Pos, Message: "links: there is no Go program in " + dir})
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
		src.builds = found.builds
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

// skipUnlinked names each serving program that no container runs, if there is a container that might.
func (l *Linker) skipUnlinked(workloads []*manifests.Workload) {
	linked := map[*Program]bool{}
	// Each key that can be pasted has the words of its image's name and command.
	open := map[string]map[string]bool{}
	for _, w := range workloads {
		for _, c := range w.Containers {
			k := l.links[c]
			linked[k.Program] = true
			if key := pasteKey(c, k); k.open && !c.RunOnce && key != "" {
				if open[key] == nil {
					open[key] = map[string]bool{}
				}
				for _, word := range slices.Concat(words(parseReference(c.Image.Text).name), words(k.Launch.Origin.Name)) {
					open[key][word] = true
				}
			}
		}
	}
	if len(open) == 0 {
		return
	}
	var choice string
	if len(open) > 1 {
		choice = fmt.Sprintf(", with the right one of the %d unlinked images", len(open))
	}
	keys, firstWith := slices.Sorted(maps.Keys(open)), map[string]string{}
	for _, key := range slices.Backward(keys) {
		for word := range open[key] {
			firstWith[word] = key
		}
	}
	for _, p := range l.programs.servingBelow["."] {
		if linked[p] {
			continue
		}
		// A word in common is too little for a link, but picks a likelier example.
		likely := keys[0]
		for _, word := range slices.Backward(words(path.Base(p.Dir))) {
			likely = cmp.Or(firstWith[word], likely)
		}
		l.report.Skipped = append(l.report.Skipped, finding.Skip{
			Pos:    p.Pos,
			Reason: p.label() + " links to no container, so its shutdown is held against no grace period",
			Remedy: fmt.Sprintf("if it is deployed, add to .gracelint.yml%s: links: [{%s, program: %s}]", choice, likely, yamlScalar(p.String())),
		})
	}
}

// pasteKey returns the key and value that name a container in a links entry, or "".
func pasteKey(c *manifests.Container, k *Link) string {
	switch ref := parseReference(c.Image.Text); {
	case ref.name != "" && !variable.MatchString(strings.TrimSuffix(c.Image.Text, ":"+ref.tag)):
		return "image: " + yamlScalar(ref.repository)
	case c.Build != nil && k.Image.File == c.Build.Dockerfile && k.Image.File != "":
		return "dockerfile: " + yamlScalar(k.Image.File)
	case c.Image.Text != "":
		return "image: " + yamlScalar(c.Image.Text)
	}
	return ""
}

func yamlScalar(text string) string {
	if strings.ContainsAny(text, " \t,[]{}#&*!|>'\"%@`$") {
		return strconv.Quote(text)
	}
	return text
}
