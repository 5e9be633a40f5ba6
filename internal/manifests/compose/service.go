package compose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// keptKeys are those of a service that bear on shutdown.
var keptKeys = []string{
	"image", "build", "command", "entrypoint", "working_dir", "environment", "env_file", "volumes",
	"stop_grace_period", "stop_signal", "init", "depends_on", "restart", "configs", "secrets",
}

// defaultContext is the key under which normalise notes the folder that a build with no context uses.
const defaultContext = "x-default-context"

// normalise returns the keys that matter, each in its long form, with variables
// filled in and paths taken from the repository's root.
func (p *project) normalise(written *yamltree.Node, s scope) *yamltree.Node {
	out := &yamltree.Node{Kind: yamltree.Map, At: written.At, Tag: written.Tag}
	rooted := func(n *yamltree.Node) *yamltree.Node { return yamltree.Text(resolve(s.dir, n), n.At) }
	for _, f := range written.Entries() {
		if !slices.Contains(keptKeys, f.Key) {
			continue
		}
		tag := f.Value.Tag
		f.Value = p.interpolate(f.Value, s.variables)
		switch {
		case tag == "!reset":
			f.Value = &yamltree.Node{At: f.Value.At}
		case !f.Value.IsSet():
		case f.Key == "environment":
			f.Value = assignments(f.Value, s.variables)
		case f.Key == "env_file":
			files := &yamltree.Node{Kind: yamltree.List, At: f.Value.At}
			for _, entry := range oneOrMany(f.Value) {
				files.Items = append(files.Items, rooted(cmp.Or(entry.Get("path"), entry)))
			}
			f.Value = files
		case f.Key == "volumes":
			volumes := &yamltree.Node{Kind: yamltree.List, At: f.Value.At}
			for _, entry := range f.Value.Elements() {
				volumes.Items = append(volumes.Items, longVolume(entry, s.dir))
			}
			f.Value = volumes
		case f.Key == "build":
			if f.Value.IsScalar() {
				f.Value = yamltree.Mapping(yamltree.Entry("context", f.Value))
			}
			f.Value = f.Value.With(yamltree.Entry(defaultContext, yamltree.Text(s.dir, f.At)))
			if context := f.Value.Get("context"); context.IsScalar() {
				f.Value = f.Value.With(yamltree.Entry("context", rooted(context)))
			}
			if args := f.Value.Get("args"); args.IsSet() {
				f.Value = f.Value.With(yamltree.Entry("args", assignments(args, s.variables)))
			}
		}
		f.Value.Tag = tag
		out.Fields = append(out.Fields, f)
	}
	return out
}

// assignments returns a list of NAME=value, or a mapping, as a mapping. A name
// with no value takes it from .env, or else from whoever starts the project.
func assignments(n *yamltree.Node, vars variables) *yamltree.Node {
	out := &yamltree.Node{Kind: yamltree.Map, At: n.At, Tag: n.Tag, Fields: slices.Clone(n.Fields)}
	for _, item := range n.Items {
		value := *item
		name, text, assigned := strings.Cut(item.Text, "=")
		if value.Text = text; !assigned {
			value.Kind = yamltree.Null
		}
		out.Fields = append(out.Fields, yamltree.Entry(name, &value))
	}
	for i, f := range out.Fields {
		if !f.Value.IsSet() && f.Value.Tag == "" {
			out.Fields[i].Value = cmp.Or(vars[f.Key], &yamltree.Node{Kind: yamltree.String, Unknown: true, At: f.At})
		}
	}
	return out
}

func words(n *yamltree.Node) map[string]manifests.Word {
	out := map[string]manifests.Word{}
	for _, f := range n.Entries() {
		if f.Value.IsScalar() {
			out[f.Key] = manifests.NewWord(f.Value)
		}
	}
	return out
}

func (p *project) addWorkloads(services *yamltree.Node, s scope) {
	awaited := map[string]bool{}
	for _, f := range services.Fields {
		for _, dependency := range f.Value.Get("depends_on").Entries() {
			if dependency.Value.Str("condition") == "service_completed_successfully" {
				awaited[dependency.Key] = true
			}
		}
	}
	for _, f := range services.Fields {
		if !isComplete(f.Value) {
			continue
		}
		c := p.container(f, s)
		c.RunOnce = awaited[f.Key]
		w := &manifests.Workload{
			Platform: manifests.Compose, Kind: "service", Name: f.Key, DeclaredName: f.Key, Pos: f.At.Position,
			Containers: []*manifests.Container{c}, Spec: f,
		}
		w.Grace = p.grace(w)
		p.reading.Workloads = append(p.reading.Workloads, w)
	}
}

