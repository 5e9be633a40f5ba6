package fix

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gofix"
	"github.com/gracelint/gracelint/internal/repo"
)

// An editSet holds edits that do not conflict, by the real name of their file.
type editSet map[string][]finding.Edit

// add takes all of a fix's edits, or none if one conflicts. An edit that the set already has counts once.
func (s editSet) add(fsys *repo.FS, fix *finding.Fix) bool {
	edits := slices.Clone(fix.Edits)
	for i := range edits {
		edits[i].File = fsys.Real(edits[i].File)
		if slices.ContainsFunc(s[edits[i].File], func(held finding.Edit) bool { return conflict(held, edits[i]) }) {
			return false
		}
	}
	for _, e := range edits {
		if !slices.Contains(s[e.File], e) {
			s[e.File] = append(s[e.File], e)
		}
	}
	return true
}

// conflict reports whether two edits change the same bytes, or add one setting with different values.
func conflict(a, b finding.Edit) bool {
	if a == b {
		return false
	}
	if a.Start == a.End && b.Start == b.End && a.Start == b.Start && path.Ext(a.File) != ".go" {
		return settingName(a.Text) == settingName(b.Text)
	}
	return a.Start < b.End && b.Start < a.End
}

// settingName returns the key of the YAML, JSON, TOML, HCL or INI setting that text starts with.
func settingName(text string) string {
	if end := strings.IndexAny(text, ":="); end >= 0 {
		text = text[:end]
	}
	return strings.TrimSpace(text)
}

// apply returns the new contents of the edited files.
func (s editSet) apply(fsys *repo.FS) (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, edits := range s {
		before, err := fsys.ReadFile(name)
		if err != nil {
			return nil, err
		}
		// Insertions go before a replacement at their offset, and in order of text, which keeps new imports sorted.
		slices.SortFunc(edits, func(a, b finding.Edit) int {
			return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Text, b.Text))
		})
		var after []byte
		copied := 0
		for _, e := range edits {
			if e.Start < copied || e.End < e.Start || e.End > len(before) {
				return nil, fmt.Errorf("%s: an edit of bytes %d to %d does not fit", name, e.Start, e.End)
			}
			after = append(append(after, before[copied:e.Start]...), e.Text...)
			copied = e.End
		}
		after = append(after, before[copied:]...)
		if path.Ext(name) == ".go" {
			after = gofix.Reformat(before, after)
		}
		files[name] = after
	}
	return files, nil
}
