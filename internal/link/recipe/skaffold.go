package recipe

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path"

	"go.yaml.in/yaml/v3"
)

type skaffoldConfig struct {
	Build    skaffoldBuild
	Profiles []struct{ Build skaffoldBuild }
}

type skaffoldBuild struct{ Artifacts []skaffoldArtifact }

type skaffoldArtifact struct {
	Image          scalar
	Context        string
	Docker, Kaniko *skaffoldDocker
	Ko             *struct {
		Main, Dir string
		FromImage string `yaml:"fromImage"`
	}
	// These builders use no Dockerfile.
	Bazel, Buildpacks, Custom, Jib *struct{}
}

type skaffoldDocker struct {
	Dockerfile, Target string
	BuildArgs          map[string]string `yaml:"buildArgs"`
}

func (b *Book) readSkaffold(file string, data []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var config skaffoldConfig
		if err := decoder.Decode(&config); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		usual := map[string]bool{}
		for _, artifact := range config.Build.Artifacts {
			usual[artifact.Image.text] = true
			b.addArtifact(file, artifact)
		}
		// A profile that builds an image another way is mostly for debugging.
		for _, profile := range config.Profiles {
			for _, artifact := range profile.Build.Artifacts {
				if !usual[artifact.Image.text] {
					b.addArtifact(file, artifact)
				}
			}
		}
	}
}

func (b *Book) addArtifact(file string, a skaffoldArtifact) {
	image := Image{Name: a.Image.text, Tool: Skaffold, Pos: a.Image.pos(file), Context: path.Join(path.Dir(file), a.Context)}
	switch {
	case a.Ko != nil:
		image.Package = Package{Dir: path.Join(image.Context, a.Ko.Dir), Spec: cmp.Or(a.Ko.Main, ".")}
		// Skaffold has a default of its own, which has changed between releases.
		image.Base = cmp.Or(a.Ko.FromImage, Placeholder)
	case cmp.Or(a.Bazel, a.Buildpacks, a.Custom, a.Jib) != nil:
		return
	default:
		docker := cmp.Or(a.Docker, a.Kaniko, &skaffoldDocker{})
		image.Dockerfile, image.Target = path.Join(image.Context, cmp.Or(docker.Dockerfile, "Dockerfile")), docker.Target
		for name, value := range docker.BuildArgs {
			image.setArg(name, value)
		}
	}
	b.Images = append(b.Images, image)
}
