package recipe

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/shell"
)

const (
	workflowFolder = ".github/workflows"
	// maxMatrix is GitHub's own limit on the jobs of a matrix.
	maxMatrix = 256
	// maxCallDepth is how deep workflows and actions that call one another are followed.
	maxCallDepth = 4
)

// texts are the values of a YAML mapping that are plain text. It takes any node, since
// an expression may stand where a mapping does.
type texts map[string]string

func (t *texts) UnmarshalYAML(node *yaml.Node) error {
	var fields map[string]yaml.Node
	if node.Kind != yaml.MappingNode {
		return nil
	}
	if err := node.Decode(&fields); err != nil {
		return err
	}
	*t = texts{}
	for name, field := range fields {
		var described struct{ Value, Default string }
		var text string
		if field.Decode(&text) == nil {
			(*t)[name] = text
		} else if field.Decode(&described) == nil && described.Value+described.Default != "" {
			(*t)[name] = described.Value + described.Default
		}
	}
	return nil
}

// A workflow is a GitHub workflow, or a composite action.
type workflow struct {
	On       yaml.Node
	Env      texts
	Defaults runDefaults
	Jobs     map[string]workflowJob

	Inputs texts
	Runs   struct{ Steps []workflowStep }
}

type runDefaults struct {
	Run struct {
		Dir string `yaml:"working-directory"`
	}
}

type workflowJob struct {
	Env, With texts
	Defaults  runDefaults
	Strategy  yaml.Node
	Steps     []workflowStep
	Uses      string
}

type workflowStep struct {
	ID        string
	Uses, Run scalar
	Dir       string `yaml:"working-directory"`
	Env, With texts
}

// A context holds what GitHub's expressions can name, in lower case: env.tag, matrix.service.name.
type context map[string]string

func (c context) with(prefix string, values texts) context {
	inner := maps.Clone(c)
	for name, value := range values {
		inner[strings.ToLower(prefix+name)] = c.fill(value)
		if prefix == "env." {
			inner["$"+name] = c.fill(value)
		}
	}
	return inner
}

// env returns the variables of a step's shell.
func (c context) env() map[string]string {
	env := map[string]string{}
	for key, value := range c {
		if name, ok := strings.CutPrefix(key, "$"); ok {
			env[name] = value
		}
	}
	return env
}

var expression = regexp.MustCompile(`(?s)\$\{\{(.*?)\}\}`)

// fill evaluates the expressions in a text: names, strings, and || between them.
func (c context) fill(text string) string {
	size := len(text)
	return expression.ReplaceAllStringFunc(text, func(match string) string {
		value := c.evaluate(match[len("${{") : len(match)-len("}}")])
		if size += len(value); size > len(text)+maxCommand {
			return Placeholder
		}
		return value
	})
}

func (c context) evaluate(code string) string {
	for term := range strings.SplitSeq(code, "||") {
		term = strings.TrimSpace(term)
		if len(term) > 1 && term[0] == '\'' && strings.Index(term[1:], "'") == len(term)-2 {
			return term[1 : len(term)-1]
		}
		if value := c[strings.ToLower(term)]; value != "" {
			return value
		}
		if strings.ContainsAny(term, " (") {
			break
		}
	}
	return Placeholder
}

func (b *Book) readWorkflow(file string, data []byte) error {
	owner, name := path.Split(b.project)
	return b.runWorkflow(file, data, context{
		"github.repository": b.project, "github.repository_owner": strings.TrimSuffix(owner, "/"), "github.event.repository.name": name,
		"github.workspace": b.checkout(), "$GITHUB_REPOSITORY": b.project, "$GITHUB_WORKSPACE": b.checkout(),
	}, nil, 0)
}

