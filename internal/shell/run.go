package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A run is one path through a script.
type run struct {
	*Script
	scope

	reversed map[question]bool // the questions that get their less likely answer
	asked    []question
	contrary bool // every doubt goes the other way, to find the way out of a loop

	trace         []*Command
	kills         []*Command // of processes that are not the script's own
	flow          flow
	status        int
	statusAssumed bool
	changes       int  // counts what could make the next lap of a loop differ
	failed        bool // the script gave up with a status other than 0
	quits         bool
	endless       bool
	blind         bool // it sourced a file that cannot be read
	sourced       []*Source
	sourcedCode   int // counts those of them that are not files of settings
	depth         int
	err           error

	jobs []*job
	stopping
}

// A scope is the state that a subshell gets a copy of.
type scope struct {
	variables     map[string]variable
	shadowed      map[string][]Word // what the locals of the current function hide
	exports       map[string]Word
	functions     map[string]function
	traps         traps
	args          []Word
	file          Word
	dir           string
	errExit       bool
	exportAll     bool
	envIncomplete bool
}

type function struct {
	body   *syntax.Stmt
	source *Source
}

// A flow says why statements are being passed over.
type flow int

const (
	running flow = iota
	breaking
	continuing
	returning
	exiting // the shell, or a subshell, ends
	halted  // nothing more is run
)

// A place is where a statement stands.
type place struct {
	source *Source
	// last is true if nothing can run after it, so that exec would lose nothing.
	last bool
	// bashExecs and ashExecs are true if that shell would exec it by itself.
	bashExecs, ashExecs bool
	tested              bool // its status is looked at, so -e does not apply
	branching           bool // its failure leads to other commands
	piped, subshell     bool
	looped              bool
	job                 *job
	// statement is the one of a list that it is part of, and inCondition is true if an if tests that list.
	statement   *syntax.Stmt
	inCondition bool
	// functions are those that have been called to get here.
	functions []string
	// evalIn and evalOffset are the first argument of the eval that made source.
	evalIn     *Source
	evalOffset int
}

func (p place) followed() place {
	p.last, p.bashExecs, p.ashExecs = false, false, false
	return p
}

func (p place) condition() place {
	p.tested, p.branching = true, true
	return p.followed()
}

func newRun(s *Script, reversed map[question]bool) *run {
	return &run{
		Script:   s,
		reversed: reversed,
		stopping: stopping{signalAt: -1},
		scope: scope{
			variables: map[string]variable{}, functions: map[string]function{},
			args: s.Args, file: s.Name, dir: s.Dir, errExit: s.ErrExit, envIncomplete: s.EnvIncomplete,
		},
	}
}

// start runs the script to its end.
func (r *run) start() *run {
	file, err := r.Source.parse()
	if err != nil {
		r.err = err
		return r
	}
	at := place{source: r.Source, last: true}
	if r.Inline {
		at.bashExecs, at.ashExecs = execsLast(r.Source, file.Stmts)
	}
	r.statements(at, file.Stmts)
	if r.signalled && r.flow != halted {
		r.flow = running
		r.runTrap(at, onExit)
	}
	return r
}

// execsLast says which shells may exec the last command of sh -c, as measured on bash 5.2 and BusyBox 1.35.
func execsLast(source *Source, stmts []*syntax.Stmt) (bash, ash bool) {
	if len(stmts) == 0 {
		return false, false
	}
	last := stmts[len(stmts)-1]
	// Each looks for the end of its input, which bash still sees behind one newline.
	_, after, endsLine := strings.Cut(source.Text[min(int(last.End().Offset()), len(source.Text)):], "\n")
	bash, ash = after == "", !endsLine
	if len(stmts) > 1 {
		// Within a line, bash looks only at a plain command that follows a semicolon.
		before := stmts[len(stmts)-2]
		_, plain := last.Cmd.(*syntax.CallExpr)
		bash = bash && (before.End().Line() < last.Pos().Line() || plain && !before.Background)
	}
	return bash, ash
}

func (r *run) spend(at place, steps int) bool {
	if r.err == nil && !r.Budget.Spend(steps) {
		r.err = &Error{at.source.start, ErrSteps.Error()}
	}
	return r.err == nil
}

