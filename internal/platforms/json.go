package platforms

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// parseJSON returns nil for a file that is broken, or a template that cannot be read, and says which.
// A placeholder that stands for a whole value, as in "cpu": ${cpu}, is an unknown string.
func (s *source) parseJSON() *yamltree.Node {
	text := stringOrAction.ReplaceAllStringFunc(s.Text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return `"` + strings.Repeat(" ", len(match)-len(`""`)) + `"`
	})
	if syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); broken {
		offset := max(int(syntax.Offset)-1, 0)
		if isTemplate(s.Text, func(filled string) bool { return json.Valid([]byte(filled)) }) || s.hasLooseAction(s.pos(offset).Line) {
			s.skipTemplate(s.pos(offset))
		} else {
			s.fail(s.pos(offset), "invalid JSON: "+syntax.Error())
		}
		return nil
	}
	p := jsonParser{source: s, decoder: json.NewDecoder(strings.NewReader(text))}
	p.decoder.UseNumber()
	root, err := p.value(0)
	if err != nil {
		s.report.Add(yamltree.AsError(s.Name, err).Report())
		return nil
	}
	return root
}

// A jsonParser builds the tree of valid JSON.
type jsonParser struct {
	*source
	decoder *json.Decoder
}

func (p jsonParser) value(depth int) (*yamltree.Node, error) {
	rest := strings.TrimLeft(p.Text[p.decoder.InputOffset():], " \t\r\n,:")
	n := &yamltree.Node{At: p.Place(len(p.Text) - len(rest))}
	if depth > yamltree.MaxDepth {
		return nil, &yamltree.Error{Pos: n.At.Position, Message: fmt.Sprintf("values nest deeper than the limit of %d", yamltree.MaxDepth), Limit: true}
	}
	token, err := p.decoder.Token()
	switch token := token.(type) {
	case json.Delim:
		err = p.fill(n, token == '{', depth)
	case string:
		if n.Kind, n.Text = yamltree.String, token; !strings.HasPrefix(rest, `"`) {
			n.Text, n.Unknown = p.Text[n.At.Offset:p.decoder.InputOffset()], true
		}
	case json.Number:
		n.Kind, n.Text = yamltree.Number, token.String()
	case bool:
		n.Kind, n.Text = yamltree.Bool, fmt.Sprint(token)
	}
	return n, err
}

func (p jsonParser) fill(n *yamltree.Node, isObject bool, depth int) error {
	if n.Kind = yamltree.List; isObject {
		n.Kind = yamltree.Map
	}
	for p.decoder.More() {
		item, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		if !isObject {
			n.Items = append(n.Items, item)
			continue
		}
		value, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		n.Fields = append(n.Fields, yamltree.Field{Key: item.Text, At: item.At, Value: value})
	}
	_, err := p.decoder.Token()
	return err
}
