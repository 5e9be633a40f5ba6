package load

import (
	"bytes"
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A pull request can point a replace line at any folder of the machine that
// checks it. So no text of such a foreign module may get into a report.

// foreignImports returns the foreign packages among all that n imports.
func (n *node) foreignImports() map[*node]bool {
	foreign := map[*node]bool{}
	for _, e := range n.imports {
		if maps.Copy(foreign, e.to.foreign); e.to.dir.foreign {
			foreign[e.to] = true
		}
	}
	return foreign
}

// unnamed stands for every missing package that a foreign one imports, as their paths are foreign text.
func (g *graph) unnamed(from *node) *node {
	name := from.path + " imports"
	return g.byPath.get(name, func() *node {
		c := newCause(from.module.pos, "package %s, outside the repository, imports one that cannot be had; go build says which", from.path)
		if slices.Contains(g.modules.members, from.module.local) { // its own go.mod is outside too
			c.Pos = g.modules.pos
		}
		return newNode(name, location{faults: []*cause{c}})
	})
}

// minQuoted is the length from which a string that is part of another is taken to be joined into it.
const minQuoted = 4

// hideForeignText hides the strings of a user's package that hold a foreign constant.
func (n *node) hideForeignText(info *types.Info) {
	var texts []string
	for imported := range n.foreign {
		if imported.types == nil {
			continue
		}
		scope := imported.types.Scope()
		for _, name := range scope.Names() {
			if c, ok := scope.Lookup(name).(*types.Const); ok && c.Val().Kind() == constant.String && constant.StringVal(c.Val()) != "" {
				texts = append(texts, constant.StringVal(c.Val()))
			}
		}
	}
	if texts == nil {
		return
	}
	hideStrings(info, func(text string) bool {
		return slices.ContainsFunc(texts, func(foreign string) bool {
			return text == foreign || len(foreign) >= minQuoted && strings.Contains(text, foreign)
		})
	})
}

// hideStrings makes the values of some constant strings unknown.
func hideStrings(info *types.Info, hidden func(string) bool) {
	for expr, typed := range info.Types {
		if typed.Value != nil && typed.Value.Kind() == constant.String && hidden(constant.StringVal(typed.Value)) {
			typed.Value = constant.MakeUnknown()
			info.Types[expr] = typed
		}
	}
}

// quotable returns as much of a type error as quotes nothing from outside the repository.
// go/types prints the values of constants and the tags of fields, wherever they are declared.
func (n *node) quotable(message string, sources []*ownFile) string {
	if len(n.foreign) > 0 {
		return "the code does not compile; go build says why, but may quote a module outside the repository"
	}
	for i := 0; i < len(message); i++ {
		if message[i] != '"' {
			continue
		}
		quoted, err := strconv.QuotedPrefix(message[i:])
		if err != nil || !slices.ContainsFunc(sources, func(f *ownFile) bool { return bytes.Contains(f.text, []byte(quoted)) }) {
			return message[:i] + "…; go build says the rest"
		}
		i += len(quoted) - 1
	}
	return message
}
