package gitops

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// maxTemplateSize is that of the longest string that is run as a Go template, in bytes.
const maxTemplateSize = 16 << 10

var (
	// repeats matches the actions that could make a template run for long.
	repeats = regexp.MustCompile(`\{\{-?\s*(?:range|template|define|block)\b`)

	errNotRun = errors.New("the template is not run")
)

// choosers returns the functions of Sprig that only test their arguments, or give back a part of one.
var choosers = sync.OnceValue(func() template.FuncMap {
	all, funcs := sprig.TxtFuncMap(), template.FuncMap{}
	for name := range strings.FieldsSeq("default coalesce ternary empty dig get hasKey hasPrefix hasSuffix trimPrefix trimSuffix") {
		funcs[name] = all[name]
	}
	for name := range strings.FieldsSeq("print printf println html js urlquery") {
		funcs[name] = func(...any) (string, error) { return "", errNotRun }
	}
	return funcs
})

// A limitedText is the output of a template. All the text that the template builds counts against MaxValueSize.
type limitedText struct {
	text  strings.Builder
	spent int
}

func (l *limitedText) spend(size int) error {
	if l.spent += size; l.spent > manifests.MaxValueSize {
		return errNotRun
	}
	return nil
}

func (l *limitedText) Write(data []byte) (int, error) {
	if err := l.spend(len(data)); err != nil {
		return 0, err
	}
	return l.text.Write(data)
}

// runTemplate runs a string of an ApplicationSet with an element's parameters. It reports
// false if the string loops, calls a function that is not here, or lacks a parameter.
func (r *reader) runTemplate(text string, element *yamltree.Node) (string, bool) {
	if len(text) > maxTemplateSize || repeats.MatchString(text) {
		return "", false
	}
	var out limitedText
	funcs := maps.Clone(choosers())
	for name, change := range map[string]func(string) string{
		"lower": strings.ToLower, "upper": strings.ToUpper, "trim": strings.TrimSpace, "quote": strconv.Quote, "toString": strings.Clone,
	} {
		funcs[name] = func(value any) (string, error) {
			written := fmt.Sprint(value)
			if value == nil || out.spend(len(written)) != nil {
				return "", errNotRun
			}
			return change(written), nil
		}
	}
	var parameters map[string]any
	data, err := element.Encode()
	if err != nil || yaml.Unmarshal(data, &parameters) != nil {
		return "", false
	}
	parsed, err := template.New("").Funcs(funcs).Parse(text)
	if err == nil {
		err = parsed.Execute(&out, parameters)
	}
	// This takes about as long as copying so many values.
	r.expanded += 100 + (len(text)+len(data)+out.spent)/8
	return out.text.String(), err == nil && !strings.Contains(out.text.String(), "<no value>")
}
