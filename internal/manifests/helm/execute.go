package helm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

var (
	undefinedFunction = regexp.MustCompile(`function "(\w+)" not defined`)
	undefinedTemplate = regexp.MustCompile(`^(?:no template "(.*)"|template "(.*)" not defined)`)
	// nilField has the expression that failed on a missing value. After index, that is only its last key.
	nilField = regexp.MustCompile(`<([^<>]*)>:\s+nil pointer evaluating`)
)

// execute runs the templates. The engine stops at the first that fails, so it is
// started again, and passes over those that it has finished, until all have run.
func (r *renderer) execute(c *chart.Chart, values common.Values, t *tracer) finding.Report {
	var report finding.Report
	fail := func(at finding.Position, message string) {
		report.Errors = append(report.Errors, finding.Error{Pos: at, Message: message})
	}
	e := engine.Engine{CustomTemplateFuncs: t.funcs()}
	calledUndefined := false
	for failures := 1; ; failures++ {
		t.stack, t.seen, t.stopped, t.refusal, calledUndefined = nil, 0, nil, "", false
		_, err := e.RenderWithContext(t.ctx, c, values)
		if err == nil || t.ctx.Err() != nil {
			return report
		}
		switch m := undefinedFunction.FindStringSubmatch(err.Error()); {
		case errors.Is(t.stopped, errOutOfTime):
			// A skip would let a slow machine pass what a fast one fails.
			fail(r.at, errOutOfTime.Error()+"; run again, "+renderYourself)
			r.overruns = maxOverruns
			return report
		case len(t.stack) == 0 && m != nil && t.callers[m[1]] != nil:
			fail(t.callers[m[1]].place().Position, "Helm refuses the chart: "+m[0])
			// With the name defined, the templates that do not call it can still be checked.
			e.CustomTemplateFuncs[m[1]] = func(...any) (string, error) {
				calledUndefined = true
				return "", err
			}
		case len(t.stack) == 0:
			fail(r.at, "Helm refuses the chart: "+cause(err))
			return report
		default:
			if t.failed[t.stack[0].scope] = true; !calledUndefined {
				report.Add(r.failure(t, err))
			}
		}
		if failures >= MaxFailures || r.overruns >= maxOverruns {
			reason, remedy := fmt.Sprintf("the rest of the chart is not rendered: %d of its templates failed, which is the limit", failures), giveValues
			if n := len(report.Skipped); n > 0 {
				remedy = report.Skipped[n-1].Remedy
			} else if len(r.loader.missing) > 0 {
				remedy = r.buildDependencies()
			}
			report.Skipped = append(report.Skipped, finding.Skip{Pos: r.at, Reason: reason, Remedy: remedy})
			return report
		}
	}
}

// failure explains why a template failed. It is an error if no value and no dependency could help.
func (r *renderer) failure(t *tracer, err error) finding.Report {
	failed, why := t.stack[0].scope, cmp.Or(t.refusal, cause(err))
	name := path.Base(failed.file.Name)
	skip := finding.Skip{Pos: t.position(), Reason: name + " does not render: " + why, Remedy: giveValues}
	helper := undefinedTemplate.FindStringSubmatch(why)
	switch {
	case t.stopped != nil:
		r.endless[failed], t.spent, t.checked = true, 0, 0
		r.overruns++
		skip.Reason, skip.Remedy = name+" is not rendered: "+t.stopped.Error(), "make it simpler, "+renderYourself
	case t.refusal != "":
	case helper != nil && len(r.loader.missing) > 0:
		// A helper of a missing dependency fails in every template, and that is said already.
		return finding.Report{}
	case r.needsMissingValues(err):
		skip.Reason, skip.Remedy = name+" does not render without the values of a missing dependency", r.buildDependencies()
	case helper != nil && t.namesLiterally(helper[1]+helper[2]) && !r.loader.repo.defines(helper[1]+helper[2]),
		undefinedFunction.MatchString(err.Error()), strings.HasPrefix(why, "wrong number of args"):
		why = cmp.Or(undefinedFunction.FindString(err.Error()), why)
		return finding.Report{Errors: []finding.Error{{Pos: skip.Pos, Message: "Helm refuses the chart: " + why}}}
	case t.current.demand != nil:
		// The placeholder may not be of the type that the template wants.
		skip = t.current.demand.skip(&t.current)
	}
	return finding.Report{Skipped: []finding.Skip{skip}}
}

// namesLiterally reports whether the running template has a name in quotes, so that no missing value is a part of it.
func (t *tracer) namesLiterally(name string) bool {
	file := t.top().scope.file
	return file != nil && strings.Contains(file.Text, `"`+name+`"`)
}

// defines reports whether any chart has a helper of this name. A subchart may use those of its parent.
func (r *Repository) defines(name string) bool {
	return r.definitions()[name]
}

var definition = regexp.MustCompile(`\bdefine\s+"([^"]*)"`)

func (r *Repository) findDefinitions() map[string]bool {
	names := map[string]bool{}
	for _, file := range r.files {
		if strings.Contains("/"+file, "/templates/") {
			data, _ := fs.ReadFile(r.fsys, file) // Its own chart reports one that cannot be read.
			for _, m := range definition.FindAllSubmatch(data, -1) {
				names[string(m[1])] = true
			}
		}
	}
	return names
}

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
	text := quotedValue.ReplaceAllString(wrapping.ReplaceAllString(err.Error(), ""), "$1 a value")
	return strings.TrimSuffix(oneLine(text), ` associated with template "gotpl"`)
}

func oneLine(text string) string {
	const longest = 200
	text = strings.Join(strings.Fields(text), " ")
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}
