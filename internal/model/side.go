package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
)

var (
	sideWord    = regexp.MustCompile(`^_*(metrics|health(y|z|[-_]?check)?|ready[z]?|readiness|live[z]?|liveness|alive|startup[z]?|pprof|debug|prometheus)$`)
	neutralWord = regexp.MustCompile(`^(|-|_|api|v\d+|internal|actuator|probes?|ping|status|version|favicon\.ico|robots\.txt)$`)
	// A path that ends in one of these is where an application is mounted.
	mountWord = regexp.MustCompile(`^(api|v\d+|internal)$`)
	// linksToSide is the text of a page that only shows the way to the metrics.
	linksToSide = regexp.MustCompile(`(?is)href=.*(metrics|pprof)|(metrics|exporter).*href=`)
	// onlyAnswers are the calls that such a page, or a redirect, is made of.
	onlyAnswers = regexp.MustCompile(`^(Redirect|NotFound|Error|Write|WriteString|WriteHeader|Header|Set|Fprint(f|ln)?|Sprintf?|Print(f|ln)?)$`)
)

// isSide reports whether every route of s is seen, and is one for metrics, profiles or health.
func (m *Process) isSide(s *server) bool {
	handler := m.handlerOf(s)
	table, _ := routesOf(handler)
	side := m.madeBySideLibrary(handler)
	if interp.StructOf(handler) == m.singleton(defaultMux) {
		side = m.Program.Imports("net/http/pprof") || m.Program.Imports("expvar")
	}
	if table == nil {
		return side
	}
	for _, r := range table.list {
		isSide, isNeutral := classify(r.path)
		if handler, _ := r.split(); isSide || m.madeBySideLibrary(handler) {
			side = true
		} else if !isNeutral && !r.isSignpost() {
			return false
		}
	}
	return side && !table.hidden
}

// madeBySideLibrary reports whether v comes from a library of side handlers, perhaps through adapters.
// One that only instruments another handler is what that handler is.
func (m *Process) madeBySideLibrary(v interp.Value) bool {
	for range 2 * interp.MaxIndirections {
		switch x := interp.Unwrap(v).(type) {
		case *interp.External:
			if x.Recv == nil || ir.BareName(x.Name) != "ServeHTTP" && m.Program.Table.IsSide(x.Name) {
				return m.Program.Table.IsSide(x.Name)
			}
			v = x.Recv
		case *interp.Unknown:
			switch {
			case strings.HasPrefix(ir.BareName(x.Callee), "Instrument"):
				v = m.wrappedBy(x)
			case m.Program.Table.IsSide(x.Callee):
				return true
			case len(x.Args) == 0:
				return false
			default:
				v = x.Args[0]
			}
		}
	}
	return false
}

// isSignpost reports whether r is the root's route, and only redirects or links to the side routes.
func (r route) isSignpost() bool {
	if path, known := urlPath(r.path); !known || path != "" && path != "{$}" {
		return false
	}
	handler, _ := r.split()
	switch h := interp.Unwrap(handler).(type) {
	case *interp.Unknown:
		return h.Callee == "net/http.RedirectHandler" || strings.HasSuffix(h.Callee, "/web.NewLandingPage")
	case *interp.Closure:
		points, plain := false, true
		ir.Inspect(h.Func.Body, func(n ir.Node) bool {
			switch n := n.(type) {
			case *ir.Const:
				points = points || linksToSide.MatchString(n.Text)
			case *ir.Call:
				points = points || ir.BareName(n.Text) == "Redirect"
				plain = plain && (onlyAnswers.MatchString(ir.BareName(n.Text)) || len(n.Sig.Results) == 0 && strings.Contains(strings.ToLower(n.Text), "log"))
			}
			return plain
		})
		return points && plain
	}
	return false
}

// urlPath returns a route's path without the method that a ServeMux pattern may start with.
func urlPath(pattern interp.Value) (string, bool) {
	path, known := interp.DefaultText(pattern)
	return strings.ToLower(strings.Trim(path[strings.LastIndexByte(path, ' ')+1:], "/")), known
}

// classify says whether a path is a side route's, or one that may keep those company, such as /version.
func classify(pattern interp.Value) (side, neutral bool) {
	path, known := urlPath(pattern)
	if !known || path == "" {
		return false, false
	}
	words := strings.Split(path, "/")
	i := slices.IndexFunc(words, func(word string) bool { return !neutralWord.MatchString(word) })
	neutral = i < 0 && !mountWord.MatchString(words[len(words)-1])
	return i >= 0 && sideWord.MatchString(words[i]) && (i == len(words)-1 || !strings.ContainsAny(path, ":{") || words[i] == "debug"), neutral
}
