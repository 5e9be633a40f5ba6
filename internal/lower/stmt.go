package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"slices"

	"github.com/gracelint/gracelint/internal/ir"
)

func (l *lowerer) block(list []ast.Stmt) *ir.Block {
	b := &ir.Block{}
	for _, s := range list {
		l.stmt(b, s, "")
	}
	return b
}

// stmt appends s to b. Variables have slots, not scopes, so nested blocks are flattened.
func (l *lowerer) stmt(b *ir.Block, s ast.Stmt, label string) {
	add := func(s ir.Stmt) { b.List = append(b.List, s) }
	switch s := s.(type) {
	case *ast.BlockStmt:
		b.List = append(b.List, l.block(s.List).List...)
	case *ast.LabeledStmt:
		add(&ir.Label{Name: s.Label.Name})
		l.stmt(b, s.Stmt, s.Label.Name)
	case *ast.ExprStmt:
		add(&ir.Do{X: l.effect(s.X)})
	case *ast.DeclStmt:
		l.declaration(b, s)
	case *ast.AssignStmt:
		add(l.assign(s))
	case *ast.IncDecStmt:
		op := map[token.Token]token.Token{token.INC: token.ADD, token.DEC: token.SUB}[s.Tok]
		add(l.update(s.X, op, &ir.Const{Kind: ir.Int, Int: 1}))
	case *ast.SendStmt:
		add(l.send(s))
	case *ast.GoStmt:
		if call, ok := l.effect(s.Call).(*ir.Call); ok {
			add(&ir.Go{Call: call, Pos: l.pos(s.Pos())})
		} else {
			add(&ir.Do{X: l.effect(s.Call)})
		}
	case *ast.DeferStmt:
		add(&ir.Defer{Call: l.effect(s.Call)})
	case *ast.ReturnStmt:
		add(l.returns(s))
	case *ast.BranchStmt:
		if s.Tok != token.FALLTHROUGH {
			branch := &ir.Branch{Op: s.Tok}
			if s.Label != nil {
				branch.Label = s.Label.Name
			}
			add(branch)
		}
	case *ast.IfStmt:
		l.stmt(b, s.Init, "")
		add(&ir.If{Cond: l.expr(s.Cond), Then: l.block(s.Body.List), Else: l.block([]ast.Stmt{s.Else}), Pos: l.pos(s.Pos())})
	case *ast.SwitchStmt:
		l.stmt(b, s.Init, "")
		add(l.valueSwitch(s, label))
	case *ast.TypeSwitchStmt:
		l.stmt(b, s.Init, "")
		add(l.typeSwitch(s, label))
	case *ast.SelectStmt:
		add(l.selects(s, label))
	case *ast.ForStmt:
		add(l.loop(b, s, label))
	case *ast.RangeStmt:
		add(l.ranges(b, s, label))
	}
}

// effect lowers an expression whose value is dropped.
func (l *lowerer) effect(e ast.Expr) ir.Expr {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok {
		return l.call(call, 0)
	}
	return l.expr(e)
}

func (l *lowerer) declaration(b *ir.Block, s *ast.DeclStmt) {
	decl, ok := s.Decl.(*ast.GenDecl)
	if !ok || decl.Tok != token.VAR {
		return
	}
	for _, spec := range decl.Specs {
		if spec, ok := spec.(*ast.ValueSpec); ok {
			b.List = append(b.List, l.valueSpec(spec))
		}
	}
}

func (l *lowerer) valueSpec(spec *ast.ValueSpec) ir.Stmt {
	names := make([]ast.Expr, len(spec.Names))
	for i, name := range spec.Names {
		names[i] = name
	}
	assign := l.assignment(names, spec.Values)
	if len(spec.Values) == 0 {
		for _, name := range names {
			assign.Right = append(assign.Right, &ir.Zero{Type: l.valueType(name)})
		}
	}
	return assign
}

func (l *lowerer) assign(s *ast.AssignStmt) ir.Stmt {
	if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
		return l.assignment(s.Lhs, s.Rhs)
	}
	// The assignment operators are declared in the order of the binary ones.
	return l.update(s.Lhs[0], s.Tok-token.ADD_ASSIGN+token.ADD, l.expr(s.Rhs[0]))
}

// update lowers "place op= by". The operands of place are evaluated once.
func (l *lowerer) update(place ast.Expr, op token.Token, by ir.Expr) ir.Stmt {
	before := &ir.Block{}
	target := l.expr(place)
	l.hoistCalls(before, target)
	update := &ir.Assign{Left: []ir.Expr{target}, Right: []ir.Expr{&ir.Binary{Op: op, X: target, Y: by, Type: l.valueType(place)}}}
	if len(before.List) == 0 {
		return update
	}
	before.List = append(before.List, update)
	return before
}

