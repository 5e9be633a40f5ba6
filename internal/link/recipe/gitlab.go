package recipe

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A pipeline is a .gitlab-ci.yml with the files of the repository that it includes.
type pipeline struct {
	*Book
	variables texts
	jobs      map[string]gitlabJob
	included  map[string]bool
}

type gitlabJob struct {
	Extends      scalars
	Variables    texts
	BeforeScript yaml.Node `yaml:"before_script"`
	Script       yaml.Node
	Parallel     yaml.Node

	// file holds Script.
	file string
}

func (b *Book) readGitLab(file string, data []byte) error {
	p := &pipeline{Book: b, jobs: map[string]gitlabJob{}, included: map[string]bool{file: true}, variables: texts{
		"CI_PROJECT_DIR": b.checkout(), "CI_PROJECT_PATH": b.project, "CI_PROJECT_NAME": path.Base(b.project),
		"CI_REGISTRY_IMAGE": Placeholder + "/" + b.project,
	}}
	if err := p.add(file, data); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(p.jobs)) {
		if !strings.HasPrefix(name, ".") {
			p.runJob(name, p.resolve(name, 0))
		}
	}
	return nil
}

func (p *pipeline) add(file string, data []byte) error {
	var top map[string]yaml.Node
	if err := yaml.Unmarshal(data, &top); err != nil {
		return err
	}
	for _, pattern := range localIncludes(top["include"]) {
		files, _ := fs.Glob(p.fsys, path.Join(p.top, pattern)) // a bad pattern names no file
		for _, name := range files {
			if p.included[name] || !p.budget.Spend(0) {
				continue
			}
			p.included[name] = true
			if data, err := p.load(name); err == nil {
				_ = p.add(name, data) // its jobs are unknown, and those of the others still count
			}
		}
	}
	for name, node := range top {
		var variables texts
		job := gitlabJob{file: file}
		if name == "variables" && node.Decode(&variables) == nil {
			maps.Copy(p.variables, variables)
		} else if node.Kind != yaml.SequenceNode && node.Decode(&job) == nil {
			p.jobs[name] = job
		}
	}
	return nil
}

func localIncludes(node yaml.Node) []string {
	items := []*yaml.Node{&node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var files []string
	for _, item := range items {
		var include struct{ Local string }
		if item.Kind == yaml.ScalarNode {
			files = append(files, item.Value)
		} else if item.Decode(&include) == nil && include.Local != "" {
			files = append(files, include.Local)
		}
	}
	return files
}

// resolve returns a job with what it extends.
func (p *pipeline) resolve(name string, depth int) gitlabJob {
	const maxExtends = 11 // GitLab's own limit
	own, job := p.jobs[name], gitlabJob{Variables: texts{}}
	var layers []gitlabJob
	for _, parent := range own.Extends {
		if depth < maxExtends && p.budget.Spend(10) {
			layers = append(layers, p.resolve(parent.text, depth+1))
		}
	}
	for _, layer := range append(layers, own) {
		p.budget.Spend(len(layer.Variables))
		maps.Copy(job.Variables, layer.Variables)
		if !layer.Script.IsZero() {
			job.Script, job.file = layer.Script, layer.file
		}
		if !layer.BeforeScript.IsZero() {
			job.BeforeScript = layer.BeforeScript
		}
		if !layer.Parallel.IsZero() {
			job.Parallel = layer.Parallel
		}
	}
	return job
}

func (p *pipeline) runJob(name string, job gitlabJob) {
	code := strings.Join(slices.Concat(p.lines(&job.BeforeScript, 0), p.lines(&job.Script, 0)), "\n")
	if job.file == "" || !mayBuild.MatchString(code) {
		return
	}
	for _, values := range parallelJobs(&job.Parallel) {
		if !p.budget.Spend(10 * (len(p.variables) + len(job.Variables) + len(values))) {
			return
		}
		written := map[string]string{"CI_JOB_NAME": name}
		for _, variables := range []texts{p.variables, job.Variables, values} {
			maps.Copy(written, variables)
		}
		// A variable may be made of others, and those of others again.
		for range maxCallDepth {
			expanded := map[string]string{}
			for name, value := range written {
				expanded[name] = expandVariables(value, written)
			}
			written = expanded
		}
		p.run(step{tool: GitLab, pos: scalar{line: job.Script.Line, column: job.Script.Column}.pos(job.file), dir: p.checkout(), env: written}, code)
	}
}

// lines returns the commands of a script, through anchors, nested lists and !reference.
func (p *pipeline) lines(node *yaml.Node, depth int) []string {
	const maxNesting = 10 // GitLab's own limit
	switch {
	case depth > maxNesting || !p.budget.Spend(1+len(node.Value)/8):
		return nil
	case node.Kind == yaml.ScalarNode:
		return []string{node.Value}
	case node.Kind == yaml.AliasNode:
		return p.lines(node.Alias, depth+1)
	case node.Tag == "!reference" && len(node.Content) == 2:
		job := p.jobs[node.Content[0].Value]
		if node.Content[1].Value == "before_script" {
			return p.lines(&job.BeforeScript, depth+1)
		}
		return p.lines(&job.Script, depth+1)
	}
	var lines []string
	for _, item := range node.Content {
		lines = append(lines, p.lines(item, depth+1)...)
	}
	return lines
}

// parallelJobs returns the variables of each job of parallel:matrix, and one empty set if there is none.
func parallelJobs(node *yaml.Node) []texts {
	var parallel struct{ Matrix []yaml.Node }
	if node.Decode(&parallel) != nil || len(parallel.Matrix) == 0 {
		return []texts{{}}
	}
	var jobs []texts
	for i := 0; i < len(parallel.Matrix) && len(jobs) < maxMatrix; i++ {
		jobs = append(jobs, matrixOf(&parallel.Matrix[i])...)
	}
	return jobs
}

// expandVariables replaces $NAME and ${NAME}. One with no value stays as ${NAME}.
func expandVariables(text string, variables map[string]string) string {
	size := 0
	return os.Expand(text, func(name string) string {
		value, ok := variables[name]
		if size += len(value); size > maxCommand {
			return Placeholder
		}
		if !ok {
			return "${" + name + "}"
		}
		return value
	})
}
