package manifests

import (
	"cmp"
	"strings"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// NewWord returns the word for a scalar, and the zero Word for any other value.
func NewWord(n *yamltree.Node) Word {
	if !n.IsScalar() {
		return Word{}
	}
	return Word{Text: n.Text, Unknown: n.Unknown, Pos: n.At.Position}
}

// setting is NewWord for a value that no shell reads, so that $NAME in it is a placeholder.
func setting(n *yamltree.Node) Word {
	w := NewWord(n)
	w.Unknown = w.Unknown || HasPlaceholder(w.Text)
	return w
}

func (r *reader) container(w *Workload, node *yamltree.Node) *Container {
	c := &Container{
		Name:          cmp.Or(node.Str("name"), w.Name),
		Pos:           node.At.Position,
		Image:         setting(node.Get("image")),
		DeclaredImage: node.Str("image"),
		WorkingDir:    node.Str("workingDir"),
	}
	r.environment(w, c, node)
	c.Entrypoint = r.command(c, node.Field("command"))
	c.Args = r.command(c, node.Field("args"))
	for _, mount := range node.Get("volumeMounts").Elements() {
		c.Mounts = append(c.Mounts, r.mounts(w, mount)...)
	}
	if probe := node.Field("readinessProbe"); len(probe.Value.Entries()) > 0 || probe.Value.Is(yamltree.String) {
		c.Readiness = &Probe{Pos: probe.At.Position}
		if get := probe.Value.Get("httpGet"); get.IsSet() {
			c.Readiness.Path = cmp.Or(get.Str("path"), "/")
		}
	}
	if w.Platform == Kubernetes {
		lifecycle := node.Field("lifecycle")
		c.StopSignal = r.stopSignal(w, lifecycle.Value.Field("stopSignal"))
		c.PreStop = r.hook(lifecycle.Value.Field("preStop"))
		if lifecycle.Value.Is(yamltree.String) {
			c.PreStop = &Hook{Pos: lifecycle.At.Position}
		}
	}
	if w.Platform == CloudRun {
		c.StopSignal, c.SignalIsDefault = Word{Text: "SIGTERM", Pos: w.Pos}, true
	}
	return c
}

// stopSignal follows validateStopSignal in pkg/apis/core/validation.
func (r *reader) stopSignal(w *Workload, f yamltree.Field) Word {
	if os := w.Spec.Value.Get("os"); f.Value.IsSet() && os.Str("name") == "" && !HasPlaceholder(os.Str()) {
		r.refuse(f.At.Position, "lifecycle.stopSignal needs os.name in the pod's spec; add os: {name: linux}")
		return Word{}
	}
	return setting(f.Value)
}

// command reads command or args. The runtime takes an empty list for an absent one.
func (r *reader) command(c *Container, f yamltree.Field) *Command {
	words := r.words(f)
	if len(words) == 0 {
		return nil
	}
	for i, word := range words {
		words[i] = r.expand(word, c)
	}
	return &Command{Words: words, Pos: f.At.Position}
}

func (r *reader) words(f yamltree.Field) []Word {
	if !f.Value.IsSet() {
		return nil
	}
	if !f.Value.Is(yamltree.List) {
		if !HasPlaceholder(f.Value.Text) {
			r.refuse(f.At.Position, f.Key+" must be a list of strings")
		}
		return []Word{{Text: f.Value.Str(), Unknown: true, Pos: f.Value.At.Position}}
	}
	words := make([]Word, len(f.Value.Items))
	for i, item := range f.Value.Items {
		r.requireString(item, "each item of "+f.Key)
		words[i] = Word{Text: item.Str(), Unknown: item.Unknown || item.IsSet() && !item.IsScalar(), Pos: item.At.Position}
	}
	return words
}

func (r *reader) requireString(n *yamltree.Node, what string) {
	if n.IsSet() && !n.Is(yamltree.String) {
		r.refuse(n.At.Position, what+" must be a string; put it in quotes")
	}
}

var handlers = map[string]HookKind{"exec": HookExec, "sleep": HookSleep, "httpGet": HookHTTPGet, "tcpSocket": HookTCPSocket}

func (r *reader) hook(preStop yamltree.Field) *Hook {
	if !preStop.Value.IsSet() {
		return nil
	}
	var set []yamltree.Field
	for _, f := range preStop.Value.Fields {
		if handlers[f.Key] != HookUnknown && f.Value.IsSet() {
			set = append(set, f)
		}
	}
	unknown := &Hook{Pos: preStop.At.Position}
	if len(set) != 1 {
		return unknown
	}
	handler := set[0]
	h := &Hook{Kind: handlers[handler.Key], Pos: handler.At.Position}
	switch h.Kind {
	case HookExec:
		command := handler.Value.Field("command")
		if h.Command = r.words(command); len(h.Command) == 0 {
			return unknown
		}
		h.Pos = command.At.Position
		if !preStop.Value.Layered && len(preStop.Value.Fields) == 1 && len(handler.Value.Fields) == 1 {
			h.exec = handler
		}
	case HookSleep:
		seconds := handler.Value.Field("seconds")
		if !seconds.Value.IsSet() {
			return unknown
		}
		length, ok := r.seconds(seconds)
		if !ok || length < 0 {
			return unknown
		}
		h.Sleep, h.Pos = length, SetAt(seconds)
	case HookHTTPGet:
		if path := setting(handler.Value.Get("path")); handler.Value.Str("host") == "" && !path.Unknown {
			h.Path = Word{Text: "/" + strings.TrimPrefix(path.Text, "/"), Pos: cmp.Or(path.Pos, h.Pos)}
			h.port = handler.Value.Str("port")
		}
	default:
	}
	return h
}
