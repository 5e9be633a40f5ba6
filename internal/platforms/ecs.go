package platforms

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

var (
	taskDefinition = regexp.MustCompile(`"containerDefinitions"\s*:?\s*\[`)
	// A bare list of containers has an image, and some key that only ECS has.
	listOfObjects = regexp.MustCompile(`^\s*\[\s*\{`)
	containerKey  = regexp.MustCompile(`"(?:essential|portMappings|logConfiguration|stopTimeout|memoryReservation|entryPoint|mountPoints|linuxParameters)"\s*:|"environment"\s*:\s*\[`)
)

// jsonField looks a key up as Terraform's decoder does: in any letter case, the last one winning.
func jsonField(n *yamltree.Node, key string) yamltree.Field {
	for _, f := range slices.Backward(n.Entries()) {
		if strings.EqualFold(f.Key, key) {
			return f
		}
	}
	return yamltree.Field{}
}

func jsonValue(n *yamltree.Node, key string) *yamltree.Node { return jsonField(n, key).Value }

// readECS reads a task definition: as it is registered, as describe-task-definition
// prints it, or the bare list of containers that Terraform takes.
func (r *reader) readECS(src *source) {
	isList := listOfObjects.MatchString(src.Text) && strings.Contains(src.Text, `"image"`) && containerKey.MatchString(src.Text)
	if !isList && !taskDefinition.MatchString(src.Text) || !src.fits() {
		return
	}
	root := src.parseJSON()
	task, list := cmp.Or(root.Get("taskDefinition"), root), root
	if !root.Is(yamltree.List) {
		list = task.Get("containerDefinitions")
	}
	containers := slices.DeleteFunc(slices.Clone(list.Elements()), func(n *yamltree.Node) bool {
		return !n.Is(yamltree.Map) || list == root && (jsonValue(n, "image") == nil || jsonValue(n, "name") == nil)
	})
	if len(containers) > MaxContainers {
		src.pastLimit(list.At.Position, fmt.Sprintf("the task has more containers than the limit of %d", MaxContainers))
		return
	}
	t := ecsTask{source: src, family: task.Str("family"), needs: map[string][]string{}, runsOnce: map[string]bool{}}
	for _, launchType := range task.Get("requiresCompatibilities").Elements() {
		t.launchTypes = append(t.launchTypes, launchType.Str())
	}
	for _, n := range containers {
		t.noteDependencies(n)
	}
	workloads := make([]*manifests.Workload, len(containers))
	for i, n := range containers {
		workloads[i] = t.workload(n)
		r.add(workloads[i])
	}
	for i, w := range workloads {
		later := map[string]bool{}
		t.markNeeded(jsonValue(containers[i], "name").Str(), later)
		for j, other := range workloads {
			if i != j && !later[jsonValue(containers[j], "name").Str()] {
				w.Beside = append(w.Beside, other)
			}
		}
	}
}

type ecsTask struct {
	*source
	family      string
	launchTypes []string
	// needs holds the containers that each one starts after, and so stops before.
	needs    map[string][]string
	runsOnce map[string]bool
}

// noteDependencies reads dependsOn, and links and volumesFrom, which the agent turns into the same.
func (t *ecsTask) noteDependencies(n *yamltree.Node) {
	name := jsonValue(n, "name").Str()
	for _, dependency := range jsonValue(n, "dependsOn").Elements() {
		other, condition := jsonValue(dependency, "containerName").Str(), jsonValue(dependency, "condition").Str()
		t.needs[name] = append(t.needs[name], other)
		t.runsOnce[other] = t.runsOnce[other] || condition == "COMPLETE" || condition == "SUCCESS"
	}
	for _, link := range jsonValue(n, "links").Elements() {
		other, _, _ := strings.Cut(link.Str(), ":")
		t.needs[name] = append(t.needs[name], other)
	}
	for _, volume := range jsonValue(n, "volumesFrom").Elements() {
		t.needs[name] = append(t.needs[name], jsonValue(volume, "sourceContainer").Str())
	}
}

func (t *ecsTask) markNeeded(name string, needed map[string]bool) {
	for _, other := range t.needs[name] {
		if !needed[other] {
			needed[other] = true
			t.markNeeded(other, needed)
		}
	}
}

