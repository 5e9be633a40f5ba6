package load

import (
	"context"
	"go/build"
	"go/parser"
	"go/token"
	"path"
	"slices"
)

// InPrograms returns the folders of a target's main packages, and of all its
// packages that those import at any remove. It type-checks nothing.
func (l *Loader) InPrograms(ctx context.Context, target Target) (map[string]bool, error) {
	g, err := l.newGraph(ctx, target)
	if err != nil {
		return nil, err
	}
	dirs, imports := map[string]string{}, map[string][]string{}
	var queue []string
	for _, dir := range target.Dirs {
		_, name := g.modules.owner(dir)
		dirs[name] = dir
		g.readSources(ctx, repoFolder(dir), g.goFiles(repoFolder(dir)), g.platform, func(src source) {
			file, _ := parser.ParseFile(token.NewFileSet(), "", src.text, parser.ImportsOnly|parser.SkipObjectResolution)
			if file.Name.Name == "main" {
				queue = append(queue, name)
			}
			for _, spec := range file.Imports {
				imports[name] = append(imports[name], importPath(spec))
			}
		})
	}
	reached := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if dir, ok := dirs[queue[0]]; ok && !reached[dir] {
			reached[dir], queue = true, append(queue, imports[queue[0]]...)
		}
	}
	return reached, ctx.Err()
}

// BuildOf guesses the tags of a build from the files of the repository that it
// takes and leaves. It passes over the choices that only another system explains.
func (l *Loader) BuildOf(ctx context.Context, taken, left []string) (Build, error) {
	var all Build
	onPlatform := build.Default.GOOS == "linux" && build.Default.GOARCH == "amd64"
	for i, file := range slices.Concat(taken, left) {
		name := path.Base(file)
		text, err := l.readFile(repoFolder(path.Dir(file)), name)
		if err != nil || !isGoFile(name) || !isConditional(text) {
			continue
		}
		env, err := l.goCommand.environment(ctx)
		if err != nil {
			return Build{}, err
		}
		// A file for Linux is left on another system whatever its tags.
		if i >= len(taken) && !onPlatform {
			continue
		}
		if b, ok := l.leastBuild(env, name, text, i < len(taken), all); ok {
			all = all.Join(b)
		}
	}
	return all, nil
}

// Join returns a build with what either changes.
func (b Build) Join(other Build) Build {
	return Build{Tags: slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.Tags, other.Tags)))), NoCgo: b.NoCgo || other.NoCgo}
}
