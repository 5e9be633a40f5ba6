package document

import (
	"encoding/json"
	"strings"
)

type jsonReader struct {
	*json.Decoder
	lines
}

func parseJSON(text string) (*Node, error) {
	r := &jsonReader{json.NewDecoder(strings.NewReader(text)), lines{text: text}}
	r.UseNumber()
	return r.value(0)
}

func (r *jsonReader) value(depth int) (*Node, error) {
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	n := &Node{Line: r.at(int(r.InputOffset()))}
	switch token := token.(type) {
	case bool:
		n = boolean(token, n.Line)
	case string:
		n.Kind, n.Text = String, token
	case json.Number:
		n.Kind = Int
		if n.Int, err = token.Int64(); err != nil {
			n.Kind, n.Int = Float, 0
			n.Float, err = token.Float64()
		}
	case json.Delim:
		if depth >= maxDepth {
			return nil, errTooLarge
		}
		if n.Kind = List; token == '{' {
			n.Kind = Map
		}
		err = r.members(n, depth+1)
	}
	return n, err
}

func (r *jsonReader) members(n *Node, depth int) error {
	for r.More() {
		first, err := r.value(depth)
		if err != nil {
			return err
		}
		if n.Kind == List {
			n.Items = append(n.Items, first)
			continue
		}
		value, err := r.value(depth)
		if err != nil {
			return err
		}
		n.set(first.Text, value)
	}
	_, err := r.Token()
	return err
}
