package recipe

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// ko's defaults: https://ko.build/configuration.
const (
	defaultKoBase = "cgr.dev/chainguard/static"
	koDefaults    = "CGO_ENABLED=0"
)

// scalars are a list of strings, or one string in its place.
type scalars []scalar

func (s *scalars) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode((*[]scalar)(s))
	}
	*s = make(scalars, 1)
	return node.Decode(&(*s)[0])
}

// texts returns the strings with a placeholder for each action of a template.
func (s scalars) texts() []string {
	texts := make([]string, len(s))
	for i, item := range s {
		texts[i] = templateAction.ReplaceAllLiteralString(item.text, Placeholder)
	}
	return texts
}

// goFlags are the settings of a Go build that GoReleaser and ko have in common.
type goFlags struct{ Env, Flags, Ldflags, Tags scalars }

// or fills in what f leaves out.
func (f goFlags) or(other goFlags) goFlags {
	first := func(a, b scalars) scalars {
		if len(a) > 0 {
			return a
		}
		return b
	}
	return goFlags{first(f.Env, other.Env), first(f.Flags, other.Flags), first(f.Ldflags, other.Ldflags), first(f.Tags, other.Tags)}
}

func (f goFlags) build(file string, outerEnv []string) shutdown.Build {
	env := map[string]string{}
	for _, setting := range slices.Concat(outerEnv, f.Env.texts()) {
		name, value, _ := strings.Cut(setting, "=")
		env[name] = value
	}
	args, pos := append([]string{"build"}, f.Flags.texts()...), finding.Position{File: file}
	if len(f.Tags) > 0 {
		args = append(args, "-tags="+strings.Join(f.Tags.texts(), ","))
	}
	if len(f.Ldflags) > 0 {
		args = append(args, "-ldflags="+strings.Join(f.Ldflags.texts(), " "))
	}
	command, _ := gobuild.Parse(args, func(name string) string { return env[name] }, pos)
	for name, value := range command.Build.Variables {
		for _, item := range slices.Concat(f.Env, f.Flags, f.Ldflags) {
			if strings.Contains(item.text, name+"=") {
				value.Pos = item.pos(file)
			}
		}
		command.Build.Variables[name] = value
	}
	return command.Build
}

type koConfig struct {
	DefaultBaseImage   string            `yaml:"defaultBaseImage"`
	BaseImageOverrides map[string]string `yaml:"baseImageOverrides"`
	DefaultEnv         scalars           `yaml:"defaultEnv"`
	DefaultFlags       scalars           `yaml:"defaultFlags"`
	DefaultLdflags     scalars           `yaml:"defaultLdflags"`
	Builds             []goreleaserBuild

	file string
}

func (b *Book) readKo(file string, data []byte) error {
	config := koConfig{file: file}
	err := yaml.Unmarshal(data, &config)
	if err != nil {
		// The base that it meant to choose is not known, so it is not ko's own either.
		config = koConfig{DefaultBaseImage: Placeholder}
	}
	b.ko[path.Dir(file)] = config
	return err
}

// Ko returns the image on which ko builds the package in dir, and the flags with which it compiles it.
func (b *Book) Ko(dir, importPath string) (base string, build shutdown.Build) {
	above := dir
	for _, ok := b.ko[above]; !ok && above != path.Dir(above); _, ok = b.ko[above] {
		above = path.Dir(above)
	}
	config := b.ko[above]
	flags := goFlags{Env: config.DefaultEnv, Flags: config.DefaultFlags, Ldflags: config.DefaultLdflags}
	for _, entry := range config.Builds {
		if pkg := (Package{Dir: path.Join(above, entry.Dir), Spec: entry.Main.text}); pkg.Folder() == dir || pkg.Spec == importPath {
			flags = entry.or(flags)
			break
		}
	}
	return cmp.Or(config.BaseImageOverrides[importPath], config.DefaultBaseImage, defaultKoBase), flags.build(config.file, []string{koDefaults})
}
