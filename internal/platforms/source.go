package platforms

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A source is one file, with the report that its faults go to.
type source struct {
	*yamltree.File
	report *finding.Report
	// mark is the length of the byte order mark on disk, or -1 if offsets in Text say nothing about the bytes there.
	mark int
	// base is the file's name in lower case, less the ending of a template.
	base string
	// template is true if the file's name says that another tool fills it in, so that no fault in it is sure.
	template bool
	// expanded counts the bytes that variables have expanded to.
	expanded int
}

// open returns nil for a file that cannot be read, and says so if it is certain to be a platform's.
func (r *reader) open(name string, certain bool) *source {
	data, err := fs.ReadFile(r.fsys, name)
	var file *yamltree.File
	if err == nil {
		file, err = yamltree.NewFile(name, data)
	}
	if err != nil {
		if certain {
			r.skipUnreadable(name, yamltree.AsError(name, err).Message)
		}
		return nil
	}
	if certain && strings.Contains(file.Text, "\x00") {
		r.skipUnreadable(name, "the file is not text in UTF-8, or in UTF-16 with a byte order mark")
		return nil
	}
	src := &source{File: file, report: &r.Report, mark: -1}
	if bytes.HasSuffix(data, []byte(file.Text)) {
		src.mark = len(data) - len(file.Text)
	}
	return src
}

func (r *reader) skipUnreadable(name, why string) {
	r.Skipped = append(r.Skipped, finding.Skip{
		Pos: finding.Position{File: name}, Reason: why, Remedy: "if it deploys nothing, list it under exclude in .gracelint.yml",
	})
}

func (s *source) pos(offset int) finding.Position { return s.Place(offset).Position }

// fits reports whether the file is small enough to parse, and lists it as skipped if not.
func (s *source) fits() bool {
	if len(s.Text) > MaxFileSize {
		s.pastLimit(finding.Position{File: s.Name}, fmt.Sprintf("the file is larger than the limit of %d MiB", MaxFileSize>>20))
	}
	return len(s.Text) <= MaxFileSize
}

// afford spends from MaxExpansion for one value, and says so once when it runs out.
func (s *source) afford(size int, pos finding.Position) bool {
	if s.expanded > MaxExpansion {
		return false
	}
	if s.expanded += size; s.expanded > MaxExpansion {
		s.pastLimit(pos, fmt.Sprintf("the file's variables expand past the limit of %d MiB, so the rest are unknown", MaxExpansion>>20))
	}
	return s.expanded <= MaxExpansion
}

func (s *source) pastLimit(pos finding.Position, why string) {
	s.report.Add((&yamltree.Error{Pos: pos, Message: why, Limit: true}).Report())
}

func (s *source) fail(pos finding.Position, why string) {
	if s.template {
		s.skipTemplate(pos)
		return
	}
	s.report.Errors = append(s.report.Errors, finding.Error{Pos: pos, Message: why})
}

func (s *source) refuse(platform manifests.Platform, pos finding.Position, why string) {
	s.fail(pos, platform.String()+" refuses this file: "+why)
}

func (s *source) skip(pos finding.Position, reason, remedy string) {
	s.report.Skipped = append(s.report.Skipped, finding.Skip{Pos: pos, Reason: reason, Remedy: remedy})
}

const stateIt = "state the deployment under deployments in .gracelint.yml"

func (s *source) skipTemplate(pos finding.Position) {
	s.skip(pos, "this file is another tool's template", "check the rendered file, or "+stateIt)
}

// unknownGrace returns the grace period of a field that another tool fills in.
func (s *source) unknownGrace(field string, pos finding.Position) manifests.Grace {
	s.skip(pos, field+" has no value in the repository", "give it one, or "+stateIt)
	return manifests.Grace{State: manifests.GraceUnknown, Pos: pos}
}

func defaultGrace(w *manifests.Workload, slot *manifests.Slot) manifests.Grace {
	return manifests.Grace{Period: w.Platform.DefaultGrace(), Pos: w.Pos, Slot: slot}
}

// slot returns the place for a number that replaces a range of Text, or nil if the file cannot be edited.
func (s *source) slot(start, end int, before, after string) *manifests.Slot {
	if s.mark < 0 {
		return nil
	}
	return &manifests.Slot{File: s.Name, Start: s.mark + start, End: s.mark + end, Before: before, After: after}
}

