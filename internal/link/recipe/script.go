package recipe

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/gobuild"
	"github.com/gracelint/gracelint/internal/shell"
)

// root stands for the repository's root in the paths that commands see.
const root = "/\uFFFCroot"

// inRepo returns a path, seen from a folder under root, as a path of the repository. It is empty if it lies outside.
func inRepo(dir, name string) string {
	if rest, ok := strings.CutPrefix(shell.Resolve(dir, name)+"/", root+"/"); ok {
		return path.Clean("./" + rest)
	}
	return ""
}

// A step is shell code that a build runs.
type step struct {
	tool Tool
	pos  finding.Position
	// dir is where it starts, under root.
	dir string
	env map[string]string
	// source leads to the lines of the code. If it is nil, all of it is at pos.
	source *shell.Source
	// depth counts the runs of make that led here.
	depth int
	// closed is true if a variable that env lacks is known to be unset, as in a Dockerfile.
	closed bool
}

var (
	// mayBuild matches the code that is worth following.
	mayBuild = regexp.MustCompile(`\b(build|bud|install|publish|executor|buildctl|make|submit|tag|set image|sed)\b`)
	// buildsSomething is the same for a script, of which a repository has many that do other things.
	buildsSomething = regexp.MustCompile(`(?i)(docker|podman|buildx|buildah|nerdctl|\bko|\bgo)\w*[}"]*\s+(build|bud)\b|kaniko`)
	shellVariable   = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)(:?[-=+])?`)
)

func (b *Book) readScript(file string, data []byte) error {
	if !buildsSomething.Match(data) {
		return nil
	}
	// A build script is run from the root, unless it lies beside a Dockerfile and never names that folder.
	dir, own := b.checkout(), path.Dir(file)
	if b.exists(path.Join(own, "Dockerfile")) && !strings.Contains(string(data), path.Base(own)+"/") {
		dir = path.Join(root, own)
	}
	b.run(step{tool: Script, pos: finding.Position{File: file}, dir: dir, source: shell.NewDocument(file, data).Source()}, string(data))
	return nil
}

// run takes the builds from shell code. Code that does not parse is passed
// over: its placeholders may well be the cause.
func (b *Book) run(s step, code string) {
	if !mayBuild.MatchString(code) || !b.budget.Spend(len(code)/8) {
		return
	}
	code = strings.ReplaceAll(code, "$(git rev-parse --show-toplevel)", b.checkout())
	if s.source == nil || s.source.Text != code {
		s.source = shell.Loose(code, finding.Position{File: s.pos.File, Line: max(s.pos.Line, 1), Column: s.pos.Column})
	}
	script := shell.Script{
		Source: s.source, Dialect: shell.Bash, Name: shell.Word{Text: path.Join(root, s.pos.File)},
		Env: environment(code, s.env), Dir: s.dir, Budget: b.budget, System: shell.NoSystem{},
	}
	commands, _ := script.AllCommands() // those before an error still count
	for _, c := range commands {
		here := s
		here.pos, here.dir = c.Pos, c.Dir
		if len(c.Exports) > 0 && b.budget.Spend(len(s.env)) {
			here.env = maps.Collect(maps.All(s.env))
			for name, w := range c.Exports {
				here.env[name] = w.Text
			}
		}
		words := make([]string, len(c.Args))
		for i, w := range c.Args {
			words[i] = w.Text
		}
		b.command(here, words)
	}
}

// environment returns the variables that code uses. One with no value is taken to be set
// by whoever runs the build, unless the code has a default for it.
func environment(code string, given map[string]string) map[string]shell.Word {
	env, optional := map[string]shell.Word{}, map[string]bool{}
	uses := shellVariable.FindAllStringSubmatch(code, -1)
	for _, use := range uses {
		optional[use[1]] = optional[use[1]] || use[2] != ""
	}
	for _, use := range uses {
		if value, ok := given[use[1]]; ok {
			env[use[1]] = shell.Word{Text: value, Unknown: gobuild.IsOpen(value)}
		} else if !optional[use[1]] {
			env[use[1]] = shell.Word{Text: "${" + use[1] + "}", Unknown: true}
		}
	}
	return env
}

// command takes what one command builds.
func (b *Book) command(s step, words []string) {
	for len(words) > 1 && (slices.Contains([]string{"env", "sudo", "time"}, words[0]) || strings.Contains(words[0], "=")) {
		if name, value, ok := strings.Cut(words[0], "="); ok && b.budget.Spend(len(s.env)) {
			s.env = maps.Collect(maps.All(s.env))
			s.env[name] = value
		}
		words = words[1:]
	}
	// A variable with no value may stand before the tool, or be named after it.
	for len(words) > 1 && gobuild.IsOpen(words[0]) && toolOf(words[0]) == "" && toolOf(words[1]) != "" {
		words = words[1:]
	}
	args := words[1:]
	verb := slices.IndexFunc(args, func(arg string) bool { return arg == "build" || arg == "bud" || arg == "submit" })
	switch tool := toolOf(words[0]); {
	case tool == "go":
		b.goBuild(s, args)
	case tool == "ko":
		b.koBuild(s, args)
	case tool == "make":
		b.callMake(s, args)
	case tool == "sed":
		b.sedRenames(args)
	case tool == "kaniko":
		b.dockerBuild(s, args, ".")
	case len(args) > 3 && slices.Equal(args[:3], []string{"edit", "set", "image"}):
		for _, arg := range args[3:] {
			if word, image, ok := strings.Cut(arg, "="); ok {
				b.renames = append(b.renames, rename{image, word})
			}
		}
	case tool == "docker" && len(args) == 3 && args[0] == "tag":
		b.renames = append(b.renames, rename{args[1], openReference.ReplaceAllLiteralString(args[2], Placeholder)})
	case tool == "docker" && verb >= 0 && verb <= 2 && args[0] != "compose" && args[0] != "run" && args[0] != "exec":
		b.dockerBuild(s, args[verb+1:], "")
	case gobuild.IsOpen(words[0]) && verb >= 0 && verb <= 1 && (slices.Contains(args, "-t") || slices.Contains(args, "--tag")):
		b.dockerBuild(s, args[verb+1:], "")
	}
}

// toolOf returns the kind of build tool that a command's first word names, or "".
func toolOf(word string) string {
	name := strings.ToLower(strings.Trim(path.Base(word), "${}"))
	switch name {
	case "go", "xx-go":
		return "go"
	case "ko", "sed":
		return name
	case "make", "gmake":
		return "make"
	case "executor":
		return "kaniko"
	case "docker", "podman", "nerdctl", "buildah", "buildx", "depot", "buildctl", "buildctl-daemonless.sh", "gcloud", "az":
		return "docker"
	}
	return ""
}

func (b *Book) goBuild(s step, args []string) {
	c, ok := gobuild.Parse(args, func(name string) string { return s.env[name] }, s.pos)
	dir := inRepo(s.dir, c.Dir)
	if goos := s.env["GOOS"]; !ok || c.Verb == "run" || c.Verb == "get" || dir == "" || goos == "windows" || goos == "darwin" {
		return
	}
	for _, target := range c.Targets {
		binary := Binary{Package: Package{Dir: dir, Spec: target}, Build: c.Build, Tool: s.tool, Pos: s.pos}
		if path.IsAbs(target) {
			binary.Package = Package{Dir: ".", Spec: cmp.Or(inRepo(s.dir, target), Placeholder)}
		}
		if c.Output != "" && !strings.HasSuffix(c.Output, "/") && path.Base(c.Output) != "." && len(c.Targets) == 1 {
			binary.Name = openReference.ReplaceAllLiteralString(path.Base(c.Output), Placeholder)
		}
		b.Binaries = append(b.Binaries, binary)
	}
}

// koBuild takes ko build with --bare or --base-import-paths. With neither, ko adds a hash to the name.
func (b *Book) koBuild(s step, args []string) {
	has := func(flags ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(flags, arg) })
	}
	dir := inRepo(s.dir, ".")
	if dir == "" || !has("build", "publish") || !has("--bare", "-B", "--base-import-paths") {
		return
	}
	specs := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return strings.HasPrefix(arg, "-") || !strings.HasPrefix(arg, ".") && (!strings.Contains(arg, "/") || strings.HasPrefix(arg, "linux/"))
	})
	if len(specs) == 0 {
		specs = []string{"."}
	}
	for _, spec := range specs {
		image := Image{Tool: s.tool, Pos: s.pos, Package: Package{Dir: dir, Spec: strings.TrimPrefix(spec, "ko://")}}
		name := cmp.Or(s.env["KO_DOCKER_REPO"], Placeholder)
		if !has("--bare") {
			name += "/" + path.Base(path.Join(b.project, image.Package.Folder()))
		}
		b.addImage(image, name)
	}
}

// placeholderWord matches what a manifest has where sed is to put an image: IMAGE, __IMAGE__ or ${IMAGE}.
var placeholderWord = regexp.MustCompile(`^[\w${}<>%@:./-]{3,}$`)

func (b *Book) sedRenames(args []string) {
	for _, arg := range args {
		for expression := range strings.SplitSeq(arg, ";") {
			if expression = strings.TrimSpace(expression); len(expression) < 2 || expression[0] != 's' {
				continue
			}
			if parts := strings.Split(expression[2:], expression[1:2]); len(parts) == 3 {
				word := strings.TrimPrefix(strings.ReplaceAll(parts[0], `\`, ""), "image: ")
				if placeholderWord.MatchString(word) {
					b.renames = append(b.renames, rename{strings.TrimPrefix(parts[1], "image: "), word})
				}
			}
		}
	}
}

// dockerBuild takes the arguments of docker build, or of a tool with the same flags.
func (b *Book) dockerBuild(s step, args []string, context string) {
	image := Image{Tool: s.tool, Pos: s.pos}
	if context != "" {
		image.Context = inRepo(s.dir, context)
	}
	names := image.takeDockerFlags(s.dir, args)
	for i, arg := range args {
		// --build-arg NAME takes the value from the environment.
		if i > 0 && args[i-1] == "--build-arg" && !strings.Contains(arg, "=") {
			image.setArg(arg, s.env[arg])
		}
	}
	if image.Dockerfile != "" {
		b.addImage(image, names...)
	}
}

// takeDockerFlags applies the arguments of a docker build that runs in dir, under root,
// and returns the names that they give the image.
func (image *Image) takeDockerFlags(dir string, args []string) (names []string) {
	var file, fileDir string
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		if !strings.HasPrefix(flag, "-") {
			// The context is the one argument that is a path, and not a flag's value.
			isPath := flag == "." || flag == ".." || strings.HasPrefix(flag, "./") || strings.HasPrefix(flag, root)
			if !joined && !gobuild.IsOpen(flag) && (isPath || image.Context == "" && (i == len(args)-1 || i == 0)) {
				image.Context = inRepo(dir, flag)
			}
			continue
		}
		if !joined && slices.Contains(dockerValueFlags, flag) && i+1 < len(args) {
			i++
			value = args[i]
		}
		key, text, _ := strings.Cut(value, "=")
		switch {
		case flag == "-t", flag == "--tag", flag == "-d", flag == "--destination", flag == "--image", flag == "--manifest":
			names = append(names, value)
		case flag == "-o", flag == "--output":
			if _, name, ok := strings.Cut(value, "name="); ok {
				name, _, _ = strings.Cut(name, ",")
				names = append(names, name)
			}
		case flag == "-f", flag == "--file", flag == "--dockerfile":
			file = value
		case flag == "-c", flag == "--context":
			image.Context = inRepo(dir, strings.TrimPrefix(value, "dir://"))
		case flag == "--target":
			image.Target = value
		case flag == "--build-arg":
			image.setArg(key, text)
		case flag == "--local" && key == "context":
			image.Context = inRepo(dir, text)
		case flag == "--local" && key == "dockerfile":
			fileDir = text
		case flag == "--opt" && key == "filename":
			file = text
		case flag == "--opt" && key == "target":
			image.Target = text
		case flag == "--opt" && strings.HasPrefix(key, "build-arg:"):
			image.setArg(strings.TrimPrefix(key, "build-arg:"), text)
		}
	}
	if file != "" || fileDir != "" {
		image.Dockerfile = inRepo(shell.Resolve(dir, fileDir), cmp.Or(file, "Dockerfile"))
	} else if image.Dockerfile == "" && image.Context != "" {
		image.Dockerfile = path.Join(image.Context, "Dockerfile")
	}
	return names
}

// dockerValueFlags take the next argument, in docker, kaniko, buildah or buildctl.
var dockerValueFlags = strings.Fields(`-t --tag -f --file --target --build-arg --platform --label --secret --ssh --network --progress
	--cache-from --cache-to -o --output --builder --build-context --annotation --iidfile --metadata-file --add-host
	-c --context --dockerfile -d --destination --cache-repo --digest-file --image --registry --manifest --local --opt --frontend`)
