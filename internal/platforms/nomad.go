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

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
	"github.com/gracelint/gracelint/internal/shell"
)

var (
	jobBlock = regexp.MustCompile(`(?m)^[ \t]*job[ \t]+[^\s=]`)
	// clientCap is a line of an agent's configuration. That is seldom a file of its own, so it is not parsed.
	clientCap = regexp.MustCompile(`(?m)^[^#/\n]*max_kill_timeout["']?[ \t]*[=:][ \t]*["']?(\d[\w.]*)`)
	// provisioning are the endings of the files that write such a configuration.
	provisioning = []string{".hcl", ".json", ".sh", ".tf", ".tpl", ".tmpl", ".tftpl", ".j2", ".yaml", ".yml", ".nix"}
)

func (r *reader) readNomad(src *source) {
	if !jobBlock.MatchString(src.Text) || !src.fits() {
		return
	}
	file := src.parseHCL()
	if file == nil {
		return
	}
	j := nomadJob{scope: newScope(src, file), names: map[string]bool{}}
	for _, job := range blocks(file, "job") {
		j.batch = strings.HasSuffix(j.field(job.Body, "type").Value.Str(), "batch")
		// A task directly in the job is a group of its own.
		for _, task := range blocks(job.Body, "task") {
			j.readGroup(r, task, []*hclsyntax.Block{task})
		}
		j.skipDynamic(job.Body, "group")
		for _, group := range blocks(job.Body, "group") {
			j.skipDynamic(group.Body, "task")
			j.readGroup(r, group, blocks(group.Body, "task"))
		}
	}
}

// capNomadTasks applies the greatest max_kill_timeout in the files, or else the default one. A client does so in silence.
func (r *reader) capNomadTasks(names []string) {
	tasks := slices.DeleteFunc(slices.Clone(r.Workloads), func(w *manifests.Workload) bool { return w.Platform != manifests.Nomad })
	if len(tasks) == 0 {
		return
	}
	var most time.Duration
	for _, name := range names {
		if !slices.Contains(provisioning, path.Ext(name)) {
			continue
		}
		if src := r.open(name, false); src != nil && strings.Contains(src.Text, "max_kill_timeout") {
			for _, match := range clientCap.FindAllStringSubmatch(src.Text, -1) {
				period, _ := time.ParseDuration(match[1]) // One that does not parse raises nothing.
				most = max(most, min(period, manifests.MaxPeriod))
			}
		}
	}
	for _, w := range tasks {
		w.Grace.Max = most
		limit(w)
	}
}

type nomadJob struct {
	*scope
	batch bool
	// names are those that the file's tasks have so far.
	names map[string]bool
}

func (j *nomadJob) skipDynamic(body *hclsyntax.Body, kind string) {
	for _, block := range blocks(body, "dynamic") {
		if slices.Contains(block.Labels, kind) {
			j.skip(j.pos(block.TypeRange.Start.Byte), "a dynamic "+kind+" is not read", stateIt)
		}
	}
}

// The turns in which Nomad stops a group's tasks (killTasks in client/allocrunner/alloc_runner.go).
const (
	leaderTurn = iota
	mainTurn
	sidecarTurn
)

func (j *nomadJob) readGroup(r *reader, group *hclsyntax.Block, tasks []*hclsyntax.Block) {
	if len(tasks) > MaxContainers {
		j.pastLimit(j.pos(group.TypeRange.Start.Byte), fmt.Sprintf("the group has more tasks than the limit of %d", MaxContainers))
		return
	}
	var workloads []*manifests.Workload
	turns := map[*manifests.Workload]int{}
	for _, task := range tasks {
		w := j.workload(group, task)
		if w == nil {
			continue
		}
		c, lifecycle := w.Containers[0], j.mapping(task.Body, "lifecycle")
		switch turns[w] = mainTurn; {
		case j.field(task.Body, "leader").Value.IsTrue():
			turns[w] = leaderTurn
		case lifecycle.Get("sidecar").IsTrue():
			turns[w] = sidecarTurn
		case lifecycle.Get("hook") != nil:
			c.RunOnce = true
		}
		c.Restarts = !c.RunOnce
		workloads = append(workloads, w)
		r.add(w)
	}
	for _, w := range workloads {
		w.Beside = slices.DeleteFunc(slices.Clone(workloads), func(other *manifests.Workload) bool { return other == w || turns[other] > turns[w] })
	}
}

func label(block *hclsyntax.Block) string { return cmp.Or(strings.Join(block.Labels, " "), block.Type) }

