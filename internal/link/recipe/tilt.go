package recipe

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/gracelint/gracelint/internal/finding"
)

// A tiltfile is followed for its strings, lists, dictionaries, loops and functions.
// Both arms of each if are taken, and any other value is unknown.
type tiltfile struct {
	*Book
	file      string
	globals   map[string]tiltValue
	functions map[string]*syntax.DefStmt
	depth     int
}

// A tiltValue is a string, a list, or a dictionary with its keys as items. An unknown one is the placeholder.
type tiltValue struct {
	text   string
	items  []tiltValue
	fields map[string]tiltValue
}

var unknownValue = tiltValue{text: Placeholder}

// A tiltScope is a function that runs, or the file itself.
type tiltScope struct {
	variables map[string]tiltValue
	result    *tiltValue
}

func (b *Book) readTiltfile(file string, data []byte) error {
	options := syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	parsed, err := options.Parse(file, data, 0)
	if err != nil {
		return err
	}
	t := &tiltfile{Book: b, file: file, globals: map[string]tiltValue{}, functions: map[string]*syntax.DefStmt{}}
	t.statements(&tiltScope{variables: t.globals}, parsed.Stmts)
	return nil
}

func (t *tiltfile) statements(scope *tiltScope, stmts []syntax.Stmt) {
	for _, stmt := range stmts {
		if !t.budget.Spend(1) {
			return
		}
		switch stmt := stmt.(type) {
		case *syntax.DefStmt:
			t.functions[stmt.Name.Name] = stmt
		case *syntax.ExprStmt:
			t.evaluate(scope, stmt.X)
		case *syntax.AssignStmt:
			value := t.evaluate(scope, stmt.RHS)
			if stmt.Op == syntax.PLUS_EQ {
				value = t.add(t.evaluate(scope, stmt.LHS), value)
			}
			scope.assign(stmt.LHS, value)
		case *syntax.IfStmt:
			// The first arm is mostly the one for an option, so the other has the last word.
			before := maps.Clone(scope.variables)
			t.budget.Spend(len(before))
			t.statements(scope, stmt.True)
			maps.Copy(scope.variables, before)
			t.statements(scope, stmt.False)
		case *syntax.ForStmt:
			for _, item := range t.evaluate(scope, stmt.X).items {
				scope.assign(stmt.Vars, item)
				t.statements(scope, stmt.Body)
			}
		case *syntax.ReturnStmt:
			if stmt.Result != nil {
				scope.result = new(t.evaluate(scope, stmt.Result))
			}
		}
	}
}

func (s *tiltScope) assign(target syntax.Expr, value tiltValue) {
	switch target := target.(type) {
	case *syntax.Ident:
		s.variables[target.Name] = value
	case *syntax.ParenExpr:
		s.assign(target.X, value)
	case *syntax.TupleExpr:
		for i, item := range target.List {
			if i < len(value.items) {
				s.assign(item, value.items[i])
			} else {
				s.assign(item, unknownValue)
			}
		}
	}
}

func (t *tiltfile) evaluate(scope *tiltScope, expr syntax.Expr) tiltValue {
	const maxDepth = 200
	t.depth++
	defer func() { t.depth-- }()
	if t.depth > maxDepth || !t.budget.Spend(10) {
		return unknownValue
	}
	switch expr := expr.(type) {
	case *syntax.Literal:
		if text, ok := expr.Value.(string); ok {
			return tiltValue{text: text}
		}
		return tiltValue{text: expr.Raw}
	case *syntax.Ident:
		if value, ok := scope.variables[expr.Name]; ok {
			return value
		} else if value, ok := t.globals[expr.Name]; ok {
			return value
		}
	case *syntax.ParenExpr:
		return t.evaluate(scope, expr.X)
	case *syntax.ListExpr:
		return t.list(scope, expr.List)
	case *syntax.TupleExpr:
		return t.list(scope, expr.List)
	case *syntax.DictExpr:
		dictionary := tiltValue{text: Placeholder, fields: map[string]tiltValue{}}
		for _, item := range expr.List {
			if entry, ok := item.(*syntax.DictEntry); ok {
				key := t.evaluate(scope, entry.Key)
				dictionary.items, dictionary.fields[key.text] = append(dictionary.items, key), t.evaluate(scope, entry.Value)
			}
		}
		return dictionary
	case *syntax.IndexExpr:
		if value, ok := t.evaluate(scope, expr.X).fields[t.evaluate(scope, expr.Y).text]; ok {
			return value
		}
	case *syntax.Comprehension:
		if loop, ok := expr.Clauses[0].(*syntax.ForClause); ok && !expr.Curly {
			list := unknownValue
			for _, item := range t.evaluate(scope, loop.X).items {
				scope.assign(loop.Vars, item)
				list.items = append(list.items, t.evaluate(scope, expr.Body))
			}
			return list
		}
	case *syntax.BinaryExpr:
		return t.binary(expr.Op, t.evaluate(scope, expr.X), t.evaluate(scope, expr.Y))
	case *syntax.CallExpr:
		return t.call(scope, expr)
	}
	return unknownValue
}

