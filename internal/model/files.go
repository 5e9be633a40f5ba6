package model

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

const errNotExist = "io/fs.ErrNotExist"

var bytesType = &ir.Type{Kind: ir.Slice, Elem: &ir.Type{Kind: ir.Int, Basic: "uint8"}}

func init() {
	libraryVariables["os.ErrNotExist"] = func(*Process) interp.Value { return &interp.Error{Name: errNotExist} }
	read := func(c *call) interp.Value { return c.asContent(c.readFile(c.arg(0))) }
	register("os", models{
		"ReadFile": read,
		"Open":     func(c *call) interp.Value { return c.asOpenFile(c.readFile(c.arg(0))) },
		"Stat":     stat, "Lstat": stat,
		"IsNotExist": func(c *call) interp.Value {
			return errorIs(c.arg(0), &interp.Error{Name: errNotExist}, interp.MaxCallDepth)
		},
	})
	register("io", models{"ReadAll": readAll})
	register("io/ioutil", models{"ReadFile": read, "ReadAll": readAll})
	register("embed", models{
		"FS.ReadFile": func(c *call) interp.Value { return c.asContent(c.readFrom(c.recv, c.arg(0))) },
		"FS.Open":     func(c *call) interp.Value { return c.asOpenFile(c.readFrom(c.recv, c.arg(0))) },
	})
	register("io/fs", models{"ReadFile": func(c *call) interp.Value { return c.asContent(c.readFrom(c.arg(0), c.arg(1))) }})
	register("bufio", models{"Scanner.Scan": scanLine, "Scanner.Text": scannedLine, "Scanner.Split": func(c *call) interp.Value {
		*interp.StateOf[scanner](c.recv) = scanner{started: true}
		return nil
	}})
}

// A file is what a program finds under a name.
type file struct {
	presence shutdown.Presence
	// text is set if it is present.
	text interp.Scalar
	// loss says what is missed if it may be present.
	loss timeline.Loss
}

var configurationName = regexp.MustCompile(`(?i)\.(ya?ml|json|toml|env|ini|hcl|conf|cfg|properties)$|(^|/)\.env(\.[\w.]+)?$`)

// readFile looks a file up in the container.
func (c *call) readFile(name interp.Value) file {
	text, known := interp.DefaultText(name)
	if !known || c.Signalled {
		return file{loss: c.unfollowedFile()}
	}
	content, pos, presence := c.Scenario.Inputs.File(text)
	c.Spend(len(content) / 256)
	switch {
	case presence == shutdown.Present && text != "":
		return file{presence: presence, text: fileText(content, pos)}
	case !c.Scenario.DefaultsFirst || c.Scenario.Inputs == nil || c.oracle.SkippedFailure():
		// A program that cannot start without a file gets it from somewhere.
	case text == "", presence == shutdown.Absent && configurationName.MatchString(text):
		return file{presence: shutdown.Absent}
	}
	if !configurationName.MatchString(text) {
		return file{loss: c.unfollowedFile()}
	}
	return file{loss: timeline.Loss{Pos: c.UsersLine(c.Pos), Reason: text + ", whose text is not known"}}
}

// readFrom looks a file up in an fs.FS.
func (c *call) readFrom(fsys, name interp.Value) file {
	text, known := interp.DefaultText(name)
	e := interp.StateBehind[embedded](fsys)
	for range maxNesting {
		u, _ := interp.Unwrap(fsys).(*interp.Unknown)
		if u == nil || len(u.Args) == 0 {
			break
		}
		dir, knownDir := interp.DefaultText(u.Args[min(1, len(u.Args)-1)])
		text, known, fsys = path.Join(dir, text), known && knownDir, u.Args[0]
		if u.Callee == "os.DirFS" && known {
			return c.readFile(interp.String(text))
		}
		known = known && u.Callee == "io/fs.Sub"
	}
	if e == nil || !known || c.Signalled {
		return file{loss: c.unfollowedFile()}
	}
	names, err := e.files.Files()
	if text = path.Join(e.dir, text); err == nil && !slices.Contains(names, text) && c.Scenario.DefaultsFirst && !c.oracle.SkippedFailure() {
		return file{presence: shutdown.Absent}
	}
	if content, ok := e.read(text); ok {
		return file{presence: shutdown.Present, text: content}
	}
	return file{loss: c.unfollowedFile()}
}

// unfollowedFile is the loss of a file whose name or whose reader is not known.
func (c *call) unfollowedFile() timeline.Loss {
	return timeline.Loss{Pos: c.UsersLine(c.Pos), Reason: "what " + c.Text + " reads, which is not known"}
}

// content returns the file's bytes.
func (f file) content() interp.Value {
	switch f.presence {
	case shutdown.Present:
		return f.text
	case shutdown.Absent:
		return nil
	default:
		content := interp.NewUnknown(bytesType)
		content.Struct().Extra = &f
		return content
	}
}

// err returns the error of opening it.
func (f file) err() interp.Value {
	switch f.presence {
	case shutdown.Present:
		return nil
	case shutdown.Absent:
		return &interp.Error{Wraps: []interp.Value{&interp.Error{Name: errNotExist}}}
	default:
		return interp.Success()
	}
}

func (c *call) asContent(f file) interp.Value { return c.shaped(interp.Tuple{f.content(), f.err()}) }

func (c *call) asOpenFile(f file) interp.Value {
	if f.presence == shutdown.Absent {
		return c.shaped(interp.Tuple{nil, f.err()})
	}
	results := c.byTable()
	if opened, ok := interp.First(results).(*interp.Unknown); ok {
		opened.Callee, opened.Args = "os.Open", []interp.Value{f.content()}
	}
	return results
}

