package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// sample matches a fenced console block that runs gracelint: its head, its arguments and its output.
var sample = regexp.MustCompile("(?ms)^(```console\n\\$ (?:gracelint|go run \\./cmd/gracelint)\\b([^\n]*)\n)(.*?)^```$")

// TestSamples keeps the output that the manual shows equal to what the command prints at the project's root.
func TestSamples(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(filepath.Join(projectRoot, "docs", "*.md"))
	must(t, err)
	top, err := filepath.Glob(filepath.Join(projectRoot, "*.md"))
	must(t, err)

	for _, page := range append(top, pages...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(page)
			must(t, err)
			written := strings.ReplaceAll(string(data), "\r\n", "\n")
			actual := sample.ReplaceAllStringFunc(written, func(block string) string {
				parts := sample.FindStringSubmatch(block)
				return parts[1] + gracelint(t, projectRoot, strings.Fields(parts[2])...).stdout + "```"
			})
			switch diff := cmp.Diff(written, actual); {
			case diff != "" && *update:
				must(t, os.WriteFile(page, []byte(actual), 0o644))
			case diff != "":
				t.Errorf("a sample is out of date; run go test ./cmd/gracelint -run Samples -update\n%s", diff)
			}
		})
	}
}
