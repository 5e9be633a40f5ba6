package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/timeline"
)

// An extent is how much of a dependency is read for a call.
type extent int

const (
	readNothing extent = iota
	// readCall is the function, and what it calls in its own package.
	readCall
	// readPackage is every call of the package, with its variables and init functions.
	readPackage
)

// leading are the effects for which a function that is handed to a library has to be followed there.
const leading = reach.Starts | reach.Drains | reach.Stops | reach.Closes | reach.Opens | reach.Writes | reach.Acks | reach.Wakes

// leads returns those of the leading effects that count in this run.
func (m *Process) leads() reach.Effects {
	if m.Scenario.Sparing {
		return reach.Starts | reach.Drains | reach.Stops
	}
	return leading
}

// The operands of a call are searched this deep.
const operandDepth = 3

// readable reports whether d's source may be run, as neither the table nor a model stands for it.
func readable(d *reach.Dependency) bool {
	return d != nil && d.Readable && !modelledPackages()[known.Unversioned(d.Path)]
}

// extentToRead says how much of d, which declares the callee, a shutdown depends on.
func (c *call) extentToRead(d *reach.Dependency) extent {
	switch role := c.entry.Role; {
	case role == known.Serve && c.drainsItself():
		return readCall
	case role == known.Harmless || role == known.NoRole && d.Module == "std" && !d.Plain && !c.isInside(d):
		// Such a call changes nothing by itself, but it may call the function that is the service.
		if c.recv == nil && slices.ContainsFunc(c.args, func(v interp.Value) bool { return isFunc(v) && c.Potential(v).Has(reach.Serves) }) && !c.takesHandler() {
			return readCall
		}
		if strings.HasPrefix(c.Callee, "time.Duration.") && !interp.IsUnknown(c.recv) {
			return readCall
		}
		return readNothing
	case role != known.NoRole:
		return readNothing
	case d.Plain:
		if interp.IsUnknown(cmp.Or(c.recv, c.arg(0))) && len(c.sig.Params)+len(c.args) > 0 {
			return readNothing
		}
		return readPackage
	case c.isInside(d):
		return readCall
	case !readable(d):
		return readNothing
	case c.reads[d], c.startsByItself(d), c.handsOverLifecycle(), c.getsOwnValue(d):
		return readPackage
	case slices.ContainsFunc(c.sig.Results, c.isLifecycleType) && (d.Capable() || !c.Scenario.Sparing):
		if slices.ContainsFunc(c.sig.Results, func(t *ir.Type) bool { return c.Program.DependencyOf(t.Named()) == d }) {
			return readPackage
		}
		return readCall
	}
	return readNothing
}

// drainsItself reports whether a serve call is given a context on whose end it drains. If so, it readies
// the receiver for the call's source, in which an inner server does the serving.
func (c *call) drainsItself() bool {
	kind, outer := c.entry.Server, interp.StructOf(c.recv)
	if _, given := findSetting(interp.Tuple(c.args), []string{kind.StopContext}); kind.StopContext == "" || !given || outer == nil {
		return false
	}
	fn, _ := c.Program.Source(c.Callee)
	for _, field := range c.Program.SourceType(outer.Type.Name).FieldsNamed(kind.Core) {
		outer.Set(kind.Core, &interp.Cell{Value: &interp.Struct{Type: field.Type.Elem, State: c.servedBy()}})
	}
	return fn != nil
}

// startsByItself reports whether the callee serves, subscribes or drains, or makes a value that can.
func (c *call) startsByItself(d *reach.Dependency) bool {
	if c.sig.Unresolved {
		// Its module cannot be had, so only the outcome can tell.
		if _, err := c.Program.Source(c.Callee); err != nil {
			c.noteUnseen(c.Text + " is not followed: " + err.Error())
			return c.Signalled
		}
	}
	if !d.Capable() {
		return false
	}
	fn, _ := c.Program.Source(c.Callee)
	return fn != nil && (c.Program.Effects(fn).Has(reach.Starts|reach.Drains|reach.Stops) || c.Program.Builds(fn))
}

// isLifecycleType reports whether t is that of a server, a listener, a signal or a context.
func (m *Process) isLifecycleType(t *ir.Type) bool {
	if t.Kind == ir.Chan && t.Elem != nil {
		t = t.Elem
	}
	name := t.Named()
	return t.IsContext() || name == "net.Listener" || name == "os.Signal" || m.Program.Table.ServerType(name) != nil
}

// takesHandler reports whether the call is given what answers requests.
func (c *call) takesHandler() bool {
	return slices.ContainsFunc(c.sig.Params, isHandlerType)
}

func isHandlerType(t *ir.Type) bool {
	return slices.Contains(t.Methods, "ServeHTTP") || t.Name == "net/http.HandlerFunc" || t.Name == "github.com/valyala/fasthttp.RequestHandler"
}

