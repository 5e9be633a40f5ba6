package escape

import (
	"encoding/json"
	"testing"
)

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"déploiement 日本 a::b":    "déploiement 日本 a::b",
		"a\x1b[2J\r\nb\t":        `a\x1b[2J\r\nb\t`,
		"\u202eevil\u2028\u009b": `\u202eevil\u2028\u009b`,
		"bad \xff":               `bad \xff`,
		"  ::error::x":           `  \x3a:error::x`,
		"a ##[error]b ##vso[c]":  `a #\x23[error]b #\x23vso[c]`,
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %s, want %s", in, got, want)
		}
	}
}

func TestMarkdown(t *testing.T) {
	for in, want := range map[string]string{
		"plain words, 5s":        "plain words, 5s",
		"a|b\n`c` *d*":           "a\\|b\\\\n\\`c\\` \\*d\\*",
		"<img src=x> ![a](b)":    `&lt;img src=x&gt; !\[a\](b)`,
		"@team https://x.test/y": "@<!---->team https:<!---->//x.test/y",
	} {
		if got := Markdown(in); got != want {
			t.Errorf("Markdown(%q) = %s, want %s", in, got, want)
		}
	}
}

func TestLines(t *testing.T) {
	if got, want := Lines("a\tb\r\n\x1b[2J\rc\n"), "a\tb\n"+`\x1b[2J\rc`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSON(t *testing.T) {
	const in = "é ###[a] \u009b\u202e\U000e0001\x7f"
	encoded, _ := json.Marshal(in)
	got := JSON(encoded)
	var back string
	if err := json.Unmarshal(got, &back); err != nil || back != in || Text(string(got)) != string(got) {
		t.Errorf("got %s, which reads as %q, %v", got, back, err)
	}
}
