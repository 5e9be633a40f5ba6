package manifests

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A Mount is a volume at a path in the container, or one script in such a volume.
type Mount struct {
	Path string
	// Source is the file or folder of the repository that Compose binds there, or empty.
	Source string
	// Script is the text that a ConfigMap puts there, or empty.
	Script Word
}

// mounts reads an entry of volumeMounts: the volume, and then the scripts that a ConfigMap puts in it.
func (r *reader) mounts(w *Workload, entry *yamltree.Node) []Mount {
	at, subPath := entry.Str("mountPath"), entry.Str("subPath")
	if at == "" {
		return nil
	}
	mounts := []Mount{{Path: at}}
	scripts := r.scriptsIn(w, entry.Str("name"))
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		switch subPath {
		case "":
			mounts = append(mounts, Mount{Path: path.Join(at, name), Script: scripts[name]})
		case name:
			mounts[0].Script = scripts[name]
		}
	}
	return mounts
}

// scriptsIn returns the scripts of a ConfigMap volume, by their paths in it.
func (r *reader) scriptsIn(w *Workload, volume string) map[string]Word {
	volumes := w.Spec.Value.Get("volumes").Elements()
	if len(volumes) == 0 || !r.afford(len(volumes)*variableCost, w.Pos) {
		return nil
	}
	i := slices.IndexFunc(volumes, func(v *yamltree.Node) bool { return v.Str("name") == volume })
	if i < 0 {
		return nil
	}
	ref := volumes[i].Get("configMap")
	s, _ := r.store(w, "ConfigMap", ref)
	items := ref.Get("items").Elements()
	if s == nil || !r.afford((len(s.scripts)+len(items))*variableCost, w.Pos) {
		return nil
	}
	if len(items) == 0 {
		return s.scripts
	}
	scripts := map[string]Word{}
	for _, item := range items {
		if script, ok := s.scripts[item.Str("key")]; ok {
			scripts[item.Str("path")] = script
		}
	}
	return scripts
}

func isScript(f yamltree.Field) bool {
	return f.Value.IsScalar() && !f.Value.Unknown && (path.Ext(f.Key) == ".sh" || strings.HasPrefix(f.Value.Text, "#!"))
}
