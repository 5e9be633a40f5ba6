package platforms

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// taskFolders are where a task finds Nomad's folders, by the variables that name them. Under raw_exec
// they lie somewhere on the host, and the task's own folder stands for the root.
var taskFolders = map[string]string{"NOMAD_ALLOC_DIR": "/alloc", "NOMAD_SECRETS_DIR": "/secrets", "NOMAD_TASK_DIR": "/local"}

// environment reads env, and then the templates with env = true, which beat it (Build in client/taskenv/env.go).
func (j *nomadJob) environment(c *manifests.Container, task *hclsyntax.Body) {
	env := j.mapping(task, "env")
	c.Env, c.EnvIncomplete = map[string]manifests.Word{}, env.Unknown
	for _, f := range env.Fields {
		c.Env[f.Key] = manifests.NewWord(f.Value)
	}
	for _, template := range blocks(task, "template") {
		if j.field(template.Body, "env").Value.IsTrue() {
			c.EnvIncomplete = !j.readEnvTemplate(c.Env, template.Body) || c.EnvIncomplete
		}
	}
}

var (
	envLine = regexp.MustCompile(`^\s*(?:export\s+)?([\w.]+)\s*=\s*(?:"([^"\\]*)"|'([^']*)'|([^\s"'#]*)|(.*?))\s*(?:\s#.*)?$`)
	control = regexp.MustCompile(`\{\{-?\s*(if|range|with|end)\b`)
)

// readEnvTemplate adds a template's variables to env, and reports whether it can set no others.
func (j *nomadJob) readEnvTemplate(env map[string]manifests.Word, template *hclsyntax.Body) bool {
	data := j.field(template, "data").Value
	if data.Str() == "" || template.Attributes["left_delimiter"] != nil || !j.afford(len(data.Text), data.At.Position) {
		return false
	}
	complete, depth := true, 0
	for i, line := range strings.Split(data.Text, "\n") {
		bare := strings.TrimSpace(actions.ReplaceAllString(line, ""))
		if match := envLine.FindStringSubmatch(strings.TrimSpace(line)); match != nil {
			text := match[2] + match[3] + match[4] + match[5]
			env[match[1]] = manifests.Word{Text: text, Unknown: depth > 0 || match[5] != "" || actions.MatchString(text), Pos: data.Line(i).Position}
		} else if !strings.HasPrefix(bare, "#") && strings.TrimSpace(line) != "" && (bare != "" || !control.MatchString(line)) {
			complete = false
		}
		for _, word := range control.FindAllStringSubmatch(line, -1) {
			if word[1] == "end" {
				depth--
			} else {
				depth++
			}
		}
	}
	return complete
}

// renderedFiles returns what the task's templates write. The text of one with actions is unknown.
func (j *nomadJob) renderedFiles(task *hclsyntax.Body) []manifests.Mount {
	var files []manifests.Mount
	for _, template := range blocks(task, "template") {
		destination, data := j.field(template.Body, "destination").Value, j.field(template.Body, "data").Value
		if destination.Str() == "" || destination.Unknown {
			continue
		}
		var file manifests.Mount
		opening := cmp.Or(j.field(template.Body, "left_delimiter").Value.Str(), "{{")
		if data.IsScalar() && !strings.Contains(data.Text, opening) && j.afford(len(data.Text)+valueCost*strings.Count(data.Text, "\n"), data.At.Position) {
			file = manifests.FileMount(destination.Text, data)
		}
		file.Path = path.Join("/", destination.Text)
		files = append(files, file)
	}
	return files
}

// containerMounts returns the task's folders with their files, and what the task binds elsewhere in its container.
func (j *nomadJob) containerMounts(task *hclsyntax.Body) []manifests.Mount {
	files := j.renderedFiles(task)
	mounts := slices.Concat([]manifests.Mount{{Path: "/alloc"}, {Path: "/local"}, {Path: "/secrets"}}, files)
	bind := func(source, target string) {
		if !path.IsAbs(target) || !j.afford(valueCost*(len(files)+1), j.pos(task.SrcRange.Start.Byte)) {
			return
		}
		mounts = append(mounts, manifests.Mount{Path: target})
		for _, file := range files {
			// An absolute source is a path on the host.
			if below, ok := strings.CutPrefix(file.Path+"/", path.Join("/", source)+"/"); ok && !path.IsAbs(source) {
				file.Path = path.Join(target, below)
				mounts = append(mounts, file)
			}
		}
	}
	config := j.mapping(task, "config")
	for _, volume := range config.Get("volumes").Elements() {
		source, rest, _ := strings.Cut(volume.Str(), ":")
		target, _, _ := strings.Cut(rest, ":")
		bind(source, target)
	}
	entries := slices.Clone(config.Get("mounts").Elements())
	for _, block := range blocks(task, "config") {
		for _, mount := range blocks(block.Body, "mount") {
			entries = append(entries, &yamltree.Node{Kind: yamltree.Map, Fields: []yamltree.Field{j.field(mount.Body, "source"), j.field(mount.Body, "target")}})
		}
	}
	for _, entry := range entries {
		bind(entry.Str("source"), entry.Str("target"))
	}
	for _, volume := range blocks(task, "volume_mount") {
		bind("/", j.field(volume.Body, "destination").Value.Str())
	}
	return mounts
}
