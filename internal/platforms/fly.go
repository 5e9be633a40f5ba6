package platforms

import (
	"cmp"
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/shlex"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
	"github.com/gracelint/gracelint/internal/shell"
)

var (
	flyName = regexp.MustCompile(`^(?:.*[._-])?fly(?:[._-].*)?\.toml$`)
	// flyctl's -c takes any name, and JSON and YAML too. Such a file is told by its keys.
	flyApp = regexp.MustCompile(`(?m)^[ \t{]*["']?app["']?[ \t]*[=:]`)
	flyKey = regexp.MustCompile(`\b(?:primary_region|http_service|internal_port)\b`)
)

// readFly reads the configuration of a Fly.io app. Each of its processes is a container.
func (r *reader) readFly(src *source) {
	base := src.base
	isTOML := path.Ext(base) == ".toml"
	hasKeys := (isTOML || strings.Contains(base, "fly")) && flyApp.MatchString(src.Text) && flyKey.MatchString(src.Text)
	if !hasKeys && !flyName.MatchString(base) || !src.fits() {
		return
	}
	root := src.parseFly(isTOML)
	app := root.Field("app")
	if len(root.Entries()) == 0 || base != "fly.toml" && app.Value == nil && !flyKey.MatchString(src.Text) || !isTOML && !app.Value.IsScalar() {
		return
	}
	w := &manifests.Workload{
		Platform: manifests.Fly, Kind: "app", Name: cmp.Or(app.Value.Str(), src.Name), Pos: cmp.Or(app.At.Position, root.Fields[0].At.Position),
	}
	w.Grace = src.flyGrace(w, root, isTOML)
	limit(w)

	experimental, signal := root.Get("experimental"), root.Field("kill_signal")
	machine := manifests.Container{
		Name: w.Name, Pos: w.Pos, Restarts: true, Init: true, Env: map[string]manifests.Word{},
		Entrypoint: command(experimental.Field("entrypoint")), Args: command(experimental.Field("cmd")),
	}
	sigintByDefault(w, &machine, signal.Value)
	if _, ok := shell.ParseSignal(machine.StopSignal.Text); !ok && !machine.StopSignal.Unknown {
		src.refuse(manifests.Fly, signal.At.Position, "kill_signal must be a signal's name, such as SIGTERM")
	}
	if stray := findKey(root, "kill_signal"); signal.Value == nil && stray.IsValid() {
		machine.SignalOverlooked = finding.Related{Pos: stray, Message: "Fly.io does not read kill_signal below a [table]"}
	}
	machine.Mounts = r.flyMounts(path.Dir(src.Name), root)
	for _, table := range tables(root.Get("env")) {
		for _, f := range table.Fields {
			machine.Env[f.Key] = setting(f.Value)
		}
	}
	if image := cmp.Or(root.Get("build", "image"), root.Get("image")); image.Str() != "" {
		machine.Image, machine.DeclaredImage = setting(image), image.Text
	} else {
		machine.Build = r.flyBuild(w, root.Field("build"))
	}
	for _, f := range root.Get("processes").Entries() {
		process := machine
		process.Name, process.Pos, process.Args = f.Key, f.At.Position, cmp.Or(src.flyCommand(f), machine.Args)
		w.Containers = append(w.Containers, &process)
	}
	if len(w.Containers) == 0 {
		w.Containers = append(w.Containers, &machine)
	}
	if exec := command(experimental.Field("exec")); exec != nil {
		for _, c := range w.Containers {
			c.Entrypoint, c.Args = exec, nil
		}
	}
	r.add(w)
}

func (s *source) parseFly(isTOML bool) *yamltree.Node {
	if isTOML {
		return s.parseTOML()
	}
	documents, err := s.Parse(yamltree.Strict)
	if err != nil {
		s.report.Add(yamltree.AsError(s.Name, err).Report())
	}
	if len(documents) == 0 {
		return nil
	}
	return documents[0]
}

// tables returns a table, or those of a list: flyctl takes both [env] and [[env]].
func tables(n *yamltree.Node) []*yamltree.Node {
	if n.Is(yamltree.Map) {
		return []*yamltree.Node{n}
	}
	return n.Elements()
}

// flyMounts returns the volumes, and the files that flyctl puts on each Machine.
func (r *reader) flyMounts(dir string, root *yamltree.Node) []manifests.Mount {
	var mounts []manifests.Mount
	for _, entry := range slices.Concat(tables(root.Get("mounts")), tables(root.Get("files"))) {
		mount := manifests.Mount{Path: cmp.Or(entry.Str("destination"), entry.Str("guest_path"))}
		if source := path.Join(dir, entry.Str("local_path")); r.exists[source] && entry.Get("processes") == nil {
			mount.Source = source
		}
		if mount.Path != "" {
			mounts = append(mounts, mount)
		}
	}
	return mounts
}

