package link

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/link/recipe"
	"github.com/gracelint/gracelint/internal/shutdown"
)

var platformSuffix = regexp.MustCompile(`([-_.](linux|amd64|arm64|x86_64|static|bin|` + recipe.Placeholder + `|\$\{?\w+\}?))+[-_.]?$`)

func binaryKey(name string) string { return fold(platformSuffix.ReplaceAllString(name, "")) }

// A binary is the output of a build whose program was found.
type binary struct {
	recipe.Binary
	program *Program
}

func (b binary) folder() string { return b.program.Dir }

// A binaryIndex finds what the build files compile. Its lists are sorted by folder.
type binaryIndex struct {
	byKey     map[string][]binary
	byProgram map[*Program][]binary
}

func (l *Linker) indexBinaries(built []recipe.Binary) binaryIndex {
	var all []binary
	for _, b := range built {
		for _, p := range l.programs.matching(b.Package) {
			named := binary{b, p}
			if file, isFile := strings.CutSuffix(path.Base(b.Package.Spec), ".go"); b.Name == "" && isFile && file != "*" {
				named.Name = file
			} else if b.Name == "" || strings.HasSuffix(b.Package.Spec, "...") {
				named.Name = gobuild.BinaryName(p.ImportPath)
			}
			all = append(all, named)
		}
	}
	x := binaryIndex{map[string][]binary{}, map[*Program][]binary{}}
	for _, b := range sortedByFolder(all) {
		x.byKey[binaryKey(b.Name)] = append(x.byKey[binaryKey(b.Name)], b)
		x.byProgram[b.program] = append(x.byProgram[b.program], b)
	}
	return x
}

// madeBy returns what a Dockerfile's run of make compiles.
func (l *Linker) madeBy(origin dockerfile.Origin) binaryIndex {
	x, done := l.made[origin.Make]
	if !done && origin.Make != nil {
		x = l.indexBinaries(l.book.Make(origin.Below, origin.Make.Args, origin.Make.Env))
		l.made[origin.Make] = x
	}
	return x
}

// find looks in or under a folder for the one program that is compiled into a binary of some name.
func (x binaryIndex) find(k *Link, name, below string) bool {
	built := under(x.byKey[binaryKey(name)], below)
	if len(built) == 0 || built[0].program != built[len(built)-1].program {
		return false
	}
	k.Program, k.binaries = built[0].program, built
	k.because(Stated, finding.Related{Pos: built[0].Pos, Message: fmt.Sprintf("%s builds %s from %s", built[0].Tool, name, k.Program.label())})
	return true
}

// findBinary looks in or under a folder for the program that makes a binary of some name.
func (l *Linker) findBinary(k *Link, name, below string) bool {
	if binaryKey(name) == "" {
		return false
	}
	if l.binaries.find(k, name, below) {
		return true
	}
	for _, key := range l.withoutPrefix(platformSuffix.ReplaceAllString(name, "")) {
		for _, index := range []map[string][]*Program{l.programs.byName, l.programs.byAlias, l.programs.byModuleName} {
			if k.Program = only(under(index[key], below)); k.Program != nil {
				k.because(ByName, finding.Related{Pos: k.Program.Pos, Message: fmt.Sprintf("the binary %s is named after %s", name, k.Program.label())})
				return true
			}
		}
	}
	return false
}

// buildOf returns how a link's program is compiled. The tool is the one that builds its image, if any does.
func (l *Linker) buildOf(k *Link, tool *recipe.Tool) shutdown.Build {
	if origin := k.Launch.Origin; origin.Dir != "" || origin.ImportPath != "" {
		return origin.Build
	}
	var builds []shutdown.Build
	for _, b := range k.candidates {
		if b.asBuilt.Program == k.Program {
			builds = append(builds, l.buildOf(b.asBuilt, tool))
		}
	}
	if len(builds) > 0 {
		return gobuild.Common(builds...)
	}
	binaries := slices.DeleteFunc(slices.Clone(k.binaries), func(b binary) bool { return b.program != k.Program })
	if len(binaries) == 0 {
		binaries = l.madeBy(k.Launch.Origin).byProgram[k.Program]
	}
	if len(binaries) == 0 {
		binaries = l.binaries.byProgram[k.Program]
	}
	// What GoReleaser compiles is what is released, unless the tool that builds the image compiles the program too.
	if tool != nil {
		binaries = prefer(binaries, func(b binary) bool { return b.Tool == *tool })
	}
	binaries = prefer(binaries, func(b binary) bool { return b.Tool == recipe.GoReleaser })
	binaries = prefer(binaries, func(b binary) bool { return b.Tool != recipe.Tilt })
	for _, b := range binaries {
		builds = append(builds, b.Build)
	}
	return gobuild.Common(builds...)
}

// prefer returns the items that pass a test, or all of them if none does.
func prefer[T any](list []T, keep func(T) bool) []T {
	if kept := slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) }); len(kept) > 0 {
		return kept
	}
	return list
}
