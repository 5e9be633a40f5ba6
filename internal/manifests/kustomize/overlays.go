package kustomize

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Overlays returns, in order, the folders of the kustomizations that may be deployed by themselves.
// One whose file is excluded is deployed nowhere, and so does not make a base of another.
func (r *Repository) Overlays(excluded func(name string) bool) []string {
	var finished []*layer
	users := map[*layer][]*layer{}
	seen := map[*layer]bool{nil: true}
	var visit func(*layer)
	visit = func(l *layer) {
		if !seen[l] {
			seen[l] = true
			for _, base := range l.uses {
				visit(base)
			}
			finished = append(finished, l)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(r.layers)) {
		visit(r.layers[dir])
	}
	for _, l := range finished {
		for _, base := range l.uses {
			if !excluded(l.at.File) {
				users[base] = append(users[base], l)
			}
		}
	}
	// A layer finishes after its bases. Going backwards also picks one of each
	// group that only build on one another, so that the cycle is reported.
	seen = map[*layer]bool{}
	var dirs []string
	for _, l := range slices.Backward(slices.Clone(finished)) {
		if !l.isComponent() && (!seen[l] || l.standsAlone(users[l])) {
			dirs = append(dirs, l.dir)
		}
		visit(l)
	}
	slices.Sort(dirs)
	return dirs
}

func anyWord(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|[^a-z])(?:` + strings.Join(strings.Fields(words), "|") + `)(?:$|[^a-z])`)
}

var (
	baseName        = anyWord("bases? common shared components? mixins? templates? lib partials? defaults")
	environmentName = anyWord("prod production prd live staging stage stg preprod uat qa dev development sandbox")
	// offshootName is that of an overlay which runs beside the one that it builds on, and not in its place.
	offshootName = anyWord("canary preview shadow baseline blue green experiment experimental debug local e2e tests?")
	overlayGroup = regexp.MustCompile(`(?i)^(?:overlays?|environments?|envs?|clusters?|stages)$`)
)

// standsAlone reports whether a kustomization that others build on looks like a deployment too.
// Nothing in it says so, and a base may well be unsound by itself, so this goes by names.
func (l *layer) standsAlone(users []*layer) bool {
	name := path.Base(l.dir)
	for dir := l.dir; dir != path.Dir(dir) && !overlayGroup.MatchString(path.Base(dir)); dir = path.Dir(dir) {
		if baseName.MatchString(path.Base(dir)) && (dir == l.dir || !environmentName.MatchString(name)) {
			return false
		}
	}
	if environmentName.MatchString(name) {
		return true
	}
	isOffshoot := func(user *layer) bool {
		return offshootName.MatchString(path.Base(user.dir)) || len(l.uses) > 0 && user.blocked
	}
	if !slices.ContainsFunc(users, func(user *layer) bool { return !isOffshoot(user) }) {
		return true
	}
	// One that a folder above it gathers is a part of that.
	if len(l.uses) == 0 || slices.ContainsFunc(users, func(user *layer) bool { return user.dir == "." || strings.HasPrefix(l.dir, user.dir+"/") }) {
		return false
	}
	isEnvironment := func(user *layer) bool { return environmentName.MatchString(path.Base(user.dir)) && !isOffshoot(user) }
	if slices.ContainsFunc(users, isEnvironment) {
		return false
	}
	return l.config.Namespace != "" || overlayGroup.MatchString(path.Base(path.Dir(l.dir)))
}
