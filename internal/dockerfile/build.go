package dockerfile

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

// BuildOptions are what the command line of docker build would say.
type BuildOptions struct {
	// Context is the build context, "." for the root. If it is empty, the
	// Dockerfile's folder and those above it are tried.
	Context string
	// Target is the stage to build; the last one by default.
	Target string
	// Args are the build arguments.
	Args map[string]string
	// Base, if it is not nil, returns the repository's own image that a FROM names, or nil.
	Base func(reference string) *Image
}

// platformArgs are set by the builder. Programs are judged as built for Linux.
var platformArgs = map[string]string{
	"TARGETOS": "linux", "TARGETARCH": "amd64", "TARGETPLATFORM": "linux/amd64", "TARGETVARIANT": "",
	"BUILDOS": "linux", "BUILDARCH": "amd64", "BUILDPLATFORM": "linux/amd64", "BUILDVARIANT": "",
}

// Build works out the image that f makes. Its error is an *Error.
func (f *File) Build(options BuildOptions) (*Image, error) {
	im, err := f.build(options, &shell.Budget{})
	if err != nil {
		return nil, err
	}
	im.variants = sync.OnceValue(func() map[string]*Image {
		const maxArgs = 32
		variants, budget := map[string]*Image{}, &shell.Budget{}
		for _, name := range f.args {
			if _, ok := platformArgs[name]; ok || len(variants) == maxArgs {
				continue
			}
			if !budget.Spend(len(f.doc.Data)) {
				break
			}
			open := options
			open.Args = map[string]string{}
			maps.Copy(open.Args, options.Args)
			open.Args[name] = unknownArg(name + "_")
			if variant, err := f.build(open, budget); err == nil && budget.Spend(0) {
				variants[name] = variant
			}
		}
		return variants
	})
	return im, nil
}

// A builder builds the stages that the target needs, and no others.
type builder struct {
	// File holds the instruction in hand. It is own, unless that comes from a base's ONBUILD.
	*File
	own      *File
	options  BuildOptions
	stages   []instructions.Stage
	built    map[int]*stage // nil while it is being built
	globals  map[string]shell.Word
	context  *buildContext
	budget   *shell.Budget
	expanded int
}

func (f *File) build(options BuildOptions, budget *shell.Budget) (*Image, error) {
	stages, globals, err := f.instructions()
	if err != nil {
		return nil, err
	}
	b := &builder{File: f, own: f, options: options, stages: stages, built: map[int]*stage{}, globals: map[string]shell.Word{}, budget: budget}
	b.context = f.findContext(options.Context, stages)
	for name, value := range platformArgs {
		b.globals[name] = shell.Word{Text: value}
	}
	for i := range globals {
		if err := b.declare(&stage{args: b.globals}, &globals[i]); err != nil {
			return nil, f.errorAt(globals[i].Location(), "%v", err)
		}
	}
	target := len(stages) - 1
	if options.Target != "" {
		if target = b.stageNamed(options.Target, len(stages)); target < 0 {
			return nil, &Error{Pos: finding.Position{File: f.Name}, Message: "the Dockerfile has no stage " + strconv.Quote(options.Target)}
		}
	}
	s, err := b.stage(target)
	if err != nil {
		return nil, err
	}
	return &Image{File: f.Name, Base: s.reference, Pos: s.from, stage: *s, fsys: f.fsys, file: f}, nil
}

// stageNamed returns the last of the first n stages that has this name, or -1.
func (b *builder) stageNamed(name string, n int) int {
	for i, s := range slices.Backward(b.stages[:n]) {
		if s.Name != "" && strings.EqualFold(s.Name, name) {
			return i
		}
	}
	return -1
}

func (b *builder) stage(i int) (*stage, error) {
	defer func(outer *File) { b.File = outer }(b.File)
	b.File = b.own
	def := b.stages[i]
	if s, ok := b.built[i]; ok {
		if s == nil {
			return nil, b.errorAt(def.Location, "the stage %q depends on itself", cmp.Or(def.Name, strconv.Itoa(i)))
		}
		return s, nil
	}
	b.built[i] = nil
	s, err := b.startStage(i)
	if err != nil {
		return nil, err
	}
	steps, err := s.triggered()
	if err != nil {
		return nil, err
	}
	for _, command := range def.Commands {
		steps = append(steps, step{command, b.own})
	}
	inherited := s.cmd
	for _, step := range steps {
		command := step.Command
		b.File = step.file
		if _, ok := command.(*instructions.EntrypointCommand); ok && s.cmd == inherited {
			s.cmd = nil
		}
		if err := b.apply(s, command); err != nil {
			if _, located := errors.AsType[*Error](err); located {
				return nil, err
			}
			return nil, b.errorAt(command.Location(), "%v", err)
		}
	}
	b.built[i] = s
	return s, nil
}

