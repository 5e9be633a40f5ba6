package load

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEmbeds(t *testing.T) {
	dir := unpack(t, `
-- go.mod --
module app
-- cmd/main.go --
package main

import "embed"

//go:embed "my config.yaml"

var config string

var (
	plain int
	// The defaults.
	//go:embed conf
	//go:embed *.txt
	some embed.FS
	//go:embed all:conf
	all embed.FS
	//go:embed ../go.mod
	outside string
)
-- cmd/my config.yaml --
wait: 5s
-- cmd/big.txt --
-- cmd/conf/a.yaml --
-- cmd/conf/_old/a.yaml --
`)
	must(t, os.Truncate(filepath.Join(dir, "cmd", "big.txt"), MaxEmbeddedSize+1))
	var embeds map[string]*Embed
	l := New(Config{Root: dir, FS: os.DirFS(dir)})
	_, err := l.Load(t.Context(), Target{File: "go.mod", Dirs: []string{"cmd"}}, func(p *Package) { embeds = p.embeds() })
	must(t, err)
	got := map[string]string{}
	for name, embed := range embeds {
		got[name] = fmt.Sprint(embed.Files())
	}
	if diff := cmp.Diff(map[string]string{
		"config":  "[cmd/my config.yaml] <nil>",
		"some":    "[cmd/big.txt cmd/conf/a.yaml] <nil>",
		"all":     "[cmd/conf/_old/a.yaml cmd/conf/a.yaml] <nil>",
		"outside": "[] //go:embed ../go.mod matches no file in cmd",
	}, got); diff != "" {
		t.Error(diff)
	}
	if text, err := embeds["config"].ReadFile("cmd/my config.yaml"); text != "wait: 5s\n" {
		t.Errorf("read %q, %v", text, err)
	}
	if _, err := embeds["some"].ReadFile("cmd/big.txt"); err == nil {
		t.Error("a file past the limit was read")
	}
}
