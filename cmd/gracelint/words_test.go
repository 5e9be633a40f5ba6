package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	// jargon matches the words that users do not search for. They say "fix", "SIGTERM" and "shutdown".
	// "The stop signal" is Docker's own term.
	jargon = regexp.MustCompile(`(?i)\b(mend(s|ed|ing)?|model(s|l?ed)?|rehears\w+)\b|\bthe stop($|[^ \w]| ($|[^s]|s[^i]))`)
	// emptyName matches what is left of a sentence when a name in it is empty, or a verb of its format is wrong.
	emptyName = regexp.MustCompile(`^[ ,:]|^\.[A-Z ]|\S  +\S| $| [,;] | : | 's | \(\)|%!\w?\(|<nil>`)
	// quoted matches the user's own text.
	quoted = regexp.MustCompile(`"[^"]*"`)
)

// judgeWords returns the sentences of a report that have jargon or an empty name in them.
func judgeWords(report jsonReport) (wrong []string) {
	var sentences []string
	for _, f := range report.Findings {
		sentences = append(sentences, f.Message, f.Help)
		for _, related := range f.Related {
			sentences = append(sentences, related.Message)
		}
	}
	skips := report.Skipped
	for _, s := range report.Services {
		skips = append(skips, s.Reasons...)
		for _, step := range s.Steps {
			sentences = append(sentences, step.Name)
		}
		for _, evidence := range s.Evidence {
			sentences = append(sentences, evidence.Message)
		}
	}
	for _, s := range skips {
		sentences = append(sentences, s.Reason, s.Remedy)
	}
	for _, sentence := range sentences {
		own := quoted.ReplaceAllString(sentence, "x")
		if found := jargon.FindString(own) + emptyName.FindString(own); found != "" {
			wrong = append(wrong, fmt.Sprintf("jargon or an empty name (%q) in %q", found, sentence))
		}
	}
	return wrong
}

func TestJudgeWords(t *testing.T) {
	t.Parallel()
	for sentence, isWrong := range map[string]bool{
		"--fix can mend it": true, "a context that the stop cancels": true, "it works until the stop": true, "it has no model": true,
		" is not awaited": true, "container  is killed": true, "the drain of , which is late": true, ".Shutdown is late": true, "raise it to ": true,
		"the stop signal is SIGKILL": false, `srv.Shutdown() gets "a  model"`: false, "./cmd/api is recommended": false,
	} {
		if got := judgeWords(jsonReport{Findings: []jsonFinding{{Message: sentence}}}); (len(got) > 0) != isWrong {
			t.Errorf("%q gives %v", sentence, got)
		}
	}
}

// TestSourceHasNoJargon reads the sentences in the source, since no case prints them all.
func TestSourceHasNoJargon(t *testing.T) {
	t.Parallel()
	fset := token.NewFileSet()
	for _, dir := range []string{"internal", "analyzers", "plugin"} {
		must(t, filepath.WalkDir(filepath.Join(projectRoot, dir), func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "testdata":
				return fs.SkipDir
			case filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
				return nil
			}
			file, err := parser.ParseFile(fset, name, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
					// A word by itself is a name, such as an import path.
					if text, _ := strconv.Unquote(literal.Value); strings.Contains(text, " ") && jargon.MatchString(text) {
						t.Errorf("%s says %q", fset.Position(literal.Pos()), jargon.FindString(text))
					}
				}
			}
			return nil
		}))
	}
}
