package model

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/document"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A dialect is how one library puts settings into a program's variables.
type dialect struct {
	format document.Format
	// tags name a field's key. The first that the field has counts.
	tags []string
	// lowers is true if a field with no tag goes by its name in lower case, and letter case counts.
	lowers bool
	// inlines is true if an embedded struct needs no option for its fields to stand among the others.
	inlines bool
	// method is the one by which a type decodes itself, ahead of UnmarshalText.
	method string
	// weak is true if text is taken for a number, a switch or a list.
	weak bool
	// hooked is true if the user's own code converts values on their way.
	hooked bool
}

var (
	jsonDialect = dialect{format: document.JSON, tags: []string{"json"}, inlines: true, method: "UnmarshalJSON"}
	yamlDialect = dialect{format: document.YAML, tags: []string{"yaml"}, lowers: true, method: "UnmarshalYAML"}
	tomlDialect = dialect{format: document.TOML, tags: []string{"toml"}, inlines: true, method: "UnmarshalTOML"}
)

// A decoder is a call that decodes.
type decoder struct {
	*call
	dialect
}

// into decodes t into what target points to.
func (d decoder) into(target interp.Value, t *tree) {
	cell, ok := interp.Unwrap(target).(*interp.Cell)
	if !ok {
		return
	}
	typ := interp.AnyType
	if pointer := interp.TypeOf(target); pointer != nil && pointer.Elem != nil {
		typ = pointer.Elem
	} else if i := slices.IndexFunc(d.args, func(v interp.Value) bool { return v == target }); i >= 0 && i < len(d.argTypes) && d.argTypes[i].Kind == ir.Pointer && d.argTypes[i].Elem != nil {
		typ = d.argTypes[i].Elem
	} else if s, ok := cell.Value.(interp.Scalar); ok {
		typ = &ir.Type{Kind: s.Kind}
	}
	d.decode(cell, typ, t)
}

func (d decoder) decode(cell *interp.Cell, typ *ir.Type, t *tree) {
	d.Spend(1)
	pointer, _ := interp.Unwrap(cell.Value).(*interp.Cell)
	switch {
	case t.shape == null, d.decodesItself(cell, typ, t):
	case t.shape == leaf && t.typ != nil && t.typ.Key() == typ.Key() && !typ.IsScalar():
		cell.Value = d.CopyOf(interp.Unwrap(t.value))
	case typ.Kind == ir.Pointer && typ.Elem != nil:
		if pointer == nil {
			pointer = &interp.Cell{Value: interp.Zero(typ.Elem)}
		}
		cell.Value = pointer
		d.decode(pointer, typ.Elem, t)
	case typ.Kind == ir.Interface && pointer != nil && interp.TypeOf(pointer) != nil:
		d.into(pointer, t)
	case typ.Kind == ir.Interface && len(typ.Methods) == 0:
		cell.Value = d.generic(t, d.method == jsonDialect.method)
	case typ.Name == "encoding/json.RawMessage", strings.HasSuffix(typ.Name, ".Node") && d.Program.IsForeign(typ):
		cell.Value = t.carrier(typ)
	case typ.Kind == ir.Struct && t.shape == mapping && len(d.fieldsOf(typ)) > 0 && interp.StructOf(cell) != nil:
		d.fields(interp.StructOf(cell), typ, t, map[int]bool{}, 0)
	case typ.Kind == ir.Struct && t.shape == leaf && ir.BareName(typ.Name) == "Duration" && d.Program.IsForeign(typ):
		// Libraries wrap a duration in this way, as Kubernetes does.
		s := &interp.Struct{Type: typ, Rest: interp.NewUnknown(typ)}
		s.Set("Duration", d.scalar(durationType, t))
		cell.Value = s
	case typ.Kind == ir.Map && typ.Elem != nil && t.shape == mapping:
		d.entries(cell, typ, t)
	case typ.Kind == ir.Slice && typ.Elem != nil && t.shape == sequence:
		list := &interp.Slice{}
		for _, item := range t.items {
			list.Cells = append(list.Cells, &interp.Cell{Value: interp.Zero(typ.Elem)})
			d.decode(list.Cells[len(list.Cells)-1], typ.Elem, item)
		}
		cell.Value = list
	case typ.Kind == ir.Slice && d.weak && t.scalar().Text != "":
		cell.Value = d.appendText(typ, nil, t.value, ",")
	case typ.Kind == ir.Slice && t.shape == leaf && t.scalar().Kind == ir.Invalid:
		cell.Value = t.value
	case typ.IsScalar() && t.shape == leaf:
		cell.Value = d.scalar(typ, t)
	default:
		cell.Value = interp.NewUnknown(typ)
	}
}

// fieldsOf returns the fields of a struct of the user's, or of a dependency that is read.
func (m *Process) fieldsOf(t *ir.Type) []ir.Field {
	if decl := m.typeOf(t.Name); decl != nil {
		return decl.Fields
	}
	return t.Fields
}

