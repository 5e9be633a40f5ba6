package libraries

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/model"
)

func TestNamesResolve(t *testing.T) {
	s := openShelf(t)
	for _, l := range known.Libraries() {
		t.Run("table/"+l.Name, func(t *testing.T) {
			for _, fault := range s.faultsOf(l) {
				t.Error(fault)
			}
		})
	}
	models := model.Modelled()
	for _, path := range slices.Sorted(maps.Keys(models)) {
		t.Run("models/"+path, func(t *testing.T) {
			a, err := s.read(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range models[path] {
				if !slices.Contains(a.calls, name) {
					t.Errorf("%s has no %s", path, name)
				}
			}
		})
	}
}

func TestEveryPinIsNeeded(t *testing.T) {
	s := openShelf(t)
	paths := slices.Collect(maps.Keys(model.Modelled()))
	for _, l := range known.Libraries() {
		paths = append(paths, l.Packages...)
	}
	for _, path := range paths {
		// TestNamesResolve reports a path that is missing.
		if root, isTree := strings.CutSuffix(path, "/..."); isTree {
			_ = s.findTree(root)
		} else {
			_, _ = s.folder(path)
		}
	}
	for _, m := range s.modules {
		if !m.used {
			t.Errorf("nothing names a package of %s: take it out of modules.txt", m.Path)
		}
	}
}

func TestMisspeltEntriesFail(t *testing.T) {
	s := openShelf(t)
	const kafka = "github.com/segmentio/kafka-go"
	for wrong, l := range map[string]known.Library{
		"kafkago":       {Packages: []string{"github.com/segmentio/kafkago"}},
		"sasll":         {Packages: []string{kafka + "/sasll/..."}},
		"Reader.Fetch":  {Packages: []string{kafka}, Receives: []string{"Reader.Fetch"}},
		"Writer.Commit": {Packages: []string{kafka}, Acks: []string{"Writer.Commit*"}},
		"Klose":         {Packages: []string{kafka}, Resources: []known.Resource{{Close: []string{"Klose"}}}},
		"Producer":      {Packages: []string{kafka}, Resources: []known.Resource{{Literal: "Producer"}}},
		"Asynk":         {Packages: []string{kafka}, Resources: []known.Resource{{LosesWith: []string{"Asynk"}}}},
		"envdefault":    {Packages: []string{"github.com/caarlos0/env/v11"}, Loaders: []known.Loader{{DefaultTag: "envdefault"}}},
	} {
		if faults := s.faultsOf(l); len(faults) != 1 || !strings.Contains(faults[0], wrong) {
			t.Errorf("an entry with %s has the faults %q", wrong, faults)
		}
	}
}

// unchecked are packages with no pin. Their entries name no call, so only the path goes unchecked.
var unchecked = []string{"github.com/heptiolabs/healthcheck"}

// faultsOf lists the packages of l that do not exist, and the names that none of them has.
func (s *shelf) faultsOf(l known.Library) []string {
	var faults []string
	var all api
	for _, path := range l.Packages {
		if slices.Contains(unchecked, path) {
			continue
		}
		if root, isTree := strings.CutSuffix(path, "/..."); isTree {
			if err := s.findTree(root); err != nil {
				faults = append(faults, err.Error())
			}
		} else if a, err := s.read(path); err != nil {
			faults = append(faults, err.Error())
		} else {
			all.merge(a)
		}
	}
	need := func(kind string, among []string, patterns ...string) {
		for _, pattern := range patterns {
			if pattern != "" && !slices.ContainsFunc(among, known.Call{Pattern: pattern}.Matches) {
				faults = append(faults, fmt.Sprintf("%s has no %s %s", l.Packages[0], kind, pattern))
			}
		}
	}
	for _, call := range l.Calls() {
		if call.Pattern != "*" {
			need("call", all.calls, call.Pattern)
		}
	}
	settings := s.settingsNear(l, all)
	for _, server := range l.Servers {
		if server.TimedDrain != "" {
			need("call", all.calls, server.Type+"."+server.TimedDrain)
		}
		for _, inner := range server.Inner {
			need("field", all.fields, server.Type+"."+inner)
		}
		need("setting", settings, slices.Concat(server.Limit.Settings, []string{server.StopContext})...)
	}
	for _, r := range l.Resources {
		if r.Literal != "" {
			need("struct", all.fields, r.Literal+".*")
		}
		need("setting", settings, slices.Concat(r.Limit.Settings, r.LosesWith, []string{r.ClosedHandler})...)
	}
	for _, owner := range l.Owners {
		need("setting", settings, owner.Limit.Settings...)
	}
	for _, loader := range l.Loaders {
		for _, tag := range []string{loader.NameTag, loader.DefaultTag, loader.PrefixTag} {
			if tag != "" && !slices.Contains(all.literals, strconv.Quote(tag)) {
				faults = append(faults, fmt.Sprintf("%s reads no tag %s", l.Packages[0], tag))
			}
		}
	}
	return faults
}

func (a *api) merge(other *api) {
	a.calls = append(a.calls, other.calls...)
	a.fields = append(a.fields, other.fields...)
	a.literals = append(a.literals, other.literals...)
}

// settingsElsewhere are the packages that declare a library's settings, where its own do not.
var settingsElsewhere = map[string]string{
	"go-zero":  "github.com/zeromicro/go-zero/core/proc",
	"Temporal": "go.temporal.io/sdk/internal",
}

// settingsNear returns the bare names of the library's fields and options.
func (s *shelf) settingsNear(l known.Library, own api) []string {
	names := slices.Concat(own.calls, own.fields)
	if path, ok := settingsElsewhere[l.Name]; ok {
		if a, err := s.read(path); err == nil {
			names = slices.Concat(names, a.calls, a.fields)
		}
	}
	for i, name := range names {
		names[i] = name[strings.LastIndexByte(name, '.')+1:]
	}
	return names
}
