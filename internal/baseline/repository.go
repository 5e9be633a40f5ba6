package baseline

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
)

// A Repository holds the files that findings are in. It is not safe for concurrent use.
type Repository struct {
	fsys fs.FS
	// home is the folder of fsys at which a baseline's paths start.
	home      string
	lines     map[string][]string
	functions map[string]map[string]bool
}

// NewRepository returns the files of fsys, to be named from its folder home.
func NewRepository(fsys fs.FS, home string) *Repository {
	return &Repository{fsys: fsys, home: home, lines: map[string][]string{}, functions: map[string]map[string]bool{}}
}

// stored returns a name in the file system as a baseline has it.
func (r *Repository) stored(name string) string {
	if rel, err := filepath.Rel(r.home, name); err == nil && r.home != "." && r.exists(name) {
		name = filepath.ToSlash(rel)
	}
	return validText(name)
}

// actual is the reverse of stored.
func (r *Repository) actual(stored string) string {
	if name := path.Join(r.home, stored); r.home != "." && stored != "" {
		return name
	}
	return stored
}

// validText returns text as JSON will give it back, if it is not UTF-8.
func validText(text string) string { return string([]rune(text)) }

func (r *Repository) exists(name string) bool {
	_, err := fs.Stat(r.fsys, name)
	return err == nil
}

// isGone reports whether there is nothing at a path that a baseline holds.
func (r *Repository) isGone(stored string) bool { return !r.exists(r.actual(stored)) }

func (r *Repository) linesOf(name string) []string {
	if _, ok := r.lines[name]; !ok {
		data, _ := fs.ReadFile(r.fsys, name) // a position may be in no file
		r.lines[name] = strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n")
	}
	return r.lines[name]
}

// codeAt returns a short hash of a line's text, whatever its spacing, or "" if it has none.
func (r *Repository) codeAt(pos finding.Position) string {
	lines := r.linesOf(pos.File)
	if pos.Line < 1 || pos.Line > len(lines) || strings.TrimSpace(lines[pos.Line-1]) == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(lines[pos.Line-1]), "")))
	return hex.EncodeToString(sum[:4])
}

func (r *Repository) entryOf(f finding.Finding) Entry {
	e := Entry{
		File: r.stored(f.Pos.File), Rule: f.Rule, Subject: validText(f.Subject),
		Limit: limitOf(f.Severity, f.Excess), Code: r.codeAt(f.Pos),
	}
	worst := map[Variant]Limit{}
	for _, o := range f.Occurrences {
		// An image, or a plain manifest's own line, has the fault whatever else is deployed.
		if o.Root == "" && (!o.Workload.IsValid() || o.Workload.File == f.Pos.File) {
			return e
		}
		key, limit := Variant{Source: r.stored(cmp.Or(o.Root, o.Workload.File)), With: r.withOf(o)}, limitOf(o.Severity, o.Excess)
		worst[key] = Limit{max(limit.Severity, worst[key].Severity), max(limit.ExcessSeconds, worst[key].ExcessSeconds)}
	}
	for v, limit := range worst {
		v.Limit = limit
		e.Variants = append(e.Variants, v)
	}
	slices.SortFunc(e.Variants, func(a, b Variant) int { return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.With, b.With)) })
	return e
}

// withOf returns what a variant adds to its source. The source by itself has a
// name only while there are others to tell it from, and must not change with that.
func (r *Repository) withOf(o finding.Occurrence) string {
	if o.Variant == o.Root || o.Variant == path.Base(o.Root) || o.Variant == "values.yaml" || strings.HasPrefix(strings.ToLower(o.Variant), "kustomization") {
		return ""
	}
	files := strings.Split(o.Variant, " + ")
	for i, file := range files {
		if file != "" {
			files[i] = r.stored(file)
		}
	}
	return strings.Join(files, " + ")
}

func limitOf(severity finding.Severity, excess time.Duration) Limit {
	return Limit{severity, excess.Round(time.Millisecond).Seconds()}
}

var lineNumber = regexp.MustCompile(`([^\s\d:])(?::\d+){1,2}\b|\b(line) \d+`)

func (r *Repository) skipOf(s finding.Skip) Skip {
	reason := s.Reason
	if r.home != "." {
		reason = regexp.MustCompile(`(^|[\s("])(\./)?`+regexp.QuoteMeta(validText(r.home))+`/`).ReplaceAllString(reason, "$1$2")
	}
	return Skip{File: r.stored(s.Pos.File), Reason: validText(lineNumber.ReplaceAllString(reason, "$1$2")), Code: r.codeAt(s.Pos)}
}
