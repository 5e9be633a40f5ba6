package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

// A connection is one that the program has dialled, accepted or hijacked, or its standard input.
type connection struct {
	// closed is closed by its Close, and cut by a deadline that the shutdown sets.
	closed, cut interp.Chan
	// timed is true if its reads have a deadline.
	timed bool
	// job is set for one that a Busy run has had accepted, and reads counts the reads of it.
	job   *job
	reads int
	held  bool
	// hijacked is true if it was taken from a server, and told if the shutdown has written to it since.
	hijacked, told bool
}

var errEOF = &interp.Error{Name: "io.EOF"}

// connectionOf returns the connection that the call reads, writes or closes, or nil.
func (c *call) connectionOf() *connection {
	for u := range c.streams() {
		state := unknownStateOf(u)
		if state.connection == nil && (u.Callee == "os.Stdin" || known.ActivityOf(u.Callee) == known.Connects) {
			state.connection = &connection{}
		}
		if state.connection != nil {
			return state.connection
		}
	}
	return nil
}

// connected returns the call's results as the parts of conn.
func (c *call) connected(conn *connection) interp.Value {
	results := c.results()
	all, ok := results.(interp.Tuple)
	if !ok {
		all = interp.Tuple{results}
	}
	for _, v := range all {
		if u, ok := v.(*interp.Unknown); ok && !u.Type.IsError() {
			unknownStateOf(u).connection = conn
		}
	}
	return results
}

// useConnection follows what the call does with a connection, and reports true if that answers it.
func (c *call) useConnection(activity known.Activity) (interp.Value, bool) {
	if activity == known.Hijacks && c.job != nil && c.job.request != nil {
		r := c.job.request
		r.hijack, r.connection = c.Site, &connection{hijacked: true}
		return c.connected(r.connection), true
	}
	name := c.name()
	closes, limits := strings.HasPrefix(name, "Close"), name == "SetDeadline" || name == "SetReadDeadline"
	accepted := c.job != nil && c.job.origin == timeline.FromConnection
	if !closes && !limits && !accepted && activity != known.Reads && activity != known.Prints {
		return nil, false
	}
	conn := c.connectionOf()
	switch {
	case limits && strings.HasSuffix(c.Callee, "Listener.SetDeadline"):
		listenerOf(c.recv).timed = true
	case conn == nil:
	case closes:
		c.Close(&conn.closed)
	case limits:
		if conn.timed = true; c.Signalled && !c.AtJob() {
			c.Close(&conn.cut)
		}
	case activity == known.Reads:
		return c.readConnection(conn)
	case conn.job != nil && (activity == known.Prints || c.Goroutine != conn.job.owner && c.recv == nil && c.entry.Role == known.NoRole && !wrapsStream.MatchString(name)):
		c.holdConnection(conn)
	default:
		conn.told = conn.told || activity == known.Prints && c.sawShutdown
	}
	return nil, false
}

// holdConnection makes the first use of an accepted connection last, as a request in flight does.
func (c *call) holdConnection(conn *connection) {
	if !conn.held && c.job == conn.job {
		conn.held = true
		c.hold(&hold{ContextUse: timeline.ContextUse{Site: c.Site, Arg: -1}})
	}
}

// readConnection is a read. An accepted client sends one thing and leaves, and one of a hijacked connection stays silent.
func (c *call) readConnection(conn *connection) (interp.Value, bool) {
	ctx, _ := c.contextArg()
	switch {
	case conn.job != nil:
		c.holdConnection(conn)
		conn.reads++
		return c.readResult(conn.reads <= maxRepeats), true
	case conn.hijacked:
	case conn.timed || c.Signalled || len(c.endlessLoops()) == 0 || ctx != nil:
		return nil, false
	case c.Scenario.Experiment.Kind != timeline.Waking || c.Goroutine == c.Main && len(c.subscriptions) == 0:
		c.ReadsBlindly = true
		return nil, false
	}
	ends := []*interp.Chan{&conn.closed, &conn.cut}
	if ctx != nil {
		ends = append(ends, ctx.done)
	}
	c.blockIn(timeline.OnRead, &interp.Wait{Pos: c.Pos, Cases: interp.Receiving(ends...), Name: c.Text, Internal: true})
	return c.readResult(false), true
}

func (c *call) readResult(ok bool) interp.Value {
	c.BlindOps++
	switch {
	case len(c.sig.Results) == 1 && c.resultType(0).Kind == ir.Bool:
		return interp.Bool(ok)
	case !ok:
		return c.withError(errEOF)
	case slices.ContainsFunc(c.sig.Results, (*ir.Type).IsError):
		for i, arg := range c.args {
			c.overwrite(arg, c.paramType(i))
		}
	}
	return c.results()
}
