package helm

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Helm's engine gives no positions and cannot be interrupted. So each template is
// rewritten to report every step to a tracer, and still print the same text:
//
//	grace: {{ .Values.grace }}
//
// becomes
//
//	{{_text 1}}{{_enter 2 .}}{{.Values.grace | _print 2}}

// A program holds the sites of a chart's templates. A site's number is its index.
type program struct {
	sites []*site
	// callers holds the first action that calls each function.
	callers map[string]*site
	// bodies holds the body of each definition, by its name.
	bodies      map[string]*parse.ListNode
	definitions int
	// files holds the text files that .Files gives, by their ink.
	files map[string]*yamltree.File
}

func newProgram() *program {
	return &program{callers: map[string]*site{}, bodies: map[string]*parse.ListNode{}, files: map[string]*yamltree.File{}}
}

// A limitError says that a chart is past a limit.
type limitError string

func (e limitError) Error() string { return string(e) }

func pastLimit(format string, limit int) error { return limitError(fmt.Sprintf(format, limit)) }

// instrument rewrites a template. The file is nil for a string that tpl renders.
func (p *program) instrument(file *yamltree.File, text string) (string, error) {
	if strings.Count(text, "{{") > MaxActions || len(p.sites) > 10*MaxActions {
		return "", pastLimit("it has more actions than the limit of %d, or its chart ten times as many", MaxActions)
	}
	if len(text) > MaxTemplateSize {
		return "", pastLimit("it is larger than the limit of %d MiB", MaxTemplateSize>>20)
	}
	const body = "gracelint body"
	trees := map[string]*parse.Tree{}
	tree := parse.New(body)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), "template: "+body+":"))
	}
	w := writer{program: p, file: file, source: text}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		root := trees[name].Root
		switch {
		case name == body:
			w.template(root)
			w.scope.notes = file != nil && strings.HasSuffix(file.Name, "NOTES.txt")
		case parse.IsEmptyTree(root):
			// An empty definition does not replace an earlier one, so it must stay empty.
			fmt.Fprintf(&w.out, "{{define %q}}%s{{end}}", name, root)
		default:
			if p.definitions++; file != nil {
				p.bodies[name] = root
			}
			fmt.Fprintf(&w.out, "{{define %q}}", name)
			w.template(root)
			w.out.WriteString("{{end}}")
		}
	}
	return w.out.String(), w.err
}

type writer struct {
	*program
	file              *yamltree.File
	source            string
	out               strings.Builder
	scope, dot, guard *site
	// key is the YAML key that the last text ended with.
	key   string
	depth int
	err   error
}

func (w *writer) site(pos parse.Pos) (*site, int) {
	s := &site{file: w.file, offset: int(pos), scope: w.scope, dot: w.dot, guard: w.guard, key: w.key, cost: 1}
	w.sites = append(w.sites, s)
	return s, len(w.sites) - 1
}

// deeper reports whether there is room for one more level, which the caller leaves with w.depth--.
func (w *writer) deeper() bool {
	if w.depth++; w.depth > MaxNesting {
		w.err = pastLimit("its actions nest deeper than the limit of %d", MaxNesting)
	}
	return w.err == nil
}

func (w *writer) template(root *parse.ListNode) {
	s, id := w.site(root.Pos)
	w.scope, w.dot, w.key = s, nil, ""
	fmt.Fprintf(&w.out, "{{if _begin %d}}", id)
	w.list(root)
	w.out.WriteString("{{_end}}{{end}}")
}

func (w *writer) list(list *parse.ListNode) {
	defer func() { w.depth-- }()
	if !w.deeper() {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
			s, id := w.site(n.Pos)
			s.text = string(n.Text)
			w.noteKey(s.text)
			fmt.Fprintf(&w.out, "{{_text %d}}", id)
		case *parse.ActionNode:
			end := "_print"
			if len(n.Pipe.Decl) > 0 {
				end = "_leave"
			}
			s, _ := w.action("", n.Pos, n.Pipe, end)
			if s.prints = len(n.Pipe.Decl) == 0; n.Pipe.IsAssign {
				for g := w.guard; g != nil; g = g.guard {
					if !slices.Contains(g.assigns, s.declares[0]) && len(g.assigns) < maxReads {
						g.assigns = append(g.assigns, s.declares[0])
					}
				}
			}
		case *parse.IfNode:
			w.branch("if ", &n.BranchNode)
		case *parse.WithNode:
			w.branch("with ", &n.BranchNode)
		case *parse.RangeNode:
			w.branch("range ", &n.BranchNode)
		case *parse.TemplateNode:
			s, id := w.action("template "+strconv.Quote(n.Name)+" ", n.Pos, n.Pipe, "")
			s.prints = true
			fmt.Fprintf(&w.out, "{{_called %d}}", id)
		default:
			w.out.WriteString(node.String())
		}
	}
}

var lastKey = regexp.MustCompile(`(\w+):[\s"']*$`)

func (w *writer) noteKey(text string) {
	const longest = 100
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	w.key = ""
	if m := lastKey.FindStringSubmatch(text[max(len(text)-longest, 0):]); m != nil {
		w.key = m[1]
	}
}

func (w *writer) branch(keyword string, n *parse.BranchNode) {
	s, _ := w.action(keyword, n.Pos, n.Pipe, "_leave")
	s.branch, w.guard = n, s
	defer func() { w.guard = s.guard }()
	outer := w.dot
	if n.NodeType != parse.NodeIf {
		w.dot = s
	}
	if s.isRange = n.NodeType == parse.NodeRange; s.isRange {
		w.out.WriteString("{{_lap}}")
	}
	w.list(n.List)
	w.dot = outer
	if n.ElseList != nil {
		w.out.WriteString("{{else}}")
		w.list(n.ElseList)
	}
	w.out.WriteString("{{end}}")
}

