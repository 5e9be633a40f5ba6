package load

import (
	"context"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
)

// An outline indexes the declarations of a dependency. It does not depend on
// who imports the package, so all targets share it.
type outline struct {
	name string
	// declarations holds what must be kept with each name: its declaration,
	// and for a type its methods.
	declarations map[string][]*declaration
	// inits are what runs only for its effects: init functions, and "var _ = f()".
	inits   []*declaration
	files   []*outlineFile
	aliases []*declaration
	count   int32
	leftOut
}

// An outlineFile is a dependency's file, with only its package clause and imports.
type outlineFile struct {
	*ast.File
	name string
}

// An outlineKey holds all that decides which files an outline has.
type outlineKey struct {
	dir      folder
	defaults string
	// variant tells a build's choice of files from the default one.
	variant string
}

func (g *graph) readOutline(ctx context.Context, at location) *outline {
	key := outlineKey{dir: at.dir, defaults: g.defaultsKey}
	o := g.outlineFor(ctx, key, at, g.defaults)
	if platform := g.platformAt(at); platform != g.defaults {
		key.variant = strings.Join(g.differing(at.dir, o.conditional, g.defaults, platform), " ")
		o = g.outlineFor(ctx, key, at, platform)
	}
	return o
}

// platformAt returns what chooses a package's files. The standard library does the same under any build.
func (g *graph) platformAt(at location) *build.Context {
	if at.module == nil {
		return g.defaults
	}
	return g.platform
}

// fixedOutlines are those of GOROOT and the module cache, which never change. So all the
// loaders of a process share them, such as those with which --fix checks its work.
var fixedOutlines memo[outlineKey, *outline]

func (g *graph) outlineFor(ctx context.Context, key outlineKey, at location, platform *build.Context) *outline {
	return g.outlines.get(key, func() *outline {
		if !at.dir.isFixed() {
			return g.newOutline(ctx, at, platform)
		}
		return fixedOutlines.get(key, func() *outline { return g.newOutline(context.WithoutCancel(ctx), at, platform) })
	})
}

func (g *graph) newOutline(ctx context.Context, at location, platform *build.Context) *outline {
	g.cores.acquire()
	defer g.cores.release()

	type splitFile struct {
		*outlineFile
		declarations []stripped
	}
	var files []splitFile
	var names []string
	rest := g.readSources(ctx, at.dir, at.files, platform, func(src source) {
		header, declarations := split(src.text)
		// A dependency's faults show in the code that uses it, if anywhere.
		file, _ := parser.ParseFile(token.NewFileSet(), "", header, parser.SkipObjectResolution)
		f := splitFile{&outlineFile{file, path.Base(src.path)}, declarations}
		files, names = append(files, f), append(names, file.Name.Name)
	})
	o := &outline{name: commonest(names), declarations: map[string][]*declaration{}, leftOut: rest}
	for _, f := range files {
		if f.Name.Name == o.name {
			o.files = append(o.files, f.outlineFile)
			for _, d := range f.declarations {
				o.add(f.outlineFile, d)
			}
		}
	}
	o.joinAliases()
	return o
}

func (o *outline) add(file *outlineFile, d stripped) {
	if names, _ := declared(d.text); names != nil {
		o.index(&declaration{file: file, stripped: d}, names)
		return
	}
	lines := groupLines(d.text)
	// A constant that repeats the line above, or counts lines, needs its group.
	whole := strings.HasPrefix(d.text, "const") &&
		slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "iota") || !strings.Contains(line, "=") })
	var all []string
	for i, line := range lines {
		if names, _ := declared(line); whole {
			all = append(all, names...)
		} else {
			o.index(&declaration{file: file, stripped: stripped{line, d.span}, spec: int32(i)}, names)
		}
	}
	if whole {
		o.index(&declaration{file: file, stripped: d, spec: wholeGroup}, all)
	}
}

func (o *outline) index(d *declaration, names []string) {
	d.order = o.count
	o.count++
	for _, name := range names {
		if name == "init" || name == "_" && d.isCall() {
			o.inits = append(o.inits, d)
		} else if name != "_" {
			o.declarations[name] = append(o.declarations[name], d)
		}
	}
	if alias, _ := d.aliased(); alias != "" {
		o.aliases = append(o.aliases, d)
	}
}

// joinAliases gives a type the methods that are declared on its alias.
func (o *outline) joinAliases() {
	var joined []*declaration
	for _, d := range o.aliases {
		if alias, target := d.aliased(); len(o.declarations[alias]) > 1 && o.declarations[target] != nil {
			joined = append(joined, d)
		}
	}
	for _, d := range joined {
		_, target := d.aliased()
		o.declarations[target] = append(o.declarations[target], d)
	}
}
