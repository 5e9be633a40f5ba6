package dockerfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

// MaxChain is how many launchers, shells and scripts may stand before a service. A longer chain is skipped.
const MaxChain = 64

// A process is a command that is about to start.
type process struct {
	argv          []shell.Word
	env           map[string]shell.Word
	envIncomplete bool
	dir           string
	stop          shell.Stop
	depth         int
	// implied is true for the shell that a launcher runs by itself, which the launcher answers for.
	implied bool
}

func (p process) with(argv []shell.Word) process {
	p.argv, p.implied = argv, false
	return p
}

// An outcome is the service at the end of a chain, and what stood in the way.
type outcome struct {
	process
	purpose  shell.Purpose
	delivery Delivery
	via      []finding.Related
	findings []finding.Finding
	// signalAt is where the stop signal is turned into another.
	signalAt finding.Position
	// blocked is true if an implied shell is known to keep the signal from the service.
	blocked bool
	// circular is true for a script that starts itself again, as one does after dropping root.
	circular bool
	notGo    bool
	goRun    *goBuild
	// written are the paths that the scripts on the way write.
	written []string
	// wrappers are the repository's Go programs on the way, the outermost first.
	wrappers []outcome
}

func (o *outcome) through(name string, pos finding.Position) {
	o.via = slices.Insert(slices.Clone(o.via), 0, finding.Related{Pos: pos, Message: name})
}

// A follower follows the commands of one container.
type follower struct {
	*Image
	override  Override
	budget    *shell.Budget
	documents map[string]*shell.Document
	sources   map[shell.Word]*shell.Source
	purposes  map[string]shell.Purpose
	running   []runningScript
	skipped   []finding.Skip
	// preStop is what the override's hook does, once that has been asked.
	preStop *Hook
	// scripts are the files of the repository that were read.
	scripts []string
	// exact is true if even a one-line command is looked for in its manifest, as a fix needs.
	exact bool
}

type runningScript struct {
	source   *shell.Source
	args     []string
	fromFile bool
}

func (im *Image) newFollower(override Override) *follower {
	return &follower{
		Image: im, override: override, budget: &shell.Budget{},
		documents: map[string]*shell.Document{}, sources: map[shell.Word]*shell.Source{}, purposes: map[string]shell.Purpose{},
	}
}

// follow returns the service that a command leads to.
func (f *follower) follow(p process) outcome {
	if len(p.argv) == 0 {
		return unreadable(p)
	}
	program := p.argv[0]
	if p.depth++; p.depth > MaxChain {
		f.skip(f.placeOf(program), fmt.Sprintf("the command goes through more than the limit of %d launchers and scripts", MaxChain))
		return unreadable(p)
	}
	found := f.lookUp(program.Text, p)
	if program.Text != "" && found.build == nil {
		if source := f.read(found); source != nil {
			if end, ok := f.runFile(p, source); ok {
				return end
			}
		}
		if _, isShell := dialects[program.Base()]; isShell {
			return f.runShell(p)
		}
		if end, ok := f.runLauncher(p); ok {
			return end
		}
	}
	if i := slices.Index(texts(p.argv), "--"); i > 0 && i+1 < len(p.argv) && strings.HasPrefix(program.Base(), "wait") {
		// wait-for-it and its kin, of which there are too many versions to say that they exec.
		end := f.follow(p.with(p.argv[i+1:]))
		end.delivery = DeliveryUnknown
		end.through(program.Base(), f.placeOf(program))
		return end
	}
	if isEntrypoint(program) && len(p.argv) > 1 {
		if end, ok := f.passThrough(p, found); ok {
			return end
		}
	}
	own := f.arrive(p, found)
	if end, ok := f.throughProgram(own); ok {
		return end
	}
	return own
}

func unreadable(p process) outcome {
	return outcome{process: p.with(nil), purpose: shell.Unreadable}
}

// arrive ends the chain at a program that is not looked into.
func (f *follower) arrive(p process, found file) outcome {
	program := p.argv[0]
	end := outcome{process: p, delivery: Delivered, notGo: isOtherRuntime(program.Base())}
	end.purpose = purposeOf(p.argv, isOwn(program, found))
	if end.purpose == shell.Task && f.staysUp() && isTaskByName(p.argv) {
		end.purpose = shell.Program
	}
	switch {
	case program.Text == "":
		end.purpose, end.delivery = shell.Unreadable, DeliveryUnknown
	case buildTools[program.Base()] || program.Unknown: // make, for one, may or may not run its recipe through a shell
		end.delivery = DeliveryUnknown
	case path.Ext(program.Text) == ".sh":
		end.delivery = DeliveryUnknown
		if end.purpose.Serves() {
			f.skipAbsent(program, found)
		}
	}
	return end
}

// skipAbsent names a script that the Dockerfile starts and the repository does not hold.
func (f *follower) skipAbsent(script shell.Word, found file) {
	if in := f.instructionOf(script); in != nil && path.Ext(script.Text) == ".sh" && !found.inRepo {
		f.skip(in.pos, "the script "+script.Text+" is not in the repository")
	}
}

// isOwn reports whether a program is the repository's, even if it has the name of a well-known one.
func isOwn(program shell.Word, found file) bool {
	if found.build != nil && !isImportPath(found.build.Targets[0]) {
		return true
	}
	dir := path.Dir(program.Text)
	elsewhere := strings.Contains(program.Text, "/") && !strings.HasSuffix(dir, "bin") && dir != "/busybox"
	return chores[program.Base()] && (elsewhere || found.certainty == sure && (found.repo != "" || found.make != nil))
}

func isEntrypoint(w shell.Word) bool {
	return strings.Contains(strings.ReplaceAll(w.Base(), "-", ""), "entrypoint")
}

