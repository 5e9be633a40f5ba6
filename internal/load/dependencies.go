package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
)

// Dependencies implements [ir.Dependencies] for one target.
//
// It keeps types of its own, which grow by the declarations that each answer
// needs. Those are a function of the question alone, so the order of asking does not matter.
type Dependencies struct {
	ctx context.Context
	// packages finds and outlines packages, and checks none.
	packages *graph
	// standard answers for the standard library, which all targets share.
	standard *Dependencies

	funcs, vars memo[string, answer[*ir.Func]]
	types       memo[string, answer[*ir.TypeDecl]]
	code        memo[*declaration, answer[*ir.Func]]

	// timeouts holds messages, and missing the causes for which a function could not be had.
	timeouts, missing sync.Map

	mu      sync.Mutex
	checker *checker
	// idle drops the checker, whose types can be a quarter of all memory, once the questions have stopped.
	idle *time.Timer
	// refused has the packages on which go/types was given up.
	refused map[string]error
}

type answer[T any] struct {
	value T
	err   error
}

func remember[K comparable, T any](m *memo[K, answer[T]], key K, compute func() (T, error)) (T, error) {
	a := m.get(key, func() answer[T] {
		value, err := compute()
		return answer[T]{value, err}
	})
	return a.value, a.err
}

// Dependencies returns the code that a target imports. It reads none until
// asked, and fails once ctx is done. The error is as for [Loader.Load].
func (l *Loader) Dependencies(ctx context.Context, target Target) (*Dependencies, error) {
	g, err := l.newGraph(ctx, target)
	if err != nil {
		return nil, err
	}
	d := newDependencies(ctx, g)
	d.standard = l.standard.get(g.env.GOROOT, func() *Dependencies {
		s := g.setting
		s.modules, s.build, s.platform = &buildList{}, Build{}, s.defaults
		return newDependencies(ctx, &graph{setting: s})
	})
	return d, nil
}

func newDependencies(ctx context.Context, g *graph) *Dependencies {
	g.onDemand = true
	return &Dependencies{ctx: ctx, packages: g, refused: map[string]error{}}
}

// Func implements [ir.Dependencies].
func (d *Dependencies) Func(name string) (*ir.Func, error) {
	fn, err := d.function(name)
	if e, ok := errors.AsType[unavailableError](err); ok && e.cause.namesModule() {
		d.missing.Store(e.cause.Error, true)
	}
	return fn, err
}

func (d *Dependencies) function(name string) (*ir.Func, error) {
	return remember(&d.funcs, name, func() (*ir.Func, error) {
		rest, last := cutLastName(name)
		path, receiver := cutLastName(rest)
		// A path may end in a dot and a name too, as gopkg.in/yaml.v3 does.
		n, decl, methodErr := d.lookup(path, receiver, func(decl *declaration) bool { return methodName(decl.text) == last })
		if decl != nil {
			return d.lower(n, decl)
		}
		if n != nil && n.outline.declarations[receiver] != nil {
			return nil, methodErr
		}
		other, decl, err := d.lookup(rest, last, func(decl *declaration) bool {
			return decl.is(token.FUNC) && methodName(decl.text) == ""
		})
		switch {
		case decl != nil:
			return d.lower(other, decl)
		case other == nil && (n != nil || path != "" && d.packages.modules.nearest(rest) == nil):
			return nil, methodErr
		}
		return nil, err
	})
}

// Var implements [ir.Dependencies].
func (d *Dependencies) Var(name string) (*ir.Func, error) {
	return remember(&d.vars, name, func() (*ir.Func, error) {
		path, last := cutLastName(name)
		n, decl, err := d.lookup(path, last, func(decl *declaration) bool { return decl.declares(token.VAR, last) })
		if decl == nil {
			return nil, err
		}
		return d.lower(n, decl)
	})
}

// Type implements [ir.Dependencies]. Of types that functions declare under one name, it gives the first.
func (d *Dependencies) Type(name string) (*ir.TypeDecl, error) {
	return remember(&d.types, name, func() (*ir.TypeDecl, error) {
		path, last := cutLastName(name)
		n, decl, err := d.lookup(path, last, func(decl *declaration) bool { return decl.declares(token.TYPE, last) })
		if n == nil || err != nil {
			return nil, err
		}
		var lowered *ir.TypeDecl
		err = d.holder(n).check(n, func(c *checker, n *node) (err error) {
			if decl != nil {
				lowered, err = c.namedType(n, decl, last)
			} else {
				lowered, err = c.localType(n, last)
			}
			return err
		})
		return lowered, err
	})
}

// Inits implements [ir.Dependencies]. What a package runs as "var _ = f()" comes first.
func (d *Dependencies) Inits(path string) ([]*ir.Func, error) {
	n, err := d.open(path)
	if n == nil {
		return nil, err
	}
	var variables, funcs []*ir.Func
	for _, init := range n.outline.inits {
		switch fn, err := d.lower(n, init); {
		case err != nil:
			return nil, err
		case fn == nil:
		case init.is(token.FUNC):
			funcs = append(funcs, fn)
		default:
			variables = append(variables, fn)
		}
	}
	return append(variables, funcs...), nil
}

