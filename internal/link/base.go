package link

import (
	"cmp"
	"path"
	"slices"

	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/link/recipe"
)

// A baseIndex finds the repository's own images, for the Dockerfiles that are built on them. Its keys are repositories.
type baseIndex struct {
	stated map[string][]recipe.Image
	// built has nil for one that is not known, or is being built.
	built map[string]*dockerfile.Image
}

func indexBases(statements []recipe.Image) baseIndex {
	x := baseIndex{stated: map[string][]recipe.Image{}, built: map[string]*dockerfile.Image{}}
	for _, s := range statements {
		if ref := parseReference(s.Name); ref.name != "" && s.Dockerfile != "" {
			x.stated[ref.repository] = append(x.stated[ref.repository], s)
		}
	}
	return x
}

// baseImage returns the image that a FROM names, if the build files make it of one stage of one Dockerfile.
func (l *Linker) baseImage(reference string) *dockerfile.Image {
	repository := parseReference(reference).repository
	if image, done := l.bases.built[repository]; done {
		return image
	}
	l.bases.built[repository] = nil
	stated := l.bases.stated[repository]
	if len(stated) == 0 || slices.ContainsFunc(stated, func(s recipe.Image) bool { return s.Dockerfile != stated[0].Dockerfile || s.Target != stated[0].Target }) {
		return nil
	}
	s := stated[0]
	if file := l.parseIfThere(s.Dockerfile); file != nil {
		// A Dockerfile that does not build is reported where it is read by itself.
		l.bases.built[repository], _ = file.Build(dockerfile.BuildOptions{Context: s.Context, Target: s.Target, Args: s.Args, Base: l.baseImage})
	}
	return l.bases.built[repository]
}

// startBase returns what a container runs whose Dockerfile only adds to another image of the repository, or nil.
func (l *Linker) startBase(k *Link) *Link {
	if k.Program != nil || k.Image.File == "" || k.Launch.Origin.NotGo || len(k.Image.Parents()) == 0 && (k.Launch.Origin.Added || k.Image.IsKnown()) {
		return nil
	}
	src := l.imageSource(k.Image.Base, "", path.Dir(k.Image.File))
	if src.basis == ByElimination || len(src.builds) == 1 && src.builds[0].file.Name == k.Image.File {
		return nil
	}
	inherited := l.startFrom(src, k.Image.Base, k.Image.OverBase(k.Override))
	if inherited.Program == nil {
		return nil
	}
	inherited.derived, inherited.Evidence = k.Image, slices.Clone(inherited.Evidence)
	for i := range inherited.Evidence {
		inherited.Evidence[i].Pos = cmp.Or(inherited.Evidence[i].Pos, k.Image.Pos)
	}
	return inherited
}
