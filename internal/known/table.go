package known

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// A Role is what a call does.
type Role int

// The roles, named after the fields of Library and of its parts.
const (
	NoRole Role = iota
	Serve
	Drain
	Stop
	Open
	Close
	AsyncClose
	Flush
	Buffer
	Exit
	ExitOnError
	ExitChain
	Panic
	Signal
	Receive
	Poll
	Deliver
	Cancel
	Subscribe
	Session
	Ack
	Write
	CallBack
	OwnerRun
	OwnerStart
	OwnerStop
	OwnerAdd
	Load
	Notify
	Wait
	Harmless
)

// A Call is one entry of the table. The part of the library that its role belongs to is set.
type Call struct {
	Pattern  string
	Role     Role
	Server   *Server
	Resource *Resource
	Owner    *Owner
	Loader   *Loader
}

// Calls lists the library's entries. Of those that match a call, the first counts.
func (l Library) Calls() []Call {
	var calls []Call
	add := func(part Call, role Role, prefix string, patterns []string) {
		for _, pattern := range patterns {
			part.Role, part.Pattern = role, prefix+pattern
			if (role == Close || role == Flush) && !strings.Contains(pattern, ".") {
				// These are always methods, so their type may be left out.
				part.Pattern = "*." + pattern
			}
			calls = append(calls, part)
		}
	}
	for i := range l.Servers {
		s := &l.Servers[i]
		prefix := strings.TrimPrefix(s.Type+".", ".")
		add(Call{Server: s}, Serve, prefix, s.Serve)
		add(Call{Server: s}, Drain, prefix, s.Drain)
		add(Call{Server: s}, Stop, prefix, s.Stop)
	}
	for i := range l.Resources {
		r := &l.Resources[i]
		add(Call{Resource: r}, Open, "", r.Open)
		add(Call{Resource: r}, Close, "", r.Close)
		add(Call{Resource: r}, AsyncClose, "", r.AsyncClose)
		add(Call{Resource: r}, Flush, "", r.Flush)
		add(Call{Resource: r}, Buffer, "", r.Buffers)
	}
	for i := range l.Owners {
		o := &l.Owners[i]
		add(Call{Owner: o}, OwnerRun, "", o.Run)
		add(Call{Owner: o}, OwnerStart, "", o.Start)
		add(Call{Owner: o}, OwnerStop, "", o.Stop)
		add(Call{Owner: o}, OwnerAdd, "", o.Adds)
	}
	for i := range l.Loaders {
		add(Call{Loader: &l.Loaders[i]}, Load, "", l.Loaders[i].Calls)
	}
	for role, patterns := range [][]string{
		Exit: l.Exits, ExitOnError: l.ExitsOnError, ExitChain: l.ExitChains, Panic: l.Panics, Signal: l.Signals,
		Receive: l.Receives, Poll: l.Polls, Deliver: l.Deliveries, Cancel: l.Cancels, Subscribe: l.Subscribes,
		Session: l.Sessions, Ack: l.Acks, Write: l.Writes, CallBack: l.CallsBack, Notify: l.Notifies, Wait: l.Waits,
		Harmless: l.Harmless,
	} {
		add(Call{}, Role(role), "", patterns)
	}
	return calls
}

// Matches reports whether the entry covers name, which is "Func" or "Type.Method".
func (c Call) Matches(name string) bool {
	if c.Pattern == "*" {
		return true
	}
	// With slashes for dots, a * stays within one name.
	ok, _ := path.Match(strings.ReplaceAll(c.Pattern, ".", "/"), strings.ReplaceAll(name, ".", "/"))
	return ok
}

// A Table answers questions about full names. It is safe for concurrent use.
type Table struct {
	byPackage map[string][]*indexed
	literals  map[string]*Resource
	servers   map[string]*Server
	answers   sync.Map // full name → Call
}

type indexed struct {
	side, source, unread bool
	calls                []Call
}

// NewTable returns the built-in table, with a team's own libraries ahead of it.
func NewTable(own []Library) *Table {
	t := &Table{byPackage: map[string][]*indexed{}, literals: map[string]*Resource{}, servers: map[string]*Server{}}
	for _, l := range slices.Concat(own, Libraries()) {
		entry := &indexed{side: l.Side, source: l.Source, unread: l.Unread, calls: l.Calls()}
		for _, pkg := range l.Packages {
			t.byPackage[pkg] = append(t.byPackage[pkg], entry)
			if plain := Unversioned(pkg); plain != pkg && !l.Source {
				t.byPackage[plain] = append(t.byPackage[plain], entry)
			}
			for i, r := range l.Resources {
				if r.Literal != "" {
					t.literals[Unversioned(pkg)+"."+r.Literal] = &l.Resources[i]
				}
			}
			for i, s := range l.Servers {
				t.servers[Unversioned(pkg)+"."+s.Type] = &l.Servers[i]
			}
		}
	}
	return t
}