// triggered takes the ONBUILD instructions that a stage has inherited. They run before its own, and are not handed on.
func (s *stage) triggered() ([]step, error) {
	var steps []step
	for _, trigger := range s.triggers {
		node := trigger.file.nodeAt(trigger.Location()[0].Start.Line)
		if node == nil || node.Next == nil || len(node.Next.Children) == 0 {
			continue
		}
		inner := *node.Next.Children[0]
		inner.StartLine, inner.EndLine, inner.Heredocs = node.StartLine, node.EndLine, node.Heredocs
		command, err := instructions.ParseCommand(&inner)
		if err != nil {
			return nil, trigger.file.errorAt(trigger.Location(), "%v", err)
		}
		steps = append(steps, step{command, trigger.file})
	}
	s.triggers = nil
	return steps, nil
}

func (b *builder) startStage(i int) (*stage, error) {
	def := b.stages[i]
	from := b.position(b.span(def.Location).start)
	reference, err := b.expand(&stage{args: b.globals}, def.BaseName)
	if err != nil {
		return nil, b.errorAt(def.Location, "%v", err)
	}
	var s stage
	if n := b.stageNamed(reference, i); n >= 0 {
		parent, err := b.stage(n)
		if err != nil {
			return nil, err
		}
		s = *parent
	} else if parent := b.ownBase(reference); parent != nil {
		s = parent.stage
		s.reference, s.args, s.parents = reference, map[string]shell.Word{}, append(slices.Clip(s.parents), parent.File)
	} else {
		return newStage(reference, from), nil
	}
	s.from, s.env, s.args, s.versions = from, maps.Clone(s.env), maps.Clone(s.args), maps.Clone(s.versions)
	if b.expanded += 16 * (len(s.env) + len(s.args)); b.expanded > MaxExpansion {
		return nil, b.errorAt(def.Location, "%v", errExpansion)
	}
	return &s, nil
}

// ownBase returns the image that another Dockerfile of the repository makes under a name, or nil.
func (b *builder) ownBase(reference string) *Image {
	if b.options.Base == nil || baseOf(reference).known {
		return nil
	}
	if im := b.options.Base(reference); im != nil && im.File != b.Name {
		return im
	}
	return nil
}

func (b *builder) apply(s *stage, command instructions.Command) error {
	expand := func(word string) (string, error) { return b.expand(s, word) }
	at := b.span(command.Location())
	pos := b.position(at.start)
	var err error
	switch c := command.(type) {
	case *instructions.ArgCommand:
		return b.declare(s, c)
	case *instructions.EnvCommand:
		err = c.Expand(expand)
		for _, pair := range c.Env {
			if s.env[pair.Key] = expanded(pair.Value, pos); c.Unset {
				delete(s.env, pair.Key)
			}
		}
	case *instructions.WorkdirCommand:
		err = c.Expand(expand)
		s.workDir = shell.Resolve(s.workDir, c.Path)
		b.expanded += len(s.workDir)
	case *instructions.StopSignalCommand:
		err = c.Expand(expand)
		s.stopSignal = expanded(c.Signal, pos)
	case *instructions.ShellCommand:
		s.shell = c.Shell
	case *instructions.EntrypointCommand:
		s.entrypoint = b.instruction(s, "ENTRYPOINT", at, c.ShellDependantCmdLine)
	case *instructions.CmdCommand:
		s.cmd = b.instruction(s, "CMD", at, c.ShellDependantCmdLine)
	case *instructions.OnbuildCommand:
		s.triggers = append(s.triggers, step{c, b.File})
	case *instructions.ExposeCommand:
		s.listens = true
	case *instructions.HealthCheckCommand:
		s.listens = s.listens || len(c.Health.Test) > 1
	case *instructions.CopyCommand:
		return b.copyFiles(s, at, c.SourcesAndDest, c.From, c.Parents)
	case *instructions.AddCommand:
		return b.copyFiles(s, at, c.SourcesAndDest, "", false)
	case *instructions.RunCommand:
		return b.run(s, at, c)
	}
	return err
}

