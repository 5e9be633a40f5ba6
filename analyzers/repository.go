package analyzers

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gracelint/gracelint/internal/gocheck"
	"github.com/gracelint/gracelint/internal/load"
	"github.com/gracelint/gracelint/internal/repo"
)

// A repository stays open for as long as the driver runs.
type repository struct {
	fsys   *repo.FS
	loader *load.Loader

	modules    cache[load.Target]
	inPrograms cache[map[string]bool]
	code       cache[*code]
}

// code is what has been loaded of a module.
type code struct {
	*gocheck.Codebase
	deps   *load.Dependencies
	byDir  map[string]*gocheck.Package
	result *load.Result
}

// A cache computes the value of each key once. Its zero value is empty.
type cache[T any] struct{ values sync.Map }

func (c *cache[T]) get(key string, compute func() (T, error)) (T, error) {
	value, _ := c.values.LoadOrStore(key, sync.OnceValues(compute))
	return value.(func() (T, error))()
}

func (c *checker) open(root string) (*repository, error) {
	return c.repositories.get(root, func() (*repository, error) {
		fsys, err := repo.Open(root)
		if err != nil {
			return nil, err
		}
		return &repository{fsys: fsys, loader: load.New(load.Config{Root: fsys.Dir(), FS: fsys})}, nil
	})
}

// module returns all the packages of the module or workspace that a go.mod or go.work file heads.
func (r *repository) module(ctx context.Context, file string) (load.Target, error) {
	return r.modules.get(file, func() (load.Target, error) {
		var files []string
		top := path.Dir(file)
		err := fs.WalkDir(r.fsys, top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // a package that is imported from there is reported when it is loaded
			case !entry.IsDir():
				files = append(files, name)
			case name != top && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || name == path.Join(top, "vendor")):
				return fs.SkipDir
			}
			return nil
		})
		targets := r.loader.Plan(ctx, files, nil)
		if i := slices.IndexFunc(targets, func(t load.Target) bool { return t.File == file }); i >= 0 {
			return targets[i], err
		}
		return load.Target{File: file}, err
	})
}

// targetOf returns what to load for a package, or nothing if it is judged as part of a program.
func (c *checker) targetOf(ctx context.Context, u *unit, isMain, isFileList bool) (target load.Target, wanted bool, err error) {
	targets := u.loader.Plan(ctx, nil, u.names())
	if len(targets) == 0 {
		return target, false, fmt.Errorf("%s has no Go file that the gracelint command would read", u.dir)
	}
	target = targets[0]
	if target.Build = u.build; isFileList || target.File == "" {
		target.Files = u.names()
		return target, true, nil
	}
	if isMain && !c.wholeModules {
		return target, true, nil
	}
	whole, err := u.module(ctx, target.File)
	if err != nil {
		return target, false, err
	}
	if whole.Build = u.build; !isMain {
		inPrograms, err := u.inPrograms.get(keyOf(whole), func() (map[string]bool, error) { return u.loader.InPrograms(ctx, whole) })
		if err != nil || inPrograms[u.dir] {
			return target, false, err
		}
	}
	if c.wholeModules && slices.Contains(whole.Dirs, u.dir) {
		return whole, true, nil
	}
	return target, true, nil
}

func keyOf(t load.Target) string { return fmt.Sprintf("%q %q %q %q", t.File, t.Dirs, t.Files, t.Build) }

func (c *checker) load(ctx context.Context, r *repository, target load.Target) (*code, error) {
	return r.code.get(keyOf(target), func() (*code, error) {
		var mu sync.Mutex
		var packages []*gocheck.Package
		loaded := &code{byDir: map[string]*gocheck.Package{}}
		result, err := r.loader.Load(ctx, target, func(p *load.Package) {
			lowered := gocheck.Lower(p.Source())
			mu.Lock()
			defer mu.Unlock()
			packages, loaded.byDir[p.Dir] = append(packages, lowered), lowered
		})
		if err != nil {
			return nil, err
		}
		if loaded.deps, err = r.loader.Dependencies(ctx, target); err != nil {
			return nil, err
		}
		var libraries []gocheck.Library
		for _, library := range c.settings.Libraries {
			libraries = append(libraries, library.entry())
		}
		loaded.Codebase, loaded.result = gocheck.NewCodebase(packages, loaded.deps, libraries), result
		return loaded, nil
	})
}
