package link

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// linkByCommand links a container whose image holds several programs and starts none of them by itself.
// k is what the container runs with no Dockerfile. It returns nil if the command adds nothing to that.
func (l *Linker) linkByCommand(c *manifests.Container, k *Link) *Link {
	ref, at := parseReference(c.Image.Text), cmp.Or(c.Image.Pos, c.Pos)
	for _, key := range l.spellings(ref) {
		if builds := narrow(l.images.commandless[key], ref.tag); len(builds) == 1 {
			why := finding.Related{Pos: at, Message: fmt.Sprintf("the image %s is named after %s", ref.name, builds[0])}
			if built := l.startFrom(&source{builds: builds, basis: ByName, evidence: []finding.Related{why}}, c.Image.Text, k.Override); built.Program != nil {
				return built
			}
		}
	}
	command := commandOf(k.Launch)
	if !k.open || l.thirdParty(ref) || commonNames[fold(command)] || plainBinaries[command] {
		return nil
	}
	named := *k
	if !l.findBinary(&named, command, ".") || named.Program.isForTests(".") || !namesProject(ref, command, named.Program) {
		return nil
	}
	named.Basis, named.open = ByName, false
	named.Evidence = slices.Insert(named.Evidence, 0, finding.Related{Pos: at, Message: "the container starts " + command})
	named.build = l.buildOf(&named, nil)
	return &named
}

// namesProject reports whether the name of a program's module ends that of an image, or starts that of a command.
// With neither, the image may be another project's that has a binary of the same name.
func namesProject(ref reference, command string, p *Program) bool {
	ends := []string{fold(ref.name)}
	for _, rest := range splits(ref.name) {
		ends = append(ends, rest)
	}
	return slices.ContainsFunc(p.moduleNames(), func(name string) bool {
		return !commonNames[fold(name)] && (slices.Contains(ends, fold(name)) || strings.HasPrefix(fold(command), fold(name)))
	})
}
