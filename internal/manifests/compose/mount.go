package compose

import (
	"cmp"
	"path"
	"strings"

	"github.com/compose-spec/compose-go/v2/format"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// longVolume returns a volume's target, and its source if that is in the repository.
func longVolume(entry *yamltree.Node, dir string) *yamltree.Node {
	source, target := entry.Str("source"), entry.Str("target")
	if entry.IsScalar() {
		spec, _ := format.ParseVolume(entry.Text) // One that is malformed covers nothing.
		source, target = spec.Source, spec.Target
	}
	// A project is started from its own folder.
	if below, ok := strings.CutPrefix(source, "${PWD}"); ok {
		source = "." + below
	}
	// Any other source is the name of a volume.
	if !strings.Contains(source, "${") && (strings.HasPrefix(source, ".") || source != "" && entry.Str("type") == types.VolumeTypeBind) {
		source = resolve(dir, yamltree.Text(source, entry.At))
	} else {
		source = ""
	}
	return yamltree.Mapping(yamltree.Entry("source", yamltree.Text(source, entry.At)), yamltree.Entry("target", yamltree.Text(target, entry.At)))
}

// addConfigs notes what the configs of a file hold.
func (p *project) addConfigs(root *yamltree.Node, s scope) {
	for _, f := range root.Get("configs").Entries() {
		switch config := p.interpolate(f.Value, s.variables); {
		case config.Get("file").IsScalar():
			p.configs[f.Key] = manifests.Mount{Source: resolve(s.dir, config.Get("file"))}
		case config.Get("content").IsScalar():
			p.configs[f.Key] = manifests.FileMount(f.Key, config.Get("content"))
		default:
			p.configs[f.Key] = manifests.FileMount(f.Key, s.variables[config.Str("environment")])
		}
	}
}

// mounts returns a service's volumes, configs and secrets.
func (p *project) mounts(service *yamltree.Node) []manifests.Mount {
	var mounts []manifests.Mount
	for _, volume := range service.Get("volumes").Elements() {
		if target := volume.Str("target"); target != "" {
			mounts = append(mounts, manifests.Mount{Path: target, Source: volume.Str("source")})
		}
	}
	for _, entry := range service.Get("configs").Elements() {
		name := cmp.Or(entry.Str("source"), entry.Str())
		mount := p.configs[name]
		mount.Path = path.Join("/", cmp.Or(entry.Str("target"), name))
		mounts = append(mounts, mount)
	}
	for _, entry := range service.Get("secrets").Elements() {
		target := cmp.Or(entry.Str("target"), entry.Str("source"), entry.Str())
		if !path.IsAbs(target) {
			target = path.Join("/run/secrets", target)
		}
		mounts = append(mounts, manifests.Mount{Path: target})
	}
	return mounts
}