// flyCommand splits a process's command as flyctl does, with no shell (InitCmd).
func (s *source) flyCommand(f yamltree.Field) *manifests.Command {
	texts, err := shlex.Split(f.Value.Str())
	if err != nil {
		s.refuse(manifests.Fly, f.At.Position, "the command of a process has a quote that does not pair up")
		return &manifests.Command{Pos: f.At.Position, Words: []manifests.Word{{Unknown: true, Pos: f.At.Position}}}
	}
	if len(texts) == 0 {
		return nil
	}
	c := &manifests.Command{Pos: f.At.Position}
	for _, text := range texts {
		c.Words = append(c.Words, manifests.Word{Text: text, Pos: f.Value.At.Position})
	}
	return c
}

// flyGrace follows patchTopLevel and patchExperimental in flyctl's internal/appconfig/patches.go.
func (s *source) flyGrace(w *manifests.Workload, root *yamltree.Node, isTOML bool) manifests.Grace {
	const key = "kill_timeout"
	f := root.Field(key)
	if f.Value == nil {
		f = root.Get("experimental").Field(key)
	}
	if !f.Value.IsSet() {
		grace := defaultGrace(w, nil)
		if isTOML {
			grace.Slot = s.topLevelSlot(root, key+" = ")
		}
		if stray := findKey(root, key); stray.IsValid() {
			grace.Overlooked = finding.Related{Pos: stray, Message: "Fly.io does not read " + key + " below a [table]"}
		}
		return grace
	}
	grace := manifests.Grace{State: manifests.GraceSet, Pos: f.At.Position}
	seconds, notNumber := strconv.ParseFloat(f.Value.Text, 64)
	period, notDuration := time.ParseDuration(f.Value.Text)
	switch {
	case setting(f.Value).Unknown:
		return s.unknownGrace(key, grace.Pos)
	case f.Value.Is(yamltree.Number) && notNumber == nil && seconds >= 0:
		grace.Period, grace.Slot = time.Duration(math.Min(seconds, manifests.MaxPeriod.Seconds()))*time.Second, s.valueSlot(f.Value, "")
	case f.Value.Is(yamltree.String) && notDuration == nil && period >= 0:
		grace.Period, grace.Slot = period, s.valueSlot(f.Value, "s")
	default:
		s.refuse(manifests.Fly, grace.Pos, key+` must be a number of seconds with no quotes, or a duration such as "30s"`)
		grace.State = manifests.GraceUnknown
	}
	return grace
}

// topLevelSlot returns the slot for a key that must stand before the first table: below app, or else at the very top.
func (s *source) topLevelSlot(root *yamltree.Node, before string) *manifests.Slot {
	if app := root.Get("app"); app.IsScalar() && s.valueSlot(app, "") != nil {
		return s.lineSlot(app.At.Offset, before, "")
	}
	return s.slot(0, 0, before, s.newline())
}

// findKey returns the place of the first key of that name at any depth.
func findKey(n *yamltree.Node, key string) finding.Position {
	var found finding.Position
	for _, f := range n.Fields {
		if f.Key == key {
			return f.At.Position
		}
		found = cmp.Or(found, findKey(f.Value, key))
	}
	for _, item := range n.Items {
		found = cmp.Or(found, findKey(item, key))
	}
	return found
}

// flyBuild returns how the app's image is built. flyctl builds in the folder where it is run:
// that of its configuration, or with -c one above it.
func (r *reader) flyBuild(w *manifests.Workload, f yamltree.Field) *manifests.Build {
	dir := path.Dir(w.Pos.File)
	b := &manifests.Build{
		Pos: cmp.Or(f.At.Position, w.Pos), Context: dir, Target: cmp.Or(f.Value.Str("build-target"), f.Value.Str("build_target")),
		Args: map[string]manifests.Word{},
	}
	for _, arg := range f.Value.Get("args").Entries() {
		b.Args[arg.Key] = setting(arg.Value)
	}
	named := f.Value.Str("dockerfile")
	if named == "" && (f.Value.Get("builder") != nil || f.Value.Get("builtin") != nil) {
		return b
	}
	for folder := dir; ; folder = path.Dir(folder) {
		if name := path.Join(folder, cmp.Or(named, "Dockerfile")); b.Dockerfile == "" && r.exists[name] {
			b.Context, b.Dockerfile = folder, name
		}
		if folder == "." || r.exists[path.Join(folder, "go.mod")] {
			break
		}
	}
	if name := path.Join(dir, named); named != "" && b.Dockerfile == "" && fs.ValidPath(name) {
		b.Dockerfile = name // so that the linker says that it is missing
	}
	// Where the build ran is then not known, and is worked out from what the Dockerfile copies.
	if b.Dockerfile != "" && b.Context != "." {
		b.Context = ""
	}
	return b
}
