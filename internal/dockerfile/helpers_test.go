package dockerfile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
)

// repo reads a txtar archive. The text before its first file is the Dockerfile.
func repo(archive string) fstest.MapFS {
	fsys := fstest.MapFS{}
	parsed := txtar.Parse([]byte(archive))
	if len(parsed.Comment) > 0 {
		fsys["Dockerfile"] = &fstest.MapFile{Data: parsed.Comment}
	}
	for _, f := range parsed.Files {
		fsys[f.Name] = &fstest.MapFile{Data: f.Data}
	}
	return fsys
}

func tryBuild(fsys fstest.MapFS, options dockerfile.BuildOptions) (*dockerfile.Image, error) {
	name := "Dockerfile"
	for other := range fsys {
		if dockerfile.IsName(other) {
			name = other
		}
	}
	f, err := dockerfile.Parse(fsys, name)
	if err != nil {
		return nil, err
	}
	return f.Build(options)
}

func build(t *testing.T, fsys fstest.MapFS) *dockerfile.Image {
	t.Helper()
	im, err := tryBuild(fsys, dockerfile.BuildOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return im
}

func launch(t *testing.T, archive string) *dockerfile.Launch {
	t.Helper()
	return build(t, repo(archive)).Launch(dockerfile.Override{})
}

// summary gives each finding as "rule severity file:line".
func summary(t *testing.T, l *dockerfile.Launch) string {
	t.Helper()
	var lines []string
	for _, f := range l.Findings {
		if f.Message == "" || f.Help == "" || strings.Contains(f.Message+f.Help, "%!") {
			t.Errorf("bad wording: %+v", f)
		}
		lines = append(lines, fmt.Sprintf("%s %s %s", f.Rule, f.Severity, f.Pos))
	}
	return strings.Join(lines, "; ")
}

func argv(l *dockerfile.Launch) string {
	var texts []string
	for _, w := range l.Argv {
		if w.Unknown {
			w.Text = "?"
		}
		texts = append(texts, w.Text)
	}
	return strings.Join(texts, " ")
}

func words(texts ...string) []dockerfile.Word {
	list := []dockerfile.Word{}
	for i, text := range texts {
		list = append(list, dockerfile.Word{Text: text, Pos: finding.Position{File: "app.yaml", Line: i + 1, Column: 3}})
	}
	return list
}

// applyFixes edits fsys, and reports whether there was anything to do.
func applyFixes(fsys fstest.MapFS, l *dockerfile.Launch) bool {
	var edits []finding.Edit
	for _, f := range l.Findings {
		if f.Fix != nil {
			edits = append(edits, f.Fix.Edits...)
		}
	}
	slices.SortFunc(edits, func(a, b finding.Edit) int { return b.Start - a.Start })
	for _, e := range edits {
		data := fsys[e.File].Data
		fsys[e.File] = &fstest.MapFile{Data: slices.Concat(data[:e.Start], []byte(e.Text), data[e.End:])}
	}
	return len(edits) > 0
}

const (
	debian = "FROM debian:13-slim\n"
	alpine = "FROM alpine:3.22\n"
	node   = "FROM node:22-slim\nWORKDIR /app\nCOPY . .\n"
)

// withScript is an image that starts /run.sh, whose code begins on line 2.
func withScript(base, cmd, code string) string {
	return base + "COPY run.sh /\nEXPOSE 80\nENTRYPOINT [\"/run.sh\"]\n" + cmd + "\n-- run.sh --\n#!/bin/sh\n" + code + "\n"
}

func withPackage(head, cmd, start string) string {
	return head + "CMD " + cmd + "\n-- package.json --\n{\"scripts\": {\"start\": \"" + start + "\", \"ship\": \"jest\"}}\n"
}
