package helm

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// Limits on a chart.
const (
	// MaxChartSize is in bytes, with its subcharts unpacked.
	MaxChartSize = 64 << 20
	// MaxSubcharts counts each alias of a subchart.
	MaxSubcharts = 500
	// MaxTemplateSize is in bytes.
	MaxTemplateSize = 4 << 20
	// MaxActions is for one template.
	MaxActions = 50_000
	// MaxNesting is how deep blocks and parentheses may nest.
	MaxNesting = 500
	// MaxIncludeDepth is how deep templates may include one another.
	MaxIncludeDepth = 100
	// MaxSteps is the work of one rendering. An action or a lap of a loop is a step,
	// and a function costs more the larger its arguments and its result are.
	MaxSteps = 1_000_000
	// MaxParsedSize is the most that fromYaml and its kin take, in bytes.
	MaxParsedSize = 1 << 20
	// MaxRenderTime ends a rendering whose steps are slower than they count for.
	MaxRenderTime = 30 * time.Second
	// MaxVariants is how many sets of values a chart is rendered with.
	MaxVariants = 1000
	// MaxFailures is how many templates may fail before a rendering is given up.
	MaxFailures = 25
)

// What counts as a step. With these, MaxSteps takes a few seconds and builds at most 256 MB.
const (
	bytesPerStep       = 256
	parsedBytesPerStep = 32
	// printCost is higher for output, which is then parsed.
	printCost = 4
	// valueBytes is what a value counts for beyond its text.
	valueBytes = 64
)

var errOutOfTime = fmt.Errorf("rendering %s of %d seconds", finding.OutOfTime, int(MaxRenderTime.Seconds()))

// A meter counts the work of a rendering, and ends it at a limit.
type meter struct {
	ctx      context.Context
	deadline time.Time
	// spent and checked are in bytes; checked is when the clock was last read.
	spent, checked int
	// stopped is why the rendering was ended, or nil.
	stopped error
}

// stop ends the rendering: text/template turns a function's panic into its error.
func (m *meter) stop(err error) {
	m.stopped = err
	panic(err)
}

func (m *meter) spend(steps int) { m.spendBytes(steps * bytesPerStep) }

func (m *meter) spendBytes(bytes int) {
	if m.spent += bytes; m.spent > MaxSteps*bytesPerStep {
		m.stop(pastLimit("rendering takes more than the limit of %d steps", MaxSteps))
	}
	if m.spent-m.checked < 64*bytesPerStep {
		return
	}
	m.checked = m.spent
	if err := m.ctx.Err(); err != nil {
		m.stop(err)
	}
	if time.Now().After(m.deadline) {
		m.stop(errOutOfTime)
	}
}

// spendEstimate spends bytes that were worked out in floating point, which cannot overflow.
func (m *meter) spendEstimate(bytes float64) {
	m.spendBytes(int(min(max(bytes, 0), MaxSteps*bytesPerStep+1)))
}

// weigh spends what it takes to walk or print a value, and returns that size. A value
// that contains itself, or shares its parts many times over, ends the rendering here.
func (m *meter) weigh(value any) int {
	before := m.spent
	m.walk(value, 0, before+maxValueBytes)
	return m.spent - before
}

// maxValueBytes bounds one value, since printing it as YAML takes many times its size.
const maxValueBytes = 16 << 20

func (m *meter) walk(value any, depth, limit int) {
	if depth > yamltree.MaxDepth {
		m.stop(pastLimit("a value contains itself, or nests deeper than the limit of %d", yamltree.MaxDepth))
	}
	if m.spent > limit {
		m.stop(pastLimit("a value is larger than the limit of %d MiB", maxValueBytes>>20))
	}
	m.spendBytes(valueBytes + depth)
	if table, ok := asTable(value); ok {
		for key, v := range table {
			m.spendBytes(len(key))
			m.walk(v, depth+1, limit)
		}
		return
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.String:
		m.spendBytes(v.Len())
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			m.spendBytes(v.Len())
			return
		}
		for i := range v.Len() {
			m.walk(v.Index(i).Interface(), depth+1, limit)
		}
	case reflect.Map:
		for entries := v.MapRange(); entries.Next(); {
			m.walk(entries.Value().Interface(), depth+1, limit)
		}
	default:
	}
}

// weighArgument passes on a value that is about to be compared or serialised.
func (m *meter) weighArgument(value reflect.Value) reflect.Value {
	if value.IsValid() {
		m.spendBytes(printCost * m.weigh(value.Interface()))
	}
	return value
}

// checkSource passes on text that is about to be parsed.
func (m *meter) checkSource(text string) string {
	if len(text) > MaxParsedSize {
		m.stop(pastLimit("a template parses more text than the limit of %d MiB", MaxParsedSize>>20))
	}
	m.spend(len(text) / parsedBytesPerStep)
	if !strings.Contains(text, "&") || !strings.Contains(text, "*") {
		return text
	}
	file, err := yamltree.NewFile("", []byte(text))
	var docs []*yamltree.Node
	if err == nil {
		docs, err = file.Parse(yamltree.Kubectl)
	}
	if err != nil && yamltree.AsError("", err).Limit {
		m.stop(limitError(yamltree.AsError("", err).Message))
	}
	for _, doc := range docs {
		m.spend(doc.Count())
	}
	return text
}
