package manifests

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/chartfix"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// An Editor makes fixes to workloads. In a chart it sets values, and writes no number into a template.
type Editor struct {
	fsys   fs.FS
	charts map[string]*chartfix.Chart
}

// NewEditor returns an editor of the workloads that were read from fsys.
func NewEditor(fsys fs.FS) *Editor { return &Editor{fsys: fsys, charts: map[string]*chartfix.Chart{}} }

// template returns the workload's chart if at is in one of its templates, and else nil.
// It is not ok if at is in the template of another chart, such as a library.
func (e *Editor) template(w *Workload, at yamltree.Place) (chart *chartfix.Chart, ok bool) {
	if w.Chart == nil {
		return nil, true
	}
	if e.charts[w.Chart.Dir] == nil {
		e.charts[w.Chart.Dir] = chartfix.Load(e.fsys, w.Chart.Dir)
	}
	if chart := e.charts[w.Chart.Dir]; chart.IsTemplate(at.File) {
		return chart, true
	}
	return nil, !strings.Contains("/"+at.File, "/templates/")
}

func newFix(title string, sure bool, edits ...finding.Edit) *finding.Fix {
	if !sure || len(edits) == 0 {
		return nil
	}
	slices.SortFunc(edits, func(a, b finding.Edit) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Start-b.Start, a.End-b.End, cmp.Compare(a.Text, b.Text))
	})
	return &finding.Fix{Title: title, Edits: slices.Compact(edits)}
}

func wholeSeconds(d time.Duration) string {
	return strconv.FormatInt(int64((min(d, MaxPeriod)+time.Second-1)/time.Second), 10)
}

// SetGrace returns the fix that sets or adds the grace period, rounded up to
// whole seconds, in the file that decides it. It is nil where no edit is sure.
func (e *Editor) SetGrace(w *Workload, period time.Duration) *finding.Fix {
	key, seconds := w.Platform.GraceField(), wholeSeconds(period)
	old, at := w.Spec.Value.Get(key), w.Spec.At
	if old.IsSet() {
		at = old.At
	}
	chart, ok := e.template(w, at)
	if !ok || !w.mayBeGiven(period) {
		return nil
	}
	if chart == nil || w.Platform > Compose {
		return w.SetGrace(period)
	}
	setting := chartfix.Setting{
		Assignment: yamltree.Assignment{Path: []string{key}, Value: seconds, Comment: "Seconds that a pod has to shut down before it is killed."},
		Seconds:    seconds, Name: key, Owner: w.Containers[len(w.Containers)-1].Name,
	}
	var edits []finding.Edit
	switch {
	case old.IsSet():
		edits = setInTemplate(chart, old, setting, func(number string) string { return number })
	case chart.IsTemplate(w.Spec.Value.At.File) && chart.Has(w.Spec.Value.At, key):
		edits = chart.Fill(w.Spec.Value.At, setting)
	default:
		action, value := chart.Extract(w.Spec.At, setting)
		if edit, ok := w.Spec.Add(key, action); ok && value != nil {
			edits = append(slices.Clip(value), edit)
		}
	}
	return newFix(fmt.Sprintf("Set %s to %s in the chart's values", key, seconds), true, edits...)
}

// setInTemplate changes the number in a scalar that a template prints. Given
// the number, or an action that prints it, text returns the whole scalar.
func setInTemplate(chart *chartfix.Chart, old *yamltree.Node, setting chartfix.Setting, text func(number string) string) []finding.Edit {
	if !old.At.Spells(old.Text) {
		return chart.SetPrinted(old.At, setting.Seconds)
	}
	action, value := chart.Extract(old.At, setting)
	if edit, ok := old.At.Replace(old.Text, text(action)); ok && value != nil {
		return append(value, edit)
	}
	return nil
}

func (w *Workload) mayBeGiven(period time.Duration) bool {
	return w.Grace.State != GraceUnknown && w.Grace.State != GraceUnlimited && !w.Grace.Misplaced && period <= w.MaxGrace()
}

// SetGrace is [Editor.SetGrace] for a period that is written as a plain number.
func (w *Workload) SetGrace(period time.Duration) *finding.Fix {
	if !w.mayBeGiven(period) {
		return nil
	}
	if w.Platform > Compose {
		return w.FillGraceSlot(period)
	}
	key, value := w.Platform.GraceField(), wholeSeconds(period)
	if w.Platform == Compose {
		value += "s"
	}
	title := fmt.Sprintf("Set %s to %s", key, value)
	if old := w.Spec.Value.Get(key); old != nil {
		edit, ok := old.At.Replace(old.Text, value)
		return newFix(title, ok && old.IsScalar(), edit)
	}
	edit, ok := w.Spec.Add(key, value)
	return newFix(title, ok, edit)
}