// isRequestHandler reports whether v is a function that takes a request, the next handler or a group of routes. A router only keeps or calls those.
func isRequestHandler(v interp.Value) bool {
	fn, ok := interp.Unwrap(v).(*interp.Closure)
	return ok && (reach.IsHandler(fn.Func) || slices.ContainsFunc(fn.Func.Sig.Params, func(t *ir.Type) bool {
		return t.Named() == "net/http.Request" || isHandlerType(t) && (wrapsHandler(fn) || strings.HasSuffix(t.Name, ".Router"))
	}))
}

// handsOverLifecycle reports whether the call gets a server, a listener, a signal, or code that takes part in a shutdown.
func (c *call) handsOverLifecycle() bool {
	stop, code := false, false
	for i, arg := range c.args {
		as := c.paramType(i)
		if isHandlerType(as) || isRequestHandler(arg) {
			continue
		}
		if c.isLifecycle(arg, as, operandDepth) {
			return true
		}
		stop, code = stop || c.isStop(arg), code || isFunc(arg)
	}
	return stop && code && !c.Scenario.Sparing
}

// isStop reports whether v is a context or a channel that a signal ends.
func (m *Process) isStop(v interp.Value) bool {
	switch x := interp.Unwrap(v).(type) {
	case *contextValue:
		return m.IsSubscribed(x.done)
	case *interp.Chan:
		return m.IsSubscribed(x)
	}
	return false
}

// isLifecycle looks into v as far as code can that sees it as a value of type as.
func (m *Process) isLifecycle(v interp.Value, as *ir.Type, depth int) bool {
	t := interp.TypeOf(v)
	if t != nil && len(as.Methods) > 0 && m.typeOf(t.Named()) != nil {
		return m.methodEffects(t, as.Methods).Has(m.leads()&^(reach.Wakes|reach.Writes)) || m.definesFlags(t, as.Methods)
	}
	switch x := interp.Unwrap(v).(type) {
	case interp.Scalar:
		return t != nil && t.Name == signalType.Name
	case *interp.Closure, *interp.External:
		return !isRequestHandler(x) && m.Potential(x).Has(m.leads())
	case *interp.Native:
		return x.Closes != nil && !m.Scenario.Sparing
	case *interp.Chan:
		return x.Source == nil && m.IsSubscribed(x)
	case *interp.Unknown:
		return t != nil && m.Program.Table.ServerType(t.Named()) != nil || x.Type.Name == "net.Listener" && x.Body != nil
	case *interp.Struct:
		if m.Program.Table.ServerType(x.Type.Name) != nil || len(as.Methods) == 0 && m.methodEffects(x.Type, nil).Has(reach.Starts|reach.Drains) && as.Kind != ir.Interface {
			return true
		}
		own := m.Program.Type(x.Type.Name) != nil
		return depth > 0 && !own && slices.ContainsFunc(x.Fields, func(f interp.Field) bool { return m.isLifecycle(f.Cell.Value, interp.NoType, depth-1) })
	case *interp.Cell:
		return depth > 0 && m.isLifecycle(x.Value, as, depth-1) || t != nil && as.Kind == ir.Invalid && m.methodEffects(t, nil).Has(reach.Starts|reach.Drains)
	case *interp.Slice, *interp.Map:
		found := false
		interp.Referents(x, func(inner interp.Value) { found = found || depth > 0 && m.isLifecycle(inner, interp.NoType, depth) })
		return found
	}
	return false
}

// definesFlags reports whether one of those methods of t takes a set of flags, and so may give a timeout its default.
func (m *Process) definesFlags(t *ir.Type, methods []string) bool {
	return slices.ContainsFunc(methods, func(name string) bool {
		method, _ := m.typeOf(t.Named()).Method(name)
		fn := m.codeOf(method.Func)
		return fn != nil && slices.ContainsFunc(fn.Sig.Params, func(param *ir.Type) bool { return ir.BareName(param.Named()) == "FlagSet" })
	})
}

// getsOwnValue reports whether the call gets a struct that d's own code has made.
func (c *call) getsOwnValue(d *reach.Dependency) bool {
	return slices.ContainsFunc(append([]interp.Value{c.recv}, c.args...), func(v interp.Value) bool {
		if interp.IsUnknown(v) {
			return false
		}
		s := interp.StructOf(v)
		return s != nil && d.Holds(s.Made) && c.Program.DependencyOf(s.Type.Name) == d
	})
}

// noteUnseen keeps a reason for the skip that is due if the run finds no server.
func (c *call) noteUnseen(reason string) {
	if c.unseen == nil {
		c.unseen = &timeline.Loss{Pos: c.Pos, Reason: reason}
	}
}

// LoseUnseenServer lists the run as lost if it has found no server, though a call that was not followed may hold one.
func (m *Process) LoseUnseenServer() {
	if _, services := m.Progress(); services == 0 && m.unseen != nil && len(m.Losses) == 0 && m.Scenario.Entry == nil {
		m.Lose(m.unseen.Pos, m.unseen.Reason)
	}
}
