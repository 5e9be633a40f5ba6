package platforms

import (
	"cmp"
	"path"
	"time"

	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/manifests"
)

// stated returns the workload of an entry of deployments. It has no slot for a fix:
// the entry only describes what is set elsewhere, so raising its period would hide the fault.
func stated(d config.Deployment) *manifests.Workload {
	word := func(t config.Placed[config.Text]) manifests.Word {
		return manifests.Word{Text: string(t.Value), Pos: t.Pos}
	}
	program := string(d.Program.Value)
	name := cmp.Or(d.Name, path.Base(program))
	if name == "." {
		name = "main"
	}
	c := &manifests.Container{
		Name: name, Pos: d.Pos(), Restarts: true, Program: program, Env: map[string]manifests.Word{},
		StopSignal: manifests.Word{Text: string(d.StopSignal.Value), Pos: d.StopSignal.Pos},
	}
	if len(d.Args) > 0 {
		c.Args = &manifests.Command{Pos: d.Args[0].Pos}
		for _, arg := range d.Args {
			c.Args.Words = append(c.Args.Words, word(arg))
		}
	}
	for key, value := range d.Env {
		c.Env[key] = word(value)
	}
	if sleep := time.Duration(d.PreStop.Value); sleep > 0 {
		c.PreStop = &manifests.Hook{Kind: manifests.HookSleep, Pos: d.PreStop.Pos, Sleep: min(sleep, manifests.MaxPeriod)}
	}
	return &manifests.Workload{
		Platform: manifests.Stated, Kind: "deployment", Name: name, Pos: d.Pos(), Containers: []*manifests.Container{c},
		Grace: manifests.Grace{State: manifests.GraceSet, Period: min(time.Duration(d.Grace.Value), manifests.MaxPeriod), Pos: d.Grace.Pos},
	}
}
