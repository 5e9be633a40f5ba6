package recipe

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type goreleaserConfig struct {
	ProjectName string `yaml:"project_name"`
	Env         []string
	Builds      []goreleaserBuild
	Dockers     []goreleaserDocker
	DockersV2   []goreleaserDocker `yaml:"dockers_v2"`
	Kos         []goreleaserKo

	variables map[string]string
}

type goreleaserBuild struct {
	ID, Dir      string
	Main, Binary scalar
	Goos         []string
	goFlags      `yaml:",inline"`
}

type goreleaserDocker struct {
	Dockerfile     string
	Images         []scalar
	ImageTemplates []scalar          `yaml:"image_templates"`
	BuildFlags     []string          `yaml:"build_flag_templates"`
	BuildArgs      map[string]string `yaml:"build_args"`
}

type goreleaserKo struct {
	goFlags         `yaml:",inline"`
	Build, Main     string
	WorkingDir      string `yaml:"working_dir"`
	BaseImage       string `yaml:"base_image"`
	Repository      scalar
	Repositories    []scalar
	Bare            bool
	BaseImportPaths bool `yaml:"base_import_paths"`
}

var (
	projectNameAction = regexp.MustCompile(`\{\{-?\s*\.ProjectName\s*-?\}\}`)
	envAction         = regexp.MustCompile(`\{\{-?\s*\.Env\.(\w+)\s*-?\}\}`)
	templateAction    = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
)

// fill puts the project's name and the file's own variables into a template, and a placeholder for all else.
func (c *goreleaserConfig) fill(template string) string {
	text := fillFields(envAction, template, func(action string) string {
		return cmp.Or(c.variables[envAction.FindStringSubmatch(action)[1]], Placeholder)
	})
	text = projectNameAction.ReplaceAllLiteralString(text, cmp.Or(c.ProjectName, Placeholder))
	return strings.Join(strings.Fields(templateAction.ReplaceAllLiteralString(text, Placeholder)), "")
}

func (b *Book) readGoReleaser(file string, data []byte) error {
	var config goreleaserConfig
	if err := yaml.Unmarshal(data, &config); err != nil {
		return err
	}
	config.variables = map[string]string{"GITHUB_REPOSITORY": b.project}
	for _, setting := range config.Env {
		if name, value, _ := strings.Cut(setting, "="); !strings.Contains(value, "{{") {
			config.variables[name] = value
		}
	}
	dir := path.Dir(file)
	if path.Base(dir) == ".config" {
		dir = path.Dir(dir)
	}
	builds := map[string]goreleaserBuild{}
	for _, build := range config.Builds {
		builds[build.ID] = build
		if len(build.Goos) > 0 && !slices.Contains(build.Goos, "linux") {
			continue
		}
		b.Binaries = append(b.Binaries, Binary{
			Name:    path.Base(cmp.Or(config.fill(build.Binary.text), config.ProjectName, Placeholder)),
			Package: Package{Dir: path.Join(dir, build.Dir), Spec: cmp.Or(config.fill(build.Main.text), ".")},
			Build:   build.build(file, config.Env),
			Tool:    GoReleaser,
			Pos:     cmp.Or(build.Main, build.Binary).pos(file),
		})
	}
	for _, docker := range slices.Concat(config.Dockers, config.DockersV2) {
		image := Image{Tool: GoReleaser, Dockerfile: path.Join(dir, cmp.Or(config.fill(docker.Dockerfile), "Dockerfile"))}
		for _, flag := range docker.BuildFlags {
			image.takeDockerFlags(path.Join(root, dir), []string{config.fill(flag)})
		}
		for name, value := range docker.BuildArgs {
			image.setArg(name, config.fill(value))
		}
		image.Context = dir
		for _, name := range slices.Concat(docker.Images, docker.ImageTemplates) {
			image.Name, image.Pos = config.fill(name.text), name.pos(file)
			b.Images = append(b.Images, image)
		}
	}
	for _, ko := range config.Kos {
		build := builds[ko.Build]
		if len(config.Builds) == 1 {
			build = config.Builds[0]
		}
		pkg := Package{Dir: path.Join(dir, cmp.Or(ko.WorkingDir, build.Dir)), Spec: cmp.Or(ko.Main, build.Main.text, ".")}
		flags := ko.or(build.goFlags).build(file, append([]string{koDefaults}, config.Env...))
		for _, repository := range append(ko.Repositories, ko.Repository) {
			name := config.fill(repository.text)
			if ko.BaseImportPaths {
				name = path.Join(name, path.Base(pkg.Folder()))
			}
			// With neither setting, ko adds a hash to the name.
			if repository.text != "" && (ko.Bare || ko.BaseImportPaths) {
				b.Images = append(b.Images, Image{
					Name: name, Tool: GoReleaser, Pos: repository.pos(file), Package: pkg, Base: cmp.Or(ko.BaseImage, defaultKoBase), Build: &flags,
				})
			}
		}
	}
	return nil
}
