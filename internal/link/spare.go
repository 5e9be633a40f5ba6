package link

import (
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link/recipe"
	"github.com/gracelint/gracelint/internal/manifests"
)

// Spare returns the images that no container stands for, each as it starts with no override.
func (l *Linker) Spare() []*Link {
	used, shipped := map[finding.Position]bool{}, l.shippedElsewhere()
	for _, w := range l.workloads {
		for _, c := range w.Containers {
			if k := l.links[c]; standsForImage(w, c, k, shipped) {
				used[k.Image.Pos] = true
				if k.derived != nil {
					used[k.derived.Pos] = true
				}
			}
		}
	}
	var spare []*Link
	for _, b := range slices.Concat(l.images.all, l.statedTargets()) {
		if !used[b.image.Pos] {
			used[b.image.Pos] = true
			spare = append(spare, l.byItself(b))
		}
	}
	return spare
}

// shippedElsewhere returns the Dockerfiles whose images do not only run under Compose: those that a pipeline
// builds, and anyImage if some other platform runs an image that may be any of them.
func (l *Linker) shippedElsewhere() map[string]bool {
	shipped := map[string]bool{}
	for _, s := range l.book.Images {
		if s.Tool < recipe.Compose && s.Name != "" && s.Dockerfile != "" {
			shipped[s.Dockerfile] = true
		}
	}
	for _, w := range l.workloads {
		for _, c := range w.Containers {
			k := l.links[c]
			shipped[anyImage] = shipped[anyImage] || w.Platform != manifests.Compose && !w.Unshipped && !c.RunOnce && k.open && k.Image.File == ""
		}
	}
	return shipped
}

// standsForImage reports whether a container shows how its image is really started.
func standsForImage(w *manifests.Workload, c *manifests.Container, k *Link, shippedElsewhere map[string]bool) bool {
	changed := c.Entrypoint != nil || c.Args != nil
	switch {
	case c.RunOnce:
		// An image that only jobs run, unchanged, is a job too.
		return !changed && k.Basis != ByElimination
	case isDevelopmentName(variant(k.Image.File)):
		return true
	case w.Unshipped && changed:
		return false
	case w.Platform != manifests.Compose:
		return !changed || !k.Idle()
	}
	files := []string{w.Variant.Root, c.Pos.File}
	for _, command := range []*manifests.Command{c.Entrypoint, c.Args} {
		if command != nil {
			files = append(files, command.Pos.File)
		}
	}
	// Compose reads an override file only on a developer's machine.
	forDevelopment := slices.ContainsFunc(files, func(file string) bool {
		return strings.Contains(path.Base(file), ".override.") || isDevelopmentPath(file, path.Dir(k.Image.File))
	})
	if forDevelopment || !changed {
		return !forDevelopment
	}
	ownBuild := c.Build != nil && (shippedElsewhere[k.Image.File] && c.Image.Text == "" || shippedElsewhere[anyImage])
	return !k.Idle() && !k.Launch.Origin.GoRun && !mountsSource(c) && !isDevelopmentName(c.Name) && !ownBuild
}

// statedTargets returns the stages that a build file makes an image of.
func (l *Linker) statedTargets() []*build {
	var builds []*build
	for _, s := range l.book.Images {
		if s.Target == "" || s.Name == "" {
			continue
		}
		if b := l.statedBuild(s); b != nil && !b.forDevelopment() && b.asBuilt.Launch.At.IsValid() {
			builds = append(builds, b)
		}
	}
	return builds
}

// byItself returns what a build starts when no container has a say.
func (l *Linker) byItself(b *build) *Link {
	k := *b.asBuilt
	if override := l.withArgumentsElsewhere(b, k.Override); override.ArgumentsElsewhere && len(k.Launch.Findings) > 0 {
		k.Launch = b.image.Launch(override)
		k.Launch.UseSigterm = b.asBuilt.Launch.UseSigterm
	}
	if k.Program != nil {
		k.build = l.buildOf(&k, nil)
	}
	l.giveFiles(&k, nil)
	return &k
}

// noteArguments records that a container gives arguments to the entrypoint of its image.
func (l *Linker) noteArguments(c *manifests.Container, src *source) {
	if c.Args == nil || len(c.Args.Words) == 0 || c.Entrypoint != nil || c.Program != "" {
		return
	}
	for _, b := range src.builds {
		l.givenArguments[b.file.Name] = true
	}
	if len(src.builds) == 0 && !l.foreign(parseReference(c.Image.Text)) {
		l.givenArguments[anyImage] = true
	}
}

// anyImage is the key for an image that may be built from any of the Dockerfiles.
const anyImage = ""

func (l *Linker) withArgumentsElsewhere(b *build, override dockerfile.Override) dockerfile.Override {
	override.ArgumentsElsewhere = l.givenArguments[b.file.Name] || l.givenArguments[anyImage]
	return override
}

// A Use says that one file builds or deploys another.
type Use struct {
	// By is a manifest, a Dockerfile or a build file.
	By string
	// Uses is a Dockerfile, a script, or the file with a program's main.
	Uses string
}

// Uses returns all that the manifests deploy and that the Dockerfiles and build files make images of, sorted.
func (l *Linker) Uses() []Use {
	var uses []Use
	add := func(by string, k *Link) {
		files := slices.Clone(k.Launch.Scripts)
		for _, image := range append(k.images(), k.derived) {
			if image != nil {
				files = append(append(files, image.File), image.Parents()...)
			}
		}
		for ; k != nil; k = k.Wrapper {
			if k.Program != nil {
				files = append(files, k.Program.Pos.File)
			}
		}
		for _, file := range files {
			if file != "" && file != by {
				uses = append(uses, Use{by, file})
			}
		}
	}
	for _, w := range l.workloads {
		for _, c := range w.Containers {
			add(c.Pos.File, l.links[c])
		}
	}
	for _, b := range l.images.all {
		add(b.file.Name, b.asBuilt)
	}
	for _, s := range l.book.Images {
		if b := l.statedBuild(s); b != nil && s.Name != "" {
			add(s.Pos.File, b.asBuilt)
		} else if p := l.programs.built(s.Package); p != nil && s.Package.Spec != "" {
			uses = append(uses, Use{s.Pos.File, p.Pos.File})
		}
	}
	slices.SortFunc(uses, func(a, b Use) int { return strings.Compare(a.By+"\x00"+a.Uses, b.By+"\x00"+b.Uses) })
	return slices.Compact(uses)
}