// declare runs ARG. One that nobody gives a value stays a reference, so that
// paths made from it still match one another.
func (b *builder) declare(s *stage, c *instructions.ArgCommand) error {
	pos := b.position(b.span(c.Location()).start)
	for _, arg := range c.Args {
		given, isGiven := b.options.Args[arg.Key]
		global, isGlobal := b.globals[arg.Key]
		_, isSet := s.args[arg.Key]
		switch {
		case isGiven:
			s.args[arg.Key] = expanded(given, pos)
		case arg.Value != nil:
			value, err := b.expand(s, *arg.Value)
			if err != nil {
				return err
			}
			s.args[arg.Key] = expanded(value, pos)
		case isGlobal:
			s.args[arg.Key] = global
		case !isSet:
			s.args[arg.Key] = expanded(unknownArg(arg.Key), pos)
		}
	}
	return nil
}

func (b *builder) instruction(s *stage, keyword string, at span, line instructions.ShellDependantCmdLine) *instruction {
	in := &instruction{keyword: keyword, file: b.File, span: at, pos: b.position(at.start), shellForm: line.PrependShell && len(line.CmdLine) > 0}
	if in.shellForm {
		for _, text := range s.shell {
			in.words = append(in.words, shell.Word{Text: text, Pos: in.pos})
		}
		in.words = append(in.words, shell.Word{Text: strings.Join(line.CmdLine, " "), Pos: b.position(at.args)})
		return in
	}
	starts := stringStarts(b.doc.Data[at.args:at.end])
	for i, text := range line.CmdLine {
		w := shell.Word{Text: text, Pos: in.pos}
		if len(starts) == len(line.CmdLine) {
			w.Pos = b.position(at.args + starts[i])
		}
		in.words = append(in.words, w)
	}
	return in
}

// stringStarts returns where each string of a JSON array opens. BuildKit's parser keeps no columns.
func stringStarts(array []byte) []int {
	var starts []int
	inString := false
	for i := 0; i < len(array); i++ {
		switch c := array[i]; {
		case c == '\\' && inString:
			i++
		case c == '"':
			if inString = !inString; inString {
				starts = append(starts, i)
			}
		case c == '#' && !inString:
			for i < len(array) && array[i] != '\n' {
				i++
			}
		}
	}
	return starts
}

// origin returns the files that --from names: a stage's, another image's, or the build context's.
func (b *builder) origin(from string) (*layer, error) {
	if from == "" {
		return &layer{change: b.context}, nil
	}
	n := b.stageNamed(from, len(b.stages))
	if index, err := strconv.Atoi(from); err == nil && index >= 0 && index < len(b.stages) {
		n = index
	}
	if n < 0 {
		return &layer{change: baseOf(from)}, nil
	}
	s, err := b.stage(n)
	if err != nil {
		return nil, err
	}
	return s.top, nil
}

func (b *builder) copyFiles(s *stage, at span, files instructions.SourcesAndDest, from string, parents bool) error {
	if err := files.Expand(func(word string) (string, error) { return b.expand(s, word) }); err != nil {
		return err
	}
	origin, err := b.origin(from)
	if err != nil {
		return err
	}
	c := newCopy(origin, "/", files.SourcePaths, s.workDir, files.DestPath)
	b.expanded += len(c.dest)
	_, foreign := c.from.change.(base)
	c.own, c.notGo = !foreign || c.from.below != nil, origin.base().notGo
	c.parents, c.step = parents, finding.Related{Pos: b.position(at.start), Message: "copied from the build context"}
	if from != "" {
		c.step.Message = "copied from " + from
	}
	s.add(c)
	line := b.doc.Position(at.end).Line + 1 // the heredocs end the instruction
	for _, content := range slices.Backward(files.SourceContents) {
		line -= strings.Count(content.Data, "\n") + 1
		w := written{name: c.dest, text: shell.Word{Text: content.Data, Pos: b.position(b.doc.Offset(line, 1))}}
		if c.intoDir {
			w.name = shell.Resolve(c.dest, content.Path)
		}
		if content.Expand {
			w.text.Text = b.expandHeredoc(s, content.Data)
		}
		s.add(w)
	}
	return nil
}
