package service_test

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	gocmp "github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/service/servicetest"
)

var updateFixes = flag.Bool("update-fixes", false, "rewrite the fixed files in testdata/fixes")

// TestManifestFixes applies the fixes of the rule on each archive's last header line. They must turn
// each file into the one with ".fixed" after its name, and remove their findings. With no such file
// the finding must have no fix. The files of _common.txtar are there unless the archive has its own.
func TestManifestFixes(t *testing.T) {
	names, err := filepath.Glob("testdata/fixes/[a-z]*.txtar")
	common, readErr := os.ReadFile("testdata/fixes/_common.txtar")
	if err != nil || readErr != nil || len(names) == 0 {
		t.Fatal(err, readErr)
	}
	styles := map[string]func(string) string{
		"plain":        func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	}
	for _, name := range names {
		for styleName, style := range styles {
			t.Run(filepath.Base(name)+"/"+styleName, func(t *testing.T) {
				archive, err := txtar.ParseFile(name)
				if err != nil {
					t.Fatal(err)
				}
				words := strings.Fields(string(archive.Comment))
				rule := finding.Rule(words[len(words)-1])
				files, want := servicetest.Files(string(common)), map[string]string{}
				for _, f := range archive.Files {
					text := string(f.Data)
					if strings.Contains(f.Name, ".yaml") {
						text = style(text)
					}
					if original, ok := strings.CutSuffix(f.Name, ".fixed"); ok {
						want[original] = text
					} else {
						files[f.Name] = &fstest.MapFile{Data: []byte(text)}
					}
				}
				got := fixRule(t, files, rule)
				if *updateFixes {
					if styleName == "plain" {
						saveFixed(t, name, archive, got)
					}
					return
				}
				if diff := gocmp.Diff(want, got); diff != "" {
					t.Errorf("fixed files (-want +got):\n%s", diff)
				}
			})
		}
	}
}

// fixRule changes files, and returns those that it changed.
func fixRule(t *testing.T, files fstest.MapFS, rule finding.Rule) map[string]string {
	t.Helper()
	found := servicetest.Check(t, servicetest.Input(t, files)).Findings
	if !slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Rule == rule }) {
		t.Fatalf("no %s among %v", rule, found)
	}
	var edits []finding.Edit
	for _, f := range found {
		if f.Rule == rule && f.Fix != nil {
			edits = append(edits, f.Fix.Edits...)
		}
	}
	slices.SortFunc(edits, func(a, b finding.Edit) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Start-b.Start, a.End-b.End, cmp.Compare(a.Text, b.Text))
	})
	changed := map[string]string{}
	for _, e := range slices.Backward(slices.Compact(edits)) {
		text := string(files[e.File].Data)
		changed[e.File] = text[:e.Start] + e.Text + text[e.End:]
		files[e.File] = &fstest.MapFile{Data: []byte(changed[e.File])}
	}
	if len(changed) > 0 {
		after := servicetest.Check(t, servicetest.Input(t, files))
		for _, f := range after.Findings {
			if f.Severity > finding.SeverityNote || f.Rule == rule {
				t.Errorf("after the fix: %s: %s", f.Pos, f.Message)
			}
		}
	}
	return changed
}

func saveFixed(t *testing.T, name string, archive *txtar.Archive, fixed map[string]string) {
	t.Helper()
	var files []txtar.File
	for _, f := range archive.Files {
		if !strings.HasSuffix(f.Name, ".fixed") {
			files = append(files, f)
		}
		if text, ok := fixed[f.Name]; ok {
			files = append(files, txtar.File{Name: f.Name + ".fixed", Data: []byte(text)})
		}
	}
	archive.Files = files
	if err := os.WriteFile(name, txtar.Format(archive), 0o644); err != nil {
		t.Fatal(err)
	}
}
