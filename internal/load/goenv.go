package load

import (
	"cmp"
	"fmt"
	"go/build"
	"go/version"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/module"
)

// goEnv holds the go command's settings, from the environment and from its own files.
type goEnv struct {
	GOROOT, GOMODCACHE, GOVERSION, GOFLAGS, GOEXPERIMENT, GOWORK string
}

var languageVersion = regexp.MustCompile(`go1\.\d+`)

// language returns the go command's language version, such as "go1.26".
func (e *goEnv) language() string {
	return cmp.Or(languageVersion.FindString(e.GOVERSION), knownGo)
}

// suiting returns the settings for code in a language version. Where the go on
// PATH is too old, the go command would switch to a toolchain in the module
// cache. That one's standard library is then read; nothing of it is run.
func (e *goEnv) suiting(language string) *goEnv {
	if version.Compare(language, e.language()) <= 0 {
		return e
	}
	dir := filepath.Join(e.GOMODCACHE, "golang.org")
	entries, _ := os.ReadDir(dir) // there may be none
	for _, entry := range entries {
		name, ok := strings.CutPrefix(entry.Name(), "toolchain@v0.0.1-")
		if ok && version.Compare(languageVersion.FindString(name), language) >= 0 {
			switched := *e
			switched.GOROOT, switched.GOVERSION = filepath.Join(dir, entry.Name()), name
			return &switched
		}
	}
	return e
}

// goFlag matches a word of GOFLAGS, which may be in quotes as a whole: see cmd/internal/quoted.
var goFlag = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)

// flag returns the last value that GOFLAGS gives to a flag. A flag with no value is "true".
func (e *goEnv) flag(name string) (value string) {
	for _, word := range goFlag.FindAllStringSubmatch(e.GOFLAGS, -1) {
		if flag, v, hasValue := strings.Cut(strings.TrimLeft(word[1]+word[2]+word[3], "-"), "="); flag == name {
			if value = v; !hasValue {
				value = "true"
			}
		}
	}
	return value
}

// checkFlags refuses the flags that change what is built in a way that is not followed.
func (e *goEnv) checkFlags() error {
	for _, refused := range []struct{ name, pattern string }{
		{"modfile", `.`}, {"overlay", `.`}, {"toolexec", `.`}, {"compiler", `gccgo`},
		{"ldflags", `(^|[\s=])--?X[\s=]`}, {"gcflags", `-lang|loopvar`},
	} {
		value := e.flag(refused.name)
		if regexp.MustCompile(refused.pattern).MatchString(value) && (refused.name != "modfile" || filepath.Clean(value) != "go.mod") {
			return fmt.Errorf("GOFLAGS has a -%s flag that changes the build, which gracelint cannot follow; take the flag out of GOFLAGS for this run", refused.name)
		}
	}
	return nil
}

// buildContext chooses files the same way on every machine: a container runs
// Linux, and whether a C compiler is at hand says nothing about the program.
func (e *goEnv) buildContext(tags []string) *build.Context {
	if len(tags) == 0 {
		tags = strings.FieldsFunc(e.flag("tags"), func(r rune) bool { return r == ',' || r == ' ' })
	}
	for _, checker := range []string{"race", "msan", "asan"} {
		if on, _ := strconv.ParseBool(e.flag(checker)); on {
			tags = append(slices.Clip(tags), checker)
		}
	}
	platform := &build.Context{
		GOOS: "linux", GOARCH: "amd64", Compiler: "gc", CgoEnabled: true,
		BuildTags: tags, ToolTags: append(e.experiments(), "amd64.v1"),
	}
	for minor := 1; version.Compare("go1."+strconv.Itoa(minor), e.language()) <= 0; minor++ {
		platform.ReleaseTags = append(platform.ReleaseTags, "go1."+strconv.Itoa(minor))
	}
	return platform
}

// experiments returns the tags of the experiments that are on: see internal/buildcfg.
func (e *goEnv) experiments() []string {
	const prefix = "goexperiment."
	tags := slices.DeleteFunc(slices.Clone(build.Default.ToolTags), func(tag string) bool { return !strings.HasPrefix(tag, prefix) })
	for name := range strings.SplitSeq(e.GOEXPERIMENT, ",") {
		switch off, isOff := strings.CutPrefix(name, "no"); {
		case name == "none":
			tags = nil
		case isOff:
			tags = slices.DeleteFunc(tags, func(tag string) bool { return tag == prefix+off })
		case name != "":
			tags = append(tags, prefix+name)
		}
	}
	return tags
}

// cached returns a module's folder in the module cache, and whether it is
// there, whole. The layout is that of https://go.dev/ref/mod#module-cache.
func (e *goEnv) cached(m module.Version) (dir folder, ok bool) {
	name, nameErr := module.EscapePath(m.Path)
	release, releaseErr := module.EscapeVersion(m.Version)
	if nameErr != nil || releaseErr != nil {
		return folder{}, false
	}
	root := filepath.Join(e.GOMODCACHE, name+"@"+release)
	_, absent := os.Stat(root)
	_, whole := os.Stat(filepath.Join(e.GOMODCACHE, "cache", "download", name, "@v", release+".partial"))
	return diskFolder(root), absent == nil && whole != nil
}
