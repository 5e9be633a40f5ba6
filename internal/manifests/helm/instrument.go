package helm

import (
	"errors"
	"fmt"
	"maps"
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

// A site is a piece of text or an action in a template.
type site struct {
	// file is nil in a string that tpl renders.
	file   *yamltree.File
	offset int
	// text is set for a piece of text.
	text string
	// roots are the dot and the variables that an action mentions, and reads the fields below them.
	roots []string
	reads []read
	// dot is the with or range that sets the dot here, or nil for a template's argument.
	dot *site
	// scope is the template or definition that the site is in.
	scope *site
	// declares lists the variables that an action sets.
	declares []string
	// sealed is true if no more reads are noted.
	sealed  bool
	isRange bool
	// notes marks the body of NOTES.txt.
	notes bool
	// parses is true if the action turns text back into a mapping.
	parses bool
	effect effect
	cost   int
}

type read struct {
	root int
	path []string
}

// An effect is the most that an action's functions do to the values that it reads.
type effect int

const (
	passes effect = iota
	changes
	computes
)

var (
	passing = nameSet("include tpl template default required coalesce ternary int int64 toString quote squote indent nindent trim " +
		"toYaml mustToYaml toYamlPretty toJson mustToJson fromYaml fromYamlArray fromJson dict list index get dig omit pick deepCopy " +
		"mustDeepCopy merge mustMerge mergeOverwrite mustMergeOverwrite concat typeIs kindIs hasKey empty and or not eq ne")
	arithmetic = nameSet("add add1 sub mul div mod max min addf add1f subf mulf divf maxf minf biggest floor ceil round")
	// guards names the tracer's check for the arguments of functions that belong to
	// Helm or to text/template, which cannot be wrapped as Sprig's are.
	guards = map[string]string{
		"toYaml": "_weigh", "mustToYaml": "_weigh", "toYamlPretty": "_weigh", "toJson": "_weigh", "mustToJson": "_weigh",
		"toToml": "_weigh", "mustToToml": "_weigh", "eq": "_weigh", "ne": "_weigh",
		"fromYaml": "_source", "fromYamlArray": "_source", "fromJson": "_source", "fromJsonArray": "_source", "fromToml": "_source",
	}
)

func nameSet(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// A program holds the sites of a chart's templates. A site's number is its index.
type program struct {
	sites []*site
	// callers holds the first action that calls each function.
	callers     map[string]*site
	definitions int
	// files holds the text files that .Files gives, by their ink.
	files map[string]*yamltree.File
}

func newProgram() *program {
	return &program{callers: map[string]*site{}, files: map[string]*yamltree.File{}}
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
			p.definitions++
			fmt.Fprintf(&w.out, "{{define %q}}", name)
			w.template(root)
			w.out.WriteString("{{end}}")
		}
	}
	return w.out.String(), w.err
}

type writer struct {
	*program
	file       *yamltree.File
	source     string
	out        strings.Builder
	scope, dot *site
	depth      int
	err        error
}

func (w *writer) site(pos parse.Pos) (*site, int) {
	s := &site{file: w.file, offset: int(pos), scope: w.scope, dot: w.dot, cost: 1}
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
	w.scope, w.dot = s, nil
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
			fmt.Fprintf(&w.out, "{{_text %d}}", id)
		case *parse.ActionNode:
			end := "_print"
			if len(n.Pipe.Decl) > 0 {
				end = "_leave"
			}
			w.action("", n.Pos, n.Pipe, end)
		case *parse.IfNode:
			w.branch("if ", &n.BranchNode)
		case *parse.WithNode:
			w.branch("with ", &n.BranchNode)
		case *parse.RangeNode:
			w.branch("range ", &n.BranchNode)
		case *parse.TemplateNode:
			_, id := w.action("template "+strconv.Quote(n.Name)+" ", n.Pos, n.Pipe, "")
			fmt.Fprintf(&w.out, "{{_called %d}}", id)
		default:
			w.out.WriteString(node.String())
		}
	}
}

func (w *writer) branch(keyword string, n *parse.BranchNode) {
	s, _ := w.action(keyword, n.Pos, n.Pipe, "_leave")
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
		if literal, ok := arg.(*parse.StringNode); ok && (name == "index" || name == "get" || name == "dig") {
			keys = append(keys, literal.Text)
		}
	}
	if _, literalDefault := args[max(len(args)-2, 0)].(*parse.StringNode); name == "dig" && literalDefault {
		keys = keys[:len(keys)-1]
	}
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
	s.parses = s.parses || name == "fromYaml"
	if w.file != nil && w.callers[name] == nil {
		w.callers[name] = s
	}
}

// maxReads bounds what is traced of one action; real ones read a few values.
const maxReads = 32

func (s *site) read(root string, path []string) {
	if s.sealed || len(s.reads) >= maxReads {
		return
	}
	i := slices.Index(s.roots, root)
	if i < 0 {
		i, s.roots = len(s.roots), append(s.roots, root)
	}
	s.reads = append(s.reads, read{root: i, path: path})
}

func (s *site) place() yamltree.Place { return s.file.Place(s.offset).ReadOnly() }
