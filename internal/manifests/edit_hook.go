package manifests

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/chartfix"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// HasSleepAction reports whether every cluster that the workload is meant for has preStop.sleep.
func (w *Workload) HasSleepAction() bool { return w.Chart == nil || !w.Chart.NoSleepAction }

// written returns a container's entry in the pod spec, or nil.
func (w *Workload) written(c *Container) *yamltree.Node {
	if w.Platform != Kubernetes {
		return nil
	}
	for _, entry := range slices.Concat(w.Spec.Value.Get("containers").Elements(), w.Spec.Value.Get("initContainers").Elements()) {
		if entry.At.Position == c.Pos && entry.Str("name") == c.Name {
			return entry
		}
	}
	return nil
}

const delayComment = "Keep serving until traffic has stopped coming, and only then get SIGTERM."

// sleepSetting is the length of a hook's sleep, as a value of its own.
func sleepSetting(c *Container, length time.Duration) chartfix.Setting {
	return chartfix.Setting{Assignment: yamltree.Assignment{Comment: delayComment}, Seconds: wholeSeconds(length), Name: "preStopSleepSeconds", Owner: c.Name}
}

// AddSleep returns the fix that gives a container with no preStop hook one that
// sleeps, of kind HookExec or HookSleep. It is nil where no edit is sure.
func (e *Editor) AddSleep(w *Workload, c *Container, kind HookKind, length time.Duration) *finding.Fix {
	entry := w.written(c)
	if entry == nil {
		return nil
	}
	setting := sleepSetting(c, length)
	setting.Name, setting.Path, setting.Value = "lifecycle", []string{"lifecycle", "preStop", "sleep", "seconds"}, setting.Seconds
	if kind == HookExec {
		setting.Path, setting.Value = []string{"lifecycle", "preStop", "exec", "command"}, fmt.Sprintf(`["sleep", %q]`, setting.Seconds)
	}
	var edits []finding.Edit
	switch chart, ok := e.template(w, entry.At); {
	case !ok:
	case chart == nil:
		edits = entry.Put(setting.Assignment)
	case !chart.Has(entry.At, "lifecycle"):
		edits = chart.Add(entry.At, setting)
	default:
		edits = chart.Fill(entry.At, setting)
		// The template may spell out another hook.
		if other := entry.Get("lifecycle"); edits == nil && len(other.Entries()) > 0 && chart.IsTemplate(other.At.File) && !chart.Has(other.At, "preStop") {
			setting.Name, setting.Path = "preStop", setting.Path[1:]
			edits = chart.Add(other.At, setting)
		}
	}
	return newFix(fmt.Sprintf("Add a preStop hook that sleeps for %ss", setting.Seconds), true, edits...)
}

var sleepArgument = regexp.MustCompile(`\bsleep +([\d.]+[smh]?)(?:$|[\s;&])`)

// sleepIn returns the scalar that holds the length of a hook's only sleep, and the text on either side of the length.
func sleepIn(hook *yamltree.Node) (scalar *yamltree.Node, before, after string) {
	if seconds := hook.Get("sleep", "seconds"); seconds.IsScalar() {
		return seconds, "", ""
	}
	words := hook.Get("exec", "command").Elements()
	if len(words) == 0 {
		return nil, "", ""
	}
	last := words[len(words)-1]
	if len(words) >= 2 && strings.HasSuffix("/"+words[len(words)-2].Str(), "/sleep") {
		return last, "", ""
	}
	if found := sleepArgument.FindAllStringSubmatchIndex(last.Str(), -1); len(found) == 1 {
		return last, last.Text[:found[0][2]], last.Text[found[0][3]:]
	}
	return nil, "", ""
}

// SetSleep returns the fix that changes the length of the only sleep in a container's hook, or nil.
func (e *Editor) SetSleep(w *Workload, c *Container, length time.Duration) *finding.Fix {
	old, before, after := sleepIn(w.written(c).Get("lifecycle", "preStop"))
	if old == nil {
		return nil
	}
	setting := sleepSetting(c, length)
	title := fmt.Sprintf("Let the preStop hook sleep for %ss", setting.Seconds)
	text := func(number string) string {
		// A bare 500ms is a string, and must stay one.
		if file := old.At.Editable(); old.Is(yamltree.String) && before+after == "" && file != nil && !strings.ContainsAny(file.Text[old.At.Offset:][:1], `"'`) {
			return `"` + number + `"`
		}
		return before + number + after
	}
	chart, ok := e.template(w, old.At)
	if chart != nil {
		return newFix(title, true, setInTemplate(chart, old, setting, text)...)
	}
	edit, spelt := old.At.Replace(old.Text, text(setting.Seconds))
	return newFix(title, ok && spelt, edit)
}

// UseSleepAction returns the fix that turns a container's exec hook into a preStop.sleep
// of the given length, rounded up to whole seconds. It is nil where no edit is sure.
func (e *Editor) UseSleepAction(w *Workload, c *Container, length time.Duration) *finding.Fix {
	h := c.PreStop
	chart, ok := e.template(w, h.exec.At)
	if !ok || !w.HasSleepAction() {
		return nil
	}
	if chart == nil {
		return h.UseSleepAction(length)
	}
	command := h.exec.Value.Field("command")
	if _, literal := command.ReplaceList(""); literal {
		action, value := chart.Extract(command.At, sleepSetting(c, length))
		if fix := h.useSleepAction(action); fix != nil && value != nil {
			return newFix(fix.Title, true, append(fix.Edits, value...)...)
		}
		return nil
	}
	seconds, sure := chart.SecondsForCommand(command.At, wholeSeconds(length))
	handler, spelt := h.exec.At.Replace("exec", "sleep")
	return newFix(sleepActionTitle, sure && spelt, handler, seconds)
}

const sleepActionTitle = "Use preStop.sleep, which needs nothing in the image"

// UseSleepAction is [Editor.UseSleepAction] for a hook that is written with a plain number.
func (h *Hook) UseSleepAction(length time.Duration) *finding.Fix {
	return h.useSleepAction(wholeSeconds(length))
}

func (h *Hook) useSleepAction(seconds string) *finding.Fix {
	command := h.exec.Value.Field("command")
	handler, ok1 := h.exec.At.Replace("exec", "sleep")
	key, ok2 := command.At.Replace("command", "seconds")
	value, ok3 := command.ReplaceList(seconds)
	return newFix(sleepActionTitle, ok1 && ok2 && ok3 && handler.File == key.File, handler, key, value)
}

// LockOverridden rules out edits to a hook that some variant changes, in part or
// in whole: its patch or values file would no longer fit the edited hook.
func LockOverridden(workloads []*Workload) {
	hooks := map[finding.Position][]*Hook{}
	for _, w := range workloads {
		for _, c := range w.Containers {
			if c.PreStop != nil {
				hooks[c.Pos] = append(hooks[c.Pos], c.PreStop)
			}
		}
	}
	for _, same := range hooks {
		if slices.ContainsFunc(same, func(h *Hook) bool { return !slices.Equal(h.Command, same[0].Command) }) {
			for _, h := range same {
				h.exec = yamltree.Field{}
			}
		}
	}
}