// workload returns nil for a task whose driver starts no container and no plain command.
func (j *nomadJob) workload(group, task *hclsyntax.Block) *manifests.Workload {
	pos := j.pos(task.TypeRange.Start.Byte)
	c := &manifests.Container{Name: label(task), Pos: pos, RunOnce: j.batch}
	w := &manifests.Workload{Platform: manifests.Nomad, Kind: "task", Name: c.Name, Pos: pos, Containers: []*manifests.Container{c}}
	if j.names[w.Name] {
		w.Name = label(group) + "/" + w.Name
	}
	j.names[w.Name] = true

	j.environment(c, task.Body)
	config, signal := j.mapping(task.Body, "config"), j.field(task.Body, "kill_signal")
	words := j.command(c, config.Field("command"), config.Field("args"))
	switch driver := j.field(task.Body, "driver").Value; {
	case driver.Str() == "docker" || driver.Str() == "podman":
		c.Image, c.StopSignal = setting(config.Get("image")), setting(signal.Value)
		c.Image.Text = strings.TrimPrefix(c.Image.Text, "docker://")
		c.DeclaredImage, c.Entrypoint, c.Args = c.Image.Text, j.command(c, config.Field("entrypoint")), words
		c.Init, c.WorkingDir = config.Get("init").IsTrue(), cmp.Or(config.Str("work_dir"), config.Str("working_dir"))
		c.Mounts = j.containerMounts(task.Body)
	case slices.Contains([]string{"exec", "raw_exec", "exec2"}, driver.Str()) && words != nil:
		c.OnHost, c.Entrypoint, c.WorkingDir, c.Mounts = true, words, "/", j.renderedFiles(task.Body)
		sigintByDefault(w, c, signal.Value)
	case driver != nil && driver.Unknown:
		j.skip(pos, "the driver of task "+w.Name+" has no value in the repository", "give its variable a default, or "+stateIt)
		return nil
	default:
		return nil
	}
	if _, ok := shell.ParseSignal(c.StopSignal.Text); !ok && c.StopSignal.Text != "" && !c.StopSignal.Unknown {
		j.refuse(manifests.Nomad, signal.At.Position, "kill_signal must be a signal's name, such as SIGTERM")
	}
	for _, block := range slices.Compact([]*hclsyntax.Block{group, task}) {
		if delay := j.field(block.Body, "shutdown_delay"); delay.Value.IsSet() {
			length, _ := nomadDuration(delay.Value) // One that is unknown has no length.
			c.Preludes = append(c.Preludes, manifests.Prelude{Name: "the " + block.Type + "'s shutdown_delay", Pos: delay.At.Position, Duration: length})
		}
	}
	w.Grace = j.grace(w, task)
	return w
}

var runTimeName = regexp.MustCompile(`\$\{[^{}]*\}`)

// command joins the words of several fields, and fills in the task's own variables as the client does.
func (j *nomadJob) command(c *manifests.Container, fields ...yamltree.Field) *manifests.Command {
	var whole *manifests.Command
	for _, f := range fields {
		if part := command(f); part != nil && whole == nil {
			whole = part
		} else if part != nil {
			whole.Words = append(whole.Words, part.Words...)
		}
	}
	if whole == nil {
		return nil
	}
	for i, word := range whole.Words {
		if !word.Unknown || !j.afford(len(word.Text), word.Pos) {
			continue
		}
		whole.Words[i].Text = runTimeName.ReplaceAllStringFunc(word.Text, func(reference string) string {
			value, ok := c.Env[reference[len("${"):len(reference)-len("}")]]
			if !ok || !j.afford(len(value.Text), word.Pos) {
				return reference
			}
			return value.Text
		})
		whole.Words[i].Unknown = whole.Words[i].Text == word.Text || runTimeName.MatchString(whole.Words[i].Text)
	}
	return whole
}

// nomadDuration decodes a duration as Nomad does: a bare number counts nanoseconds (decodeDuration in jobspec2).
func nomadDuration(n *yamltree.Node) (time.Duration, bool) {
	if n.Is(yamltree.Number) {
		nanoseconds, err := strconv.ParseUint(n.Text, 10, 63)
		return min(time.Duration(nanoseconds), manifests.MaxPeriod), err == nil
	}
	d, err := time.ParseDuration(n.Str())
	return min(max(d, 0), manifests.MaxPeriod), err == nil && d >= 0
}

func (j *nomadJob) grace(w *manifests.Workload, task *hclsyntax.Block) manifests.Grace {
	const key = "kill_timeout"
	f := j.field(task.Body, key)
	if f.Value == nil {
		return defaultGrace(w, j.newAttribute(task, key))
	}
	grace := manifests.Grace{State: manifests.GraceSet, Pos: f.At.Position}
	period, ok := nomadDuration(f.Value)
	switch {
	case !f.Value.IsSet():
		return defaultGrace(w, nil)
	case f.Value.Unknown || actions.MatchString(f.Value.Text):
		return j.unknownGrace(key, grace.Pos)
	case !ok:
		j.refuse(manifests.Nomad, grace.Pos, key+` must be a duration with a unit, such as "30s"`)
		grace.State = manifests.GraceUnknown
		return grace
	}
	grace.Period = period
	if !j.standsAlone(task.Body.Attributes[key].Expr) {
		return grace
	}
	if grace.Slot = j.valueSlot(f.Value, "s"); f.Value.Is(yamltree.Number) {
		grace.Slot = j.slot(f.Value.At.Offset, f.Value.At.Offset+len(f.Value.Text), `"`, `s"`)
		grace.Overlooked = finding.Related{Pos: f.Value.At.Position, Message: "Nomad takes a bare number for nanoseconds"}
	}
	return grace
}

// newAttribute returns the slot for a duration on a line of its own, at the top of a task that has a driver.
func (j *nomadJob) newAttribute(task *hclsyntax.Block, key string) *manifests.Slot {
	driver := task.Body.Attributes["driver"].NameRange.Start.Byte
	indent, alone := j.indent(driver)
	if !alone {
		return nil
	}
	// The empty line keeps nomad fmt from aligning it with the attributes that follow.
	return j.slot(driver, driver, key+` = "`, `s"`+j.newline()+j.newline()+indent)
}
