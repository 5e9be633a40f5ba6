package platforms

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// MaxHCLTokens is the most tokens in an HCL file. It bounds the parser's recursion on chains of operators.
const MaxHCLTokens = 100_000

// parseHCL returns nil for a file that is broken, a template or past a limit, and says which.
func (s *source) parseHCL() *hclsyntax.Body {
	if why := hclPastLimit(s.Text); why != "" {
		s.pastLimit(finding.Position{File: s.Name}, why)
		return nil
	}
	file, diagnostics := hclsyntax.ParseConfig([]byte(s.Text), s.Name, hcl.InitialPos)
	if !diagnostics.HasErrors() {
		body, _ := file.Body.(*hclsyntax.Body)
		return body
	}
	first, pos := diagnostics[0], finding.Position{File: s.Name}
	if first.Subject != nil {
		pos = s.pos(first.Subject.Start.Byte)
	}
	switch {
	case parsesAsHCL1(s.Text):
		s.skip(pos, "this line is HCL 1, which is not read", "write it in HCL 2, which Nomad 1.9 and later need")
	case s.hasLooseAction(pos.Line) || isTemplate(s.Text, parsesAsHCL):
		s.skipTemplate(pos)
	default:
		s.fail(pos, "invalid HCL: "+strings.ToLower(first.Summary))
	}
	return nil
}

func parsesAsHCL(text string) bool {
	if hclPastLimit(text) != "" {
		return false
	}
	_, diagnostics := hclsyntax.ParseConfig([]byte(text), "", hcl.InitialPos)
	return !diagnostics.HasErrors()
}

// parsesAsHCL1 reports whether text is a job for older versions of Nomad. Their grammar takes
// a setting that lacks its = for the start of the next line's name, which Nomad then refuses.
func parsesAsHCL1(text string) bool {
	file, err := parser.Parse([]byte(text))
	if err != nil {
		return false
	}
	valid := true
	ast.Walk(file, func(node ast.Node) (ast.Node, bool) {
		if item, ok := node.(*ast.ObjectItem); ok && len(item.Keys) > 0 {
			valid = valid && item.Keys[0].Pos().Line == item.Keys[len(item.Keys)-1].Pos().Line
		}
		return node, valid
	})
	return valid
}

// hclPastLimit names the limit that text is past, or returns "". The parser has none of its own.
func hclPastLimit(text string) string {
	tokens, _ := hclsyntax.LexConfig([]byte(text), "", hcl.InitialPos) // The parser reports what is broken.
	if len(tokens) > MaxHCLTokens {
		return fmt.Sprintf("the file has more tokens than the limit of %d", MaxHCLTokens)
	}
	depth := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		default:
		}
		if depth > yamltree.MaxDepth {
			return fmt.Sprintf("values nest deeper than the limit of %d", yamltree.MaxDepth)
		}
	}
	return ""
}

func blocks(body *hclsyntax.Body, kind string) []*hclsyntax.Block {
	return slices.DeleteFunc(slices.Clone(body.Blocks), func(b *hclsyntax.Block) bool { return b.Type != kind })
}

// A scope gives the values of a job file's expressions, each with the place that sets it. HCL's own
// evaluation keeps neither those nor the known parts of a string, and has no bound on its work.
// Function calls, arithmetic and loops are unknown.
type scope struct {
	*source
	// definitions and values are by "var.NAME" and "local.NAME".
	definitions map[string]hclsyntax.Expression
	values      map[string]*yamltree.Node
	// uses counts the references to each of them.
	uses  map[string]int
	depth int
}