// scalar converts a leaf. What the library would refuse gives an unknown.
func (d decoder) scalar(typ *ir.Type, t *tree) interp.Value {
	from := t.scalar()
	isLength := typ.Kind == ir.Int && typ.Name != "" && d.Program.IsForeign(typ)
	switch {
	case from.Kind == ir.Invalid:
		if u, ok := interp.Unwrap(t.value).(*interp.Unknown); ok {
			return named(u.Setting, interp.NewUnknown(typ))
		}
	case isLength && from.Kind == ir.String && parseDuration(from.Text) != nil:
		return parseAs(typ, t.value)
	case t.typ != nil && t.typ.Key() == typ.Key():
		return interp.Unwrap(t.value)
	case typ.Name != "" && d.hooked, isLength && !typ.IsDuration():
		// A bare number may have any unit.
	case from.Kind == typ.Kind:
		return interp.Unwrap(t.value)
	case typ.Kind == ir.String:
		return formatAs(t.typ, t.value)
	case from.Kind == ir.String && d.weak && !isLength:
		return parseAs(&ir.Type{Kind: typ.Kind}, t.value)
	case from.Kind == ir.Int || from.Kind == ir.Float:
		return interp.Convert(t.value, typ)
	}
	return interp.NewUnknown(typ)
}

// keyOf returns the key of a field, and whether its own fields stand in its place. The key is "-" if it has none.
func (d dialect) keyOf(f ir.Field) (key string, inline bool) {
	var tag string
	for _, name := range slices.Backward(d.tags) {
		if value, ok := reflect.StructTag(f.Tag).Lookup(name); ok {
			tag = value
		}
	}
	key, rest, _ := strings.Cut(tag, ",")
	options := strings.Split(rest, ",")
	switch {
	case !isExported(f.Name) && !f.Embedded:
		return "-", false
	case key == "" && d.inlines && f.Embedded && !f.Type.IsScalar(), !d.inlines && (slices.Contains(options, "inline") || slices.Contains(options, "squash")):
		return "", true
	case key == "" && d.lowers:
		return strings.ToLower(f.Name), false
	case key == "":
		return f.Name, false
	}
	return key, false
}

// fields decodes a mapping into a struct. A key that an outer field has taken is not for an embedded one.
func (d decoder) fields(s *interp.Struct, typ *ir.Type, t *tree, taken map[int]bool, depth int) {
	var inlined []ir.Field
	d.Spend(len(d.fieldsOf(typ)) * (1 + len(t.keys)/64))
	for _, f := range d.fieldsOf(typ) {
		key, inline := d.keyOf(f)
		if inline {
			inlined = append(inlined, f)
		} else if i := t.find(key, !d.lowers); i >= 0 && key != "-" && !taken[i] {
			taken[i] = !d.weak
			d.decode(s.Field(f.Name, f.Type), f.Type, t.items[i])
		}
	}
	for _, f := range inlined {
		cell, inner := s.Field(f.Name, f.Type), f.Type
		if inner.Kind == ir.Pointer && inner.Elem != nil {
			if inner = inner.Elem; interp.Unwrap(cell.Value) == nil {
				cell.Value = &interp.Cell{Value: interp.Zero(inner)}
			}
		}
		if embedded := interp.StructOf(cell); embedded != nil && len(d.fieldsOf(embedded.Type)) > 0 && depth < maxNesting {
			d.fields(embedded, embedded.Type, t, taken, depth+1)
		} else {
			cell.Value = d.forgotten(f.Type, cell.Value, d.unfollowedFile())
		}
	}
}

func (d decoder) entries(cell *interp.Cell, typ *ir.Type, t *tree) {
	entries, ok := interp.Unwrap(cell.Value).(*interp.Map)
	if !ok {
		entries = &interp.Map{}
	}
	cell.Value = entries
	for i, key := range t.keys {
		// The type of the keys is not known, and they may be numbers.
		entries.Open = entries.Open || parseInt(key) != nil
		entry, _ := d.Entry(entries, interp.String(key), typ.Elem, true)
		entry.Value = interp.Zero(typ.Elem)
		d.decode(entry, typ.Elem, t.items[i])
	}
}

// decodesItself runs the method by which the user's type reads a value, and reports whether it has one.
func (d decoder) decodesItself(cell *interp.Cell, typ *ir.Type, t *tree) bool {
	// Such a method often decodes into its own receiver, under a type that has no methods.
	if d.decoding[cell] {
		return false
	}
	method, arg := d.ownMethod(typ, d.method), interp.Value(nil)
	switch {
	case method != nil:
		arg = d.argumentFor(method.Sig.Params[0], t)
	case t.shape != leaf || d.weak && t.scalar().Kind != ir.String && t.scalar().Kind != ir.Invalid:
		return false
	default:
		if method, arg = d.ownMethod(typ, "UnmarshalText"), formatAs(t.typ, t.value); method == nil {
			return false
		}
	}
	d.decoding[cell] = true
	defer delete(d.decoding, cell)
	d.callOn(cell, typ, method, arg)
	return true
}

