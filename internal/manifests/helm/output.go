package helm

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A printedObject is an object in the output of a template.
type printedObject struct {
	node *yamltree.Node
	by   *locator
	out  *output
}

// separator is where Helm splits its output, also where trimming has glued it to the next line (SplitManifests).
var separator = regexp.MustCompile(`(?m)^---\s*`)

// objects parses the output, and gives each object the places that set its fields.
func (r *renderer) objects(t *tracer) ([]printedObject, finding.Report) {
	var all, kept []printedObject
	var report finding.Report
	u := &usage{
		effects: t.effects, files: t.files,
		keys: map[*yamltree.Node]string{}, parsed: map[*run]*yamltree.Node{}, elsewhere: map[*yamltree.Node]bool{},
	}
	for _, out := range slices.Backward(t.outputs) {
		if out.undecided != nil {
			report.Skipped = append(report.Skipped, out.undecided.skip(&out))
			continue
		}
		objects, more := r.parse(&out, u)
		all = append(all, objects...)
		report.Add(more)
	}
	var shared *sharing
	for _, o := range all {
		isWorkload := manifests.IsWorkload(o.node)
		if isWorkload && t.latest != nil {
			if d := o.by.demandOfShutdownField(o.node, false, t.latest); d != nil {
				report.Skipped = append(report.Skipped, d.skip(o.out))
				continue
			}
		}
		if t.latest != nil {
			if d := o.by.demandOfSetting(o.node, t.latest); d != nil {
				report.Skipped = append(report.Skipped, finding.Skip{Pos: d.at, Reason: "a setting of the shutdown has no value: " + d.message, Remedy: giveValues})
			}
		}
		if o.node = o.by.locate(o.node, o.node.At); isWorkload {
			if shared == nil {
				shared = r.newSharing(t, u)
			}
			shared.lock(o.node, "", false)
		}
		kept = append(kept, o)
	}
	return kept, report
}

// parse returns the objects that one template printed, and notes what they do with the values.
func (r *renderer) parse(out *output, u *usage) ([]printedObject, finding.Report) {
	// Only white space changes, so the ink stays as it was.
	text := separator.ReplaceAllString(strings.TrimLeft(printed(out.pieces), " \t\r\n"), "---\n")
	if !strings.Contains(text, "kind") {
		return nil, finding.Report{}
	}
	file, err := yamltree.NewFile(out.template.file.Name, []byte(text))
	if err != nil {
		return nil, yamltree.AsError(out.template.file.Name, err).Report()
	}
	var objects []printedObject
	var report finding.Report
	var l *locator
	for _, doc := range file.Documents() {
		if !manifests.MayMatter(doc.Text) {
			continue
		}
		if l == nil {
			l = newLocator(text, out.pieces, u)
		}
		root, err := doc.Parse(yamltree.Kubectl)
		if err != nil {
			report.Add(l.invalid(err, out.blank || out.demand != nil || len(r.loader.missing) > 0))
			continue
		}
		if refused := manifests.Refusals(root); len(refused.Errors)+len(refused.Skipped) > 0 {
			report.Add(manifests.Refusals(l.locate(root, root.At)))
		}
		found := manifests.Objects(root)
		if !slices.ContainsFunc(found, manifests.IsWorkload) {
			l.noteElsewhere(l.inkAt(doc.Offset), l.inkAt(doc.Offset)+len(ink(doc.Text)), true)
		}
		for _, object := range found {
			l.survey(object, "")
			objects = append(objects, printedObject{object, l, out})
		}
	}
	return objects, report
}

// invalid reports output that is not YAML. That is no fault of the chart's if a value may be missing.
func (l *locator) invalid(err error, lacksValues bool) finding.Report {
	e, _ := errors.AsType[*yamltree.Error](err) // Parse returns no other.
	offset := 0
	for range e.Pos.Line - 1 {
		offset += strings.IndexByte(l.text[offset:], '\n') + 1
	}
	at, why := l.place(yamltree.Place{Offset: offset}).Position, "the template's output cannot be read: "+e.Message
	if lacksValues || e.Limit {
		return finding.Report{Skipped: []finding.Skip{{Pos: at, Reason: why, Remedy: giveValues}}}
	}
	return finding.Report{Errors: []finding.Error{{Pos: at, Message: why}}}
}

func (d *demand) skip(out *output) finding.Skip {
	return finding.Skip{Pos: d.at, Reason: path.Base(out.template.file.Name) + " does not render: " + d.message, Remedy: giveValues}
}

// demandBetween returns a placeholder that some of the ink from start up to end depends on, or nil.
func (l *locator) demandBetween(start, end int) *demand {
	for _, s := range l.spansBetween(start, max(end, start+1)) {
		if s.piece.demand != nil {
			return s.piece.demand
		}
	}
	return nil
}

// demandOf returns the placeholder that a value depends on, or nil. The fallback is for one that was only copied.
func (l *locator) demandOf(n *yamltree.Node, fallback *demand) *demand {
	if d := l.demandBetween(l.inkOf(n)); d != nil || !strings.Contains(n.Text, placeholder) {
		return d
	}
	return fallback
}

func (l *locator) demandOfShutdownField(n *yamltree.Node, inside bool, fallback *demand) *demand {
	var found *demand
	if inside && n.IsSet() {
		found = l.demandOf(n, fallback)
	}
	for _, f := range n.Fields {
		if f.Key != "postStart" {
			found = cmp.Or(found, l.demandOfShutdownField(f.Value, inside || isShutdownKey(f.Key), fallback))
		}
	}
	for _, item := range n.Items {
		found = cmp.Or(found, l.demandOfShutdownField(item, inside, fallback))
	}
	return found
}

// demandOfSetting returns a placeholder in a variable, an argument or a file that is named like a setting of the shutdown.
func (l *locator) demandOfSetting(n *yamltree.Node, fallback *demand) *demand {
	var found *demand
	for _, f := range n.Fields {
		if f.Value.IsScalar() && f.Value.Lines == nil && (shutdownText.MatchString(f.Key) || f.Key == "value" && shutdownText.MatchString(n.Str("name"))) {
			found = cmp.Or(found, l.demandOf(f.Value, fallback))
		}
		found = cmp.Or(found, l.demandOfSetting(f.Value, fallback))
	}
	for _, item := range n.Items {
		found = cmp.Or(found, l.demandOfSetting(item, fallback))
	}
	if n.IsScalar() && shutdownText.MatchString(n.Text) && l.isUnknown(n) {
		found = l.demandOf(n, fallback)
	}
	return found
}

// isUnknown reports whether a placeholder reaches a scalar. A file is still
// known if the placeholder shows in it, on a line that says nothing of time.
func (l *locator) isUnknown(n *yamltree.Node) bool {
	if len(n.Lines) < 2 {
		return n.Text != "" && l.demandBetween(l.inkOf(n)) != nil || strings.Contains(n.Text, placeholder)
	}
	i, shows := 0, strings.Contains(n.Text, placeholder)
	for line := range strings.Lines(n.Text) {
		start := l.inkAt(n.Line(i).Offset)
		i++
		reached := strings.Contains(line, placeholder) || !shows && ink(line) != "" && l.demandBetween(start, start+len(ink(line))) != nil
		if reached && (shutdownText.MatchString(line) || strings.Contains(strings.ToLower(line), "timeout")) {
			return true
		}
	}
	return false
}
