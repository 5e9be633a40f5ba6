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
	s.add(anything{c.String()})
	step := runStep{stage: s, fsys: b.fsys, pos: b.position(at.start), text: c.String()}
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
		Source: b.runSource(at, c), Env: step.env, Dir: s.workDir, Budget: b.budget, System: shell.NoSystem{},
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

type runStep struct {
	*stage
	fsys   fs.FS
	pos    finding.Position
	text   string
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
	given := map[string]shell.Word{}
	for len(args) > 1 && (args[0].Base() == "env" || args[0].Base() == "sudo" || strings.Contains(args[0].Text, "=")) {
		name, value, _ := strings.Cut(args[0].Text, "=")
		given[name], args = shell.Word{Text: value}, args[1:]
	}
	// Of these, the later beats the earlier.
	variables := []map[string]shell.Word{r.goEnv, r.env, cmd.Exports, given}
	if len(args) > 0 && !slices.Contains([]string{"cp", "mv", "ln", "install"}, args[0].Base()) {
		for _, name := range cmd.Writes() {
			r.add(changed(name))
		}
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
		r.goCommand(texts(args[1:]), cmd.Dir, variables)
	case "cp", "mv", "ln", "install":
		r.move(name, texts(args[1:]), cmd.Dir)
	case "make", "task", "just", "mage":
		m := &makeRun{dir: cmd.Dir, view: r.view(), step: finding.Related{Pos: r.pos, Message: "built by " + name}}
		rest := texts(args[1:])
		if i := slices.Index(rest, "-C"); i >= 0 && i+1 < len(rest) {
			m.dir, rest = shell.Resolve(m.dir, rest[i+1]), slices.Delete(rest, i, i+2)
		}
		if name == "make" {
			m.call = &MakeCall{Args: rest, Env: flatten(variables)}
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

func flatten(variables []map[string]shell.Word) map[string]string {
	env := map[string]string{}
	for _, words := range variables {
		for name, w := range words {
			// An ARG that nobody gives a value is not set.
			if w.Text != unknownArg(name) {
				env[name] = w.Text
			}
		}
	}
	return env
}

func (r runStep) goCommand(args []string, dir string, variables []map[string]shell.Word) {
	if len(args) > 2 && args[0] == "env" && args[1] == "-w" {
		r.goEnv = maps.Collect(maps.All(r.goEnv))
		for _, setting := range args[2:] {
			name, value, _ := strings.Cut(setting, "=")
			r.goEnv[name] = shell.Word{Text: value}
		}
		return
	}
	env := func(name string) string {
		for _, words := range slices.Backward(variables) {
			if w, ok := words[name]; ok {
				return w.Text
			}
		}
		return ""
	}
	build := parseGo(args, dir, env, r.pos)
	if build == nil || build.Verb == "run" {
		return
	}
	// A value that an ARG or an ENV gives is changed there.
	for name, value := range build.Build.Variables {
		var setAt []finding.Position
		for _, w := range r.env {
			if value.Text != "" && w.Pos.IsValid() && (w.Text == value.Text || strings.Contains(w.Text, name+"="+value.Text)) {
				setAt = append(setAt, w.Pos)
			}
		}
		if len(setAt) > 0 && !strings.Contains(r.text, name+"="+value.Text) {
			value.Pos = slices.MinFunc(setAt, finding.Position.Compare)
			build.Build.Variables[name] = value
		}
	}
	build.view, build.fsys = r.view(), r.fsys
	r.add(build)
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

// A makeRun is a build by make or its like, whose recipes package link reads.
type makeRun struct {
	dir  string
	view *layer
	step finding.Related
	call *MakeCall
}

func (m *makeRun) find(_ *search, _ *layer, name string) file {
	return file{certainty: possible, name: path.Base(name), make: m}
}
