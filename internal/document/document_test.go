package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/document"
)

// flatten lists each scalar with its path and its line.
func flatten(path string, n *document.Node) (lines []string) {
	switch n.Kind {
	case document.Map:
		for i, key := range n.Keys {
			lines = append(lines, flatten(path+"."+key, n.Items[i])...)
		}
		return lines
	case document.List:
		for i, item := range n.Items {
			lines = append(lines, flatten(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
		return lines
	default:
		value := map[document.Kind]string{
			document.Null: "null", document.Unknown: "?", document.Bool: fmt.Sprint(n.Int == 1), document.Int: fmt.Sprint(n.Int),
			document.Float: fmt.Sprint(n.Float), document.String: "'" + n.Text + "'",
		}[n.Kind]
		return []string{fmt.Sprintf("%s=%s@%d", path, value, n.Line)}
	}
}

var samples = []struct{ file, text, want string }{
	{"a.yaml", "a:\n  b: 5s\n  c: [1, 2.5]\nd: ~\ne: true\n", ".a.b='5s'@2 .a.c[0]=1@3 .a.c[1]=2.5@3 .d=null@4 .e=true@5"},
	{"a.YML", "x: &x {a: 1, b: 2}\ny:\n  <<: *x\n  b: 3\n---\nz: 1\n", ".x.a=1@1 .x.b=2@1 .y.b=3@4 .y.a=1@1"},
	{"a.yaml", "a: !secret b\n", ".a=?@1"},
	{"a.json", "{\n \"a\": {\"b\": \"5s\"},\n \"c\": [1,\n 2.5, null]\n}\n", ".a.b='5s'@2 .c[0]=1@3 .c[1]=2.5@4 .c[2]=null@4"},
	{"a.toml", "a.b = '5s'\n[c]\nd = 1_000\n[[e]]\nf = {g = true}\n[[e]]\nf = 0x10\n", ".a.b='5s'@1 .c.d=1000@3 .e[0].f.g=true@5 .e[1].f=16@7"},
	{".env", "# a\nexport A=\"5s\" # b\nB=$A\nC=x\nC=y\n", ".A='5s'@2 .B=?@3 .C='y'@5"},
}

func TestValuesKnowTheirLines(t *testing.T) {
	for _, s := range samples {
		for _, text := range []string{s.text, strings.ReplaceAll(s.text, "\n", "\r\n")} {
			root, err := document.Parse(document.FormatOf(s.file), text)
			if err != nil {
				t.Errorf("%q: %v", text, err)
			} else if got := strings.Join(flatten("", root), " "); got != s.want {
				t.Errorf("%q gives\n%s, want\n%s", text, got, s.want)
			}
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	for name, text := range map[string]string{
		"broken.yaml": "a: [", "broken.json": `{"a":`, "broken.toml": "a = ", "broken.env": "A='", "other.ini": "a = 1",
		"cycle.yaml": "a: &a [*a]", "deep.json": strings.Repeat("[", 200) + strings.Repeat("]", 200),
		"deep.yaml": strings.Repeat("[", 200) + strings.Repeat("]", 200), "large.yaml": strings.Repeat("#", document.MaxSize+1),
	} {
		if _, err := document.Parse(document.FormatOf(name), text); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range samples {
		f.Add(int(document.FormatOf(s.file)), s.text)
	}
	f.Fuzz(func(t *testing.T, format int, text string) {
		root, err := document.Parse(document.Format(format), text)
		if err == nil && (root.Line < 1 || root.Kind == document.Map && len(root.Keys) != len(root.Items)) {
			t.Errorf("%q gives %+v", text, root)
		}
	})
}
