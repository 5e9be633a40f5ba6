package rehearse

import (
	"reflect"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// A container builds values by type, as fx does by reflection. A constructor runs once, and only if something needs it.
type container struct{ offers []offer }

// A need is a type, with the name or group that its tag gives it.
type need struct {
	typ         *ir.Type
	name, group string
}

// An offer is one value that a constructor gives: a result, or a field of one.
type offer struct {
	need
	by     *constructor
	result int
	field  string
}

type constructor struct {
	fn      value
	started bool
	results tuple
}

// An annotated function has fx.Annotate's tags and hooks.
type annotated struct {
	fn                    value
	paramTags, resultTags []string
	as                    []*ir.Type
	onStart, onStop       value
}

func tagged(t *ir.Type, tag string) need {
	tags := reflect.StructTag(tag)
	group, _, _ := strings.Cut(tags.Get("group"), ",")
	return need{t, tags.Get("name"), group}
}

func annotationsOf(v value) annotated {
	a := annotated{fn: v}
	if s := structOf(v); s != nil && s.typ.Name == fx+".Annotated" {
		name, _ := usualText(s.get("Name"))
		group, _ := usualText(s.get("Group"))
		return annotated{fn: s.get("Target"), resultTags: []string{`name:"` + name + `" group:"` + group + `"`}}
	}
	u, ok := plain(v).(*unknown)
	if !ok || u.from != fx+".Annotate" || len(u.holds) == 0 {
		return a
	}
	a.fn = u.holds[0]
	for _, held := range u.holds[1:] {
		annotation, ok := plain(held).(*unknown)
		if !ok || len(annotation.holds) == 0 {
			continue
		}
		switch reach.BareName(annotation.from) {
		case "ParamTags":
			a.paramTags = texts(annotation.holds)
		case "ResultTags":
			a.resultTags = texts(annotation.holds)
		case "As":
			if len(annotation.argTypes) > 0 && annotation.argTypes[0].Elem != nil {
				a.as = append(a.as, annotation.argTypes[0].Elem)
			}
		case "OnStart":
			a.onStart = annotation.holds[0]
		case "OnStop":
			a.onStop = annotation.holds[0]
		}
	}
	return a
}

func signatureOf(fn value) *ir.Signature {
	switch f := plain(fn).(type) {
	case *closure:
		sig := *f.fn.Sig
		if f.fn.Receiver != nil && len(f.receiver) == 0 {
			sig.Params = append([]*ir.Type{f.fn.Receiver}, sig.Params...)
		}
		return &sig
	case *libraryFunc:
		if f.ref != nil && f.ref.Sig != nil {
			return f.ref.Sig
		}
	}
	return &ir.Signature{}
}

func at(tags []string, i int) string {
	if i < len(tags) {
		return tags[i]
	}
	return ""
}

// embeds returns the other fields of t if it is a struct that embeds fx.In or fx.Out, as marker says.
func embeds(program *reach.Program, t *ir.Type, marker string) ([]ir.Field, bool) {
	fields := program.Fields(t)
	i := slices.IndexFunc(fields, func(f ir.Field) bool { return f.Embedded && f.Name == marker })
	if i < 0 {
		return nil, false
	}
	return slices.Delete(slices.Clone(fields), i, i+1), true
}

func (c *container) supply(t *ir.Type, v value) {
	c.offers = append(c.offers, offer{need: need{typ: t}, by: &constructor{started: true, results: tuple{v}}})
}

func (c *container) provide(program *reach.Program, fn value) {
	a, by := annotationsOf(fn), &constructor{fn: fn}
	for i, t := range signatureOf(a.fn).Results {
		fields, isOut := embeds(program, t, "Out")
		for _, f := range fields {
			c.offers = append(c.offers, offer{tagged(f.Type, f.Tag), by, i, f.Name})
		}
		types := []*ir.Type{t}
		if i == 0 {
			types = append(types, a.as...)
		}
		for _, t := range types {
			if !isOut && !t.IsError() {
				c.offers = append(c.offers, offer{tagged(t, at(a.resultTags, i)), by, i, ""})
			}
		}
	}
}

// inject calls fn with the values that its parameters ask for.
func (c *call) inject(app *fxApp, fn value) value {
	a := annotationsOf(fn)
	sig := signatureOf(a.fn)
	var args []value
	for i, t := range sig.Params {
		wanted := tagged(t, at(a.paramTags, i))
		if !sig.Variadic || i < len(sig.Params)-1 {
			args = append(args, c.resolve(app, wanted))
		} else if members, _ := elements(c.resolve(app, wanted)); wanted.group != "" {
			args = append(args, members...)
		}
	}
	results := c.apply(a.fn, args...)
	if a.onStart != nil || a.onStop != nil {
		app.hooks = append(app.hooks, fxHook{injected(app, a.onStart, results, sig), injected(app, a.onStop, results, sig), c.Site})
	}
	return results
}

// injected returns an annotation's hook, which takes a context and the constructor's own results by type.
func injected(app *fxApp, hook, results value, made *ir.Signature) value {
	if hook == nil {
		return nil
	}
	return &native{holds: []value{hook, results}, run: func(c *call) value {
		var args []value
		for _, t := range signatureOf(hook).Params {
			switch {
			case t.IsContext():
				args = append(args, c.arg(0))
			case len(made.Results) > 0 && made.Results[0].Key() == t.Key():
				args = append(args, first(results))
			default:
				args = append(args, c.resolve(app, need{typ: t}))
			}
		}
		return c.apply(hook, args...)
	}}
}

func (c *call) resolve(app *fxApp, wanted need) value {
	c.spend(1 + len(app.offers)/16)
	if fields, isIn := embeds(c.program, wanted.typ, "In"); isIn {
		s := &structure{typ: wanted.typ}
		for _, f := range fields {
			s.set(f.Name, c.resolve(app, tagged(f.Type, f.Tag)))
		}
		return s
	}
	var members []value
	for _, o := range app.offers {
		switch {
		case wanted.group != "" && o.group == wanted.group:
			members = append(members, c.take(app, o))
		case wanted.group == "" && o.group == "" && o.name == wanted.name && o.typ.Key() == wanted.typ.Key():
			return c.take(app, o)
		}
	}
	if wanted.group != "" {
		return listOf(members...)
	}
	return newUnknown(wanted.typ)
}

func (c *call) take(app *fxApp, o offer) value {
	if !o.by.started {
		o.by.started = true
		results := c.inject(app, o.by.fn)
		if o.by.results, _ = results.(tuple); o.by.results == nil {
			o.by.results = tuple{results}
		}
	}
	if o.result >= len(o.by.results) {
		return newUnknown(o.typ)
	}
	v := o.by.results[o.result]
	if o.field != "" {
		v = c.fieldOf(&cell{v: v}, o.field, o.typ).v
	}
	return c.copyOf(v)
}
