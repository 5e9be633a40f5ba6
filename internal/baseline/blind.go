package baseline

import (
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// blindSpots are the places that a run could not check, as a baseline names them.
type blindSpots struct {
	// inCode is true if one is no manifest. A fault anywhere may rest on a program, an image or a script.
	inCode    bool
	manifests []string
}

func (r *Repository) blindSpotsOf(skips []finding.Skip) blindSpots {
	var spots blindSpots
	for _, s := range skips {
		if isManifest(s.Pos.File) {
			spots.manifests = append(spots.manifests, r.stored(s.Pos.File))
		} else {
			spots.inCode = true
		}
	}
	spots.manifests = slices.Compact(spots.manifests)
	return spots
}

func isManifest(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".tpl", ".json"}, strings.ToLower(path.Ext(file)))
}

// mayHide reports whether an entry's fault may still be there, unseen. A manifest
// hides only what lies in it, or in a chart or overlay that it may be a part of.
func (b blindSpots) mayHide(e Entry) bool {
	return b.inCode || slices.ContainsFunc(b.manifests, func(file string) bool {
		return file == e.File || slices.ContainsFunc(e.Variants, func(v Variant) bool {
			isOverlay := strings.HasPrefix(strings.ToLower(path.Base(file)), "kustomization") && v.With == ""
			return isOverlay || v.Source == "." || file == v.Source || strings.HasPrefix(file, v.Source+"/") || v.With != "" && strings.Contains(v.With, path.Base(file))
		}) || e.Rule == "" && isManifest(e.File) && strings.HasPrefix(e.File, path.Dir(file)+"/")
	})
}
