package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/gracelint/gracelint/internal/finding"
)

// Limits on a Bake file. HCL's parser and evaluator have none of their own.
const (
	maxBakeNesting    = 64
	maxBakeExpression = 2 << 10
)

var bakeSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "function", LabelNames: []string{"name"}},
	{Type: "target", LabelNames: []string{"name"}},
	{Type: "group", LabelNames: []string{"name"}},
}}

// A bakeFile is read as docker buildx bake would, with each variable at its default.
type bakeFile struct {
	*Book
	file      string
	data      []byte
	variables map[string]hcl.Expression
	functions map[string]hcl.Attributes
	values    map[string]cty.Value
	depth     int
}

// A bakeTarget is a target, or one entry of its matrix, with its values worked out.
type bakeTarget struct {
	pos            finding.Position
	inherits, tags []string
	// settings has context, dockerfile and target.
	settings, args map[string]string
}

func (b *Book) readBake(file string, data []byte) error {
	parsed, err := parseHCL(file, data)
	if err != nil {
		return err
	}
	content, rest, diagnostics := parsed.Body.PartialContent(bakeSchema)
	if diagnostics.HasErrors() {
		return diagnostics
	}
	f := &bakeFile{
		Book: b, file: file, data: data,
		variables: map[string]hcl.Expression{}, functions: map[string]hcl.Attributes{}, values: map[string]cty.Value{},
	}
	for name, global := range attributesOf(rest) {
		f.variables[name] = global.Expr
	}
	for _, block := range content.Blocks {
		attributes := attributesOf(block.Body)
		if block.Type == "function" {
			f.functions[block.Labels[0]] = attributes
		} else if value := attributes["default"]; block.Type == "variable" && value != nil {
			f.variables[block.Labels[0]] = value.Expr
		}
	}
	targets := map[string]bakeTarget{}
	for _, block := range content.Blocks {
		if block.Type == "target" {
			f.addTargets(targets, block)
		} else if members := attributesOf(block.Body)["targets"]; block.Type == "group" && members != nil {
			b.bakeGroups[block.Labels[0]] = stringsOf(f.evaluate(members.Expr, nil))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(targets)) {
		f.addTarget(name, f.inherit(targets, name, 0))
	}
	return nil
}

func parseHCL(file string, data []byte) (*hcl.File, error) {
	// The parser recurses at each bracket, and at each operator of a line.
	depth, operators := 0, 0
	for _, c := range data {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		case '?', '!', '%', '-', '*':
			operators++
		}
		if depth > maxBakeNesting || operators > 10_000 {
			return nil, fmt.Errorf("it nests deeper than the limit of %d levels", maxBakeNesting)
		}
	}
	var (
		parsed      *hcl.File
		diagnostics hcl.Diagnostics
	)
	if path.Ext(file) == ".json" {
		parsed, diagnostics = hcljson.Parse(data, file)
	} else {
		parsed, diagnostics = hclsyntax.ParseConfig(data, file, hcl.InitialPos)
	}
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	return parsed, nil
}

func attributesOf(body hcl.Body) hcl.Attributes {
	attributes, _ := body.JustAttributes() // it still gives them where there are blocks too
	return attributes
}

func (f *bakeFile) addTargets(targets map[string]bakeTarget, block *hcl.Block) {
	attributes := attributesOf(block.Body)
	get := func(name string, locals map[string]cty.Value) cty.Value {
		if attribute := attributes[name]; attribute != nil {
			return f.evaluate(attribute.Expr, locals)
		}
		return cty.NilVal
	}
	entries := []map[string]cty.Value{{}}
	matrix := fieldsOf(get("matrix", nil))
	for _, axis := range slices.Sorted(maps.Keys(matrix)) {
		var crossed []map[string]cty.Value
		for _, entry := range entries {
			for _, value := range itemsOf(matrix[axis]) {
				if len(crossed) < maxMatrix && f.budget.Spend(len(entry)) {
					crossed = append(crossed, maps.Clone(entry))
					crossed[len(crossed)-1][axis] = value
				}
			}
		}
		entries = crossed
	}
	for _, locals := range entries {
		name := cmp.Or(stringOf(get("name", locals)), block.Labels[0])
		t := bakeTarget{
			pos:      finding.Position{File: f.file, Line: block.DefRange.Start.Line, Column: 1},
			inherits: stringsOf(get("inherits", locals)), tags: stringsOf(get("tags", locals)),
			settings: map[string]string{}, args: map[string]string{},
		}
		for _, setting := range []string{"context", "dockerfile", "target", "dockerfile-inline"} {
			if value := stringOf(get(setting, locals)); value != "" {
				t.settings[setting] = value
			}
		}
		for arg, value := range fieldsOf(get("args", locals)) {
			t.args[arg] = stringOf(value)
		}
		if earlier, again := targets[name]; again {
			t = earlier.with(t)
		}
		if targets[name] = t; name != block.Labels[0] {
			f.bakeGroups[block.Labels[0]] = append(f.bakeGroups[block.Labels[0]], name)
		}
	}
}

// with returns t with all that other sets.
func (t bakeTarget) with(other bakeTarget) bakeTarget {
	both := bakeTarget{
		pos: other.pos, inherits: slices.Concat(t.inherits, other.inherits), tags: t.tags,
		settings: maps.Collect(maps.All(t.settings)), args: maps.Collect(maps.All(t.args)),
	}
	maps.Copy(both.settings, other.settings)
	maps.Copy(both.args, other.args)
	if other.tags != nil {
		both.tags = other.tags
	}
	return both
}

func (f *bakeFile) inherit(targets map[string]bakeTarget, name string, depth int) bakeTarget {
	var t bakeTarget
	for _, parent := range targets[name].inherits {
		if depth < maxBakeNesting && f.budget.Spend(100+len(t.args)+len(t.inherits)) {
			t = t.with(f.inherit(targets, parent, depth+1))
		}
	}
	return t.with(targets[name])
}