func (t *ecsTask) workload(n *yamltree.Node) *manifests.Workload {
	name := jsonField(n, "name")
	fileName, _, _ := strings.Cut(path.Base(t.Name), ".")
	c := &manifests.Container{
		Name: cmp.Or(name.Value.Str(), t.family, fileName), Pos: cmp.Or(name.At.Position, n.At.Position),
		Image: setting(jsonValue(n, "image")), DeclaredImage: jsonValue(n, "image").Str(),
		Entrypoint: t.command(jsonField(n, "entryPoint")), Args: t.command(jsonField(n, "command")),
		WorkingDir: jsonValue(n, "workingDirectory").Str(), Env: map[string]manifests.Word{},
		Init:    jsonValue(jsonValue(n, "linuxParameters"), "initProcessEnabled").IsTrue(),
		RunOnce: t.runsOnce[name.Value.Str()],
	}
	// The file does not say whether a service or run-task starts it. Only a service has use for a port.
	if ports := jsonField(n, "portMappings"); len(ports.Value.Elements()) > 0 && !c.RunOnce {
		c.Restarts, c.Preludes = true, []manifests.Prelude{{Name: "leaving the load balancer", Pos: ports.At.Position}}
	}
	environment, secrets, files := jsonValue(n, "environment"), jsonValue(n, "secrets"), jsonValue(n, "environmentFiles")
	c.EnvIncomplete = environment.IsScalar() || secrets.IsScalar() || files.IsScalar() || len(files.Elements()) > 0
	for _, entry := range environment.Elements() {
		c.Env[jsonValue(entry, "name").Str()] = setting(jsonValue(entry, "value"))
		c.EnvIncomplete = c.EnvIncomplete || entry.Unknown
	}
	for _, entry := range secrets.Elements() {
		c.Env[jsonValue(entry, "name").Str()] = manifests.Word{Unknown: true, Pos: entry.At.Position}
	}
	delete(c.Env, "")
	for _, mount := range jsonValue(n, "mountPoints").Elements() {
		if at := jsonValue(mount, "containerPath").Str(); at != "" {
			c.Mounts = append(c.Mounts, manifests.Mount{Path: at})
		}
	}
	w := &manifests.Workload{Platform: manifests.ECS, Kind: "container", Name: c.Name, Pos: c.Pos, Containers: []*manifests.Container{c}}
	w.Grace = t.grace(w, n)
	// The maximum is Fargate's. A task that names no launch type may run there, unless its value rules that out.
	if !slices.Contains(t.launchTypes, "FARGATE") && (len(t.launchTypes) > 0 || w.Grace.Period > w.MaxGrace()) {
		w.Grace.Max = manifests.MaxPeriod
	}
	limit(w)
	return w
}

func (t *ecsTask) command(f yamltree.Field) *manifests.Command {
	if f.Value.IsSet() && !f.Value.Is(yamltree.List) && !f.Value.Unknown {
		t.refuse(manifests.ECS, f.At.Position, f.Key+" must be a list of strings")
		return &manifests.Command{Pos: f.At.Position, Words: []manifests.Word{{Unknown: true, Pos: f.At.Position}}}
	}
	c := command(f)
	// ECS expands nothing, so with no shell to do it a placeholder is some template's.
	if c != nil && !slices.ContainsFunc(c.Words, func(w manifests.Word) bool { return strings.Contains(w.Text, " ") }) {
		for i, word := range c.Words {
			c.Words[i].Unknown = word.Unknown || manifests.HasPlaceholder(word.Text)
		}
	}
	return c
}

func (t *ecsTask) grace(w *manifests.Workload, container *yamltree.Node) manifests.Grace {
	f := jsonField(container, "stopTimeout")
	if f.Value == nil {
		return defaultGrace(w, t.newField(container, jsonField(container, "name")))
	}
	pos := f.At.Position
	seconds, err := strconv.ParseUint(f.Value.Text, 10, 31)
	switch {
	case !f.Value.IsSet():
		return defaultGrace(w, t.slot(f.Value.At.Offset, f.Value.At.Offset+len("null"), "", ""))
	case setting(f.Value).Unknown:
		return t.unknownGrace(f.Key, pos)
	case err != nil || !f.Value.Is(yamltree.Number):
		t.refuse(manifests.ECS, pos, f.Key+" must be a whole number of seconds, with no quotes and no unit")
		return manifests.Grace{State: manifests.GraceUnknown, Pos: pos}
	case seconds == 0:
		// The agent takes 0 for unset (stopContainer in agent/engine/docker_task_engine.go).
		return defaultGrace(w, t.valueSlot(f.Value, ""))
	}
	return manifests.Grace{
		State: manifests.GraceSet, Period: min(time.Duration(seconds)*time.Second, manifests.MaxPeriod), Pos: pos, Slot: t.valueSlot(f.Value, ""),
	}
}

// newField returns the slot for stopTimeout behind the field after, or else first in the container.
func (t *ecsTask) newField(container *yamltree.Node, after yamltree.Field) *manifests.Slot {
	if len(container.Fields) == 0 {
		return nil
	}
	i := slices.IndexFunc(container.Fields, func(f yamltree.Field) bool { return f.At == after.At })
	next := container.Fields[min(i+1, len(container.Fields)-1)].At.Offset
	separator := " "
	if indent, alone := t.indent(next); alone {
		separator = t.newline() + indent
	}
	return t.slot(next, next, `"stopTimeout": `, ","+separator)
}
