package rulebook

import (
	"flag"
	"os"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md")

func TestManual(t *testing.T) {
	const name = "../../docs/rules.md"
	layout, err := template.New("manual.md.tmpl").
		Funcs(template.FuncMap{"body": func(p Page) string { return p.markdown("") }}).
		ParseFiles("testdata/manual.md.tmpl")
	if err != nil {
		t.Fatal(err)
	}
	var want strings.Builder
	err = layout.Execute(&want, struct {
		Groups  []Group
		Pages   []Page
		Helpers string
	}{groups, Pages(), Helpers})
	if err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(name, []byte(want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want.String(), string(got)); diff != "" {
		t.Errorf("docs/rules.md is out of date; run go generate ./internal/rulebook (-want +got):\n%s", diff)
	}
}
