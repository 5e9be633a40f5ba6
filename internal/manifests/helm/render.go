package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

const (
	giveValues = "name a values file for the chart under helm in .gracelint.yml, " + renderYourself
	// maxOverruns is how many of a chart's templates may run into a limit before the chart is given up.
	maxOverruns = 3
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
}

func (r *renderer) render(ctx context.Context, v variant) manifests.Reading {
	reading := manifests.Reading{Files: v.files}
	t := newTracer(ctx, r.loader.program, maps.Clone(r.endless))
	c, values, err := r.prepare(v, t)
	if err != nil {
		reading.Report = explain(r.at, err)
		return reading
	}
	reading.Skipped = r.execute(c, values, t)

	objects, templates, report := t.objects()
	reading.Report.Add(report)
	reading.Workloads, report = manifests.Workloads(objects, v.Variant)
	reading.Report.Add(report)
	for _, w := range reading.Workloads {
		w.Chart = r.charts[templates[w.Spec.Value]]
		if r.loader.graceTemplates[w.Spec.At.File] || r.loader.graceTemplates[""] {
			// A period that is added to the template could meet one that the chart sets.
			w.Spec.At = w.Spec.At.ReadOnly()
		}
	}
	return reading
}

// prepare loads the chart and works out its values.
func (r *renderer) prepare(v variant, t *tracer) (*chart.Chart, common.Values, error) {
	given := map[string]any{}
	var origins *yamltree.Node
	for _, name := range v.files {
		file, err := yamltree.ReadFile(r.loader.repo.fsys, name)
		if err != nil {
			return nil, nil, yamltree.AsError(name, err)
		}
		tree, err := parseValues(file)
		if err != nil {
			return nil, nil, err
		}
		values, err := loader.LoadValues(strings.NewReader(file.Text))
		if err != nil {
			return nil, nil, &yamltree.Error{Pos: finding.Position{File: name}, Message: "Helm does not read this as a mapping of values"}
		}
		given, origins = loader.MergeMaps(given, values), yamltree.Merge(origins, tree, nil)
	}
	c, err := r.bundle.chart()
	if err != nil {
		return nil, nil, err
	}
	if err := chartutil.ProcessDependencies(c, given); err != nil {
		return nil, nil, err
	}
	// Validation would follow the schema's references, to the network too.
	const skipSchema = true
	release := common.ReleaseOptions{Name: c.Name(), Namespace: "default", Revision: 1, IsInstall: true}
	values, err := commonutil.ToRenderValuesWithSchemaValidation(c, given, release, nil, skipSchema)
	if err != nil {
		return nil, nil, err
	}
	t.index(values["Values"], r.bundle.origins(origins))
	return c, values, nil
}

var (
	undefinedFunction = regexp.MustCompile(`function "(\w+)" not defined`)
	undefinedTemplate = regexp.MustCompile(`^(?:no template |template ".*" not defined)`)
	// nilField has the expression that failed on a missing value. After index, that is only its last key.
	nilField = regexp.MustCompile(`<([^<>]*)>:\s+nil pointer evaluating`)
)

// needsMissingValues reports whether a template failed on a value below the key of a dependency that is missing.
func (r *renderer) needsMissingValues(err error) bool {
	m := nilField.FindStringSubmatch(err.Error())
	return m != nil && slices.ContainsFunc(r.loader.missing, func(dep *yamltree.Node) bool {
		key := cmp.Or(dep.Str("alias"), dep.Str("name"))
		return strings.Contains(m[1], ".Values."+key+".") || m[1] == `"`+key+`"`
	})
}

func (r *renderer) buildDependencies() string {
	return "run `helm dependency build " + path.Dir(r.at.File) + "` first"
}

