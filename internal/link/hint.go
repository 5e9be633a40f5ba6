package link

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// An openImage is in use, and links to no program.
type openImage struct {
	// key names it in an entry of links.
	key string
	// words are those of its name and its command.
	words map[string]bool
	// namesakes are the programs that it is named after, if there are any.
	namesakes []*Program
}

// skipUnlinked names each serving program that no container runs, if there is an image that could be its own.
func (l *Linker) skipUnlinked() {
	linked := map[*Program]bool{}
	for _, k := range l.links {
		for ; k != nil; k = k.Wrapper {
			linked[k.Program] = true
		}
	}
	// Of the images that any program could have, a word in common picks a likelier one.
	var anyone []*openImage
	firstWith, namedAfter := map[string]*openImage{}, map[*Program][]*openImage{}
	for _, image := range l.openImages() {
		for _, p := range image.namesakes {
			namedAfter[p] = append(namedAfter[p], image)
		}
		if len(image.namesakes) == 0 {
			anyone = append(anyone, image)
			for word := range image.words {
				firstWith[word] = cmp.Or(firstWith[word], image)
			}
		}
	}
	published := l.publishedPrograms()
	for _, p := range l.programs.servingBelow["."] {
		likely := slices.Clone(namedAfter[p])
		for _, word := range words(path.Base(p.Dir)) {
			if image := firstWith[word]; image != nil && !l.prefixes[word] && !slices.Contains(likely, image) {
				likely = append(likely, image)
			}
		}
		count := len(likely)
		// A program that is built into an image of a known name is hardly in one that has nothing in common with it.
		if !published[p] {
			count, likely = len(anyone)+len(namedAfter[p]), append(likely, anyone[:min(len(anyone), 1)]...)
		}
		if linked[p] || count == 0 || p.isForTests(".") {
			continue
		}
		var choice string
		if count > 1 {
			choice = fmt.Sprintf(", with the right one of the %d unlinked images", count)
		}
		l.report.Skipped = append(l.report.Skipped, finding.Skip{
			Pos:    p.Pos,
			Reason: p.label() + " links to no container, so its shutdown is held against no grace period",
			Remedy: fmt.Sprintf("if it is deployed, add to .gracelint.yml%s: links: [{%s, program: %s}]", choice, likely[0].key, yamlScalar(p.String())),
		})
	}
}

// publishedPrograms returns those that a build file makes into an image whose name can be read.
func (l *Linker) publishedPrograms() map[*Program]bool {
	published := map[*Program]bool{}
	for _, s := range l.book.Images {
		if ref := parseReference(s.Name); ref.name != "" && ref.owner() != "" {
			published[l.statedProgram(s)] = true
		}
	}
	return published
}

// namesakes returns the programs that an image is named after.
func (l *Linker) namesakes(ref reference) []*Program {
	for _, key := range append(l.spellings(ref), fold(ref.name)) {
		if programs := l.programs.byName[key]; len(programs) > 0 {
			return programs
		}
	}
	return nil
}

// openImages returns the images in use that may hold one of the repository's programs, by key.
func (l *Linker) openImages() []*openImage {
	owners := l.ownOwners()
	open := map[string]*openImage{}
	for _, w := range l.workloads {
		for _, c := range w.Containers {
			k, ref := l.links[c], parseReference(c.Image.Text)
			key := pasteKey(c, k)
			if !k.open || c.RunOnce || key == "" || w.Unshipped || k.Image.File != "" && isDevelopmentName(variant(k.Image.File)) {
				continue
			}
			if k.Image.File == "" && (l.isOthers(ref, owners) || l.tooCommon(ref) && ref.owner() != "" && !owners[ref.owner()]) {
				continue
			}
			if open[key] == nil {
				open[key] = &openImage{key: key, words: map[string]bool{}, namesakes: l.namesakes(ref)}
			}
			for _, word := range slices.Concat(words(ref.name), words(k.Launch.Origin.Name)) {
				open[key].words[word] = true
			}
		}
	}
	return slices.SortedFunc(maps.Values(open), func(a, b *openImage) int { return strings.Compare(a.key, b.key) })
}

// ownOwners returns the owners under which the repository is known to publish images.
func (l *Linker) ownOwners() map[string]bool {
	owners := map[string]bool{}
	for _, s := range l.book.Images {
		owners[parseReference(s.Name).owner()] = true
	}
	for c, k := range l.links {
		if k.Program != nil || k.Image.File != "" {
			owners[parseReference(c.Image.Text).owner()] = true
		}
	}
	delete(owners, "")
	return owners
}

// isOthers reports whether an image has another owner than the repository's own, where those are known.
func (l *Linker) isOthers(ref reference, owners map[string]bool) bool {
	isOurs := func(owner string) bool {
		return owners[owner] || l.programs.owners[fold(owner)] || l.prefixes[fold(owner)]
	}
	return len(owners) > 0 && ref.owner() != "" && !slices.ContainsFunc(ref.owners, isOurs)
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