// Unversioned removes the major version from an import path or a full name.
func Unversioned(name string) string {
	for from := 0; ; {
		i := strings.Index(name[from:], "/v")
		if i < 0 {
			return name
		}
		start, after := from+i, name[from+i+len("/v"):]
		rest := strings.TrimLeft(after, "0123456789")
		if len(rest) < len(after) && (rest == "" || rest[0] == '/' || rest[0] == '.') {
			name = name[:start] + rest
		}
		from = min(start+1, len(name))
	}
}

// Lookup returns the entry for a full name, or one with NoRole.
func (t *Table) Lookup(name string) Call {
	if answer, ok := t.answers.Load(name); ok {
		call, _ := answer.(Call)
		return call
	}
	var found Call
	t.libraries(name, func(l *indexed, rest string) bool {
		i := slices.IndexFunc(l.calls, func(c Call) bool { return c.Matches(rest) })
		if i >= 0 {
			found = l.calls[i]
		}
		return i >= 0
	})
	t.answers.Store(name, found)
	return found
}

// IsSide reports whether a full name belongs to a library of metrics, profile or health handlers.
func (t *Table) IsSide(name string) bool {
	return t.libraries(name, func(l *indexed, _ string) bool { return l.side })
}

// IsUnread reports whether a package's source is never run.
func (t *Table) IsUnread(importPath string) bool {
	return t.libraries(importPath+".Name", func(l *indexed, _ string) bool { return l.unread })
}

// Literal returns the resource that a literal of the named type opens, or nil.
func (t *Table) Literal(typeName string) *Resource { return t.literals[Unversioned(typeName)] }

// ServerType returns the server that the named type is, or nil.
func (t *Table) ServerType(typeName string) *Server {
	server := t.servers[Unversioned(typeName)]
	if server != nil && t.isSource(typeName[:strings.LastIndexByte(typeName, '.')]) {
		return nil
	}
	return server
}

func (t *Table) isSource(importPath string) bool {
	return slices.ContainsFunc(t.byPackage[importPath], func(l *indexed) bool { return l.source })
}

// libraries calls match for each library that name may be in, the closest first, until it returns true.
func (t *Table) libraries(name string, match func(l *indexed, rest string) bool) bool {
	in := func(key, rest string) bool {
		return slices.ContainsFunc(t.byPackage[key], func(l *indexed) bool { return match(l, rest) })
	}
	// A package's last element may hold dots too, so try both "Func" and "Type.Method".
	var splits []int
	for dot := strings.LastIndexByte(name, '.'); dot > strings.LastIndexByte(name, '/') && len(splits) < 2; dot = strings.LastIndexByte(name[:dot], '.') {
		splits = append(splits, dot)
	}
	for _, dot := range splits {
		if in(name[:dot], name[dot+1:]) {
			return true
		}
		if t.isSource(name[:dot]) {
			return false
		}
		if in(Unversioned(name[:dot]), name[dot+1:]) {
			return true
		}
	}
	for _, dot := range splits {
		for dir := Unversioned(name[:dot]); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if in(dir+"/...", name[dot+1:]) {
				return true
			}
		}
	}
	return false
}

// Libraries returns the built-in table.
func Libraries() []Library {
	return slices.Concat(standard, servers, owners, controlFlow, loggers, stores, brokers, telemetry, settings)
}

func list(names ...string) []string { return names }

// TakesSigterm reports whether the call subscribes to SIGTERM whatever its arguments are.
func (c Call) TakesSigterm() bool {
	return c.Role == Signal || c.Role == OwnerRun && len(c.Owner.Signals) > 0
}

// Covers reports whether one of a library's packages, as it is written in the table, stands for an import path.
func Covers(pattern, importPath string) bool {
	importPath = Unversioned(importPath)
	if root, below := strings.CutSuffix(pattern, "/..."); below {
		return strings.HasPrefix(importPath+"/", Unversioned(root)+"/")
	}
	return importPath == Unversioned(pattern)
}

// Describes returns the entries of a package that are not merely harmless. Where there are any, the table stands for its source.
func (t *Table) Describes(importPath string) []Call {
	var calls []Call
	t.libraries(importPath+".Name", func(l *indexed, rest string) bool {
		for _, c := range l.calls {
			if rest == "Name" && c.Role != Harmless {
				calls = append(calls, c)
			}
		}
		return false
	})
	return calls
}