// passThrough follows an entrypoint that cannot be read into its arguments.
func (f *follower) passThrough(p process, found file) (outcome, bool) {
	// The official images' scripts end in exec "$@".
	if f.base.notGo && found.certainty < sure && strings.HasPrefix(p.argv[0].Base(), "docker-") && !strings.HasPrefix(p.argv[1].Text, "-") {
		return f.follow(p.with(p.argv[1:])), true
	}
	if next := f.lookUp(p.argv[1].Text, p); next.certainty != sure || next.isDir || len(next.steps) == 0 || next.inRepo {
		return outcome{}, false
	}
	end := f.follow(p.with(p.argv[1:]))
	end.delivery, end.findings = DeliveryUnknown, nil
	f.skipAbsent(p.argv[0], found)
	end.through(p.argv[0].Base(), f.placeOf(p.argv[0]))
	return end, true
}

// lookUp finds a program in the container, where a volume may hide the image's file.
func (f *follower) lookUp(name string, p process) file {
	if !f.budget.Spend(50) || name == "" {
		return file{certainty: possible}
	}
	if found, covered := f.mounted(name, p); covered {
		return found
	}
	q := &search{}
	found := f.which(q, name, p.dir, p.env)
	f.budget.Spend(q.lookups)
	return found
}

// document returns a file of the repository that holds a command, or nil.
func (f *follower) document(name string) *shell.Document {
	if f.file != nil && f.file.inline == nil && name == f.file.Name {
		return f.file.doc
	}
	doc, ok := f.documents[name]
	if !ok && f.fsys != nil {
		if data, err := fs.ReadFile(f.fsys, name); err == nil {
			doc = shell.NewDocument(name, data)
		}
		f.documents[name] = doc
	}
	return doc
}

// embedded returns the code that a word holds.
func (f *follower) embedded(w shell.Word) *shell.Source {
	source, ok := f.sources[w]
	if ok {
		return source
	}
	source = shell.Loose(w.Text, w.Pos)
	// One manifest may hold thousands of containers, so it is not read for each without need.
	if f.exact || w.Pos.File == f.File || strings.Contains(w.Text, "\n") {
		if doc := f.document(w.Pos.File); doc != nil && f.budget.Spend(len(w.Text)) {
			source = doc.Embedded(w.Text, w.Pos)
		}
	}
	f.sources[w] = source
	return source
}

// read returns the text of a file of the image, or nil if it is not known or is no text.
func (f *follower) read(found file) *shell.Source {
	switch {
	case found.text != nil && found.text.text.Text != "":
		return f.embedded(found.text.text)
	case !found.inRepo || found.isDir:
		return nil
	}
	key := shell.Word{Pos: finding.Position{File: found.repo}}
	source, ok := f.sources[key]
	if ok {
		return source
	}
	data, err := readFile(f.fsys, found.repo)
	if err != nil && path.Ext(found.repo) == ".sh" {
		f.skip(key.Pos, err.Error())
	}
	if err == nil && bytes.IndexByte(data, 0) < 0 && f.budget.Spend(len(data)/8) {
		source, f.scripts = shell.NewDocument(found.repo, data).Source(), append(f.scripts, found.repo)
	}
	f.sources[key] = source
	return source
}

// runFile starts a text file as the kernel would, by its #! line.
func (f *follower) runFile(p process, source *shell.Source) (outcome, bool) {
	line, _, _ := strings.Cut(source.Text, "\n")
	interpreter, ok := strings.CutPrefix(line, "#!")
	if !ok && path.Ext(p.argv[0].Text) != ".sh" {
		return outcome{}, false
	}
	words := strings.Fields(interpreter)
	if !ok || len(words) == 0 {
		words = []string{"sh"} // a shell falls back on itself
	}
	if !slices.ContainsFunc(words, func(w string) bool { _, isShell := dialects[path.Base(w)]; return isShell }) {
		end := f.arrive(p, file{inRepo: true})
		end.notGo = true
		return end, true
	}
	var argv []shell.Word
	for _, text := range words {
		argv = append(argv, shell.Word{Text: text, Pos: source.Position(0)})
	}
	return f.follow(p.with(append(argv, p.argv...))), true
}

func (f *follower) skip(pos finding.Position, reason string) {
	s := finding.Skip{Pos: pos, Reason: reason, Remedy: "make sure that the service is started with exec"}
	if !slices.ContainsFunc(f.skipped, func(other finding.Skip) bool { return other.Reason == reason }) {
		f.skipped = append(f.skipped, s)
	}
}

func (f *follower) skipError(err error) {
	if e, ok := errors.AsType[*shell.Error](err); ok {
		f.skip(e.Pos, e.Message)
	}
}

// A system is the container as one shell process sees it.
type system struct {
	*follower
	shell process
}

func (s system) Read(name string) *shell.Source { return s.read(s.lookUp(name, s.shell)) }

func (s system) Exists(name string) bool { return s.lookUp(name, s.shell).certainty == sure }

func (s system) Purpose(c *shell.Command) shell.Purpose {
	key := c.Dir + "\x00" + strings.Join(texts(c.Args), "\x00")
	purpose, ok := s.purposes[key]
	if !ok {
		purpose = s.follow(s.child(c)).purpose
		s.purposes[key] = purpose
	}
	s.budget.Spend(len(key) / 64)
	return purpose
}

// child returns the process for a command of the shell.
func (s system) child(c *shell.Command) process {
	p := s.shell.with(c.Args)
	p.dir, p.envIncomplete = c.Dir, c.EnvIncomplete
	if len(c.Exports) > 0 && s.budget.Spend(len(p.env)) {
		p.env = maps.Clone(p.env)
		maps.Copy(p.env, c.Exports)
	}
	return p
}