func (b *Book) runWorkflow(file string, data []byte, c context, inputs texts, depth int) error {
	var w workflow
	if err := yaml.Unmarshal(data, &w); err != nil {
		return err
	}
	var triggers map[string]struct{ Inputs texts }
	_ = w.On.Decode(&triggers) // a trigger that is a name or a list has no inputs
	for _, values := range []texts{triggers["workflow_dispatch"].Inputs, triggers["workflow_call"].Inputs, w.Inputs, inputs} {
		c = c.with("inputs.", values)
	}
	c = c.with("env.", w.Env)
	b.runSteps(file, w.Runs.Steps, c, "", depth)
	for _, name := range slices.Sorted(maps.Keys(w.Jobs)) {
		job := w.Jobs[name]
		var strategy struct{ Matrix yaml.Node }
		_ = job.Strategy.Decode(&strategy) // an expression leaves the matrix unknown
		for _, values := range matrixOf(&strategy.Matrix) {
			if !b.budget.Spend(len(c) + len(values)) {
				return nil
			}
			c := c.with("matrix.", values).with("env.", job.Env)
			b.callLocal(job.Uses, c, job.With, depth)
			b.runSteps(file, job.Steps, c, cmp.Or(job.Defaults.Run.Dir, w.Defaults.Run.Dir), depth)
		}
	}
	return nil
}

// callLocal follows a call of a workflow or an action of this repository.
func (b *Book) callLocal(uses string, c context, with texts, depth int) {
	if !strings.HasPrefix(uses, "./") || depth == maxCallDepth {
		return
	}
	inputs := texts{}
	for name, value := range with {
		inputs[name] = c.fill(value)
	}
	uses = path.Join(b.top, uses)
	for _, file := range []string{uses, path.Join(uses, "action.yml"), path.Join(uses, "action.yaml")} {
		if data, err := b.load(file); err == nil && isYAML(file) && b.budget.Spend(len(data)/4) {
			_ = b.runWorkflow(file, data, c, inputs, depth+1) // a broken workflow is reported where it is read by itself
			return
		}
	}
}

// matrixOf returns the values of each job of a matrix, and one empty set if there is none.
func matrixOf(node *yaml.Node) []texts {
	var axes map[string]yaml.Node
	_ = node.Decode(&axes) // an expression leaves the matrix unknown
	jobs := []texts{{}}
	for _, name := range slices.Sorted(maps.Keys(axes)) {
		if name != "include" && name != "exclude" {
			jobs = cross(jobs, valuesOf(name, axes[name]))
		}
	}
	var included []texts
	include := axes["include"]
	_ = include.Decode(&included)
	original := slices.Clone(jobs)
	for _, extra := range included[:min(len(included), maxMatrix)] {
		extended := false
		for _, job := range original {
			if len(job) > 0 && !conflicts(job, extra, axes) {
				maps.Copy(job, extra)
				extended = true
			}
		}
		if !extended {
			jobs = append(jobs, extra)
		}
	}
	if len(jobs) > 1 && len(jobs[0]) == 0 { // the matrix has nothing but include
		return jobs[1:]
	}
	return jobs
}

func conflicts(job, extra texts, axes map[string]yaml.Node) bool {
	for name, value := range extra {
		if _, isAxis := axes[name]; isAxis && job[name] != value {
			return true
		}
	}
	return false
}

// valuesOf returns the values along one axis of a matrix. The fields of a mapping are named axis.field.
func valuesOf(axis string, node yaml.Node) []texts {
	items := []yaml.Node{node}
	if node.Kind != yaml.ScalarNode && node.Decode(&items) != nil {
		return nil
	}
	var values []texts
	for _, item := range items[:min(len(items), maxMatrix)] {
		var fields texts
		value := texts{axis: item.Value}
		_ = item.Decode(&fields)
		for name, text := range fields {
			value[axis+"."+name] = text
		}
		values = append(values, value)
	}
	return values
}

// cross returns each job with each of the values.
func cross(jobs, values []texts) []texts {
	const maxValues = 256
	if len(values) == 0 || len(jobs[0]) > maxValues {
		return jobs
	}
	var all []texts
	for _, job := range jobs {
		for _, value := range values[:min(len(values), maxMatrix-len(all))] {
			both := maps.Clone(job)
			maps.Copy(both, value)
			all = append(all, both)
		}
	}
	return all
}

