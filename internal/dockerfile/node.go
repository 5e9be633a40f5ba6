package dockerfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/shell"
)

// A nodePackage is a package.json.
type nodePackage struct {
	Scripts        map[string]string `json:"scripts"`
	PackageManager string            `json:"packageManager"`

	known bool
	// berry is true if Yarn 2 or later has its settings beside it.
	berry bool
}

func (f *follower) readPackage(p process) nodePackage {
	var pkg nodePackage
	found := f.lookUp(path.Join(p.dir, "package.json"), p)
	if !found.inRepo && f.file != nil { // it may come by a way that is not followed
		found = (&buildContext{fsys: f.fsys, folders: []string{path.Dir(f.File)}}).find(&search{}, nil, "package.json")
	}
	if !found.inRepo {
		return pkg
	}
	data, err := readFile(f.fsys, found.repo)
	if err == nil && f.budget.Spend(len(data)/8) {
		pkg.known = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &pkg) == nil
	}
	_, err = readFile(f.fsys, path.Join(path.Dir(found.repo), ".yarnrc.yml"))
	pkg.berry = err == nil
	return pkg
}

// version returns the major version of a package manager, or "" if nothing pins it.
func (f *follower) version(manager string, pkg nodePackage) string {
	if pinned, ok := strings.CutPrefix(pkg.PackageManager, manager+"@"); ok {
		major, _, _ := strings.Cut(pinned, ".")
		return major
	}
	if manager == "yarn" && pkg.berry {
		return "2"
	}
	if manager == "yarn" && (pkg.known || f.base.name == "node") {
		return cmp.Or(f.versions[manager], "1") // what the node image and Corepack bring
	}
	return f.versions[manager]
}

// managerCommands are the package managers' own commands that start no service.
var managerCommands = strings.Fields("install i ci add audit publish pack version view outdated update prune link rebuild cache config login")

// runPackageManager follows npm, npx, Yarn and pnpm, which run a script of package.json with sh -c.
func (f *follower) runPackageManager(p process) outcome {
	const valueFlags = "--prefix --cwd -C --dir -w --workspace --filter -F -p --package --loglevel"
	manager, flags := p.argv[0].Base(), options{}
	args := flags.parse(p.argv[1:], valueFlags)
	verb := ""
	if len(args) > 0 && manager != "npx" && slices.Contains([]string{"run", "run-script", "exec", "dlx", "workspace"}, args[0].Text) {
		verb, args = args[0].Text, flags.parse(args[1:], valueFlags)
	}
	if verb == "workspace" && len(args) > 1 {
		flags["-w"], args = args[:1], args[1:]
	}
	if len(args) == 0 || verb == "" && manager != "npx" && slices.Contains(managerCommands, args[0].Text) {
		return outcome{process: p, purpose: shell.Task, notGo: true}
	}
	script, extra := args[0], flags.parse(args[1:], valueFlags)
	child := p
	child.stop.Child = true
	if dir := flags.values("--prefix", "--cwd", "-C", "--dir"); len(dir) > 0 {
		child.dir = shell.Resolve(p.dir, dir[0].Text)
	}
	pkg := f.readPackage(child)
	code, isScript := pkg.Scripts[script.Text]
	if flags.has("-w", "--workspace", "--filter", "-F") {
		isScript = false
	}
	end := outcome{process: p, purpose: purposeOf(args, true), blocked: f.sh == shell.Dash}
	switch {
	case manager == "npx" || verb == "exec" || verb == "dlx":
		end = f.follow(child.with(args))
		end.blocked = f.sh == shell.Dash
	case isScript && end.purpose.Serves():
		// package.json takes no comments, so what is found in it is reported at the command.
		source := shell.Word{Text: strings.Join(append([]string{code}, texts(extra)...), " "), Pos: f.placeOf(p.argv[0])}
		f.sources[source] = shell.Loose(source.Text, source.Pos)
		named := end.purpose
		if end = f.follow(impliedShell(child, source, nil)); end.purpose == shell.Program {
			end.purpose = named
		}
	}
	end.notGo = end.notGo || len(end.via) == 0
	return f.judgeManager(p, end, f.version(manager, pkg))
}

func (f *follower) judgeManager(p process, end outcome, version string) outcome {
	const help = `start the program itself, as in CMD ["node", "server.js"]`
	const lastPlainPnpm = 10 // later ones were seen to stop the service well
	manager := p.argv[0].Base()
	major, err := strconv.Atoi(version)
	switch {
	case manager == "yarn" && (version == "1" || version == "classic"):
		return f.dropsAs("Yarn 1", p, end, CutShort, "exits on %s without waiting for the service", help)
	case end.blocked && (manager == "npm" || manager == "npx" || manager == "pnpm" && err == nil && major <= lastPlainPnpm):
		if manager == "npx" {
			return f.drops(p, end, CutShort, "sends %s only to the shell that it starts, not to the service", help)
		}
		return f.drops(p, end, CutShort, "sends %s only to the shell that it starts, not to the service", help+", or begin the package's script with exec")
	case end.blocked:
		end.delivery = DeliveryUnknown
	}
	end.through(manager, f.placeOf(p.argv[0]))
	return end
}
