package helm

import (
	"cmp"
	"context"
	"maps"
	"regexp"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const (
	giveValues = "name a values file for the chart under helm in .gracelint.yml, " + renderYourself
	// maxOverruns is how many of a chart's templates may run into a limit before the chart is given up.
	maxOverruns = 3
	// maxRounds is how often a variant is rendered, as each set of placeholders opens branches that demand more.
	maxRounds = 4
)

// A renderer renders the variants of one chart.
type renderer struct {
	loader *chartLoader
	bundle *bundle
	// at is the chart's Chart.yaml.
	at finding.Position
	// endless holds the templates that ran into a limit, which no other variant runs.
	endless  map[*site]bool
	overruns int
	// charts holds the chart or subchart of each template.
	charts map[*yamltree.File]*manifests.Chart
	uses   func() map[string][]use
}

// render renders a variant, and reports whether it needed placeholders.
func (r *renderer) render(ctx context.Context, v variant) (reading manifests.Reading, demands bool) {
	reading.Files = v.files()
	given, err := r.loader.repo.given(v.Install)
	if err != nil {
		reading.Report = explain(r.at, err)
		return reading, false
	}
	var t *tracer
	found, overruns := &needs{demanded: map[slot]demandedSlot{}}, r.overruns
	for range maxRounds {
		t = newTracer(ctx, r.loader.program, maps.Clone(r.endless))
		c, values, err := r.prepare(v, given, t)
		if err != nil {
			reading.Report = r.explainLoad(err)
			return reading, false
		}
		known := len(found.demanded)
		t.fill(values["Values"], found)
		if reading.Report = r.execute(c, values, t); len(found.demanded) == known || r.overruns > overruns {
			break
		}
	}
	printed, report := r.objects(t)
	reading.Report.Add(report)
	objects, templates := make([]*yamltree.Node, len(printed)), map[*yamltree.Node]*yamltree.File{}
	for i, o := range printed {
		objects[i] = o.node
		for _, spec := range podSpecs(o.node) {
			templates[spec] = o.out.template.file
		}
	}
	reading.Add(manifests.ReadObjects(objects, v.Variant))
	for _, w := range reading.Workloads {
		if v.mayOverride(w.Grace.Pos) {
			w.Grace = manifests.Grace{State: manifests.GraceUnknown, Pos: w.Grace.Pos}
		}
		w.Chart = r.charts[templates[w.Spec.Value]]
		if r.loader.graceTemplates[w.Spec.At.File] || r.loader.graceTemplates[""] {
			// A period that is added to the template could meet one that the chart sets.
			w.Spec.At = w.Spec.At.ReadOnly()
		}
	}
	return reading, t.latest != nil
}

// prepare loads the chart and works out its values.
func (r *renderer) prepare(v variant, given givenValues, t *tracer) (*chart.Chart, common.Values, error) {
	c, err := r.bundle.chart()
	if err != nil {
		return nil, nil, err
	}
	top := *r.bundle
	if len(v.Defaults) > 0 {
		c.Values, top.values = given.defaults.values, given.defaults.origins
	}
	if err := chartutil.ProcessDependencies(c, given.values); err != nil {
		return nil, nil, err
	}
	// Validation would follow the schema's references, to the network too.
	const skipSchema = true
	release := common.ReleaseOptions{Name: cmp.Or(v.Release, c.Name()), Namespace: cmp.Or(v.Namespace, "default"), Revision: 1, IsInstall: true}
	values, err := commonutil.ToRenderValuesWithSchemaValidation(c, given.values, release, nil, skipSchema)
	if err != nil {
		return nil, nil, err
	}
	t.values = top.origins(given.origins)
	t.index(values["Values"], t.values)
	return c, values, nil
}

// explainLoad reports why Helm does not load the chart. That is no error while a release job has yet to fill in its name or version.
func (r *renderer) explainLoad(err error) finding.Report {
	why := "Helm does not load the chart: " + err.Error()
	for _, b := range r.bundle.all() {
		if version := b.metadata.Str("version"); manifests.HasPlaceholder(b.name+version) || version != "" && !versionStart.MatchString(version) {
			return finding.Report{Skipped: []finding.Skip{{Pos: r.at, Reason: why, Remedy: "fill in its name and version, " + renderYourself}}}
		}
	}
	return finding.Report{Errors: []finding.Error{{Pos: r.at, Message: why}}}
}

var versionStart = regexp.MustCompile(`^v?\d`)