// hoistCalls moves the calls and receives among a place's operands into temporaries.
func (l *lowerer) hoistCalls(b *ir.Block, place ir.Expr) {
	hoist := func(operand *ir.Expr) {
		switch (*operand).(type) {
		case *ir.Local, *ir.Global, *ir.Const:
		case *ir.Index, *ir.FieldRef, *ir.Deref:
			l.hoistCalls(b, *operand)
		default:
			slot := l.fn.declare(nil)
			b.List = append(b.List, &ir.Assign{Left: []ir.Expr{&ir.Local{Slot: slot, Fresh: true}}, Right: []ir.Expr{*operand}})
			*operand = &ir.Local{Slot: slot}
		}
	}
	switch place := place.(type) {
	case *ir.Index:
		hoist(&place.X)
		hoist(&place.Key)
	case *ir.FieldRef:
		hoist(&place.X)
	case *ir.Deref:
		hoist(&place.X)
	}
}

func (l *lowerer) assignment(left, right []ast.Expr) *ir.Assign {
	to := make([]types.Type, len(left))
	for i, e := range left {
		to[i] = l.Info.TypeOf(e)
	}
	assign := &ir.Assign{Right: l.values(right, to)}
	for _, e := range left {
		assign.Left = append(assign.Left, l.place(e))
	}
	return assign
}

// place lowers the left side of an assignment, and declares what that defines.
func (l *lowerer) place(e ast.Expr) ir.Expr {
	id, ok := e.(*ast.Ident)
	if !ok {
		return l.expr(e)
	}
	if id.Name == "_" {
		return &ir.Blank{}
	}
	if obj := l.Info.Defs[id]; obj != nil && obj.Parent() != l.Types.Scope() {
		return &ir.Local{Slot: l.fn.declare(obj), Fresh: true}
	}
	return l.expr(id)
}

func (l *lowerer) send(s *ast.SendStmt) *ir.Send {
	var elem types.Type
	if ch, ok := l.typeOf(s.Chan).Underlying().(*types.Chan); ok {
		elem = ch.Elem()
	}
	return &ir.Send{Chan: l.expr(s.Chan), Value: l.assigned(s.Value, elem), Pos: l.pos(s.Pos())}
}

func (l *lowerer) returns(s *ast.ReturnStmt) ir.Stmt {
	var to []types.Type
	for v := range l.fn.results.Variables() {
		to = append(to, v.Type())
	}
	return &ir.Return{
		Values:       l.values(s.Results, to),
		ReturnsError: len(to) > 0 && l.typ(to[len(to)-1]).IsError(),
		Pos:          l.pos(s.Pos()),
	}
}

func (l *lowerer) valueSwitch(s *ast.SwitchStmt, label string) ir.Stmt {
	lowered := &ir.Switch{Label: label, Tag: l.expr(s.Tag), Pos: l.pos(s.Pos())}
	if s.Tag == nil {
		lowered.Tag = &ir.Const{Kind: ir.Bool, Int: 1}
	}
	lowered.Cases = l.cases(s.Body, func(clause *ast.CaseClause) *ir.Case {
		return &ir.Case{Values: l.exprs(clause.List)}
	})
	return lowered
}

func (l *lowerer) typeSwitch(s *ast.TypeSwitchStmt, label string) ir.Stmt {
	lowered := &ir.Switch{Label: label, Tag: &ir.Opaque{Type: invalid}, Pos: l.pos(s.Pos())}
	for n := range ast.Preorder(s.Assign) {
		if assert, ok := n.(*ast.TypeAssertExpr); ok && assert.Type == nil {
			lowered.Tag = l.expr(assert.X)
			break
		}
	}
	lowered.Cases = l.cases(s.Body, func(clause *ast.CaseClause) *ir.Case {
		c := &ir.Case{}
		for _, e := range clause.List {
			if l.Info.Types[e].IsNil() {
				c.Values = append(c.Values, l.expr(e))
			} else {
				c.Types = append(c.Types, l.valueType(e))
			}
		}
		if obj := l.Info.Implicits[clause]; obj != nil {
			c.Bind = &ir.Local{Slot: l.fn.declare(obj), Fresh: true}
		}
		return c
	})
	return lowered
}

