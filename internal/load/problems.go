package load

import (
	"cmp"
	"fmt"
	"go/types"
	"go/version"
	"maps"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// A cause is a fault that leaves packages with incomplete types.
type cause struct {
	finding.Error
	kind kind
	// err is the failure of the go command behind it, if there is one.
	err error
}

// Causes of one kind have one remedy, so they are reported as one problem.
type kind int

const (
	single kind = iota
	newerGo
	notGenerated
	unprovided
	missingSum
	staleVendor
	failedDownload
)

// namesModule reports whether the cause is a required module whose files are not there.
func (c *cause) namesModule() bool {
	return c.kind == missingSum || c.kind == staleVendor || c.kind == failedDownload
}

func newCause(pos finding.Position, format string, args ...any) *cause {
	return &cause{Error: finding.Error{Pos: pos, Message: fmt.Sprintf(format, args...)}}
}

// typeFault returns the cause of a package's type errors. That is the first
// of them, unless the standard library at hand is not one that suits.
func (g *graph) typeFault(n *node, sources []*ownFile, errs []types.Error) *cause {
	first := slices.MinFunc(errs, func(a, b types.Error) int { return g.position(a.Pos).Compare(g.position(b.Pos)) })
	message := n.quotable(firstLine(first.Msg), sources) + andMore(len(errs)-1, "in this package")
	switch onPath := g.env.language(); {
	case n.module != nil && version.Compare(n.module.local.language(), onPath) > 0:
		message += fmt.Sprintf("; the module needs %s, but the go on PATH is %s, so install a newer Go", n.module.local.language(), onPath)
	case version.Compare(onPath, knownGo) > 0:
		message += fmt.Sprintf("; the go on PATH is %s, but this gracelint was built with %s, so if the code compiles, build gracelint again", onPath, knownGo)
	}
	return newCause(g.position(first.Pos), "%s", message)
}

func andMore(n int, where string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more %s)", n, where)
}

// problems returns each cause that touches one of the user's packages.
func (g *graph) problems() []Problem {
	dirs := map[cause][]string{}
	for _, n := range g.own {
		for _, c := range slices.AppendSeq(slices.Clone(g.modules.faults), maps.Keys(n.causes)) {
			// With a broken go.mod, it is no news that it provides nothing.
			if c.kind == unprovided && len(g.modules.faults) > 0 {
				continue
			}
			placed := *c
			if placed.err = nil; !placed.Pos.IsValid() {
				placed.Pos = g.modules.pos
			}
			dirs[placed] = append(dirs[placed], n.dir.path)
		}
	}

	var problems []Problem
	first, more := map[kind]int{}, map[kind]int{}
	for _, c := range slices.SortedFunc(maps.Keys(dirs), func(a, b cause) int {
		return cmp.Or(a.Pos.Compare(b.Pos), strings.Compare(a.Message, b.Message))
	}) {
		if i, ok := first[c.kind]; ok && c.kind != single {
			problems[i].Dirs = append(problems[i].Dirs, dirs[c]...)
			more[c.kind]++
			continue
		}
		first[c.kind] = len(problems)
		problems = append(problems, Problem{c.Error, dirs[c]})
	}
	for kind, n := range more {
		problems[first[kind]].Message += andMore(n, "like it")
	}
	for i, p := range problems {
		slices.Sort(p.Dirs)
		problems[i].Dirs = slices.Compact(p.Dirs)
	}
	return problems
}