func newScope(src *source, file *hclsyntax.Body) *scope {
	s := &scope{source: src, definitions: map[string]hclsyntax.Expression{}, values: map[string]*yamltree.Node{}, uses: map[string]int{}}
	for _, block := range file.Blocks {
		if value := block.Body.Attributes["default"]; block.Type == "variable" && len(block.Labels) == 1 && value != nil {
			s.definitions["var."+block.Labels[0]] = value.Expr
		}
		if root := map[string]string{"variables": "var.", "locals": "local."}[block.Type]; root != "" {
			for name, attribute := range block.Body.Attributes {
				s.definitions[root+name] = attribute.Expr
			}
		}
	}
	_ = hclsyntax.VisitAll(file, func(node hclsyntax.Node) hcl.Diagnostics { // It returns only what this function does.
		if reference, ok := node.(*hclsyntax.ScopeTraversalExpr); ok {
			s.uses[variableName(reference.Traversal)]++
		}
		return nil
	})
	return s
}

// variableName returns the first two parts of a reference, such as "var.image".
func variableName(traversal hcl.Traversal) string {
	if len(traversal) > 1 {
		if attribute, ok := traversal[1].(hcl.TraverseAttr); ok {
			return traversal.RootName() + "." + attribute.Name
		}
	}
	return traversal.RootName()
}

// field returns an attribute of a body. Its Value is nil if there is none.
func (s *scope) field(body *hclsyntax.Body, name string) yamltree.Field {
	attribute := body.Attributes[name]
	if attribute == nil {
		return yamltree.Field{}
	}
	return yamltree.Field{Key: name, At: s.Place(attribute.NameRange.Start.Byte), Value: s.value(attribute.Expr)}
}

// mapping returns the attributes of a body's blocks of one type. Nomad also takes them as a map: env = { ... }.
func (s *scope) mapping(body *hclsyntax.Body, name string) *yamltree.Node {
	if f := s.field(body, name); f.Value != nil {
		return f.Value
	}
	n := &yamltree.Node{Kind: yamltree.Map}
	for _, block := range blocks(body, name) {
		var attributes []*hclsyntax.Attribute
		for _, attribute := range block.Body.Attributes {
			attributes = append(attributes, attribute)
		}
		slices.SortFunc(attributes, func(a, b *hclsyntax.Attribute) int { return a.NameRange.Start.Byte - b.NameRange.Start.Byte })
		for _, attribute := range attributes {
			n.Fields = append(n.Fields, s.field(block.Body, attribute.Name))
		}
	}
	return n
}