// cases lowers the clauses of a switch, with the default last.
func (l *lowerer) cases(body *ast.BlockStmt, head func(*ast.CaseClause) *ir.Case) []*ir.Case {
	var clauses []*ast.CaseClause
	tested := 0
	for _, s := range body.List {
		if clause, ok := s.(*ast.CaseClause); ok {
			clauses = append(clauses, clause)
			if clause.List != nil {
				tested++
			}
		}
	}
	cases := make([]*ir.Case, tested+1)
	cases[tested] = &ir.Case{Body: &ir.Block{}, Next: -1}
	var fallsThrough *ir.Case
	next := 0
	for _, clause := range clauses {
		index := tested
		if clause.List != nil {
			index = next
			next++
		}
		c := head(clause)
		c.Body, c.Next = l.block(clause.Body), -1
		cases[index] = c
		if fallsThrough != nil {
			fallsThrough.Next, fallsThrough = index, nil
		}
		if n := len(clause.Body); n > 0 {
			if branch, ok := clause.Body[n-1].(*ast.BranchStmt); ok && branch.Tok == token.FALLTHROUGH {
				fallsThrough = c
			}
		}
	}
	return cases
}

func (l *lowerer) selects(s *ast.SelectStmt, label string) ir.Stmt {
	lowered := &ir.Select{Label: label, Pos: l.pos(s.Pos())}
	for _, s := range s.Body.List {
		comm, ok := s.(*ast.CommClause)
		if !ok {
			continue
		}
		if comm.Comm == nil {
			lowered.Default = l.block(comm.Body)
			continue
		}
		clause := &ir.Clause{Chan: &ir.Opaque{Type: invalid}, Type: invalid, Pos: l.pos(comm.Comm.Pos())}
		var received ir.Expr
		switch op := comm.Comm.(type) {
		case *ast.SendStmt:
			send := l.send(op)
			clause.Chan, clause.Value = send.Chan, send.Value
		case *ast.ExprStmt:
			received = l.expr(op.X)
		case *ast.AssignStmt:
			assign := l.assignment(op.Lhs, op.Rhs)
			received, clause.Left = assign.Right[0], assign.Left
		}
		if recv, ok := received.(*ir.Recv); ok {
			clause.Chan, clause.Type = recv.X, recv.Type
		}
		clause.Body = l.block(comm.Body)
		lowered.Clauses = append(lowered.Clauses, clause)
	}
	return lowered
}

func (l *lowerer) loop(b *ir.Block, s *ast.ForStmt, label string) ir.Stmt {
	loop := &ir.For{Label: label, Pos: l.pos(s.Pos())}
	for _, init := range l.block([]ast.Stmt{s.Init}).List {
		b.List = append(b.List, init)
		if assign, ok := init.(*ir.Assign); ok {
			for _, left := range assign.Left {
				if local, ok := left.(*ir.Local); ok && local.Fresh && !l.sharesLoopVariables(s) {
					loop.Vars = append(loop.Vars, local.Slot)
				}
			}
		}
	}
	loop.Cond = l.expr(s.Cond)
	if s.Post != nil {
		loop.Post = l.block([]ast.Stmt{s.Post})
	}
	loop.Body = l.block(s.Body.List)
	return loop
}

// sharesLoopVariables reports whether all laps of the loop have the same variables, as before Go 1.22.
func (l *lowerer) sharesLoopVariables(loop ast.Stmt) bool {
	i := slices.IndexFunc(l.Files, func(file *ast.File) bool { return file.FileStart <= loop.Pos() && loop.Pos() <= file.FileEnd })
	if i < 0 {
		return false
	}
	language := l.Info.FileVersions[l.Files[i]]
	return version.IsValid(language) && version.Compare(language, "go1.22") < 0
}

func (l *lowerer) ranges(b *ir.Block, s *ast.RangeStmt, label string) ir.Stmt {
	loop := &ir.Range{Label: label, X: l.expr(s.X), Over: l.valueType(s.X).Kind, KeyType: invalid, ValueType: invalid, Pos: l.pos(s.Pos())}
	if s.Key != nil {
		loop.Key, loop.KeyType = l.place(s.Key), l.valueType(s.Key)
	}
	if s.Value != nil {
		loop.Value, loop.ValueType = l.place(s.Value), l.valueType(s.Value)
	}
	for _, variable := range []ir.Expr{loop.Key, loop.Value} {
		if local, ok := variable.(*ir.Local); ok && local.Fresh && l.sharesLoopVariables(s) {
			b.List = append(b.List, &ir.Assign{Left: []ir.Expr{&ir.Local{Slot: local.Slot, Fresh: true}}, Right: []ir.Expr{&ir.Opaque{Type: invalid}}})
			local.Fresh = false
		}
	}
	loop.Body = l.block(s.Body.List)
	return loop
}
