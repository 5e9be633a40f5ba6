//go:build unix

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

func gracelintIn(dir string) command {
	return command{label: "gracelint", program: gracelint, args: []string{"./..."}, dir: dir}
}

// linters returns gracelint, go vet and staticcheck, with their modules downloaded.
func (b *bench) linters(dir string, prepare func() ([]string, error)) ([]command, error) {
	commands := []command{
		gracelintIn(dir),
		{label: "go vet", program: goCommand, args: []string{"vet", "./..."}, dir: dir},
		{label: "staticcheck", program: staticcheck, args: []string{"./..."}, dir: dir},
	}
	for i := range commands {
		commands[i].prepare = prepare
	}
	// The first run of gracelint downloads what nested modules need.
	_, err := b.compare(0, 1, gracelintIn(dir))
	return commands, errors.Join(err, b.goIn(dir, "list", "-e", "-deps", "-test", "./..."))
}

// emptied returns a preparation that points each variable at an empty folder.
func (b *bench) emptied(variables ...string) func() ([]string, error) {
	return func() (env []string, err error) {
		for _, name := range variables {
			dir := filepath.Join(b.scratch, name)
			env, err = append(env, name+"="+dir), errors.Join(err, os.RemoveAll(dir))
		}
		return env, err
	}
}

// base sets gracelint against an earlier commit.
func (b *bench) base(folder string) ([]comparison, error) {
	earlier, err := b.earlier(b.commit)
	if err != nil {
		return nil, err
	}
	old := gracelintIn(folder)
	old.label, old.program = earlier.name, earlier
	results, err := b.compare(1, b.runs, gracelintIn(folder), old)
	return []comparison{{work: filepath.Base(folder), results: results}}, err
}

func (b *bench) cold(folder string) ([]comparison, error) {
	commands, err := b.linters(folder, b.emptied("GOCACHE"))
	if err != nil {
		return nil, err
	}
	// staticcheck would only compile the same packages once more.
	results, err := b.compare(0, 1, commands[:2]...)
	return []comparison{{work: filepath.Base(folder) + ", cold", results: results, target: 0.02}}, err
}

func (b *bench) warm(folder string) ([]comparison, error) {
	commands, err := b.linters(folder, nil)
	if err != nil {
		return nil, err
	}
	results, err := b.compare(1, b.runs, commands...)
	return []comparison{{work: filepath.Base(folder) + ", warm", results: results, target: 2}}, err
}

// edit adds a line to one file of a copy of the folder before each run.
func (b *bench) edit(folder string) ([]comparison, error) {
	dir, err := os.MkdirTemp(b.scratch, "edit-")
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(dir, os.DirFS(folder)); err != nil {
		return nil, err
	}
	file, err := b.fileToEdit(dir)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	commands, err := b.linters(dir, func() ([]string, error) {
		return nil, os.WriteFile(file, fmt.Appendf(nil, "%s\nvar _ = %d\n", text, time.Now().UnixNano()), 0o600)
	})
	if err != nil {
		return nil, err
	}
	results, err := b.compare(1, b.runs, commands...)
	return []comparison{{work: filepath.Base(folder) + ", after an edit", results: results, target: 1}}, err
}

// fileToEdit returns the first file of the package that has the most.
func (b *bench) fileToEdit(dir string) (string, error) {
	cmd := exec.CommandContext(b.ctx, "go", "list", "-e", "-f", `{{with .GoFiles}}{{len .}} {{$.Dir}}/{{index . 0}}{{end}}`, "./...")
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go list: %w", err)
	}
	most, chosen := 0, ""
	for line := range strings.Lines(string(out)) {
		count, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if n, _ := strconv.Atoi(count); n > most {
			most, chosen = n, file
		}
	}
	if chosen == "" {
		return "", fmt.Errorf("no Go file to edit: %w", fs.ErrNotExist)
	}
	return chosen, nil
}

// alone is for a repository that is too large to compile just for comparison.
func (b *bench) alone(folder string) ([]comparison, error) {
	results, err := b.compare(1, b.runs, gracelintIn(folder))
	return []comparison{{work: filepath.Base(folder), results: results}}, err
}

const (
	defaultLinters = "version: \"2\"\nrun: {allow-parallel-runners: true}\n"
	withPlugin     = defaultLinters + "linters: {enable: [gracelint], settings: {custom: {gracelint: {type: module}}}}\n"
)

func (b *bench) plugin(folder string) ([]comparison, error) {
	var commands []command
	for i, c := range []struct{ label, config string }{{"golangci-lint with the plugin", withPlugin}, {"golangci-lint", defaultLinters}} {
		config := filepath.Join(b.scratch, fmt.Sprintf("golangci-%d.yml", i))
		if err := os.WriteFile(config, []byte(c.config), 0o600); err != nil {
			return nil, err
		}
		commands = append(commands, command{
			label: c.label, program: golangci, args: []string{"run", "--config", config, "./..."}, dir: folder,
			prepare: b.emptied("GOLANGCI_LINT_CACHE"),
		})
	}
	results, err := b.compare(1, b.runs, commands...)
	return []comparison{{work: filepath.Base(folder) + ", empty lint cache", results: results, target: 1.15}}, err
}

func (b *bench) scale(string) ([]comparison, error) {
	var comparisons []comparison
	for _, g := range generators {
		var commands []command
		for _, n := range []int{10 * b.size, b.size} {
			dir, err := g.write(b.scratch, n)
			if err != nil {
				return nil, err
			}
			c := gracelintIn(dir)
			c.label, c.args = fmt.Sprintf("gracelint, %d", n), slices.Concat(g.flags, c.args)
			commands = append(commands, c)
		}
		results, err := b.compare(1, b.runs, commands...)
		if err != nil {
			return nil, err
		}
		comparisons = append(comparisons, comparison{work: "ten times the " + g.name, results: results, target: 12, ofMemoryToo: true})
	}
	return comparisons, nil
}

func (b *bench) manifests(string) ([]comparison, error) {
	dir, err := workloads.write(b.scratch, 100)
	if err != nil {
		return nil, err
	}
	results, err := b.compare(1, b.runs, gracelintIn(dir), command{label: "kube-linter", program: kubeLinter, args: []string{"lint", "."}, dir: dir})
	return []comparison{{work: "100 workloads, no Go", results: results, target: 1}}, err
}
