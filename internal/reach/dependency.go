package reach

import (
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// A Dependency is a package that is not the user's.
type Dependency struct {
	Path, Module string
	// Readable is true if it comes from a module, and the table does not stand for it.
	Readable bool
	// Plain is true for a small package of the Go project that needs nothing but the language.
	Plain bool

	capable func() bool
}

// plainPackages are run as the user's own code is: they hold the lists and maps that hooks are kept in.
var plainPackages = []string{"cmp", "container/heap", "container/list", "container/ring", "maps", "slices", "golang.org/x/sync/semaphore"}

// The search for what a package can do looks at this many packages of its module.
const maxSiblings = 24

// PackageOf returns the import path in a full name.
func (p *Program) PackageOf(name string) string {
	slash := strings.LastIndexByte(name, '/') + 1
	first, last := strings.IndexByte(name[slash:], '.'), strings.LastIndexByte(name[slash:], '.')
	if first < 0 {
		return ""
	}
	// The last element of a path may hold a dot, as in gopkg.in/tomb.v2, but no capital after it.
	if rest := name[slash+first+1:]; first < last && !token.IsExported(rest) {
		if long := name[:slash+first+1+strings.IndexByte(rest, '.')]; p.isPackage(long) {
			return long
		}
	}
	return name[:slash+first]
}

func (p *Program) isPackage(path string) bool {
	return p.imports[path] || p.deps != nil && remember(&p.dotted, path, func() bool { return len(p.deps.Imports(path)) > 0 })
}

// remember returns what compute gave for the key before, or else calls it.
func remember[T any](answers *sync.Map, key string, compute func() T) T {
	answer, ok := answers.Load(key)
	if !ok {
		answer, _ = answers.LoadOrStore(key, compute())
	}
	typed, _ := answer.(T)
	return typed
}

// DependencyOf returns the package that declares a full name, or nil if that is the user's or has no source to read.
func (p *Program) DependencyOf(name string) *Dependency {
	return remember(&p.declaring, name, func() *Dependency { return p.Dependency(p.PackageOf(name)) })
}

// Dependency returns a package by its path, or nil if it is the user's or has no source to read.
func (p *Program) Dependency(path string) *Dependency {
	if p.deps == nil || path == "" || path == "interface" || path == "error" || p.own[path] {
		return nil
	}
	return remember(&p.dependencies, path, func() *Dependency {
		d := &Dependency{Path: path, Plain: slices.Contains(plainPackages, path)}
		d.Module, _ = p.deps.Module(path)
		d.Readable = d.Module != "std" && !p.Table.IsUnread(path) && len(p.Table.Describes(path)) == 0 && p.Table.Lookup(path+".Any").Pattern != "*"
		d.capable = sync.OnceValue(func() bool { return d.Readable && p.mayStart(d) })
		return d
	})
}

// Holds reports whether pos lies in the package.
func (d *Dependency) Holds(pos finding.Position) bool { return packageOfFile(pos.File) == d.Path }

// Capable reports whether the package may serve or subscribe by itself. Nil is not.
func (d *Dependency) Capable() bool { return d != nil && d.capable() }

// mayStart tells from the text alone whether d, or a package of its module that it leads to, names a call that serves or subscribes.
func (p *Program) mayStart(d *Dependency) bool { return p.anySibling(d, p.namesStart) }

// anySibling reports whether match holds for d, or for a package of its module that it leads to.
func (p *Program) anySibling(d *Dependency, match func(path string) bool) bool {
	queue := []string{d.Path}
	for i := 0; i < len(queue) && i < maxSiblings; i++ {
		if match(queue[i]) {
			return true
		}
		for _, path := range p.deps.Imports(queue[i]) {
			if strings.HasPrefix(path+"/", d.Module+"/") && !slices.Contains(queue, path) && p.Dependency(path) != nil && p.Dependency(path).Readable {
				queue = append(queue, path)
			}
		}
	}
	return false
}

// MayCall reports whether d's code may call a method of that name on a value of the package owner.
func (p *Program) MayCall(d *Dependency, owner, method string) bool {
	return remember(&p.calling, d.Path+" "+owner+" "+method, func() bool {
		return len(p.deps.Imports(d.Path)) == 0 || p.anySibling(d, func(path string) bool {
			return (path != owner || path == d.Path) && (p.deps.Mentions(path, "."+method+"(") || p.deps.Mentions(path, ".Call("))
		})
	})
}

func (p *Program) namesStart(path string) bool {
	return remember(&p.starting, path, func() bool {
		asked := map[string]bool{}
		for _, imported := range p.deps.Imports(path) {
			for _, entry := range remember(&p.described, imported, func() []known.Call { return p.Table.Describes(imported) }) {
				text, _, _ := strings.Cut("."+ir.BareName(entry.Pattern)+"(", "*")
				if EffectsOf(entry).Has(Starts) && !asked[text] {
					if asked[text] = true; p.deps.Mentions(path, text) {
						return true
					}
				}
			}
		}
		return false
	})
}

// Source returns a dependency's function or method, or nil if it has no body. The error names a module that cannot be had.
func (p *Program) Source(name string) (*ir.Func, error) {
	if p.DependencyOf(name) == nil {
		return nil, nil
	}
	return p.deps.Func(name)
}

// SourceType returns a dependency's named type, or nil.
func (p *Program) SourceType(name string) *ir.TypeDecl {
	if p.DependencyOf(name) == nil {
		return nil
	}
	decl, _ := p.deps.Type(name) // the functions of a module that cannot be had say so
	return decl
}

// SourceVar returns the function that gives a dependency's variable its first value, or nil.
func (p *Program) SourceVar(name string) (*ir.Func, error) { return p.deps.Var(name) }

// Inits returns a dependency's init functions.
func (p *Program) Inits(d *Dependency) []*ir.Func {
	inits, _ := p.deps.Inits(d.Path) // the functions of a module that cannot be had say so
	return inits
}

// Imported returns the readable dependencies that the user's packages import, in order of their paths.
func (p *Program) Imported() []*Dependency {
	p.importedOnce.Do(func() {
		for _, path := range slices.Sorted(maps.Keys(p.imports)) {
			if d := p.Dependency(path); d != nil && d.Readable {
				p.imported = append(p.imported, d)
			}
		}
	})
	return p.imported
}

// Plugins returns the dependencies that the user imports and that import d, whose init functions may fill its registries.
func (p *Program) Plugins(d *Dependency) []*Dependency {
	return remember(&p.plugins, d.Path, func() []*Dependency {
		return slices.DeleteFunc(slices.Clone(p.Imported()), func(other *Dependency) bool {
			return !slices.Contains(p.deps.Imports(other.Path), d.Path) || !p.deps.Mentions(other.Path, "func init()")
		})
	})
}

// Subscribing returns the dependencies that the user imports and that ask for signals as they are initialised.
func (p *Program) Subscribing() []*Dependency {
	p.subscribingOnce.Do(func() {
		for _, d := range p.Imported() {
			if slices.Contains(p.deps.Imports(d.Path), "os/signal") && slices.ContainsFunc(p.Inits(d), func(fn *ir.Func) bool { return p.Effects(fn).Has(Subscribes) }) {
				p.subscribing = append(p.subscribing, d)
			}
		}
	})
	return p.subscribing
}

// callee returns the dependency's function that a reference at pos leads to, if its effects are worth working out:
// where its package can serve or subscribe, or is the one that refers to it.
func (p *Program) callee(name string, pos finding.Position) *ir.Func {
	d := p.DependencyOf(name)
	if d == nil || !d.Readable || !d.Holds(pos) && !d.Capable() {
		return nil
	}
	fn, _ := p.deps.Func(name) // a run that gets to the call says that the module cannot be had
	return fn
}

// packageOfFile returns the import path of a file that is named "module@version/dir/file.go", or "".
func packageOfFile(file string) string {
	module, rest, ok := strings.Cut(file, "@")
	if !ok {
		return ""
	}
	_, rest, _ = strings.Cut(rest, "/")
	return path.Join(module, path.Dir(rest))
}

// IsStandard reports whether a full name is the standard library's.
func (p *Program) IsStandard(name string) bool {
	first, _, _ := strings.Cut(p.PackageOf(name), "/")
	return name != "" && !strings.Contains(first, ".") && !p.Owns(name)
}