// execute runs the templates. The engine stops at the first that fails, so it is
// started again, and passes over those that it has finished, until all have run.
func (r *renderer) execute(c *chart.Chart, values common.Values, t *tracer) []finding.Skip {
	var skipped []finding.Skip
	e := engine.Engine{CustomTemplateFuncs: t.funcs()}
	for failures := 1; ; failures++ {
		t.stack, t.seen, t.stopped = nil, 0, nil
		_, err := e.RenderWithContext(t.ctx, c, values)
		if err == nil || t.ctx.Err() != nil {
			return skipped
		}
		if len(t.stack) == 0 {
			skip := finding.Skip{Pos: r.at, Reason: "the chart does not render: " + cause(err), Remedy: "mend it, " + renderYourself}
			if m := undefinedFunction.FindStringSubmatch(err.Error()); m != nil && t.callers[m[1]] != nil {
				skip.Pos = t.callers[m[1]].place().Position
			}
			return append(skipped, skip)
		}
		failed := t.stack[0].scope
		t.failed[failed] = true
		skip := finding.Skip{Pos: t.position(), Reason: path.Base(failed.file.Name) + " does not render: " + cause(err), Remedy: giveValues}
		if t.stopped != nil {
			r.endless[failed], t.spent, t.checked = true, 0, 0
			r.overruns++
			skip.Reason, skip.Remedy = path.Base(failed.file.Name)+" is not rendered: "+t.stopped.Error(), "make it simpler, "+renderYourself
		}
		if t.stopped == nil && r.needsMissingValues(err) {
			skip.Reason, skip.Remedy = path.Base(failed.file.Name)+" does not render without the values of a missing dependency", r.buildDependencies()
		}
		// A helper of a missing dependency fails in every template, and that is said already.
		if len(r.loader.missing) == 0 || !undefinedTemplate.MatchString(cause(err)) {
			skipped = append(skipped, skip)
		}
		if failures >= MaxFailures || r.overruns >= maxOverruns {
			reason := fmt.Sprintf("the rest of the chart is not rendered: %d of its templates failed, which is the limit", failures)
			return append(skipped, finding.Skip{Pos: r.at, Reason: reason, Remedy: skip.Remedy})
		}
	}
}

// position returns the innermost action that was running.
func (t *tracer) position() finding.Position {
	for _, f := range slices.Backward(t.stack) {
		if f.running != nil && f.scope.file != nil {
			return f.running.site.place().Position
		}
	}
	return t.stack[0].scope.place().Position
}

var (
	// wrapping is what Helm and text/template put before an error's cause.
	wrapping = regexp.MustCompile(`(?s)^(?:(?:execution|parse) error at \([^)]*\): |.*>:\s+|error calling \w+:\s+|template:\s+)+`)
	// quotedValue is the rest of a message that would show a value, which may be secret.
	quotedValue = regexp.MustCompile(`(?s)(can't iterate over|non-comparable types?|cannot parse template|unable to cast|tpl function execution).*`)
)

// cause returns the reason in an error of the engine, on one line.
func cause(err error) string {
	const longest = 200
	text := quotedValue.ReplaceAllString(wrapping.ReplaceAllString(err.Error(), ""), "$1 a value")
	text = strings.TrimSuffix(strings.Join(strings.Fields(text), " "), ` associated with template "gotpl"`)
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}

// objects parses the output, and gives each object the places that set its fields.
// It also returns the template that prints each pod spec.
func (t *tracer) objects() ([]*yamltree.Node, map[*yamltree.Node]*yamltree.File, finding.Report) {
	type rendered struct {
		object   *yamltree.Node
		by       *locator
		template *yamltree.File
	}
	var all []rendered
	var report finding.Report
	u := &usage{effects: t.effects, keys: map[*yamltree.Node]string{}, parsed: map[*run]*yamltree.Node{}, files: t.files}
	for _, out := range slices.Backward(t.outputs) {
		text := printed(out.pieces)
		if !manifests.MayHoldObjects(text) {
			continue
		}
		file, err := yamltree.NewFile(out.template.file.Name, []byte(text))
		if err != nil {
			report.Add(yamltree.AsError(out.template.file.Name, err).Report())
			continue
		}
		var l *locator
		locator := func() *locator {
			if l == nil {
				l = newLocator(text, out.pieces, u)
			}
			return l
		}
		for _, doc := range file.Documents() {
			if !manifests.MayMatter(doc.Text) {
				continue
			}
			root, err := doc.Parse(yamltree.Kubectl)
			if err != nil {
				report.Skipped = append(report.Skipped, locator().invalid(err))
			}
			for _, object := range manifests.Objects(root) {
				locator().survey(object, "")
				all = append(all, rendered{object, locator(), out.template.file})
			}
		}
	}
	objects := make([]*yamltree.Node, len(all))
	templates := map[*yamltree.Node]*yamltree.File{}
	for i, r := range all {
		objects[i] = r.by.locate(r.object, r.object.At)
		for _, spec := range podSpecs(objects[i]) {
			templates[spec] = r.template
		}
	}
	return objects, templates, report
}

// invalid reports output that is not YAML. A missing value is the usual cause.
func (l *locator) invalid(err error) finding.Skip {
	e, _ := errors.AsType[*yamltree.Error](err) // Parse returns no other.
	offset := 0
	for range e.Pos.Line - 1 {
		offset += strings.IndexByte(l.text[offset:], '\n') + 1
	}
	return finding.Skip{
		Pos:    l.place(yamltree.Place{Offset: offset}).Position,
		Reason: "the template's output cannot be read: " + e.Message, Remedy: giveValues,
	}
}
