package manifests

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Mount is a volume at a path in the container, or one file in such a volume.
// With neither Source nor File, nor Complete, what it holds is unknown.
type Mount struct {
	Path string
	// Source is the file or folder of the repository that Compose binds there, or empty.
	Source string
	// File is the file that a ConfigMap or a Compose config puts there, or nil.
	File *shutdown.File
	// Complete is true for a volume that has no files but those that are listed after it.
	Complete bool
	// Script is the text of File, if that is a shell script.
	Script Word
}

// ReadMounted returns the file that mounts put at an absolute path in the container.
// If no mount covers the path, the image decides what is there.
func ReadMounted(fsys fs.FS, mounts []Mount, name string) (file shutdown.File, presence shutdown.Presence, covered bool) {
	var inner Mount
	var rest string
	for _, mount := range mounts {
		below, covers := strings.CutPrefix(path.Clean(name)+"/", strings.TrimSuffix(path.Clean(mount.Path), "/")+"/")
		if covers && (!covered || len(below) <= len(rest)) {
			inner, rest, covered = mount, below, true
		}
	}
	switch {
	case inner.File != nil && rest == "":
		return *inner.File, shutdown.Present, true
	case inner.File != nil || inner.Complete && rest != "":
		return shutdown.File{}, shutdown.Absent, true
	case inner.Source != "":
		source := path.Join(inner.Source, rest)
		text, err := yamltree.ReadFile(fsys, source)
		if err == nil {
			return *NewFile(text.Scalar()), shutdown.Present, true
		}
		// A source that is missing as a whole is made by some step before the start.
		if _, missing := fs.Stat(fsys, inner.Source); missing == nil && errors.Is(err, fs.ErrNotExist) && !MayBeSupplied(fsys, source) {
			return shutdown.File{}, shutdown.Absent, true
		}
	}
	return shutdown.File{}, shutdown.MaybePresent, covered
}

// NewFile returns the file whose text is a scalar, or nil if the text is not known.
func NewFile(n *yamltree.Node) *shutdown.File {
	if !n.IsScalar() || n.Unknown {
		return nil
	}
	file := &shutdown.File{Text: n.Text}
	for range strings.Lines(n.Text) {
		file.Lines = append(file.Lines, n.Line(len(file.Lines)).Position)
	}
	return file
}

// A volume is what the repository shows of the files in one.
type volume struct {
	// files holds them by their paths in the volume. A mount with no File is one whose text is unknown.
	files    map[string]Mount
	complete bool
}

// mounts reads an entry of volumeMounts: the volume, and then the files that ConfigMaps put in it.
func (r *reader) mounts(w *Workload, entry *yamltree.Node) []Mount {
	at := entry.Str("mountPath")
	if at == "" {
		return nil
	}
	if entry.Str("subPathExpr") != "" {
		return []Mount{{Path: at}}
	}
	v, subPath := r.volume(w, entry.Str("name")), path.Clean(entry.Str("subPath"))
	if file, ok := v.files[subPath]; ok {
		file.Path = at
		return []Mount{file}
	}
	mounts := []Mount{{Path: at, Complete: v.complete}}
	for _, name := range slices.Sorted(maps.Keys(v.files)) {
		if below, ok := strings.CutPrefix(name, subPath+"/"); ok || subPath == "." {
			file := v.files[name]
			file.Path = path.Join(at, below)
			mounts = append(mounts, file)
		}
	}
	return mounts
}

func (r *reader) volume(w *Workload, name string) volume {
	volumes := w.Spec.Value.Get("volumes").Elements()
	if len(volumes) == 0 || !r.afford(len(volumes)*variableCost, w.Pos) {
		return volume{}
	}
	i := slices.IndexFunc(volumes, func(v *yamltree.Node) bool { return v.Str("name") == name })
	if i < 0 {
		return volume{}
	}
	sources := volumes[i : i+1]
	if projected := volumes[i].Get("projected", "sources"); projected.Is(yamltree.List) {
		sources = projected.Items
	}
	v := volume{files: map[string]Mount{}, complete: true}
	for _, source := range sources {
		v.complete = r.project(w, source.Get("configMap"), v.files) && v.complete
	}
	return v
}

// project adds the files of the ConfigMap that ref names, and reports whether those are all that it has.
func (r *reader) project(w *Workload, ref *yamltree.Node, files map[string]Mount) bool {
	if ref == nil {
		return false
	}
	s, _ := r.store(w, "ConfigMap", ref)
	items := ref.Get("items").Elements()
	if s == nil || !r.afford((len(s.files)+len(items))*variableCost, w.Pos) {
		return false
	}
	if len(items) == 0 {
		maps.Copy(files, s.files)
		return !s.open
	}
	for _, item := range items {
		if file, ok := s.files[item.Str("key")]; ok || s.open {
			files[path.Clean(item.Str("path"))] = file
		}
	}
	return true
}

// FileMount returns the mount, with no path yet, of a file that has the given name and text.
func FileMount(name string, text *yamltree.Node) Mount {
	mount := Mount{File: NewFile(text)}
	if mount.File != nil && (path.Ext(name) == ".sh" || strings.HasPrefix(text.Text, "#!")) {
		mount.Script = NewWord(text)
	}
	return mount
}
