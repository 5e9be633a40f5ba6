package check

import (
	"path"
	"slices"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gofix"
	"github.com/gracelint/gracelint/internal/ir"
)

// addGoFixes turns the findings' requests into edits.
func (r *run) addGoFixes(findings []finding.Finding) {
	fixer, waits := gofix.New(r.fsys), r.requestedWaits()
	for i, f := range findings {
		if f.Request.Kind == 0 {
			continue
		}
		r.do("preparing the fix for "+f.Pos.String(), func() error {
			request, room := f.Request, gofix.Unlinked
			if w := waits[request]; w != nil {
				if !w.suitsAll() {
					return nil
				}
				request.Shared, room = w.shared, w.room()
			}
			findings[i].Fix = fixer.Fix(request, room)
			return nil
		})
	}
}

// A requestedWait is a fix that changes how long a call may wait, in code that several programs may run.
type requestedWait struct {
	// rooms has, for each program that asks for it, how long it may be.
	rooms map[*program]time.Duration
	// users are the programs that can reach the call.
	users []*program
	// shared is true if one of them calls the function from several places.
	shared bool
}

func (w *requestedWait) room() time.Duration {
	room := gofix.Unlinked
	for _, own := range w.rooms {
		room = min(room, own)
	}
	return room
}

// suitsAll reports whether each user has the fault too, and would get no longer a wait by itself.
func (w *requestedWait) suitsAll() bool {
	wait := gofix.Wait(w.room())
	return !slices.ContainsFunc(w.users, func(p *program) bool {
		own, asks := w.rooms[p]
		return !asks || gofix.Wait(own) > wait
	})
}

// requestedWaits shares each program's room among its new waits, so that together they fit its grace periods.
func (r *run) requestedWaits() map[finding.FixRequest]*requestedWait {
	waits := map[finding.FixRequest]*requestedWait{}
	for _, p := range r.code.programs {
		added := map[finding.FixRequest]bool{}
		for _, f := range p.report.Findings {
			if f.Request.Kind.AddsWait() {
				added[f.Request] = true
			}
		}
		room, linked := r.joined.Room[p.Program]
		if room /= time.Duration(max(len(added), 1)); !linked {
			room = gofix.Unlinked
		}
		for request := range added {
			if waits[request] == nil {
				waits[request] = &requestedWait{rooms: map[*program]time.Duration{}}
			}
			waits[request].rooms[p] = room
		}
	}
	if len(waits) > 0 {
		r.findUsers(waits)
	}
	return waits
}

func (r *run) findUsers(waits map[finding.FixRequest]*requestedWait) {
	byFile := map[string][]finding.FixRequest{}
	for request := range waits {
		byFile[request.Pos.File] = append(byFile[request.Pos.File], request)
	}
	packages := map[string]*ir.Package{}
	for _, t := range r.code.targets {
		for _, p := range t.packages {
			packages[p.importPath] = p.lowered
		}
	}
	for _, p := range r.code.programs {
		for fn, mentions := range reachable(p.ImportPath, packages) {
			for _, request := range byFile[fn.Pos.File] {
				if w := waits[request]; fn.Pos.Compare(request.Pos) <= 0 && request.Pos.Compare(fn.End) <= 0 {
					w.users, w.shared = append(w.users, p), w.shared || mentions > 1
				}
			}
		}
	}
}

// reachable returns the user's functions that a program can call, with the number of places that name
// each. It errs toward too many: a call through an interface reaches every method of that name.
func reachable(main string, packages map[string]*ir.Package) map[*ir.Func]int {
	var queue []*ir.Func
	byName, imported := map[string][]*ir.Func{}, map[string]bool{}
	var add func(importPath string)
	add = func(importPath string) {
		pkg := packages[importPath]
		if pkg == nil || imported[importPath] {
			return
		}
		imported[importPath], queue = true, append(queue, pkg.Init)
		for _, fn := range pkg.Funcs {
			byName[fn.Name] = append(byName[fn.Name], fn)
			if fn.Receiver != nil {
				method := path.Ext(fn.Name)
				byName[method] = append(byName[method], fn)
			}
		}
		for _, next := range pkg.Imports {
			add(next)
		}
	}
	add(main)

	mentions := map[*ir.Func]int{}
	reach := func(name string) {
		for _, fn := range byName[name] {
			if mentions[fn]++; mentions[fn] == 1 {
				queue = append(queue, fn)
			}
		}
	}
	reach(main + ".main")
	for ; len(queue) > 0; queue = queue[1:] {
		if queue[0] == nil || queue[0].Body == nil {
			continue
		}
		ir.Inspect(queue[0].Body, func(n ir.Node) bool {
			switch n := n.(type) {
			case *ir.FuncRef:
				reach(n.Name)
			case *ir.MethodRef:
				if n.Dynamic {
					reach("." + n.Name)
				} else {
					reach(n.Func)
				}
			}
			return true
		})
	}
	return mentions
}