func (r *run) enter(at place) bool {
	if r.err == nil && r.depth >= MaxDepth {
		r.err = &Error{at.source.start, "the script cannot be followed: " + errTooDeep.Error()}
	}
	if !r.spend(at, 1) {
		return false
	}
	r.depth++
	return true
}

func (r *run) leave() { r.depth-- }

func (r *run) going() bool { return r.flow == running && r.err == nil }

func (r *run) succeed(yes bool) {
	r.status, r.statusAssumed = 1, false
	if yes {
		r.status = 0
	}
}

func (r *run) statements(at place, stmts []*syntax.Stmt) {
	for i, stmt := range stmts {
		if !r.going() {
			return
		}
		here := at
		if i+1 < len(stmts) {
			here = at.followed()
			here.last = isPlainExit(at.source, stmts[i+1]) && !at.subshell
		}
		here.statement, here.inCondition = stmt, at.tested
		r.statement(here, stmt)
	}
}

func isPlainExit(source *Source, stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "exit" {
		return false
	}
	return len(call.Args) == 1 || strings.Trim(source.slice(call.Args[1]), `"`) == "$?"
}

func (r *run) statement(at place, stmt *syntax.Stmt) {
	if !r.going() || !r.enter(at) {
		return
	}
	defer r.leave()
	if stmt.Negated {
		at.tested = true
		at = at.followed()
	}
	if len(stmt.Redirs) > 0 {
		at.bashExecs = false
	}
	if stmt.Background {
		at = at.followed()
		at.job = r.newJob(stmt)
		r.inSubshell(at, func() { r.command(at, stmt) })
		r.succeed(true)
		return
	}
	r.command(at, stmt)
	if stmt.Negated {
		r.succeed(r.status != 0)
	}
}

func (r *run) inSubshell(at place, body func()) {
	if !r.spend(at, len(r.variables)+len(r.functions)) {
		return
	}
	outer, failed, quits, endless := r.scope, r.failed, r.quits, r.endless
	r.variables, r.functions, r.shadowed = maps.Clone(r.variables), maps.Clone(r.functions), nil
	body()
	r.scope, r.failed, r.quits = outer, failed, quits
	if at.job != nil {
		r.flow, r.endless = running, endless
	} else if r.flow != halted {
		r.flow = running
	}
}

func (r *run) command(at place, stmt *syntax.Stmt) {
	inside := at
	inside.bashExecs = false
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		r.call(at, stmt, cmd)
		if r.signalled && r.errExit && r.status != 0 && !at.tested && r.going() {
			r.flow, r.errExited = exiting, true
		}
	case *syntax.BinaryCmd:
		r.binary(at, cmd)
	case *syntax.Block:
		r.statements(inside, cmd.Stmts)
	case *syntax.Subshell:
		inside.subshell, inside.last = true, false
		r.inSubshell(at, func() { r.statements(inside, cmd.Stmts) })
	case *syntax.IfClause:
		r.ifClause(inside, cmd)
	case *syntax.CaseClause:
		r.caseClause(inside, cmd)
	case *syntax.WhileClause:
		r.whileClause(at.followed(), cmd)
	case *syntax.ForClause:
		r.forClause(at.followed(), cmd)
	case *syntax.FuncDecl:
		if cmd.Name != nil {
			r.functions[cmd.Name.Value] = function{cmd.Body, at.source}
		}
	case *syntax.DeclClause:
		r.declare(at, cmd)
		r.succeed(true)
	case *syntax.TestClause:
		r.succeed(r.decide(at.source.slice(cmd), r.extendedTest(at, cmd.X)))
	case *syntax.ArithmCmd:
		w := r.arithmetic(at, cmd.X)
		r.succeed(r.decide(at.source.slice(cmd), answer{w.Text != "0" && !w.Unknown, doubtOf(w)}))
	case *syntax.LetClause:
		for _, expr := range cmd.Exprs {
			r.arithmetic(at, expr)
		}
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			r.statement(at.followed(), cmd.Stmt)
		}
	}
}

