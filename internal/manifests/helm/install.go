package helm

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// An Install is one way in which a chart is installed.
type Install struct {
	// Name is what a message calls it.
	Name string
	// File is the one that has Flux or Argo CD make the install, or empty.
	File string
	// Release and Namespace are empty for the defaults.
	Release, Namespace string
	// Defaults, if there are any, take the place of the chart's values.yaml.
	Defaults []Values
	// Values are laid over one another, the last one winning.
	Values []Values
}

// Values are one source of an install's values. The zero value is a source that the repository does not hold.
type Values struct {
	// File is a path in the repository.
	File string
	// Tree is a mapping of values, or the one value that is set at Path.
	Tree *yamltree.Node
	// Path is as --set takes it. With AsString it is --set-string.
	Path     string
	AsString bool

	// shared is true for a File that another chart is given too.
	shared bool
}

// LockShared rules out edits to the values that more than one chart is given, since only one chart's uses of a value are traced.
func LockShared(byChart map[string][]Install) {
	each := func(visit func(chart string, at finding.Position, v *Values)) {
		for chart, installs := range byChart {
			for _, install := range installs {
				for _, list := range [][]Values{install.Defaults, install.Values} {
					for i, v := range list {
						if v.Tree != nil {
							visit(chart, v.Tree.At.Position, &list[i])
						} else if v.File != "" {
							visit(chart, finding.Position{File: v.File}, &list[i])
						}
					}
				}
			}
		}
	}
	user, shared := map[finding.Position]string{}, map[finding.Position]bool{}
	each(func(chart string, at finding.Position, _ *Values) {
		shared[at] = shared[at] || user[at] != "" && user[at] != chart
		user[at] = chart
	})
	each(func(_ string, at finding.Position, v *Values) {
		if shared[at] {
			v.Tree, v.shared = v.Tree.Move(yamltree.Place.ReadOnly), true
		}
	})
}

// Same reports whether two installs give a chart the same values, under the same name.
func (i Install) Same(other Install) bool {
	same := func(a, b Values) bool {
		return a.File == b.File && a.Path == b.Path && a.AsString == b.AsString && a.Tree.Equal(b.Tree)
	}
	return i.Release == other.Release && i.Namespace == other.Namespace &&
		slices.EqualFunc(i.Defaults, other.Defaults, same) && slices.EqualFunc(i.Values, other.Values, same)
}

// InstallWith returns the install that is given some values files, by their paths in the repository.
func InstallWith(files ...string) Install {
	install := Install{Name: strings.Join(files, " + ")}
	for _, name := range files {
		install.Values = append(install.Values, Values{File: name})
	}
	return install
}

func (i Install) files() []string {
	var names []string
	for _, v := range slices.Concat(i.Defaults, i.Values) {
		if v.File != "" {
			names = append(names, v.File)
		}
	}
	return names
}

// mayOverride reports whether a source that the repository does not hold could override what is set at a place.
func (i Install) mayOverride(at finding.Position) bool {
	for _, v := range slices.Backward(i.Values) {
		if v == (Values{}) {
			return true
		}
		sets := v.File == at.File
		v.Tree.Rewrite(func(_ string, n *yamltree.Node) { sets = sets || n.At.File == at.File && n.At.Line == at.Line })
		if sets {
			return false
		}
	}
	return false
}

// layered is some values, with where each is written.
type layered struct {
	values  map[string]any
	origins *yamltree.Node
}

// givenValues are those that go on top of the chart's own, and those that take their place.
type givenValues struct {
	layered
	defaults layered
}

func (r *Repository) given(install Install) (givenValues, error) {
	defaults, err := r.layer(install.Defaults)
	if err != nil {
		return givenValues{}, err
	}
	values, err := r.layer(install.Values)
	return givenValues{values, defaults}, err
}

func (r *Repository) layer(sources []Values) (layered, error) {
	all := layered{values: map[string]any{}}
	for _, source := range sources {
		var err error
		switch {
		case source.File != "":
			err = all.addFile(r.fsys, source)
		case source.Path != "":
			err = all.set(source)
		case source.Tree != nil:
			var text []byte
			if text, err = source.Tree.Encode(); err == nil {
				err = all.add(string(text), source.Tree, source.Tree.At.Position)
			}
		}
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

func (l *layered) addFile(fsys fs.FS, source Values) error {
	name := source.File
	file, err := yamltree.ReadFile(fsys, name)
	if errors.Is(err, fs.ErrNotExist) && manifests.MayBeSupplied(fsys, name) {
		return absentError{name}
	} else if err != nil {
		return yamltree.AsError(name, err)
	}
	if source.shared {
		file.Lock()
	}
	tree, err := parseValues(file)
	if err != nil {
		return err
	}
	return l.add(file.Text, tree, finding.Position{File: name})
}

func (l *layered) add(text string, tree *yamltree.Node, at finding.Position) error {
	values, err := loader.LoadValues(strings.NewReader(text))
	if err != nil {
		return &yamltree.Error{Pos: at, Message: "Helm does not read this as a mapping of values"}
	}
	l.values, l.origins = loader.MergeMaps(l.values, values), yamltree.Merge(l.origins, tree, nil)
	return nil
}

var (
	pathStep = regexp.MustCompile(`(?:\\.|[^.])+`)
	// farIndex would have Helm fill a list with a thousand items or more.
	farIndex  = regexp.MustCompile(`\[[^\]]{4,}\]`)
	bareComma = regexp.MustCompile(`\\?,`)
)

func (l *layered) set(source Values) error {
	at, text, parse := source.Tree.At, source.Tree.Text, strvals.ParseInto
	if source.AsString {
		parse = strvals.ParseIntoString
	}
	if !strings.HasPrefix(text, "{") || !strings.HasSuffix(text, "}") {
		text = bareComma.ReplaceAllLiteralString(text, `\,`)
	}
	if farIndex.MatchString(source.Path) {
		return &yamltree.Error{Pos: at.Position, Message: "the index in this value's path is past the limit of 999", Limit: true}
	}
	if parse(source.Path+"="+text, l.values) != nil {
		return &yamltree.Error{Pos: at.Position, Message: "Helm cannot set a value at " + source.Path}
	}
	origin := source.Tree
	for _, step := range slices.Backward(pathStep.FindAllString(source.Path, -1)) {
		key, _, indexed := strings.Cut(strings.ReplaceAll(step, `\`, ""), "[")
		if indexed {
			// All of the list is taken to be set here.
			origin = &yamltree.Node{Kind: yamltree.List, At: at.ReadOnly()}
		}
		origin = yamltree.Mapping(yamltree.Entry(key, origin))
	}
	l.origins = yamltree.Merge(l.origins, origin, nil)
	return nil
}

// An absentError says that a values file is written only before a deployment.
type absentError struct{ file string }

func (e absentError) Error() string { return e.file + " is not in the repository" }