// action writes the call that enters an action, then the action, whose value goes through end.
func (w *writer) action(keyword string, pos parse.Pos, pipe *parse.PipeNode, end string) (*site, int) {
	s, id := w.site(pos)
	if open := strings.LastIndex(w.source[:s.offset], "{{"); open >= 0 {
		s.offset = open
	}
	code := ""
	if pipe != nil {
		for _, v := range pipe.Decl {
			s.declares = append(s.declares, v.Ident[0])
		}
		code = w.pipeline(s, pipe)
		s.cost += len(code) / 64
	}
	if end != "" {
		code += fmt.Sprintf(" | %s %d", end, id)
	}
	fmt.Fprintf(&w.out, "{{_enter %d %s}}{{%s%s}}", id, strings.Join(s.roots, " "), keyword, code)
	return s, id
}

func (w *writer) pipeline(s *site, pipe *parse.PipeNode) string {
	defer func() { w.depth-- }()
	if !w.deeper() {
		return ""
	}
	var commands []string
	for i, cmd := range pipe.Cmds {
		name := ""
		if fn, ok := cmd.Args[0].(*parse.IdentifierNode); ok {
			name = fn.Ident
		}
		if guard := guards[name]; guard != "" && i > 0 {
			commands = append(commands, guard)
		}
		commands = append(commands, w.command(s, name, cmd.Args))
		if name == "" && (len(cmd.Args) > 1 || i > 0) {
			// A method such as .Files.Get can return much.
			commands = append(commands, "_weigh")
		}
	}
	code := strings.Join(commands, " | ")
	if len(pipe.Decl) == 0 {
		return code
	}
	var names []string
	for _, v := range pipe.Decl {
		names = append(names, v.String())
	}
	if pipe.IsAssign {
		return strings.Join(names, ", ") + " = " + code
	}
	return strings.Join(names, ", ") + " := " + code
}

func (w *writer) command(s *site, name string, args []parse.Node) string {
	var keys []string
	for _, arg := range args {
		if literal, ok := arg.(*parse.StringNode); ok && (name == "index" || name == "get" || name == "dig" || name == "hasKey") {
			keys = append(keys, literal.Text)
		}
	}
	if _, literalDefault := args[max(len(args)-2, 0)].(*parse.StringNode); name == "dig" && literalDefault {
		keys = keys[:len(keys)-1]
	}
	s.compares = s.compares || comparison[name] && !slices.ContainsFunc(args, isEmptyOrText)
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = w.operand(s, arg, keys)
		guard := guards[name]
		if name == "tpl" && i == 1 {
			guard = "_tpl"
		}
		if t := arg.Type(); i > 0 && guard != "" && t != parse.NodeNil && t != parse.NodeNumber && (t != parse.NodeString || guard != "_weigh") {
			words[i] = "(" + guard + " " + words[i] + ")"
		}
	}
	return strings.Join(words, " ")
}

// isEmptyOrText reports whether an argument is a literal that leaves a comparison the same for every positive number.
func isEmptyOrText(arg parse.Node) bool {
	return arg.Type() == parse.NodeNil || arg.Type() == parse.NodeString || arg.Type() == parse.NodeNumber && strings.Trim(arg.String(), "0.") == ""
}

// operand writes an argument, and notes what it reads: its own fields, then keys.
func (w *writer) operand(s *site, arg parse.Node, keys []string) string {
	switch n := arg.(type) {
	case *parse.IdentifierNode:
		w.call(s, n.Ident)
	case *parse.DotNode:
		s.read(".", keys)
	case *parse.FieldNode:
		s.read(".", slices.Concat(n.Ident, keys))
	case *parse.VariableNode:
		s.read(n.Ident[0], slices.Concat(n.Ident[1:], keys))
	case *parse.PipeNode:
		return "(" + w.group(s, n, keys) + ")"
	case *parse.ChainNode:
		return w.operand(s, n.Node, slices.Concat(n.Field, keys)) + "." + strings.Join(n.Field, ".")
	}
	return arg.String()
}

// group writes a pipeline in parentheses. (.Values.a).b reads what .Values.a.b does.
func (w *writer) group(s *site, pipe *parse.PipeNode, keys []string) string {
	if len(pipe.Decl) == 0 && len(pipe.Cmds) == 1 && len(pipe.Cmds[0].Args) == 1 {
		defer func() { w.depth-- }()
		if !w.deeper() {
			return ""
		}
		return w.operand(s, pipe.Cmds[0].Args[0], keys)
	}
	code := w.pipeline(s, pipe)
	if len(pipe.Decl) > 0 {
		// The variable does not exist yet when the action is entered.
		s.roots, s.reads, s.effect = nil, nil, max(s.effect, changes)
		s.sealed = true
	}
	return code
}

func (w *writer) call(s *site, name string) {
	switch {
	case strings.HasPrefix(name, "_"):
		w.err = fmt.Errorf("function %q not defined", name)
	case arithmetic[name]:
		s.effect = computes
	case !passing[name]:
		s.effect = max(s.effect, changes)
	}
	s.dumps, s.hashes, s.tests = s.dumps || dumping[name], s.hashes || hashing[name], s.tests || !presence[name]
	s.parses, s.requires = s.parses || name == "fromYaml", s.requires || name == "required"
	if w.file != nil && w.callers[name] == nil {
		w.callers[name] = s
	}
}