// valueSlot returns the slot that replaces a scalar, within its quotes. It is nil unless the file spells the value plainly.
func (s *source) valueSlot(n *yamltree.Node, unit string) *manifests.Slot {
	for _, quote := range []string{"", `"`, "'"} {
		if start := n.At.Offset; n.Text != "" && strings.HasPrefix(s.Text[start:], quote+n.Text+quote) {
			return s.slot(start+len(quote), start+len(quote)+len(n.Text), "", unit)
		}
	}
	return nil
}

// lineSlot returns the slot on a new line below the one that holds offset.
func (s *source) lineSlot(offset int, before, after string) *manifests.Slot {
	end := len(s.Text)
	if i := strings.IndexAny(s.Text[offset:], "\r\n"); i >= 0 {
		end = offset + i
	}
	return s.slot(end, end, s.newline()+before, after)
}

func (s *source) newline() string {
	if line, _, _ := strings.Cut(s.Text, "\n"); strings.HasSuffix(line, "\r") {
		return "\r\n"
	}
	return "\n"
}

// indent returns the blanks that precede offset on its line, and whether nothing else does.
func (s *source) indent(offset int) (string, bool) {
	before := s.Text[offset-s.pos(offset).Column+1 : offset]
	return before, strings.Trim(before, " \t") == ""
}

// action matches what Go templates, Jinja, Levant, Terraform, envsubst and sed scripts fill in.
const action = `\$?\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|\[\[-?\s.*?\]\]|[$%]\{(?:[^{}\n]|\{[^{}\n]*\})*\}|\$[A-Z_][A-Z0-9_]+|<[A-Z][A-Z0-9_]*>|__[A-Z][A-Z0-9_]*__|@[A-Z][A-Z0-9_]*@`

var (
	actions        = regexp.MustCompile(action)
	stringOrAction = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|` + action)
	// textOrAction also matches a comment, and a string that is left open.
	textOrAction = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"?|(?:#|//).*|` + action)
)

// hasLooseAction reports whether a line, or the one before, has an action outside a string.
// One that stands for several values, or for none, stops the parser there.
func (s *source) hasLooseAction(line int) bool {
	lines := strings.Split(s.Text, "\n")
	near := strings.Join(lines[max(line-2, 0):min(line, len(lines))], "\n")
	return slices.ContainsFunc(textOrAction.FindAllString(near, -1), func(match string) bool { return !strings.ContainsAny(match[:1], `"#/`) })
}

// isTemplate reports whether text that does not parse is some tool's template, and
// not broken: it parses once its actions are filled in.
func isTemplate(text string, parses func(string) bool) bool {
	var filled strings.Builder
	for line := range strings.Lines(text) {
		if !actions.MatchString(line) || strings.TrimSpace(actions.ReplaceAllString(line, "")) != "" {
			filled.WriteString(actions.ReplaceAllString(line, "1"))
		}
	}
	return filled.String() != text && parses(filled.String())
}

// setting returns the word for a scalar in which $NAME and its kin are placeholders.
func setting(n *yamltree.Node) manifests.Word {
	w := manifests.NewWord(n)
	w.Unknown = w.Unknown || manifests.HasPlaceholder(w.Text)
	return w
}

// command returns the words of a list, or nil if it has none. Any other value is one word.
func command(f yamltree.Field) *manifests.Command {
	items := f.Value.Elements()
	if f.Value.IsScalar() {
		items = []*yamltree.Node{f.Value}
	}
	if len(items) == 0 {
		return nil
	}
	c := &manifests.Command{Pos: f.At.Position}
	for _, item := range items {
		c.Words = append(c.Words, manifests.Word{Text: item.Str(), Unknown: item.Unknown || !item.IsScalar(), Pos: item.At.Position})
	}
	return c
}

// sigintByDefault gives a container the stop signal of a field, or else SIGINT.
func sigintByDefault(w *manifests.Workload, c *manifests.Container, signal *yamltree.Node) {
	if c.StopSignal = setting(signal); c.StopSignal.Text == "" && !c.StopSignal.Unknown {
		c.StopSignal, c.SignalIsDefault = manifests.Word{Text: "SIGINT", Pos: w.Pos}, true
	}
}
