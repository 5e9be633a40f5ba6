package baseline

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// becomes reports whether a finding is an entry's own under another name, or in
// another file. That takes the old name to be gone: otherwise the entry's fault
// was fixed, and this is a new one.
func (r *Repository) becomes(old Entry, now *candidate) bool {
	if path.Ext(old.File) == ".go" && path.Ext(now.File) == ".go" && strings.Contains(old.Subject, " ") {
		return r.becomesInGo(old, now)
	}
	sameCode := old.Code == now.Code
	switch {
	case !r.isGone(old.File):
		return false
	case old.Subject == path.Base(old.File):
		return sameCode && now.Subject == path.Base(now.File)
	}
	// A subject of several words names a workload. One like "CMD" tells nothing apart.
	return old.Subject == now.Subject && (sameCode || strings.Contains(old.Subject, " "))
}

// becomesInGo is becomes for a subject such as "web.Server.Run srv.Shutdown".
func (r *Repository) becomesInGo(old Entry, now *candidate) bool {
	oldFunction, oldCall := splitSubject(old.Subject)
	function, call := splitSubject(now.Subject)
	file := r.actual(old.File)
	if old.File != now.File {
		left := r.isGone(old.File) || oldFunction == function && !r.functionsIn(file)[function]
		return left && oldCall == call && old.Code == now.Code
	}
	if oldFunction == function {
		// The call is to the function that was renamed, or its package has another name.
		return oldCall == call && old.Code == now.Code ||
			!slices.ContainsFunc(r.linesOf(file), func(line string) bool { return mentions(line, oldCall) })
	}
	// The function that a subject names may be the one at a related location.
	places := append([]finding.Related{{Pos: now.Pos}}, now.Related...)
	remains := slices.ContainsFunc(places, func(at finding.Related) bool { return r.functionsIn(at.Pos.File)[oldFunction] })
	return !remains && (oldCall == call || old.Code == now.Code)
}

// splitSubject returns a subject's function, as "Server.Run" with no package or closure, and its call.
func splitSubject(subject string) (function, call string) {
	function, call, _ = strings.Cut(subject, " ")
	_, function, _ = strings.Cut(function, ".")
	return closureSuffix.ReplaceAllString(function, ""), call
}

var closureSuffix = regexp.MustCompile(`(\$\d+|\.func\d+(\.\d+)*)+$`)

// mentions reports whether a line of Go has a name, such as "srv.Shutdown", before any comment.
func mentions(line, name string) bool {
	code, _, _ := strings.Cut(line, " //")
	words := strings.FieldsFunc(code, func(r rune) bool { return r != '.' && !token.IsIdentifier("_"+string(r)) })
	return !strings.HasPrefix(strings.TrimSpace(code), "//") && (slices.Contains(words, name) || strings.Contains(code, name+"("))
}

// functionsIn returns the functions and methods that a Go file declares, as "run" and "Server.Run".
func (r *Repository) functionsIn(name string) map[string]bool {
	if known, ok := r.functions[name]; ok || path.Ext(name) != ".go" {
		return known
	}
	functions := map[string]bool{}
	r.functions[name] = functions
	data, _ := fs.ReadFile(r.fsys, name)                                                     // a file that is gone declares nothing
	file, _ := parser.ParseFile(token.NewFileSet(), name, data, parser.SkipObjectResolution) // the loader reports a broken one
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			functions[receiverOf(fn)+fn.Name.Name] = true
		}
	}
	return functions
}

// receiverOf returns the name of a method's type and a dot, or "" for a function.
func receiverOf(fn *ast.FuncDecl) string {
	if fn.Recv != nil && len(fn.Recv.List) > 0 {
		for node := range ast.Preorder(fn.Recv.List[0].Type) {
			if id, ok := node.(*ast.Ident); ok {
				return id.Name + "."
			}
		}
	}
	return ""
}

// isSame reports whether a variant of a finding is one of an entry's, perhaps after a move.
func (r *Repository) isSame(old Entry, was Variant, now *candidate, is Variant) bool {
	// A chart is the same under any name, but an overlay's name says which environment it is.
	movedAlong := !now.inOverlay && strings.HasPrefix(old.File, was.Source) && strings.HasPrefix(now.File, is.Source)
	sameSource := was.Source == is.Source || r.isGone(was.Source) && (movedAlong || environmentOf(was.Source) == environmentOf(is.Source))
	return sameSource && (was.With == is.With || is.With != "" && environmentOf(was.With) == environmentOf(is.With) && r.isGone(was.With) &&
		r.isGone(path.Join(was.Source, was.With)) && r.isGone(path.Join(path.Dir(was.Source), was.With)))
}

// environmentOf returns the word that tells a variant from the others: "prod" for overlays/prod or values-prod.yaml.
func environmentOf(name string) string {
	common := []string{"values", "docker", "compose", "yaml", "yml"}
	elements := strings.Split(name, "/")
	for _, element := range slices.Backward(elements) {
		words := strings.FieldsFunc(element, func(r rune) bool { return strings.ContainsRune("-_.", r) })
		if words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(common, word) }); len(words) > 0 {
			return strings.Join(words, "-")
		}
		if strings.Contains(element, "compose") {
			break
		}
	}
	return ""
}

var pathWord = regexp.MustCompile(`[\w.-]*(/[\w.-]+)+|[\w-]+\.(go|ya?ml|sh)\b`)

// skipBecomes is becomes for a skip.
func (r *Repository) skipBecomes(old, now Skip) bool {
	inGo := path.Ext(old.File) == ".go"
	if old.File == now.File {
		// The reason quotes the code, so a renamed function changes it.
		return inGo && (old.Code != "" && old.Code == now.Code || r.differsByRenaming(old, now))
	}
	if !r.isGone(old.File) || old.Code != now.Code {
		return false
	}
	// The paths that the reason names may have moved too.
	return pathWord.ReplaceAllString(old.Reason, "") == pathWord.ReplaceAllString(now.Reason, "")
}

// differsByRenaming reports whether two reasons differ in one word only, which their file no longer has.
func (r *Repository) differsByRenaming(old, now Skip) bool {
	was, is := strings.Fields(old.Reason), strings.Fields(now.Reason)
	if len(was) != len(is) {
		return false
	}
	var changed []string
	for i, word := range was {
		if word != is[i] {
			changed = append(changed, strings.Trim(word, ",;()"))
		}
	}
	return len(slices.Compact(changed)) == 1 &&
		!slices.ContainsFunc(r.linesOf(r.actual(old.File)), func(line string) bool { return mentions(line, changed[0]) })
}
