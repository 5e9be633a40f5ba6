package differential

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/types"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/kustomize/api/krusty"
	kustomizetypes "sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/compose"
	"github.com/gracelint/gracelint/internal/manifests/helm"
	"github.com/gracelint/gracelint/internal/manifests/kustomize"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// describeDocuments reads an engine's output, once kubectl's own parser has made JSON of it.
func describeDocuments(documents []string, source manifests.Source) (facts, error) {
	var objects []*yamltree.Node
	for _, document := range documents {
		data, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			return nil, err
		}
		file, err := yamltree.NewFile("output", data)
		if err != nil {
			return nil, err
		}
		found, _ := manifests.ParseStream(file) // What Kubernetes refuses is no business of the engine's.
		objects = append(objects, found...)
	}
	workloads, _ := manifests.Workloads(objects, manifests.Variant{Source: source})
	return describe(workloads), nil
}

func byVariant(workloads []*manifests.Workload) map[manifests.Variant][]*manifests.Workload {
	groups := map[manifests.Variant][]*manifests.Workload{}
	for _, w := range workloads {
		groups[w.Variant] = append(groups[w.Variant], w)
	}
	return groups
}

func (f folder) charts(t *testing.T) []rendering {
	var all []rendering
	found := helm.Find(f.FS, f.files)
	for _, dir := range found.Charts() {
		reading := found.Read(t.Context(), dir, nil)
		ours := map[string][]*manifests.Workload{"values.yaml": nil}
		for variant, workloads := range byVariant(reading.Workloads) {
			ours[cmp.Or(variant.Name, "values.yaml")] = workloads
		}
		for _, values := range slices.Sorted(maps.Keys(ours)) {
			r := rendering{tool: "Helm", name: path.Join(dir, values), ours: describe(ours[values]), report: reading.Report}
			if r.theirs, r.refusal = f.helmTemplate(dir, values); r.refusal == nil {
				again, err := f.helmTemplate(dir, values)
				check(t, err)
				r.dropRandom(again)
			}
			all = append(all, r)
		}
	}
	return all
}

// helmTemplate takes the steps of `helm template`, for a release that is named after the chart.
func (f folder) helmTemplate(dir, valuesFile string) (facts, error) {
	c, err := loader.Load(f.Path(dir))
	if err != nil || c.Metadata.Type == "library" {
		return facts{}, err
	}
	given := map[string]any{}
	if valuesFile != "values.yaml" {
		if given, err = common.ReadValuesFile(f.Path(path.Join(dir, valuesFile))); err != nil {
			return nil, err
		}
	}
	if err := chartutil.ProcessDependencies(c, given); err != nil {
		return nil, err
	}
	// A schema may refer to the network.
	const skipSchema = true
	release := common.ReleaseOptions{Name: c.Name(), Namespace: "default", Revision: 1, IsInstall: true}
	values, err := commonutil.ToRenderValuesWithSchemaValidation(c, given, release, nil, skipSchema)
	if err != nil {
		return nil, err
	}
	files, err := engine.Render(c, values)
	if err != nil {
		return nil, err
	}
	var documents []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		parts := releaseutil.SplitManifests(files[name])
		for i := 0; i < len(parts) && !strings.HasSuffix(name, "NOTES.txt"); i++ {
			documents = append(documents, parts[fmt.Sprint("manifest-", i)])
		}
	}
	return describeDocuments(documents, manifests.SourceHelm)
}

func (f folder) overlays(t *testing.T) []rendering {
	var all []rendering
	found := kustomize.Find(t.Context(), f.FS, f.files)
	for _, dir := range found.Overlays(func(string) bool { return false }) {
		reading := found.Read(t.Context(), dir)
		r := rendering{tool: "Kustomize", name: dir, ours: describe(reading.Workloads), report: reading.Report}
		r.theirs, r.refusal = f.kustomizeBuild(dir)
		all = append(all, r)
	}
	return all
}

