package proof

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/rulebook"
)

// An example is a small repository: the text of each file by its name.
type example map[string]string

const (
	projectDir  = "../.."
	examplesDir = projectDir + "/examples"

	goMod = "module example.com/api\n\ngo 1.25\n"

	deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
`

	kafkaPath = "github.com/segmentio/kafka-go"
	// kafkaStandIn declares what the examples use of that library.
	kafkaStandIn = `package kafka

import "context"

type (
	Reader       struct{}
	ReaderConfig struct{ Topic, GroupID string }
	Message      struct{ Key []byte }
)

func NewReader(ReaderConfig) *Reader                             { return new(Reader) }
func (*Reader) FetchMessage(context.Context) (Message, error)    { return Message{}, nil }
func (*Reader) CommitMessages(context.Context, ...Message) error { return nil }
func (*Reader) Close() error                                     { return nil }
`
)

// examplesOf gives a page's examples the boilerplate that the page leaves out.
func examplesOf(p rulebook.Page) (bad, good example) {
	plain, _ := rulebook.Lookup(finding.NoSignalHandler)
	bad = example{"go.mod": goMod, "helpers.go": goFile(rulebook.Helpers)}.with(plain.Good).with(p.Bad)
	return bad, bad.with(p.Good)
}

// with returns a copy of e in which snippets have taken the place of their files.
func (e example) with(snippets []rulebook.Snippet) example {
	e = maps.Clone(e)
	for _, s := range snippets {
		switch {
		case s.Language == "go":
			e["main.go"] = goFile(s.Text)
		case s.Language == "dockerfile":
			e["Dockerfile"] = s.Text
		case s.Language == "sh":
			e["entrypoint.sh"] = s.Text
		case strings.HasPrefix(s.Text, "apiVersion:"):
			e["service.yaml"] = s.Text
		default:
			e["deploy.yaml"] = deployment
			for line := range strings.Lines(s.Text) {
				e["deploy.yaml"] += "      " + line
			}
		}
	}
	if strings.Contains(e["main.go"], kafkaPath) {
		e["go.mod"] = goMod + "\nrequire " + kafkaPath + " v0.4.51\n"
		e["vendor/modules.txt"] = "# " + kafkaPath + " v0.4.51\n## explicit; go 1.23\n" + kafkaPath + "\n"
		e["vendor/"+kafkaPath+"/kafka.go"] = kafkaStandIn
	}
	return e
}

// goFile makes a file of package main from declarations.
func goFile(declarations string) string {
	var imports strings.Builder
	for _, importPath := range []string{
		"bufio", "context", "database/sql", "errors", kafkaPath, "io", "log", "net", "net/http",
		"os", "os/exec", "os/signal", "sync", "sync/atomic", "syscall", "time",
	} {
		name := strings.TrimSuffix(path.Base(importPath), "-go")
		if regexp.MustCompile(`\b` + name + `\.[A-Z]`).MatchString(declarations) {
			fmt.Fprintf(&imports, "\t%q\n", importPath)
		}
	}
	return "package main\n\nimport (\n" + imports.String() + ")\n\n" + declarations
}

// write puts the example in a new folder, and returns that.
func (e example) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range slices.Sorted(maps.Keys(e)) {
		file := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(e[name]), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
