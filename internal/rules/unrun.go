package rules

import (
	"slices"

	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/timeline"
)

// unrun returns a call that main can lead to, that matches, and that the path did not make.
func (t *path) unrun(match func(known.Call) bool) (timeline.Call, bool) {
	i := slices.IndexFunc(t.Reachable, func(c timeline.Call) bool { return match(c.Entry) && !t.Ran[c.Pos] })
	if i < 0 {
		return timeline.Call{}, false
	}
	return t.Reachable[i], true
}

// noteUnreached lists a program as skipped if it has a server and no run got to a main one: its silence would mean nothing.
func (in *checker) noteUnreached() {
	paths := slices.DeleteFunc(slices.Clone(in.Paths), func(p *timeline.Path) bool { return p.Scope == timeline.Fragment })
	serves := func(c timeline.Call) bool {
		// A call beside one that serves health or metrics is mostly its twin for TLS.
		beside := func(s *timeline.Server) bool { return s.Serve.Pos.File == c.Pos.File }
		ran := func(p *timeline.Path) bool { return p.Ran[c.Pos] || slices.ContainsFunc(p.MainServers(), beside) }
		return (c.Entry.Role == known.Serve || c.Entry.Role == known.OwnerRun) && !slices.ContainsFunc(paths, ran)
	}
	reached := func(p *timeline.Path) bool { return p.TakesTraffic() || len(p.Losses) > 0 }
	if i := slices.IndexFunc(in.Reachable, serves); i >= 0 && !in.IsLibrary() && !slices.ContainsFunc(paths, reached) {
		c := in.Reachable[i]
		in.skip(c.Pos, "the analysis found no way from "+in.Main.String()+" to "+c.Text+", so that program's shutdown is not checked")
	}
}