// exportedLine matches the way in which a step sets a variable for those after it.
var exportedLine = regexp.MustCompile(`(?m)^\s*echo\s+["']?(\w+)=([^"'\n]*?)["']?\s*>>\s*"?\$\{?GITHUB_(ENV|OUTPUT)`)

func (b *Book) runSteps(file string, steps []workflowStep, job context, dir string, depth int) {
	job = maps.Clone(job)
	var described []string // the images of the latest metadata-action
	for _, s := range steps {
		if !b.budget.Spend(1 + len(job) + len(s.Env) + len(s.Run.text)/64) {
			return
		}
		c := job.with("env.", s.Env)
		input := func(names ...string) string {
			for _, name := range names {
				if s.With[name] != "" {
					return strings.TrimSpace(c.fill(s.With[name]))
				}
			}
			return ""
		}
		action, _, _ := strings.Cut(path.Base(s.Uses.text), "@")
		switch {
		case s.Run.text != "":
			code := c.fill(s.Run.text)
			b.run(step{tool: GitHub, pos: s.Run.pos(file), dir: shell.Resolve(b.checkout(), c.fill(cmp.Or(s.Dir, dir))), env: c.env()}, code)
			job.takeExports(s.ID, code)
		case action == "metadata-action" || action == "ghaction-docker-meta":
			described = listOf(input("images"))
			job["steps."+strings.ToLower(s.ID)+".outputs.tags"] = strings.Join(described, "\n")
		case action == "bake-action":
			b.nameBakeTargets(listOf(input("targets")), described, s.Uses.pos(file))
		case strings.HasSuffix(action, "build-push-action") || action == "buildah-build" || strings.Contains(s.Uses.text, "kaniko"):
			b.actionBuild(s.Uses.pos(file), input)
		default:
			b.callLocal(s.Uses.text, c, s.With, depth)
		}
	}
}

func (c context) takeExports(id, code string) {
	for _, match := range exportedLine.FindAllStringSubmatch(code, maxMatrix) {
		name, value := match[1], expandVariables(match[2], c.env())
		if match[3] == "OUTPUT" {
			c[strings.ToLower("steps."+id+".outputs."+name)] = value
		} else {
			c["env."+strings.ToLower(name)], c["$"+name] = value, value
		}
	}
}

// listOf splits an input that takes a list.
func listOf(text string) []string {
	var items []string
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(", \n", r) }) {
		if item = strings.TrimPrefix(item, "name="); !strings.Contains(item, "=") {
			items = append(items, item)
		}
	}
	return items
}

// actionBuild takes the inputs of docker/build-push-action, or of an action with the same ones.
func (b *Book) actionBuild(pos finding.Position, input func(names ...string) string) {
	folder, fromGit := strings.CutPrefix(input("context", "path"), "{{defaultContext}}")
	if fromGit {
		folder = strings.TrimPrefix(folder, ":")
	}
	image := Image{Tool: GitHub, Pos: pos, Context: inRepo(b.checkout(), folder), Target: input("target")}
	image.Dockerfile = path.Join(image.Context, "Dockerfile")
	if file := input("file", "dockerfile", "containerfiles", "dockerfiles"); file != "" && fromGit {
		image.Dockerfile = path.Join(image.Context, file)
	} else if file != "" {
		image.Dockerfile = inRepo(b.checkout(), file)
	}
	if gobuild.IsOpen(image.Context) {
		image.Context = ""
	}
	for line := range strings.Lines(input("build-args", "build_args")) {
		name, value, _ := strings.Cut(strings.Trim(line, "\" \n"), "=")
		image.setArg(name, value)
	}
	names := listOf(input("image", "repository", "tags"))
	if _, name, ok := strings.Cut(input("outputs"), "name="); ok {
		names = append(names, listOf(strings.ReplaceAll(name, `"`, ""))...)
	}
	b.addImage(image, names...)
}
