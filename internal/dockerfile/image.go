package dockerfile

import (
	"io/fs"
	"path"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Word is an argument or a variable's value, with the place that gives it.
// In YAML that place is where its scalar starts. Text that holds a placeholder
// is kept as written, and marked Unknown.
type Word = shutdown.Setting

// An Image is what is known of a container image. It is safe for concurrent use.
type Image struct {
	// File is the Dockerfile, or empty for an image that is built elsewhere.
	File string
	// Base is the reference of the image that the final stage is built on.
	Base string
	// Pos is the final stage's FROM.
	Pos finding.Position

	stage
	fsys fs.FS
	file *File
	// variants returns the image as built with each ARG in turn left open.
	variants func() map[string]*Image
}

// A stage is the state of an image as it is built.
type stage struct {
	reference string
	base      base
	// parents are the Dockerfiles of the repository's own images that it is built on.
	parents         []string
	from            finding.Position
	entrypoint, cmd *instruction
	shell           []string
	sh              shell.Dialect // what /bin/sh is
	env, args       map[string]shell.Word
	// goEnv is what go env -w has set. It is replaced, never changed.
	goEnv      map[string]shell.Word
	workDir    string
	stopSignal shell.Word
	// triggers are the ONBUILD instructions, which run in a stage that is built on this one.
	triggers []step
	// listens is true after EXPOSE or HEALTHCHECK, which only a service has.
	listens bool
	// versions are the major versions of the package managers that were installed by name.
	versions map[string]string
	top      *layer
}

// A step is an instruction with the file that holds it.
type step struct {
	instructions.Command
	file *File
}

// An instruction is an ENTRYPOINT or a CMD.
type instruction struct {
	keyword string
	file    *File
	span    span
	pos     finding.Position
	// words start with the shell and its options in shell form.
	words     []shell.Word
	shellForm bool
}

// External returns what the reference alone tells of an image that is built
// elsewhere: much for a well-known one, and nothing for any other.
func External(fsys fs.FS, reference string) *Image {
	return &Image{Base: reference, stage: *newStage(reference, finding.Position{}), fsys: fsys}
}

// IsKnown reports whether the image is built on a well-known one, which has no program of the repository.
func (im *Image) IsKnown() bool { return im.base.known }

// Parents returns the Dockerfiles of the repository's own images that this one is built on.
func (im *Image) Parents() []string { return im.parents }

// ExtendsBase reports whether the image has a CMD for an entrypoint that another Dockerfile may give it.
func (im *Image) ExtendsBase() bool {
	return im.cmd != nil && (im.entrypoint == nil && !im.base.known || im.entrypoint != nil && im.entrypoint.file != im.cmd.file)
}

// A Presence says whether an image has a file.
type Presence int

// The answers of Image.Has.
const (
	MaybePresent Presence = iota
	Present
	Absent
)

// Has reports whether the image has an executable, given as a path or as a name on PATH.
func (im *Image) Has(executable string) Presence {
	switch im.which(&search{}, executable, im.workDir, im.env).certainty {
	case absent:
		return Absent
	case sure:
		return Present
	}
	return MaybePresent
}

// programName returns the base name of what the image starts.
func (im *Image) programName() string {
	for _, in := range []*instruction{im.entrypoint, im.cmd} {
		if in != nil && len(in.words) > 0 {
			return in.words[0].Base()
		}
	}
	return ""
}

// which finds a program as the container runtime or a shell would.
func (im *Image) which(q *search, name, dir string, env map[string]shell.Word) file {
	q.program = im.programName()
	if strings.Contains(name, "/") {
		name = shell.Resolve(dir, name)
		f := q.find(im.top, name)
		if f.certainty == absent && !im.base.empty && path.Dir(name) == "/bin" { // it may be a link to /usr/bin
			f.certainty = min(q.find(im.top, "/usr"+name).certainty, possible)
		}
		return f
	}
	var best file
	for folder := range strings.SplitSeq(strings.ReplaceAll(env["PATH"].Text, "${PATH}", defaultPath), ":") {
		f := q.find(im.top, path.Join(shell.Resolve(dir, folder), name))
		if f.certainty == sure {
			return f
		}
		best = likelier(best, f)
	}
	return best
}

// instructionOf returns the ENTRYPOINT or CMD that a word of the command is written in.
func (im *Image) instructionOf(w shell.Word) *instruction {
	for _, in := range []*instruction{im.entrypoint, im.cmd} {
		if in == nil {
			continue
		}
		for _, own := range in.words {
			if own.Pos == w.Pos && own.Text == w.Text {
				return in
			}
		}
	}
	return nil
}

// placeOf returns where a finding about a word belongs. In a Dockerfile that
// is the start of the instruction, the only line that a comment can stand above.
func (im *Image) placeOf(w shell.Word) finding.Position {
	return im.instructionStart(w.Pos)
}

func (im *Image) instructionStart(pos finding.Position) finding.Position {
	for _, in := range []*instruction{im.entrypoint, im.cmd} {
		if in != nil && pos.File == in.pos.File && pos.Line >= in.pos.Line && pos.Line <= in.file.position(in.span.end-1).Line {
			return in.pos
		}
	}
	return pos
}