// argumentFor returns t in the form that a type's own method asks for.
func (d decoder) argumentFor(param *ir.Type, t *tree) interp.Value {
	switch s := t.scalar(); {
	case param.Kind == ir.Function:
		return &interp.Native{Run: native(func(c *call) interp.Value {
			return decoder{c, d.dialect}.intoOrFail(c.arg(0), t)
		})}
	case param.Kind == ir.Interface:
		return d.generic(t, false)
	case param.Kind != ir.Slice || s.Kind == ir.Invalid:
		return t.carrier(param)
	case s.Kind == ir.String && d.method == jsonDialect.method:
		quoted, _ := json.Marshal(s.Text) // a string cannot fail
		return partOf(t.value, string(quoted))
	}
	return formatAs(nil, t.value)
}

// intoOrFail is into with the error of a scalar that does not fit, since a type's own method may try one form after another.
func (d decoder) intoOrFail(target interp.Value, t *tree) interp.Value {
	cell, _ := interp.Unwrap(target).(*interp.Cell)
	typ := interp.TypeOf(target)
	if from := t.scalar().Kind; cell != nil && from != ir.Invalid && (typ == nil || typ.Elem == nil || typ.Elem.Name == "") {
		old, isScalar := cell.Value.(interp.Scalar)
		if isScalar && (old.Kind != ir.String && from == ir.String || old.Kind == ir.String && from != ir.String && d.method == jsonDialect.method) {
			return &interp.Error{}
		}
	}
	d.into(target, t)
	return interp.Success()
}

// carrier returns an unknown that holds t for a later decoding, as a yaml.Node does.
func (t *tree) carrier(typ *ir.Type) interp.Value {
	u := interp.NewUnknown(typ)
	u.Struct().State = t
	if t.shape == leaf {
		u.Struct().Set("Value", formatAs(nil, t.value))
	}
	return u
}

// carried returns the tree that v holds, or nil.
func carried(v interp.Value) *tree {
	if u, ok := interp.Unwrap(v).(*interp.Unknown); ok && len(u.Args) > 0 && slices.Contains(passesOn, u.Callee) {
		v = u.Args[0]
	}
	if s := interp.StructOf(v); s != nil {
		t, _ := s.State.(*tree)
		return t
	}
	return nil
}

// forget is for a variable that settings which are not known have been decoded into. What it holds stays as its default.
func (m *Process) forget(target interp.Value, loss timeline.Loss) {
	cell, ok := interp.Unwrap(target).(*interp.Cell)
	if !ok {
		return
	}
	t := interp.NoType
	if pointer := interp.TypeOf(target); pointer != nil && pointer.Elem != nil {
		t = pointer.Elem
	}
	cell.Value = m.forgotten(t, cell.Value, loss)
}

// forgotten returns what a variable holds after that.
func (m *Process) forgotten(t *ir.Type, v interp.Value, loss timeline.Loss) interp.Value {
	return m.forgetBelow(t, v, loss, map[interp.Value]bool{})
}

func (m *Process) forgetBelow(t *ir.Type, v interp.Value, loss timeline.Loss, seen map[interp.Value]bool) interp.Value {
	m.Charge(1)
	inner := func(cell *interp.Cell, t *ir.Type) {
		if t == nil {
			t = interp.NoType
		}
		if !seen[cell] && m.Exhausted == "" && t.Kind != ir.Function && t.Kind != ir.Chan {
			seen[cell] = true
			cell.Value = m.forgetBelow(t, cell.Value, loss, seen)
		}
	}
	switch x := interp.Unwrap(v).(type) {
	case nil, interp.Scalar:
		return m.overridable(t, v, loss)
	case *interp.Unknown:
		if x.IsZero = false; x.HasDefault && x.Default != nil {
			return m.overridable(t, v, loss)
		}
	case *interp.Cell:
		inner(x, t.Elem)
	case *interp.Map:
		x.Open = true
		for _, cell := range x.Cells {
			inner(cell, t.Elem)
		}
	case *interp.Slice:
		for _, cell := range x.Cells {
			inner(cell, t.Elem)
		}
	case *interp.Struct:
		m.forgetFields(x, inner)
	}
	return v
}

func (m *Process) forgetFields(s *interp.Struct, forget func(*interp.Cell, *ir.Type)) {
	if s.State != nil || m.Program.Table.ServerType(s.Type.Name) != nil {
		return
	}
	fields := m.fieldsOf(s.Type)
	decodesItself := m.ownMethod(s.Type, "UnmarshalText", jsonDialect.method, yamlDialect.method) != nil
	for _, f := range fields {
		if isExported(f.Name) || f.Embedded || decodesItself && f.Type.IsScalar() {
			forget(s.Field(f.Name, f.Type), f.Type)
		}
	}
	if len(fields) > 0 {
		return
	}
	for _, f := range s.Fields {
		if isExported(f.Name) {
			forget(f.Cell, nil)
		}
	}
	if s.Rest == nil {
		s.Rest = interp.NewUnknown(s.Type)
	}
}