func (t *tiltfile) list(scope *tiltScope, exprs []syntax.Expr) tiltValue {
	list := unknownValue
	for _, expr := range exprs {
		list.items = append(list.items, t.evaluate(scope, expr))
	}
	return list
}

func (t *tiltfile) binary(op syntax.Token, x, y tiltValue) tiltValue {
	switch {
	case op == syntax.PLUS:
		return t.add(x, y)
	case op == syntax.PERCENT && y.items != nil:
		return tiltValue{text: formatPercent(x.text, y.texts())}
	case op == syntax.PERCENT:
		return tiltValue{text: formatPercent(x.text, []string{y.text})}
	case op == syntax.OR && x.items == nil && (x.text == "" || x.text == Placeholder):
		return y
	case op == syntax.OR:
		return x
	}
	return unknownValue
}

func (t *tiltfile) add(x, y tiltValue) tiltValue {
	if len(x.text)+len(y.text) > maxCommand || !t.budget.Spend(len(x.items)+len(y.items)+len(x.text)/64) {
		return unknownValue
	}
	return tiltValue{text: x.text + y.text, items: slices.Concat(x.items, y.items)}
}

func (v tiltValue) texts() []string {
	texts := make([]string, len(v.items))
	for i, item := range v.items {
		texts[i] = item.text
	}
	return texts
}

var (
	percentVerb = regexp.MustCompile(`%[sdv]`)
	braceField  = regexp.MustCompile(`\{\w*\}`)
	callName    = regexp.MustCompile(`(\w+)\s*\(`)
)

// formatPercent puts values in place of %s and its kin.
func formatPercent(format string, values []string) string {
	return fillFields(percentVerb, format, func(string) string {
		if len(values) == 0 {
			return Placeholder
		}
		defer func() { values = values[1:] }()
		return values[0]
	})
}

func fillFields(field *regexp.Regexp, format string, value func(field string) string) string {
	size := len(format)
	text := field.ReplaceAllStringFunc(format, func(match string) string {
		filled := value(match)
		if size += len(filled); size > maxCommand {
			return ""
		}
		return filled
	})
	if size > maxCommand {
		return Placeholder
	}
	return text
}

// tiltArguments are those of a call.
type tiltArguments struct {
	positional []tiltValue
	named      map[string]tiltValue
}

// get returns the argument that has a place or a name, or else the empty string.
func (a tiltArguments) get(place int, name string) tiltValue {
	if place >= 0 && place < len(a.positional) {
		return a.positional[place]
	}
	return a.named[name]
}

func (t *tiltfile) call(scope *tiltScope, call *syntax.CallExpr) tiltValue {
	args := tiltArguments{named: map[string]tiltValue{}}
	for _, arg := range call.Args {
		if pair, ok := arg.(*syntax.BinaryExpr); ok && pair.Op == syntax.EQ {
			if name, ok := pair.X.(*syntax.Ident); ok {
				args.named[name.Name] = t.evaluate(scope, pair.Y)
			}
		} else {
			args.positional = append(args.positional, t.evaluate(scope, arg))
		}
	}
	switch callee := call.Fn.(type) {
	case *syntax.DotExpr:
		receiver := t.evaluate(scope, callee.X)
		t.budget.Spend(len(receiver.items) + len(receiver.text)/16)
		return receiver.method(callee.Name.Name, args)
	case *syntax.Ident:
		if definition := t.functions[callee.Name]; definition != nil {
			return t.callOwn(definition, args)
		}
		t.builtin(callee.Name, args, finding.Position{File: t.file, Line: int(callee.NamePos.Line), Column: int(callee.NamePos.Col)})
	}
	return unknownValue
}