// Module implements [ir.Dependencies]. Both are empty if no module is known to hold the package.
func (d *Dependencies) Module(path string) (module, version string) {
	n := d.packages.node(d.ctx, path)
	if n.module == nil && len(n.files) > 0 {
		return "std", ""
	}
	if m := cmp.Or(n.module, d.packages.modules.nearest(path)); m != nil {
		return m.path, m.selected()
	}
	return "", ""
}

// open returns a dependency with its outline. It returns nil for one of the
// user's packages, and for a name that is no package's.
func (d *Dependencies) open(path string) (*node, error) {
	n, err := d.find(path)
	if n == nil {
		return nil, err
	}
	if d.packages.read(d.ctx, n); d.ctx.Err() != nil {
		return nil, d.ctx.Err()
	}
	return n, nil
}

func (d *Dependencies) find(path string) (*node, error) {
	if path == "" {
		return nil, nil
	}
	g := d.packages
	n := g.node(d.ctx, path)
	if n.users {
		return nil, nil
	}
	if len(n.files) == 0 {
		if m := g.modules.nearest(path); m != nil && m.local != nil && m.local.dir.inRepo || looksStandard(path) && n.faults[0].kind == unprovided {
			return nil, nil
		}
		return nil, d.note(n.unavailable())
	}
	return n, nil
}

// lookup finds a declaration among those that go with a name. The package is nil if it is not open.
func (d *Dependencies) lookup(path, name string, matches func(*declaration) bool) (*node, *declaration, error) {
	n, err := d.open(path)
	if n == nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(n.outline.declarations[name], matches); i >= 0 {
		return n, n.outline.declarations[name][i], nil
	}
	// A method may be declared on an alias, which goes with its type.
	for _, decl := range n.outline.aliases {
		if alias, target := decl.aliased(); target == name {
			others := n.outline.declarations[alias]
			if i := slices.IndexFunc(others, matches); i >= 0 {
				return n, others[i], nil
			}
		}
	}
	switch o := n.outline; {
	case o.oversized != "":
		err = fmt.Errorf("cannot read %s: it is %w", n.fileName(o.oversized), errTooLarge)
	case len(o.unreadable) > 0:
		err = fmt.Errorf("%s: %s", n.fileName(o.unreadable[0].Pos.File), o.unreadable[0].Message)
	}
	return n, nil, err
}

// holder returns who keeps the answers about a package.
func (d *Dependencies) holder(n *node) *Dependencies {
	if n.module == nil {
		return d.standard
	}
	return d
}

// lower returns the code of a function, or of the variables of one line.
func (d *Dependencies) lower(n *node, decl *declaration) (*ir.Func, error) {
	d = d.holder(n)
	return remember(&d.code, decl, func() (fn *ir.Func, err error) {
		err = d.check(n, func(c *checker, n *node) (err error) {
			fn, err = c.code(n, decl)
			return err
		})
		return fn, err
	})
}

// check runs work on the checker's own copy of a package.
func (d *Dependencies) check(n *node, work func(*checker, *node) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.checker == nil {
		d.checker = newChecker(d)
	}
	if d.idle == nil {
		d.idle = time.AfterFunc(idleTime, d.dropChecker)
	}
	defer d.idle.Reset(idleTime)
	c := d.checker
	var err error
	if crash := recovering(func() { err = work(c, c.node(d.ctx, n.path)) }); crash != nil {
		err, c.spoiled = crash, true
	}
	if c.spoiled {
		d.checker = nil
	}
	if err != nil {
		return d.note(fmt.Errorf("cannot read %s: %w", n.fileName(""), err))
	}
	return d.ctx.Err()
}

const idleTime = 2 * time.Second

func (d *Dependencies) dropChecker() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.checker = nil
}

// note remembers an error if the clock caused it, and returns it.
func (d *Dependencies) note(err error) error {
	if errors.Is(err, errTooSlow) {
		d.timeouts.Store(err.Error(), true)
	}
	return err
}

// Failures returns what has kept code from being read so far, and is no problem of loaded: a module that cannot be
// had, or a limit of time. On another machine there would have been an answer, so none may count as a pass.
func (d *Dependencies) Failures(loaded *Result) (failures []finding.Error) {
	for key := range d.missing.Range {
		if failure := key.(finding.Error); !loaded.reported[failure.Message] {
			failures = append(failures, failure)
		}
	}
	missing := slices.Clone(failures)
	for _, from := range []*Dependencies{d, d.standard} {
		for key := range from.timeouts.Range {
			failure := finding.Error{Pos: d.packages.modules.pos, Message: key.(string)}
			if !loaded.reported[failure.Message] && !slices.ContainsFunc(missing, func(f finding.Error) bool { return strings.HasSuffix(failure.Message, f.Message) }) {
				failures = append(failures, failure)
			}
		}
	}
	slices.SortFunc(failures, func(a, b finding.Error) int { return cmp.Or(a.Pos.Compare(b.Pos), cmp.Compare(a.Message, b.Message)) })
	return slices.Compact(failures)
}

// cutLastName cuts a name at its last dot, if that is after the last slash.
func cutLastName(name string) (before, after string) {
	if i := strings.LastIndexAny(name, "./"); i >= 0 && name[i] == '.' {
		return name[:i], name[i+1:]
	}
	return "", name
}
