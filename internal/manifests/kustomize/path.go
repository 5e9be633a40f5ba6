package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

var (
	// remote matches what Kustomize would fetch or clone.
	remote = regexp.MustCompile(`(?i)^(?:[a-z][a-z0-9+.-]*://|git::|[\w.-]+@[\w.-]+[:/]|(?:github\.com|gitlab\.com|bitbucket\.org)[:/])|\?(?:ref|version)=`)
	// credentials matches the parts of a URL that may hold a token.
	credentials = regexp.MustCompile(`[^/]*@|\?.*`)
)

// locate returns the path in the repository that an entry names, and reports why if there is none.
func (l *layer) locate(entry *yamltree.Node) (string, fs.FileInfo) {
	name := path.Join(l.dir, entry.Text)
	if remote.MatchString(entry.Text) {
		l.skip(entry.At.Position, credentials.ReplaceAllString(entry.Text, "")+" is remote, and nothing is fetched",
			"copy it into the repository, or "+buildYourself)
		return "", nil
	}
	if path.IsAbs(entry.Text) || !fs.ValidPath(name) {
		l.skip(entry.At.Position, entry.Text+" is outside the repository", "copy it into the repository, or "+buildYourself)
		return "", nil
	}
	info, err := fs.Stat(l.repo.fsys, name)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && manifests.MayBeSupplied(l.repo.fsys, name):
		l.skip(entry.At.Position, name+" is not in the repository", "generate it first, or "+buildYourself)
	case missing:
		l.refuse(entry.At, name+" is not in the repository")
	case err != nil:
		l.skip(entry.At.Position, fmt.Sprintf("%s cannot be read: %s", name, yamltree.AsError(name, err).Message), buildYourself)
	}
	if err != nil {
		return "", nil
	}
	return name, info
}

// file returns the documents of the file that an entry names.
func (l *layer) file(entry *yamltree.Node) ([]*yamltree.Node, bool) {
	name, info := l.locate(entry)
	if info == nil {
		return nil, false
	}
	return l.parse(name)
}

// folder returns the kustomization that an entry names, or nil.
func (l *layer) folder(entry *yamltree.Node) *layer {
	dir, info := l.locate(entry)
	if info == nil {
		return nil
	}
	base := l.repo.layer(dir)
	if base == nil {
		if info.IsDir() && manifests.MayBeSupplied(l.repo.fsys, path.Join(dir, konfig.DefaultKustomizationFileName())) {
			l.skip(entry.At.Position, dir+" has no kustomization", "generate it first, or "+buildYourself)
		} else {
			l.refuse(entry.At, dir+" has no kustomization")
		}
		return nil
	}
	if base.isEmpty() {
		l.refuse(entry.At, base.at.File+" is empty")
	}
	l.uses = append(l.uses, base)
	return base
}
