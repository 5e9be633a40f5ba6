package model

import (
	"reflect"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/reach"
)

// A container builds values by type, as fx does by reflection. A constructor runs once, and only if something needs it.
type container struct {
	offers []offer
	// scope is the module whose function is being given its arguments.
	scope *fxScope
}

// A fxScope is a module, with the decorators that change what it and those within it get.
type fxScope struct {
	outer      *fxScope
	decorators container
}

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
	fn      interp.Value
	scope   *fxScope
	started bool
	results interp.Tuple
}

// An annotated function has fx.Annotate's tags and hooks.
type annotated struct {
	fn                    interp.Value
	paramTags, resultTags []string
	as                    []*ir.Type
	onStart, onStop       interp.Value
}

func tagged(t *ir.Type, tag string) need {
	tags := reflect.StructTag(tag)
	group, _, _ := strings.Cut(tags.Get("group"), ",")
	return need{t, tags.Get("name"), group}
}

func annotationsOf(v interp.Value) annotated {
	a := annotated{fn: v}
	if s := interp.StructOf(v); s != nil && s.Type.Name == fx+".Annotated" {
		name, _ := interp.DefaultText(s.Get("Name"))
		group, _ := interp.DefaultText(s.Get("Group"))
		return annotated{fn: s.Get("Target"), resultTags: []string{`name:"` + name + `" group:"` + group + `"`}}
	}
	u, ok := interp.Unwrap(v).(*interp.Unknown)
	if !ok || u.Callee != fx+".Annotate" || len(u.Args) == 0 {
		return a
	}
	a.fn = u.Args[0]
	for _, held := range u.Args[1:] {
		annotation, ok := interp.Unwrap(held).(*interp.Unknown)
		if !ok || len(annotation.Args) == 0 {
			continue
		}
		switch ir.BareName(annotation.Callee) {
		case "ParamTags":
			a.paramTags = texts(annotation.Args)
		case "ResultTags":
			a.resultTags = texts(annotation.Args)
		case "As":
			if len(annotation.ArgTypes) > 0 && annotation.ArgTypes[0].Elem != nil {
				a.as = append(a.as, annotation.ArgTypes[0].Elem)
			}
		case "OnStart":
			a.onStart = annotation.Args[0]
		case "OnStop":
			a.onStop = annotation.Args[0]
		}
	}
	return a
}

func signatureOf(fn interp.Value) *ir.Signature {
	switch f := interp.Unwrap(fn).(type) {
	case *interp.Closure:
		sig := *f.Func.Sig
		if f.Func.Receiver != nil && len(f.Receiver) == 0 {
			sig.Params = append([]*ir.Type{f.Func.Receiver}, sig.Params...)
		}
		return &sig
	case *interp.External:
		if f.Ref != nil && f.Ref.Sig != nil {
			return f.Ref.Sig
		}
	}
	return &ir.Signature{}
}

func tagAt(tags []string, i int) string {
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

func (c *container) supply(t *ir.Type, v interp.Value) {
	c.offers = append(c.offers, offer{need: need{typ: t}, by: &constructor{started: true, results: interp.Tuple{v}}})
}

func (c *container) provide(program *reach.Program, fn interp.Value, scope *fxScope) {
	a, by := annotationsOf(fn), &constructor{fn: fn, scope: scope}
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
				c.offers = append(c.offers, offer{tagged(t, tagAt(a.resultTags, i)), by, i, ""})
			}
		}
	}
}

func (c *call) injectIn(app *fxApp, scope *fxScope, fn interp.Value) interp.Value {
	outer := app.scope
	defer func() { app.scope = outer }()
	app.scope = scope
	return c.inject(app, fn)
}

// inject calls fn with the values that its parameters ask for.
func (c *call) inject(app *fxApp, fn interp.Value) interp.Value {
	a := annotationsOf(fn)
	sig := signatureOf(a.fn)
	var args []interp.Value
	for i, t := range sig.Params {
		wanted := tagged(t, tagAt(a.paramTags, i))
		if !sig.Variadic || i < len(sig.Params)-1 {
			args = append(args, c.resolve(app, wanted))
		} else if members, _ := interp.Elements(c.resolve(app, wanted)); wanted.group != "" {
			args = append(args, members...)
		}
	}
	results := c.Apply(a.fn, args...)
	if a.onStart != nil || a.onStop != nil {
		app.hooks = append(app.hooks, fxHook{injected(app, a.onStart, results, sig), injected(app, a.onStop, results, sig), c.Site})
	}
	return results
}

// injected returns an annotation's hook, which takes a context and the constructor's own results by type.
func injected(app *fxApp, hook, results interp.Value, made *ir.Signature) interp.Value {
	if hook == nil {
		return nil
	}
	return &interp.Native{Holds: []interp.Value{hook, results}, Run: native(func(c *call) interp.Value {
		var args []interp.Value
		for _, t := range signatureOf(hook).Params {
			switch {
			case t.IsContext():
				args = append(args, c.arg(0))
			case len(made.Results) > 0 && made.Results[0].Key() == t.Key():
				args = append(args, interp.First(results))
			default:
				args = append(args, c.resolve(app, need{typ: t}))
			}
		}
		return c.Apply(hook, args...)
	})}
}

func (c *call) resolve(app *fxApp, wanted need) interp.Value {
	c.Spend(1 + len(app.offers)/16)
	if fields, isIn := embeds(c.Program, wanted.typ, "In"); isIn {
		s := &interp.Struct{Type: wanted.typ}
		for _, f := range fields {
			s.Set(f.Name, c.resolve(app, tagged(f.Type, f.Tag)))
		}
		return s
	}
	for scope := app.scope; scope != nil; scope = scope.outer {
		for _, o := range scope.decorators.offers {
			// A decorator that is running gets the value as it is further out.
			if o.name == wanted.name && o.group == wanted.group && o.typ.Key() == wanted.typ.Key() && (!o.by.started || o.by.results != nil) {
				return c.take(app, o)
			}
		}
	}
	var members []interp.Value
	for _, o := range app.offers {
		switch {
		case wanted.group != "" && o.group == wanted.group:
			members = append(members, c.take(app, o))
		case wanted.group == "" && o.group == "" && o.name == wanted.name && o.typ.Key() == wanted.typ.Key():
			return c.take(app, o)
		}
	}
	if wanted.group != "" {
		return interp.SliceOf(members...)
	}
	return interp.NewUnknown(wanted.typ)
}

func (c *call) take(app *fxApp, o offer) interp.Value {
	if !o.by.started {
		o.by.started = true
		results := c.injectIn(app, o.by.scope, o.by.fn)
		if o.by.results, _ = results.(interp.Tuple); o.by.results == nil {
			o.by.results = interp.Tuple{results}
		}
	}
	if o.result >= len(o.by.results) {
		return interp.NewUnknown(o.typ)
	}
	v := o.by.results[o.result]
	if o.field != "" {
		v = c.FieldOf(&interp.Cell{Value: v}, o.field, o.typ).Value
	}
	return c.CopyOf(v)
}