func (s *scope) value(expression hclsyntax.Expression) *yamltree.Node {
	span := expression.Range()
	at, written := s.Place(span.Start.Byte), s.Text[span.Start.Byte:max(span.Start.Byte, span.End.Byte)]
	unknown := func(text string) *yamltree.Node {
		return &yamltree.Node{Kind: yamltree.String, Unknown: true, Text: text, At: at}
	}
	if s.depth >= yamltree.MaxDepth {
		return unknown("${...}")
	}
	s.depth++
	defer func() { s.depth-- }()
	switch e := expression.(type) {
	case *hclsyntax.LiteralValueExpr:
		return literal(e.Val, written, at)
	case *hclsyntax.ParenthesesExpr:
		return s.value(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.value(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return s.template(e, at)
	case *hclsyntax.ScopeTraversalExpr:
		if n := s.reference(e.Traversal); n != nil {
			return n
		}
		if folder := taskFolders[written]; folder != "" {
			return yamltree.Text(folder, at)
		}
		// It is set on the command line, or on the client: ${NOMAD_PORT_http}.
		return unknown("${" + written + "}")
	case *hclsyntax.ConditionalExpr:
		if condition := s.value(e.Condition); condition.Is(yamltree.Bool) && condition.IsTrue() {
			return s.value(e.TrueResult)
		} else if condition.Is(yamltree.Bool) {
			return s.value(e.FalseResult)
		}
	case *hclsyntax.TupleConsExpr:
		n := &yamltree.Node{Kind: yamltree.List, At: at}
		for _, item := range e.Exprs {
			n.Items = append(n.Items, s.value(item))
		}
		return n
	case *hclsyntax.ObjectConsExpr:
		n := &yamltree.Node{Kind: yamltree.Map, At: at}
		for _, item := range e.Items {
			key := s.value(item.KeyExpr)
			n.Fields = append(n.Fields, yamltree.Field{Key: key.Text, At: key.At, Value: s.value(item.ValueExpr)})
		}
		return n
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e.Wrapped); name != "" && !e.ForceNonLiteral {
			return yamltree.Text(name, at)
		}
		return s.value(e.Wrapped)
	}
	return unknown("${...}")
}

func literal(value cty.Value, written string, at yamltree.Place) *yamltree.Node {
	switch {
	case value.IsNull():
		return &yamltree.Node{At: at}
	case value.Type() == cty.String:
		return yamltree.Text(value.AsString(), at)
	case value.Type() == cty.Bool:
		return &yamltree.Node{Kind: yamltree.Bool, Text: written, At: at}
	}
	return &yamltree.Node{Kind: yamltree.Number, Text: written, At: at}
}

func (s *scope) template(e *hclsyntax.TemplateExpr, at yamltree.Place) *yamltree.Node {
	n := &yamltree.Node{Kind: yamltree.String, At: at}
	var text strings.Builder
	for _, part := range e.Parts {
		value := s.value(part)
		if _, written := part.(*hclsyntax.LiteralValueExpr); !written && !s.afford(len(value.Text), at.Position) {
			n.Unknown = true
			return n
		}
		text.WriteString(value.Text)
		n.Unknown = n.Unknown || value.Unknown || !value.IsScalar()
	}
	n.Text = text.String()
	// A heredoc's lines follow its marker, unless a variable brings in more.
	written := s.Text[at.Offset:max(at.Offset, e.SrcRange.End.Byte)]
	if strings.HasPrefix(written, "<<") && strings.Count(strings.TrimSpace(written), "\n") == strings.Count(n.Text, "\n")+1 {
		for offset, c := range []byte(written) {
			if c == '\n' {
				n.Lines = append(n.Lines, s.Place(at.Offset+offset+1))
			}
		}
	}
	return n
}

// reference returns the value of a variable or a local, or of a part of one. It is nil if the file gives none.
func (s *scope) reference(traversal hcl.Traversal) *yamltree.Node {
	name := variableName(traversal)
	definition := s.definitions[name]
	if definition == nil {
		return nil
	}
	n, done := s.values[name]
	if !done {
		s.values[name] = nil // for a local that refers to itself
		n = s.value(definition)
		s.values[name] = n
	}
	for _, step := range traversal[2:] {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			n = n.Get(step.Name)
		case hcl.TraverseIndex:
			n = s.element(n, step)
		default:
			return nil
		}
	}
	// Each use of a list or a map is a copy to whoever reads it.
	if n != nil && !s.afford(valueCost*(len(n.Items)+len(n.Fields)), n.At.Position) {
		return nil
	}
	return n
}

// valueCost is about what an item of a list or a map takes in memory.
const valueCost = 64

func (s *scope) element(n *yamltree.Node, step hcl.TraverseIndex) *yamltree.Node {
	if step.Key.Type() == cty.String {
		return n.Get(step.Key.AsString())
	}
	written := strings.Trim(s.Text[step.SrcRange.Start.Byte:step.SrcRange.End.Byte], ".[] ")
	if i, err := strconv.Atoi(written); err == nil && i >= 0 && i < len(n.Elements()) {
		return n.Items[i]
	}
	return nil
}

// standsAlone reports whether an expression is a literal, or a variable that is one and that nothing else uses.
func (s *scope) standsAlone(expression hclsyntax.Expression) bool {
	if wrapped, ok := expression.(*hclsyntax.TemplateWrapExpr); ok {
		expression = wrapped.Wrapped
	}
	if reference, ok := expression.(*hclsyntax.ScopeTraversalExpr); ok {
		name := variableName(reference.Traversal)
		if expression = s.definitions[name]; expression == nil || s.uses[name] > 1 {
			return false
		}
	}
	return len(expression.Variables()) == 0
}