// kustomizeBuild builds as Flux does, which lets a kustomization name files outside its folder.
func (f folder) kustomizeBuild(dir string) (facts, error) {
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = kustomizetypes.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), f.Path(dir))
	if err != nil {
		return nil, err
	}
	var documents []string
	for _, resource := range built.Resources() {
		data, err := resource.AsYAML()
		if err != nil {
			return nil, err
		}
		documents = append(documents, string(data))
	}
	return describeDocuments(documents, manifests.SourceKustomize)
}

func (f folder) composeProjects(t *testing.T) []rendering {
	reading := compose.Read(t.Context(), f.FS, slices.DeleteFunc(slices.Clone(f.files), func(name string) bool {
		if ext := path.Ext(name); ext != ".yaml" && ext != ".yml" {
			return !compose.IsEnvFile(name)
		}
		file, err := yamltree.ReadFile(f.FS, name)
		return err != nil || !compose.MayBe(file)
	}))
	var all []rendering
	for variant, workloads := range byVariant(reading.Workloads) {
		r := rendering{tool: "Compose", name: variant.Root + " " + variant.Name, ours: describe(workloads)}
		for _, e := range reading.Errors {
			if e.Pos.File == variant.Root || path.Base(e.Pos.File) == variant.Name {
				r.report.Errors = append(r.report.Errors, e)
			}
		}
		r.report.Skipped = reading.Skipped
		r.theirs, r.refusal = f.composeConfig(t, variant)
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b rendering) int { return cmp.Compare(a.name, b.name) })
	return all
}

// composeConfig takes the steps of `docker compose config`, with every profile and none of the caller's variables.
func (f folder) composeConfig(t *testing.T, variant manifests.Variant) (facts, error) {
	dir := f.Path(path.Dir(variant.Root))
	files := []string{f.Path(variant.Root)}
	if top := f.Path(path.Join(path.Dir(variant.Root), variant.Name)); variant.Name != "" && top != files[0] {
		files = append(files, top)
		if _, err := os.Stat(top); err != nil {
			// COMPOSE_FILE names it.
			files = nil
			t.Chdir(dir)
		}
	}
	options, err := cli.NewProjectOptions(files, cli.WithWorkingDirectory(dir), cli.WithName("project"), cli.WithEnv([]string{"PWD=" + dir}),
		cli.WithEnvFiles(), cli.WithDotEnv, cli.WithConfigFileEnv, cli.WithProfiles([]string{"*"}), cli.WithConsistency(false))
	if err != nil {
		return nil, err
	}
	project, err := options.LoadProject(t.Context())
	if err != nil {
		return nil, err
	}
	var workloads []*manifests.Workload
	for name, service := range project.Services {
		if service.Image != "" || service.Build != nil {
			workloads = append(workloads, composeWorkload(name, service))
		}
	}
	return describe(workloads), nil
}

func composeWorkload(name string, service types.ServiceConfig) *manifests.Workload {
	command := func(texts []string) *manifests.Command {
		if texts == nil {
			return nil
		}
		c := &manifests.Command{}
		for _, text := range texts {
			c.Words = append(c.Words, manifests.Word{Text: text})
		}
		return c
	}
	c := &manifests.Container{
		Name: name, Image: manifests.Word{Text: service.Image}, StopSignal: manifests.Word{Text: service.StopSignal},
		Entrypoint: command(service.Entrypoint), Args: command(service.Command), Init: service.Init != nil && *service.Init,
		Env: map[string]manifests.Word{},
	}
	for key, value := range service.Environment.ToMapping() {
		c.Env[key] = manifests.Word{Text: value}
	}
	w := &manifests.Workload{Platform: manifests.Compose, Kind: "service", Name: name, Containers: []*manifests.Container{c}}
	if w.Grace.Period = manifests.Compose.DefaultGrace(); service.StopGracePeriod != nil {
		w.Grace.Period = time.Duration(*service.StopGracePeriod).Truncate(time.Second)
	}
	return w
}