func (f *bakeFile) addTarget(name string, t bakeTarget) {
	if t.settings["dockerfile-inline"] != "" {
		return
	}
	// Paths are from the folder in which bake runs, which for a file in some other folder is mostly the root.
	dir := path.Dir(f.file)
	dockerfile := path.Join(t.settings["context"], cmp.Or(t.settings["dockerfile"], "Dockerfile"))
	if !f.exists(path.Join(dir, dockerfile)) {
		dir = f.top
	}
	image := Image{
		Tool: Bake, Pos: t.pos, Target: t.settings["target"],
		Context: path.Join(dir, t.settings["context"]), Dockerfile: path.Join(dir, dockerfile),
	}
	for arg, value := range t.args {
		image.setArg(arg, value)
	}
	f.bakeTargets[name] = image
	f.addImage(image, t.tags...)
}

// nameBakeTargets gives the names of a workflow's metadata-action to the targets that it bakes.
func (b *Book) nameBakeTargets(targets, names []string, pos finding.Position) {
	if len(targets) == 0 {
		targets = []string{"default"}
	}
	for i := 0; i < len(targets) && len(names) > 0 && len(targets) < maxMatrix; i++ {
		if image, ok := b.bakeTargets[targets[i]]; ok {
			image.Tool, image.Pos = GitHub, pos
			b.addImage(image, names...)
		}
		targets = append(targets, b.bakeGroups[targets[i]]...)
	}
}

var bakeFunctions = map[string]function.Function{
	"and": stdlib.AndFunc, "coalesce": stdlib.CoalesceFunc, "concat": stdlib.ConcatFunc, "equal": stdlib.EqualFunc,
	"flatten": stdlib.FlattenFunc, "lookup": stdlib.LookupFunc, "lower": stdlib.LowerFunc, "merge": stdlib.MergeFunc,
	"not": stdlib.NotFunc, "notequal": stdlib.NotEqualFunc, "or": stdlib.OrFunc, "trimprefix": stdlib.TrimPrefixFunc,
	"trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
	"format": function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}}, VarParam: &function.Parameter{Type: cty.DynamicPseudoType},
		Type: function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(formatPercent(args[0].AsString(), stringsOf(cty.TupleVal(args[1:])))), nil
		},
	}),
}

var unknownString = cty.StringVal(Placeholder)

// evaluate returns the value of an expression, with a placeholder for each part that cannot be worked out.
func (f *bakeFile) evaluate(expr hcl.Expression, locals map[string]cty.Value) cty.Value {
	source := string(expr.Range().SliceBytes(f.data))
	if f.depth++; f.depth > maxBakeNesting || len(source) > maxBakeExpression || strings.Count(source, "for ") > 1 || !f.budget.Spend(100+len(source)) {
		f.depth--
		return unknownString
	}
	defer func() { f.depth-- }()
	scope := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: maps.Clone(bakeFunctions)}
	for _, traversal := range expr.Variables() {
		name := traversal.RootName()
		if value, ok := locals[name]; ok {
			scope.Variables[name] = value
		} else {
			scope.Variables[name] = f.variable(name)
		}
	}
	for _, call := range callName.FindAllStringSubmatch(source, -1) {
		if _, own := f.functions[call[1]]; own || scope.Functions[call[1]] == (function.Function{}) {
			scope.Functions[call[1]] = f.function(f.functions[call[1]])
		}
	}
	value, _ := expr.Value(scope) // what fails is an unknown value
	if size := sizeOf(value); size > maxCommand || !f.budget.Spend(size/8) {
		return unknownString
	}
	return value
}

func (f *bakeFile) variable(name string) cty.Value {
	value, done := f.values[name]
	if !done {
		value = unknownString
		if f.values[name] = value; f.variables[name] != nil {
			value = f.evaluate(f.variables[name], nil)
		}
		f.values[name] = value
	}
	return value
}

// function returns one that the file defines. With no definition, it gives a placeholder.
func (f *bakeFile) function(definition hcl.Attributes) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if definition["params"] == nil || definition["result"] == nil {
				return unknownString, nil
			}
			parameters, _ := hcl.ExprList(definition["params"].Expr) // with none, the names in the result are unknown
			locals := map[string]cty.Value{}
			for i, parameter := range parameters[:min(len(parameters), len(args))] {
				locals[hcl.ExprAsKeyword(parameter)] = args[i]
			}
			return f.evaluate(definition["result"].Expr, locals), nil
		},
	})
}

func isKnown(v cty.Value) bool { return v != cty.NilVal && v.IsKnown() && !v.IsNull() }

func sizeOf(v cty.Value) int {
	size := 8 + len(stringOf(v))
	for _, item := range itemsOf(v) {
		if size += sizeOf(item); size > maxCommand {
			break
		}
	}
	return size
}

func stringOf(v cty.Value) string {
	switch {
	case v == cty.NilVal || v.IsNull():
		return ""
	case v.IsKnown() && v.Type() == cty.String:
		return v.AsString()
	}
	return Placeholder
}

func itemsOf(v cty.Value) []cty.Value {
	if !isKnown(v) || !v.CanIterateElements() {
		return nil
	}
	return v.AsValueSlice()
}

func stringsOf(v cty.Value) []string {
	var list []string
	for _, item := range itemsOf(v) {
		list = append(list, stringOf(item))
	}
	return list
}

func fieldsOf(v cty.Value) map[string]cty.Value {
	if !isKnown(v) || !v.Type().IsObjectType() && !v.Type().IsMapType() {
		return nil
	}
	return v.AsValueMap()
}