func (v tiltValue) method(name string, args tiltArguments) tiltValue {
	switch name {
	case "format":
		next := -1
		return tiltValue{text: fillFields(braceField, v.text, func(field string) string {
			if field = strings.Trim(field, "{}"); field == "" {
				next++
				return args.get(next, "").text
			} else if len(field) == 1 && field[0] <= '9' {
				return args.get(int(field[0]-'0'), "").text
			}
			return args.named[field].text
		})}
	case "items":
		pairs := unknownValue
		for _, key := range v.items {
			pairs.items = append(pairs.items, tiltValue{items: []tiltValue{key, v.fields[key.text]}})
		}
		return pairs
	case "keys":
		return v
	case "get", "getenv":
		// A setting that nobody gives has its default.
		if value, ok := v.fields[args.get(0, "").text]; ok {
			return value
		} else if len(args.positional) > 1 || args.named["default"].text != "" {
			return args.get(1, "default")
		}
	case "join":
		if v.text == Placeholder { // os.path.join
			return tiltValue{text: formatPercent("%s", []string{path.Join(tiltValue{items: args.positional}.texts()...)})}
		}
	}
	return unknownValue
}

func (t *tiltfile) callOwn(definition *syntax.DefStmt, args tiltArguments) tiltValue {
	scope := &tiltScope{variables: map[string]tiltValue{}}
	for i, parameter := range definition.Params {
		value := unknownValue
		if pair, ok := parameter.(*syntax.BinaryExpr); ok {
			parameter, value = pair.X, t.evaluate(scope, pair.Y)
		}
		if name, ok := parameter.(*syntax.Ident); ok {
			if _, named := args.named[name.Name]; named || i < len(args.positional) {
				value = args.get(i, name.Name)
			}
			scope.variables[name.Name] = value
		}
	}
	t.statements(scope, definition.Body)
	return *cmp.Or(scope.result, &unknownValue)
}

// builtin takes the functions of Tilt and its extensions that build: https://docs.tilt.dev/api.html.
func (t *tiltfile) builtin(name string, args tiltArguments, pos finding.Position) {
	dir, ref := path.Join(root, path.Dir(t.file)), args.get(0, "ref").text
	command := func(code tiltValue, env map[string]string) {
		if code.items != nil {
			code.text = strings.Join(code.texts(), " ")
		}
		t.run(step{tool: Tilt, pos: pos, dir: path.Join(dir, args.named["dir"].text), env: env}, code.text)
	}
	switch name {
	case "docker_build", "docker_build_with_restart", "podman_build", "podman_build_with_restart":
		image := Image{
			Tool: Tilt, Pos: pos, Context: inRepo(dir, args.get(1, "context").text),
			Target: args.named["target"].text, Inline: args.named["dockerfile_contents"].text,
		}
		buildArgs, file := args.named["build_args"], args.named["dockerfile"]
		if name == "docker_build" {
			buildArgs, file = args.get(2, "build_args"), args.get(3, "dockerfile")
		}
		if file.text != "" {
			image.Dockerfile = inRepo(dir, file.text)
		} else if image.Inline == "" {
			image.Dockerfile = path.Join(image.Context, "Dockerfile")
		}
		for arg, value := range buildArgs.fields {
			image.setArg(arg, value.text)
		}
		t.addImage(image, ref)
	case "ko_build":
		t.addImage(Image{Tool: Tilt, Pos: pos, Package: Package{Dir: path.Dir(t.file), Spec: args.get(1, "import_path").text}}, ref)
	case "custom_build", "custom_build_with_restart":
		command(args.get(1, "command"), map[string]string{"EXPECTED_REF": ref, "EXPECTED_IMAGE": ref})
	case "local_resource":
		command(args.get(1, "cmd"), nil)
	case "local":
		command(args.get(0, "command"), nil)
	}
}
