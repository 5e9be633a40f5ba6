package dockerfile

import (
	"bytes"
	"path"
	"strings"
	"sync"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// Read returns the file that a program finds at an absolute path of the image.
func (im *Image) Read(name string) (shutdown.File, shutdown.Presence) {
	found := (&search{forData: true, program: im.programName()}).find(im.top, path.Clean(name))
	switch {
	case found.certainty == absent:
		return shutdown.File{}, shutdown.Absent
	case found.text != nil && found.text.text.Text != "" && !found.text.text.Unknown:
		return im.writtenFile(found.text.text), shutdown.Present
	case found.inRepo && !found.isDir:
		if data, err := readFile(im.fsys, found.repo); err == nil {
			return withLines(string(data), shell.NewDocument(found.repo, data).Position), shutdown.Present
		}
	}
	return shutdown.File{}, shutdown.MaybePresent
}

// Covers reports whether a path or a pattern that is written to takes in a file.
func Covers(written, name string) bool {
	return matches(written, name) || strings.HasPrefix(name, written+"/")
}

// writtenFile returns a file whose text is a heredoc of the Dockerfile.
func (im *Image) writtenFile(text shell.Word) shutdown.File {
	source := shell.Loose(text.Text, text.Pos)
	if im.file.inline == nil && text.Pos.File == im.File {
		source = im.file.doc.Embedded(text.Text, text.Pos)
	}
	return withLines(text.Text, source.Position)
}

func withLines(text string, position func(offset int) finding.Position) shutdown.File {
	f, offset := shutdown.File{Text: text}, 0
	for line := range strings.Lines(text) {
		f.Lines = append(f.Lines, position(offset+len(line)-len(strings.TrimLeft(line, " \t"))))
		offset += len(line)
	}
	return f
}

var settingsKinds = setOf(".yaml .yml .json .toml .env .ini .hcl .tfvars .properties .props .prop .dotenv")

// mayHold reports whether a base image may have a file that a program reads.
// A distribution brings no file of settings for somebody's own program.
func (b base) mayHold(name string) bool {
	for _, runtime := range []string{"/proc/", "/sys/", "/dev/", "/run/", "/var/run/"} {
		if strings.HasPrefix(name, runtime) {
			return true
		}
	}
	switch {
	case settingsKinds[path.Ext(name)] || strings.HasPrefix(path.Base(name), ".env"):
		return !b.known
	case b.empty:
		return path.Dir(name) == "/etc" // the engine adds hosts and resolv.conf
	}
	return true
}

// dockerignore returns a test for the files that a build from folder leaves out.
func (f *File) dockerignore() func(folder, name string) bool {
	var (
		mu       sync.Mutex // a matcher compiles its patterns as it goes
		matchers = map[string]*patternmatcher.PatternMatcher{}
	)
	return func(folder, name string) bool {
		mu.Lock()
		defer mu.Unlock()
		matcher, done := matchers[folder]
		if !done {
			data, err := readFile(f.fsys, f.Name+".dockerignore")
			if err != nil {
				data, _ = readFile(f.fsys, path.Join(folder, ".dockerignore")) // with no file, nothing is left out
			}
			if patterns, err := ignorefile.ReadAll(bytes.NewReader(data)); err == nil {
				matcher, _ = patternmatcher.New(patterns) // with a bad pattern there is no build
			}
			matchers[folder] = matcher
		}
		if matcher == nil {
			return false
		}
		ignored, _ := matcher.MatchesOrParentMatches(strings.TrimPrefix(name, "/"))
		return ignored
	}
}