func stat(c *call) interp.Value {
	if name, known := interp.DefaultText(c.arg(0)); known && (name == "" || configurationName.MatchString(name)) {
		if f := c.readFile(c.arg(0)); f.presence == shutdown.Absent {
			return c.shaped(interp.Tuple{nil, f.err()})
		}
	}
	return c.results()
}

func readAll(c *call) interp.Value {
	if f, isFile := c.fileBehind(c.arg(0)); isFile {
		return c.shaped(interp.Tuple{f.content(), interp.Success()})
	}
	return c.byTable()
}

// passesOn are the calls whose result gives the bytes of their first argument.
var passesOn = []string{
	"[]byte", "os.Open", "bufio.NewReader", "bufio.NewScanner", "bytes.NewBuffer", "bytes.NewBufferString", "bytes.NewReader", "strings.NewReader",
	"io.LimitReader", "io.NopCloser",
}

// fileBehind returns the text that a string, bytes or a reader gives. It reports false if that is neither known nor a file's.
func (c *call) fileBehind(v interp.Value) (file, bool) {
	for range maxNesting {
		switch x := interp.Unwrap(v).(type) {
		case nil:
			return file{presence: shutdown.Absent}, true
		case interp.Scalar:
			return file{presence: shutdown.Present, text: x}, x.Kind == ir.String
		case *interp.Unknown:
			if s, ok := x.Default.(interp.Scalar); ok && s.Kind == ir.String && (s.Text != "" || c.Scenario.DefaultsFirst) {
				return file{presence: shutdown.Present, text: s}, true
			}
			if x.Body != nil {
				if f, ok := x.Body.Extra.(*file); ok {
					return *f, true
				}
			}
			if len(x.Args) > 0 && slices.Contains(passesOn, x.Callee) {
				v = x.Args[0]
				continue
			}
		}
		break
	}
	return file{loss: c.unfollowedFile()}, false
}

// isWholeFile reports whether s is the whole text of a file, as opposed to one value.
func isWholeFile(s interp.Scalar) bool { return s.At != nil && s.At.Line == 0 }

// onLine returns the origin of a line of a text.
func onLine(text interp.Scalar, line int) interp.Origin {
	if !isWholeFile(text) {
		return text.Origin
	}
	pos := *text.At
	pos.Line = line
	return interp.Origin{At: &pos, Setting: true}
}

// A scanner is a bufio.Scanner. Lines is nil if they are not known.
type scanner struct {
	started bool
	text    interp.Scalar
	lines   []string
	read    int
}

// Longer texts are data, and no settings.
const maxScannedLines = 1000

func scanLine(c *call) interp.Value {
	s := interp.StateOf[scanner](c.recv)
	if !s.started {
		s.started = true
		if f, _ := c.fileBehind(c.recv); isWholeFile(f.text) && strings.Count(f.text.Text, "\n") < maxScannedLines {
			s.text, s.lines = f.text, slices.Collect(strings.Lines(f.text.Text))
		}
	}
	if s.lines == nil {
		return c.byTable()
	}
	s.read++
	return interp.Bool(s.read <= len(s.lines))
}

func scannedLine(c *call) interp.Value {
	s := interp.StateOf[scanner](c.recv)
	if s.read == 0 || s.read > len(s.lines) {
		return c.byTable()
	}
	return interp.Scalar{Kind: ir.String, Text: strings.TrimRight(s.lines[s.read-1], "\r\n"), Origin: onLine(s.text, s.read)}
}

// namesConfiguration reports whether v is, or was built from, the name of a configuration file that may be there.
func (c *call) namesConfiguration(v interp.Value) (names bool) {
	interp.Search(v, func(v interp.Value) bool {
		text, _ := interp.DefaultText(v)
		names = len(text) < 256 && configurationName.MatchString(text) && c.readFile(v).presence != shutdown.Absent
		return names
	})
	return names
}

// noteUnread records that the run goes without a file of settings.
func (m *Process) noteUnread(loss timeline.Loss) {
	if !slices.Contains(m.Unread, loss) {
		m.Unread = append(m.Unread, loss)
	}
}

// overridable returns v as a default, which what was not read may replace. A zero is then no default at all.
func (m *Process) overridable(t *ir.Type, v interp.Value, loss timeline.Loss) interp.Value {
	usual, known := interp.DefaultOf(v)
	s, isScalar := usual.(interp.Scalar)
	switch {
	case !known:
		return v
	case !isScalar || interp.IsZero(s) || s.At == nil && s.Kind != ir.Bool:
		return interp.NewUnknown(t)
	case s.At != nil && loss.Reason != "":
		if m.Overridable == nil {
			m.Overridable = timeline.Overridable{}
		}
		m.Overridable[*s.At] = loss
	}
	if !t.IsScalar() {
		t = &ir.Type{Kind: s.Kind}
	}
	return usually(t, v)
}

// mayOverride is for a flag that a file which was not read may set.
func (m *Process) mayOverride(f *flag, loss timeline.Loss) {
	if m.noteUnread(loss); f.setter == nil {
		f.value.Value = named(f.label(), m.forgotten(f.typ, f.value.Value, loss))
	} else if fn, ok := interp.Unwrap(f.target).(*interp.Closure); ok {
		m.forgetAssigned(fn)
	} else {
		m.forget(f.target, loss)
	}
}
