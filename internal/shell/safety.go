package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// An outline is what a script's text shows of all its paths, whatever the
// variables are. It decides whether exec would change more than it should: the
// same script also runs under settings that the repository does not have.
type outline struct {
	// setsTrap is true if a trap may be in force at the end.
	setsTrap bool
	// jobs counts the commands in the background.
	jobs int
	// sources counts the places that read another file of code.
	sources   int
	functions map[string]*syntax.FuncDecl
	// mentions has each use of a word, as the command that it names or as nil for an argument.
	mentions map[string][]*syntax.CallExpr
	// tails has the commands that end the script, under "", or the function that holds them.
	tails map[*syntax.CallExpr]string
}

func (s *Source) outline() *outline {
	if s.outlined != nil || s.file == nil {
		return s.outlined
	}
	o := &outline{functions: map[string]*syntax.FuncDecl{}, mentions: map[string][]*syntax.CallExpr{}, tails: map[*syntax.CallExpr]string{}}
	topLevel, trapped := map[syntax.Command]bool{}, map[string]bool{}
	for _, stmt := range s.file.Stmts {
		topLevel[stmt.Cmd] = true
	}
	o.markTails(s, s.file.Stmts, "")
	var functionEnd syntax.Pos
	for node := range syntax.Preorder(s.file) {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node.Background {
				o.jobs++
			}
		case *syntax.Assign:
			// A variable may name a function.
			if node.Value != nil {
				word := strings.Trim(s.slice(node.Value), `"'`)
				o.mentions[word] = append(o.mentions[word], nil)
			}
		case *syntax.FuncDecl:
			if node.End().After(functionEnd) {
				functionEnd = node.End()
			}
			if node.Name != nil {
				o.functions[node.Name.Value] = node
				o.markTails(s, []*syntax.Stmt{node.Body}, node.Name.Value)
			}
		case *syntax.CallExpr:
			o.noteCall(s, node, trapped, topLevel[node])
			// A function may be called after the script has taken its trap away.
			if len(node.Args) > 2 && node.Args[0].Lit() == "trap" && node.Args[1].Lit() != "-" && functionEnd.After(node.Pos()) {
				o.setsTrap = true
			}
		}
	}
	// In command trap or eval trap it is an argument.
	o.setsTrap = o.setsTrap || len(trapped) > 0 || slices.Contains(o.mentions["trap"], nil)
	s.outlined = o
	return o
}

func (o *outline) noteCall(s *Source, call *syntax.CallExpr, trapped map[string]bool, unconditional bool) {
	var words []string
	for i, arg := range call.Args {
		word := strings.Trim(s.slice(arg), `"'`)
		if words = append(words, word); i == 0 {
			o.mentions[word] = append(o.mentions[word], call)
		} else if words[0] != "echo" && words[0] != "printf" {
			o.mentions[word] = append(o.mentions[word], nil)
		}
	}
	switch {
	case len(words) < 2:
	case words[0] == "." || words[0] == "source":
		if !isSettingsFile(words[1]) {
			o.sources++
		}
	case words[0] == "trap":
		for _, signal := range words[2:] {
			if words[1] != "-" {
				trapped[signal] = true
			} else if unconditional {
				delete(trapped, signal)
			}
		}
	}
}

// markTails records the commands after which a list runs nothing more.
func (o *outline) markTails(s *Source, stmts []*syntax.Stmt, function string) {
	for i, stmt := range stmts {
		if i+1 < len(stmts) && !isPlainExit(s, stmts[i+1]) || stmt.Background || stmt.Negated {
			continue
		}
		switch cmd := stmt.Cmd.(type) {
		case *syntax.CallExpr:
			o.tails[cmd] = function
		case *syntax.Block:
			o.markTails(s, cmd.Stmts, function)
		case *syntax.BinaryCmd:
			if cmd.Op == syntax.AndStmt || cmd.Op == syntax.OrStmt {
				o.markTails(s, []*syntax.Stmt{cmd.Y}, function)
			}
		case *syntax.IfClause:
			for ; cmd != nil; cmd = cmd.Else {
				o.markTails(s, cmd.Then, function)
			}
		case *syntax.CaseClause:
			for _, item := range cmd.Items {
				if item.Op == syntax.Break {
					o.markTails(s, item.Stmts, function)
				}
			}
		}
	}
}

// endsScript reports whether every call of a function is the last thing that the script does.
func (o *outline) endsScript(function string, known map[string]bool) bool {
	if ends, ok := known[function]; ok {
		return ends
	}
	known[function] = false
	known[function] = !slices.ContainsFunc(o.mentions[function], func(call *syntax.CallExpr) bool {
		caller, isTail := o.tails[call]
		return !isTail || caller != "" && !o.endsScript(caller, known)
	})
	return known[function]
}

// execIsSafe reports whether exec before a command that is last on its path loses nothing on any other.
func (r *run) execIsSafe(c *Command) bool {
	// Other scripts may source the same file, and a file that is not read may set a trap.
	if c.at.source != r.Source && c.at.evalIn != r.Source || r.blind {
		return false
	}
	own := r.Source.outline()
	sourced := 0
	for _, source := range append([]*Source{r.Source}, r.sourced...) {
		o := source.outline()
		if sourced += o.sources; o.setsTrap {
			return false
		}
		// A file that is sourced may call the function, and go on.
		if source != r.Source && slices.ContainsFunc(c.at.functions, func(name string) bool { return len(o.mentions[name]) > 0 }) {
			return false
		}
	}
	// exec cannot run a function, and one that nothing calls is there for "$@" to name.
	for name := range own.functions {
		if c.indirect && !slices.ContainsFunc(own.mentions[name], func(call *syntax.CallExpr) bool { return call != nil }) {
			return false
		}
	}
	known := map[string]bool{}
	return sourced <= r.sourcedCode && !slices.ContainsFunc(c.at.functions, func(name string) bool { return !own.endsScript(name, known) })
}

// isSettingsFile reports whether a file that is sourced only sets variables, by its name.
func isSettingsFile(name string) bool {
	base := name[strings.LastIndex(name, "/")+1:]
	return strings.Contains(strings.ToLower(base), "env") || strings.Contains(base, "profile") || base == "activate" || strings.Contains(name, "secret")
}
