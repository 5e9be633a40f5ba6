package manifests

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const (
	graceKey     = "terminationGracePeriodSeconds"
	lifecycleKey = "lifecycle"
	preStopKey   = "preStop"
)

// freeForm lists the mappings whose keys are the user's own, or not of a pod.
var freeForm = []string{
	"labels", "annotations", "matchLabels", "selector", "nodeSelector", "volumeAttributes", "options",
	"limits", "requests", "overhead", "status", "managedFields", "canary", "blueGreen",
}

var separators = strings.NewReplacer("_", "", "-", "")

// shutdownField returns Kubernetes' spelling of key, or "" if key is not about shutdown.
func shutdownField(key string) string {
	key = separators.Replace(key)
	for _, field := range []string{graceKey, lifecycleKey, preStopKey} {
		if strings.EqualFold(key, field) {
			return field
		}
	}
	return ""
}

// A fieldSearch walks an object for shutdown fields that Kubernetes does not read.
type fieldSearch struct {
	workload *Workload
	// podSpec is the dotted path of the pod spec.
	podSpec    string
	containers map[*yamltree.Node]*Container
}

// findMisplaced fills in w.Misplaced, and marks what is missing because of it.
func findMisplaced(w *Workload, object *yamltree.Node, k kind, containers map[*yamltree.Node]*Container) {
	s := fieldSearch{workload: w, podSpec: strings.Join(append(slices.Clone(k.template), "spec"), "."), containers: containers}
	s.walk(object, nil, nil)
	for _, m := range w.Misplaced {
		if m.Field == graceKey {
			w.Grace.Misplaced = w.Grace.State == GraceDefault && w.Platform != CloudRun
			continue
		}
		for _, c := range w.Containers {
			if c.PreStop == nil && (m.container == nil || m.container == c) {
				c.HookMisplaced = true
			}
		}
	}
}

func (s *fieldSearch) walk(n *yamltree.Node, path []string, inside *Container) {
	if c := s.containers[n]; c != nil {
		if c.RunOnce {
			return
		}
		inside = c
	}
	for _, item := range n.Items {
		s.walk(item, path, inside)
	}
	for _, f := range n.Fields {
		if slices.Contains(freeForm, f.Key) || len(path) == 0 && strings.HasPrefix(f.Key, "x-") {
			continue
		}
		field := shutdownField(f.Key)
		if field == "" {
			s.walk(f.Value, append(path, f.Key), inside)
			continue
		}
		parent := strings.Join(path, ".")
		home, read := s.home(field, parent)
		if (!read || f.Key != field) && f.Value.IsSet() {
			s.workload.Misplaced = append(s.workload.Misplaced, Misplaced{
				Key: f.Key, Field: field, Pos: f.At.Position, Parent: parent, Home: home, WrongLevel: !read, written: f, container: inside,
			})
		}
		if read {
			s.walk(f.Value, append(path, field), inside)
		}
	}
}

// home returns where a field belongs, and whether it is also read in parent.
func (s *fieldSearch) home(field, parent string) (string, bool) {
	rest, inContainer := strings.CutPrefix(parent, s.podSpec+".containers")
	if !inContainer {
		rest, inContainer = strings.CutPrefix(parent, s.podSpec+".initContainers")
	}
	// Knative sets the period and the hook itself (pkg/apis/serving/fieldmask.go).
	allowed := s.workload.Platform == Kubernetes
	switch field {
	case graceKey:
		inProbe := inContainer && slices.Contains([]string{".livenessProbe", ".startupProbe", ".readinessProbe"}, rest)
		return s.podSpec, inProbe || allowed && parent == s.podSpec
	case lifecycleKey:
		return s.podSpec + ".containers", allowed && inContainer && rest == ""
	default:
		return s.podSpec + ".containers." + lifecycleKey, allowed && inContainer && rest == "."+lifecycleKey
	}
}

