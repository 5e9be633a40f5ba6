package load

import (
	"bytes"
	"go/parser"
	"go/token"
	"slices"
	"sync"
	"weak"
)

// A skim is what the text of a package tells without an outline.
type skim struct {
	mu sync.Mutex
	// texts serve a run of questions, and go when memory is next collected.
	texts    weak.Pointer[[][]byte]
	imports  []string
	mentions map[string]bool
}

// skim runs use with a package's skim locked, and with a function that gives its files.
func (d *Dependencies) skim(path string, use func(s *skim, n *node, texts func() [][]byte)) {
	n, _ := d.find(path) // who needs the package's code gets the error
	if n == nil {
		return
	}
	g := d.packages
	key := outlineKey{dir: n.dir, defaults: g.defaultsKey}
	if n.module != nil {
		key.variant = g.build.String()
	}
	s := g.skims.get(key, func() *skim { return &skim{mentions: map[string]bool{}} })
	s.mu.Lock()
	defer s.mu.Unlock()
	use(s, n, func() [][]byte {
		texts := s.texts.Value()
		if texts == nil {
			texts = new([][]byte)
			g.readSources(d.ctx, n.dir, n.files, g.platformAt(n.location), func(src source) { *texts = append(*texts, src.text) })
			s.texts = weak.Make(texts)
		}
		return *texts
	})
}

// Imports implements [ir.Dependencies].
func (d *Dependencies) Imports(path string) (imports []string) {
	d.skim(path, func(s *skim, n *node, texts func() [][]byte) {
		if s.imports == nil {
			s.imports = []string{}
			for _, text := range texts() {
				file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly|parser.SkipObjectResolution)
				for _, spec := range file.Imports {
					if imported := importPath(spec); imported != "C" && imported != "" {
						s.imports = append(s.imports, n.resolve(imported))
					}
				}
			}
			slices.Sort(s.imports)
			s.imports = slices.Compact(s.imports)
		}
		imports = s.imports
	})
	return imports
}

// Mentions implements [ir.Dependencies].
func (d *Dependencies) Mentions(path, text string) (found bool) {
	d.skim(path, func(s *skim, _ *node, texts func() [][]byte) {
		var known bool
		if found, known = s.mentions[text]; !known {
			found = slices.ContainsFunc(texts(), func(file []byte) bool { return bytes.Contains(file, []byte(text)) })
			s.mentions[text] = found
		}
	})
	return found
}