func (p *project) container(f yamltree.Field, s scope) *manifests.Container {
	service := f.Value
	c := &manifests.Container{
		Name: f.Key, Pos: f.At.Position,
		Image: manifests.NewWord(service.Get("image")), DeclaredImage: service.Str("image"), Build: build(service.Field("build")),
		Entrypoint: p.command(service.Field("entrypoint")), Args: p.command(service.Field("command")),
		WorkingDir: service.Str("working_dir"), Env: words(service.Get("environment")),
		StopSignal: manifests.NewWord(service.Get("stop_signal")), Init: service.Get("init").IsTrue(), Mounts: p.mounts(service),
	}
	if restart := service.Get("restart"); restart.IsScalar() {
		c.Restarts = !restart.Unknown && (restart.Text == types.RestartPolicyAlways || restart.Text == types.RestartPolicyUnlessStopped)
	}
	own, fromFiles := variables{}, variables{}
	for _, f := range service.Get("environment").Entries() {
		own[f.Key] = f.Value
	}
	for _, file := range service.Get("env_file").Elements() {
		if !p.readEnvFile(file.Text, fromFiles, s.variables, own) {
			c.EnvIncomplete = true
		}
	}
	for name, value := range fromFiles {
		if _, set := c.Env[name]; !set {
			c.Env[name] = manifests.NewWord(value)
		}
	}
	return c
}

func build(f yamltree.Field) *manifests.Build {
	if !f.Value.Is(yamltree.Map) {
		return nil
	}
	b := &manifests.Build{
		Pos: f.At.Position, Context: cmp.Or(f.Value.Get("context"), f.Value.Get(defaultContext)).Str(),
		Inline: manifests.NewWord(f.Value.Get("dockerfile_inline")), Target: f.Value.Str("target"), Args: words(f.Value.Get("args")),
	}
	if b.Context != "" && b.Inline.Text == "" {
		b.Dockerfile = resolve(b.Context, cmp.Or(f.Value.Get("dockerfile"), yamltree.Text("Dockerfile", f.At)))
	}
	if target := f.Value.Get("target"); b.Inline.Text == "" && b.Dockerfile == "" || target != nil && target.Unknown {
		b.Context, b.Dockerfile = "", ""
	}
	return b
}

// command reads command or entrypoint. A string is split into words, and gets no shell.
func (p *project) command(f yamltree.Field) *manifests.Command {
	if !f.Value.IsSet() {
		return nil
	}
	command := &manifests.Command{Pos: f.At.Position, Words: []manifests.Word{}}
	for _, item := range f.Value.Items {
		command.Words = append(command.Words, manifests.NewWord(item))
	}
	if !f.Value.IsScalar() {
		return command
	}
	var split types.ShellCommand
	if err := split.DecodeMapstructure(f.Value.Text); err != nil {
		if !f.Value.Unknown {
			p.refuse(f.At, f.Key+" has a quote or a bracket that does not pair up")
		}
		command.Words = append(command.Words, manifests.Word{Unknown: true, Pos: f.Value.At.Position})
	}
	for _, text := range split {
		command.Words = append(command.Words, manifests.Word{Text: text, Unknown: f.Value.Unknown && strings.Contains(text, "$"), Pos: f.Value.At.Position})
	}
	return command
}

func (p *project) grace(w *manifests.Workload) manifests.Grace {
	f := w.Spec.Value.Field(w.Platform.GraceField())
	if !f.Value.IsSet() {
		return manifests.Grace{Period: w.Platform.DefaultGrace(), Pos: w.Pos}
	}
	grace := manifests.Grace{State: manifests.GraceUnknown, Pos: manifests.SetAt(f)}
	var period types.Duration
	switch {
	case f.Value.Unknown || manifests.HasPlaceholder(f.Value.Text):
		p.skip(f.At, f.Key+" is a variable with no value", "give it a default, or set it in .env")
	case !f.Value.Is(yamltree.String) || period.DecodeMapstructure(f.Value.Text) != nil:
		p.refuse(f.Value.At, f.Key+" must be a duration with a unit, such as 30s")
	case period >= 0:
		// The engine takes whole seconds, and waits for ever on a negative number.
		grace.State, grace.Period = manifests.GraceSet, min(time.Duration(period).Truncate(time.Second), manifests.MaxPeriod)
	}
	return grace
}