func misplacedFields(w *Workload) []finding.Finding {
	var findings []finding.Finding
	for _, m := range w.Misplaced {
		f := finding.Finding{
			Rule: finding.MisplacedField, Severity: finding.SeverityError, Pos: m.Pos,
			Subject: w.Kind + " " + w.DeclaredName + " " + m.Field,
			Fix:     m.fix(w),
		}
		if m.container != nil {
			f.Subject += " in " + m.container.Name
		}
		const outcome = "kubectl refuses the manifest, and other clients drop the field"
		switch {
		case w.Platform == Knative:
			f.Message = fmt.Sprintf("Knative does not allow %s, so it refuses the Service", m.Key)
			f.Help = "remove it: Knative drains by itself, for up to timeoutSeconds"
		case w.Platform == CloudRun:
			f.Message = fmt.Sprintf("Cloud Run has no %s, so this changes nothing about the shutdown", m.Key)
			f.Help = "remove it: Cloud Run sends SIGTERM, and SIGKILL 10s later"
		case m.WrongLevel:
			f.Message = fmt.Sprintf("Kubernetes does not read %s %s: %s", m.Key, m.where(w), outcome)
			f.Help = m.moveHelp()
			if via := m.written.Via; via != nil {
				f.Pos, f.Related = *via, []finding.Related{{Pos: m.Pos, Message: m.Key + " is written here"}}
			}
		default:
			f.Message = fmt.Sprintf("Kubernetes reads %s, not %s: %s", m.Field, m.Key, outcome)
			f.Help = "spell it " + m.Field
		}
		findings = append(findings, f)
	}
	return findings
}

func (m Misplaced) where(w *Workload) string {
	switch {
	case m.Parent == "":
		return "at the top of a " + w.Kind
	case m.container != nil && strings.HasSuffix(m.Parent, "ontainers"):
		return "directly on container " + m.container.Name
	}
	return "under " + m.Parent
}

func (m Misplaced) moveHelp() string {
	switch m.Field {
	case graceKey:
		return fmt.Sprintf("put %s under %s, beside containers", m.Field, m.Home)
	case lifecycleKey:
		return "put lifecycle on the container, beside its image"
	default:
		return "put preStop under the container's lifecycle"
	}
}

// fix mends a key's spelling, or moves a grace period to the pod. It declines
// where the field, once Kubernetes reads it, could be a fault of its own.
func (m Misplaced) fix(w *Workload) *finding.Fix {
	rivals := 0
	for _, other := range w.Misplaced {
		if other.Field == m.Field && (m.Field == graceKey || other.container == m.container) {
			rivals++
		}
	}
	if w.Platform != Kubernetes || rivals > 1 || !m.harmlessOnceRead(w) {
		return nil
	}
	if !m.WrongLevel {
		edit, ok := m.written.At.Replace(m.Key, m.Field)
		return newFix("Rename "+m.Key+" to "+m.Field, ok, edit)
	}
	if m.Field != graceKey {
		return nil
	}
	remove, removed := m.written.Remove()
	add, added := w.Spec.Add(graceKey, m.written.Value.Text)
	return newFix("Move "+graceKey+" to the pod spec", removed && added && add.File == remove.File, add, remove)
}

var digits = regexp.MustCompile(`\d+`)

func (m Misplaced) harmlessOnceRead(w *Workload) bool {
	value := m.written.Value
	if m.Field == graceKey {
		seconds, err := strconv.ParseInt(value.Text, 0, 32)
		return w.Spec.Value.Get(graceKey) == nil && value.Is(yamltree.Number) && err == nil &&
			time.Duration(seconds)*time.Second >= w.Grace.Period
	}
	if m.container == nil || m.container.PreStop != nil || !value.Is(yamltree.Map) || w.Grace.State == GraceUnknown {
		return false
	}
	// The numbers in a hook are taken for its waits, which should leave half of the period.
	var waits float64
	sound := true
	value.Rewrite(func(key string, n *yamltree.Node) {
		sound = sound && key != "tcpSocket"
		if key == "command" || key == "seconds" {
			for _, number := range digits.FindAllString(n.Text, -1) {
				seconds, _ := strconv.ParseFloat(number, 64) // Out of range gives +Inf, which does not fit.
				waits += seconds
			}
		}
	})
	return sound && waits <= w.Grace.Period.Seconds()/2
}