func (r *run) binary(at place, cmd *syntax.BinaryCmd) {
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		at = at.followed()
		at.piped = true
		r.inSubshell(at, func() { r.statement(at, cmd.X) })
		r.inSubshell(at, func() { r.statement(at, cmd.Y) })
		return
	}
	// A chain leans left, and may be far longer than statements may nest.
	chain := []*syntax.BinaryCmd{cmd}
	for {
		x := chain[len(chain)-1].X
		next, ok := x.Cmd.(*syntax.BinaryCmd)
		if !ok || x.Negated || next.Op != syntax.AndStmt && next.Op != syntax.OrStmt {
			break
		}
		chain = append(chain, next)
	}
	r.spend(at, len(chain))
	slices.Reverse(chain)
	before := func(link *syntax.BinaryCmd) place {
		here := at.condition()
		here.branching = at.branching || link.Op == syntax.OrStmt
		return here
	}
	r.statement(before(chain[0]), chain[0].X)
	for i, link := range chain {
		here := at
		if i+1 < len(chain) {
			here = before(chain[i+1])
		}
		if (r.status == 0) == (link.Op == syntax.AndStmt) {
			r.statement(here, link.Y)
		}
	}
}

func (r *run) ifClause(at place, clause *syntax.IfClause) {
	for ; clause != nil && r.going(); clause = clause.Else {
		r.statements(at.condition(), clause.Cond)
		if len(clause.Cond) == 0 || r.status == 0 {
			r.statements(at, clause.Then)
			return
		}
	}
	if r.going() {
		r.succeed(true)
	}
}

func (r *run) caseClause(at place, clause *syntax.CaseClause) {
	subject := r.value(at, clause.Word, joining)
	fallen := false
	for _, item := range clause.Items {
		var matches answer
		text := at.source.slice(clause.Word)
		for _, pat := range item.Patterns {
			matches = matches.or(r.match(at, subject, pat))
		}
		if len(item.Patterns) > 0 {
			text += " in " + at.source.slice(item.Patterns[0])
		}
		if !fallen && !r.decide(text, matches) {
			continue
		}
		if item.Op == syntax.Break {
			r.statements(at, item.Stmts)
			return
		}
		r.statements(at.followed(), item.Stmts)
		fallen = item.Op == syntax.Fallthrough
	}
}

// lap runs the body of a loop, and reports whether the loop goes on.
func (r *run) lap(at place, body []*syntax.Stmt) bool {
	r.statements(at, body)
	switch r.flow {
	case breaking:
		r.flow = running
		return false
	case continuing:
		r.flow = running
	}
	return r.going()
}

func (r *run) whileClause(at place, loop *syntax.WhileClause) {
	at.looped = true
	contrary := r.contrary
	defer func() { r.contrary = contrary }()
	for lap := range maxLaps {
		asked, changes := len(r.asked), r.changes
		r.statements(at.condition(), loop.Cond)
		inDoubt := len(r.asked) > asked
		r.unsure = r.unsure || inDoubt && r.signalled // it may be waiting for the service to end
		if !r.going() {
			return
		}
		// A condition in doubt, as in a wait for a database, holds once at most.
		if (r.status == 0) == loop.Until || inDoubt && lap > 0 {
			r.succeed(true)
			return
		}
		r.contrary = contrary != (lap == 1 && !r.signalled)
		if !r.lap(at, loop.Do) {
			return
		}
		r.contrary = contrary
		if lap > 0 && r.changes == changes {
			r.flow, r.endless = halted, true
			return
		}
	}
	if len(loop.Cond) > 0 && !strings.ContainsAny(at.source.slice(loop.Cond[0]), "$(") {
		r.flow, r.endless = halted, true
	}
}

func (r *run) forClause(at place, loop *syntax.ForClause) {
	iter, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		at.looped = true
		r.lap(at, loop.Do)
		return
	}
	items := r.args
	if iter.InPos.IsValid() {
		items = present(r.fields(at, iter.Items))
	}
	for _, item := range items[:min(len(items), maxLaps)] {
		if iter.InPos.IsValid() && strings.ContainsAny(item.Text, "*?{") {
			item.Unknown = true
		}
		at.looped = at.looped || item.Unknown
		r.set(iter.Name.Value, item)
		asked, ran := len(r.asked), len(r.trace)
		goesOn := r.lap(at, loop.Do)
		// With a condition in doubt, as in a poll, the list is only the most laps that there can be.
		for _, c := range r.trace[ran:] {
			c.Repeated = c.Repeated || len(r.asked) > asked
		}
		if !goesOn {
			return
		}
	}
}
