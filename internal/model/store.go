package model

import (
	"cmp"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A store is what viper and koanf have in common: settings by key, of which some may not have been seen.
type store struct {
	delimiter string
	// unread is a source that was not read, and shadowed is true if that may be taken in place of the file that was.
	unread   *timeline.Loss
	shadowed bool
	// open is true if it was given keys that are not known, and guessesNames if the same goes for its variables.
	open, guessesNames bool
	// answers keeps each one, so that a setting which is read twice is one value.
	answers map[string]interp.Value
}

func (s *store) lose(c *call, loss timeline.Loss) {
	s.unread, s.answers = &loss, nil
	c.noteUnread(loss)
}

// isComplete reports whether a key that the store lacks is known to be missing.
func (s *store) isComplete(c *call) bool {
	return s.unread == nil && !s.open && c.Scenario.DefaultsFirst && c.Scenario.Inputs != nil
}

// has answers whether a key is set.
func (s *store) has(c *call, found bool) interp.Value {
	switch {
	case s.isComplete(c):
		return interp.Bool(found)
	case found || s.unread == nil && !s.open:
		return usually(interp.BoolType, interp.Bool(found))
	}
	return interp.NewUnknown(interp.BoolType)
}

// get answers a call such as GetDuration.
func (s *store) get(c *call, key string, find func() *tree) interp.Value {
	question := c.name() + " " + key
	if s.answers == nil {
		s.answers = map[string]interp.Value{}
	}
	if answer := s.answers[question]; answer != nil {
		return answer
	}
	typ, t := c.resultType(0), find()
	answer := c.results()
	switch {
	case t == nil && s.isComplete(c) && typ.IsScalar():
		answer = usually(typ, interp.Zero(typ))
	case t == nil:
	case typ.IsScalar() && t.shape == leaf:
		answer = cast(c.generic(t, false), typ)
	default:
		cell := &interp.Cell{}
		decoder{c, dialect{weak: true}}.decode(cell, typ, t)
		return cell.Value
	}
	if u, ok := answer.(*interp.Unknown); ok && typ.IsScalar() {
		u.Setting = cmp.Or(u.Setting, key)
	}
	s.answers[question] = answer
	return answer
}

// decode puts t, which may be nil, into what target points to.
func (s *store) decode(d decoder, target interp.Value, t *tree) {
	switch {
	case s.unread != nil:
		d.forget(target, *s.unread)
	case !s.isComplete(d.call):
		d.forget(target, timeline.Loss{})
	}
	if t != nil {
		d.into(target, t)
	}
}

func (f *flag) asLeaf() *tree {
	t := leafOf(f.value.Value)
	if f.typ.Kind != ir.Invalid {
		t.typ = f.typ
	} else if f.isGiven {
		t.value = f.text
	}
	return t
}

// loseStore is for a store that is handed to a library, which may load anything into it.
func (c *call) loseStore(v interp.Value) {
	if u, ok := interp.Unwrap(v).(*interp.Unknown); ok && u.Body == nil || interp.StructOf(v) == nil {
		return
	}
	switch state := interp.StructOf(v).State.(type) {
	case *viper:
		state.open, state.answers = true, nil
	case *koanf:
		state.open, state.answers = true, nil
	}
}
