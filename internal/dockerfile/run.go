package dockerfile

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

// run follows a RUN for the files that it builds, moves and writes. What it
// cannot follow is only unknown: a RUN is never judged.
func (b *builder) run(s *stage, at span, c *instructions.RunCommand) error {
	if err := c.Expand(func(word string) (string, error) { return b.expand(s, word) }); err != nil {
		return err
	}
	s.add(anything{})
	step := runStep{stage: s, fsys: b.fsys, pos: b.position(at.start)}
	for _, mount := range instructions.GetMounts(c) {
		if mount.Type != instructions.MountTypeBind {
			continue
		}
		from, err := b.origin(mount.From)
		if err != nil {
			return err
		}
		bind := newCopy(from, "/", []string{mount.Source}, s.workDir, mount.Target)
		bind.intoDir, bind.step = false, finding.Related{Pos: step.pos, Message: "mounted"}
		step.mounts = append(step.mounts, bind)
	}
	if !b.budget.Spend(len(s.env) + len(s.args)) {
		return nil
	}
	step.env = maps.Clone(s.args)
	maps.Copy(step.env, s.env)
	if !c.PrependShell {
		cmd := &shell.Command{Dir: s.workDir}
		for _, text := range c.CmdLine {
			cmd.Args = append(cmd.Args, shell.Word{Text: text})
		}
		step.apply(cmd)
		return nil
	}
	script := shell.Script{
		Source: b.runSource(at, c), Env: step.env, Dir: s.workDir, Budget: b.budget, System: buildSystem{},
	}
	commands, _ := script.Commands() // those before an error still count
	for _, cmd := range commands {
		step.apply(cmd)
	}
	return nil
}

func (b *builder) runSource(at span, c *instructions.RunCommand) *shell.Source {
	text := strings.Join(c.CmdLine, " ")
	pos := b.position(at.start)
	if len(c.Files) == 0 {
		return shell.Loose(text, pos)
	}
	if strings.HasPrefix(text, "<<") && len(strings.Fields(text)) == 1 {
		text, pos = c.Files[0].Data, b.position(b.doc.Offset(b.doc.Position(at.start).Line+1, 1))
	} else {
		pos = b.position(at.args)
		for _, heredoc := range c.Files {
			text += "\n" + heredoc.Data + heredoc.Name
		}
	}
	if b.inline != nil {
		return shell.Loose(text, pos)
	}
	return b.doc.Embedded(text, pos)
}

// A buildSystem tells a RUN nothing: its scripts are not read.
type buildSystem struct{}

func (buildSystem) Read(string) *shell.Source            { return nil }
func (buildSystem) Exists(string) bool                   { return false }
func (buildSystem) Purpose(*shell.Command) shell.Purpose { return shell.Task }

type runStep struct {
	*stage
	fsys   fs.FS
	pos    finding.Position
	env    map[string]shell.Word
	mounts []*copying
}

// view returns the files that the step's commands see.
func (r runStep) view() *layer {
	view := r.top
	for _, mount := range r.mounts {
		view = &layer{mount, view}
	}
	return view
}

var managerVersion = regexp.MustCompile(`^(yarn|pnpm)@(\w+)`)

func (r runStep) apply(cmd *shell.Command) {
	args := cmd.Args
	for len(args) > 1 && (args[0].Base() == "env" || args[0].Base() == "sudo" || strings.Contains(args[0].Text, "=")) {
		args = args[1:]
	}
	if len(args) == 0 {
		return
	}
	if cmd.Output != "" && cmd.Output != "/dev/null" {
		w := written{name: cmd.Output}
		if args[0].Base() == "cat" && len(args) == 1 && cmd.Input != nil {
			w.text = *cmd.Input
		}
		r.add(w)
	}
	for _, arg := range args {
		if match := managerVersion.FindStringSubmatch(arg.Text); match != nil {
			r.versions[match[1]] = match[2]
		}
	}
	switch name := args[0].Base(); name {
	case "go", "xx-go":
		env := func(name string) string {
			if w, ok := cmd.Exports[name]; ok {
				return w.Text
			}
			return r.env[name].Text
		}
		if build := parseGo(texts(args[1:]), cmd.Dir, env); build != nil && build.verb != "run" {
			build.view, build.pos, build.fsys = r.view(), r.pos, r.fsys
			r.add(build)
		}
	case "cp", "mv", "ln", "install":
		r.move(name, texts(args[1:]), cmd.Dir)
	case "make", "task", "just", "mage":
		m := &makeRun{dir: cmd.Dir, view: r.view(), step: finding.Related{Pos: r.pos, Message: "built by " + name}}
		if i := slices.Index(texts(args), "-C"); i > 0 && i+1 < len(args) {
			m.dir = shell.Resolve(m.dir, args[i+1].Text)
		}
		r.add(m)
	case "cargo":
		r.add(base{notGo: true})
	case "yarn":
		if len(args) > 3 && args[1].Text == "set" && args[2].Text == "version" {
			r.versions["yarn"], _, _ = strings.Cut(args[3].Text, ".")
		}
	case "dpkg-reconfigure", "update-alternatives":
		if slices.Contains(texts(args), "dash") || slices.Contains(texts(args), "/bin/sh") {
			r.sh = shell.AnyShell
		}
	}
}

func (r runStep) move(tool string, args []string, dir string) {
	var operands []string
	for i := 0; i < len(args); i++ {
		switch {
		case args[i] == "-t" || args[i] == "-d" && tool == "install":
			return
		case tool == "install" && (args[i] == "-o" || args[i] == "-g" || strings.HasPrefix(args[i], "-") && strings.HasSuffix(args[i], "m")):
			i++
		case !strings.HasPrefix(args[i], "-"):
			operands = append(operands, args[i])
		}
	}
	if len(operands) < 2 {
		return
	}
	sources, dest := operands[:len(operands)-1], operands[len(operands)-1]
	c := newCopy(r.view(), dir, sources, dir, dest)
	if tool == "ln" && !c.intoDir { // a relative link starts from its own folder
		c = newCopy(r.view(), path.Dir(c.dest), sources, dir, dest)
	}
	c.step = finding.Related{Pos: r.pos, Message: "put in place by " + tool}
	if c.dest == "/bin/sh" || c.dest == "/usr/bin/sh" {
		r.sh = dialects[path.Base(sources[0])]
	}
	r.add(c)
}

func texts(words []shell.Word) []string {
	list := make([]string, len(words))
	for i, w := range words {
		list[i] = w.Text
	}
	return list
}

// A makeRun is a build by make or its like, whose recipes are not read.
type makeRun struct {
	dir  string
	view *layer
	step finding.Related
}

func (m *makeRun) find(_ *search, _ *layer, name string) file {
	return file{certainty: possible, name: path.Base(name), make: m}
}
