// Package platforms reads the deployments that are neither Kubernetes objects nor
// Compose files, and gives the same workloads as those do. Each syntax is first turned
// into a yamltree.Node, so that every value knows its line.
package platforms

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/config"
	"github.com/gracelint/gracelint/internal/crash"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// Limits on a platform's file.
const (
	// MaxFileSize is in bytes.
	MaxFileSize = 1 << 20
	// MaxContainers is the most containers in an ECS task, and tasks in a Nomad group.
	MaxContainers = 100
	// MaxExpansion is the most bytes that the variables of one file may expand to.
	MaxExpansion = 16 << 20
)

// Input is what to read. All paths are slash paths in FS.
type Input struct {
	FS fs.FS
	// Files lists the repository's files, of every kind. What is said once for many files is said at the first.
	Files []string
	// Deployments are those that the configuration states.
	Deployments []config.Deployment
}

// A reader reads the files of one repository.
type reader struct {
	manifests.Reading
	fsys   fs.FS
	exists map[string]bool
	// dropIns holds the files of each unit's NAME.service.d folder, sorted.
	dropIns map[string][]string
	// unread is the first container service that is declared for a tool which is not read.
	unread *finding.Skip
}

// Read reads every platform's files. Its error is the context's; all else is in the reading.
func Read(ctx context.Context, in Input) (manifests.Reading, error) {
	r := &reader{fsys: in.FS, exists: map[string]bool{}, dropIns: map[string][]string{}}
	for _, name := range in.Files {
		r.exists[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(r.exists)) {
		if unit, ok := strings.CutSuffix(path.Dir(name), ".d"); ok && path.Ext(name) == ".conf" {
			r.dropIns[unit] = append(r.dropIns[unit], name)
		}
	}
	for _, name := range in.Files {
		if err := ctx.Err(); err != nil {
			return manifests.Reading{}, err
		}
		if err := crash.Catch("reading "+name, func() error { r.read(name); return nil }); err != nil {
			r.Errors = append(r.Errors, finding.Error{Pos: finding.Position{File: name}, Message: err.Error()})
		}
	}
	r.capNomadTasks(in.Files)
	for _, d := range in.Deployments {
		r.add(stated(d))
	}
	if r.unread != nil && len(in.Deployments) == 0 {
		r.Skipped = append(r.Skipped, *r.unread)
	}
	slices.Sort(r.Files)
	r.Files = slices.Compact(r.Files)
	return r.Reading, nil
}

// templateName matches the name of a file that Terraform, Nomad Pack, Ansible or envsubst fills in, and the name without that mark.
var templateName = regexp.MustCompile(`^(.*\.(?:json|toml|hcl|nomad))\.(?:tpl|tmpl|tftpl|template|j2)$`)

// read hands a file to the readers that its name allows. Each passes over what is not its own.
func (r *reader) read(name string) {
	base := strings.ToLower(path.Base(name))
	template := templateName.FindStringSubmatch(base)
	if template != nil {
		base = template[1]
	}
	ext := path.Ext(base)
	var readers []func(*source)
	switch ext {
	case ".toml":
		readers = append(readers, r.readFly)
	case ".hcl", ".nomad":
		readers = append(readers, r.readNomad)
	case ".service":
		readers = append(readers, r.readUnit)
	case ".tf", ".tofu":
		readers = append(readers, r.noteTerraform)
	case ".json":
		readers = append(readers, r.readECS, r.readFly, r.noteTerraformJSON, r.noteCloudFormation, r.noteNomadJSON)
	case ".yaml", ".yml", ".template":
		readers = append(readers, r.readFly, r.noteCloudFormation)
	default:
		return
	}
	// Only a name that can be nothing else makes it worth saying that the file cannot be read.
	certain := flyName.MatchString(base) || ext == ".service" || ext == ".nomad" || strings.HasSuffix(base, ".nomad.hcl")
	if src := r.open(name, certain); src != nil {
		src.base, src.template = base, template != nil
		for _, read := range readers {
			read(src)
		}
	}
}

func (r *reader) add(w *manifests.Workload) {
	w.DeclaredName = w.Name
	r.Workloads, r.Files = append(r.Workloads, w), append(r.Files, w.Pos.File)
}

// limit makes a grace period no longer than the platform grants.
func limit(w *manifests.Workload) {
	if w.Grace.Period > w.MaxGrace() {
		w.Grace.Period, w.Grace.Capped = w.MaxGrace(), true
	}
}
