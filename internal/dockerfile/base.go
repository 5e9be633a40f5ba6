package dockerfile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A base is what is known of an image from its reference.
type base struct {
	// known is true if the image is known to have no entrypoint but the one below.
	known bool
	sh    shell.Dialect
	// tools is where sh and sleep are; bare means nowhere else.
	tools []string
	bare  bool
	empty bool
	// entrypoint is a runtime that takes CMD as its arguments.
	entrypoint string
	// server is what the image runs by itself, behind a script that ends in exec "$@".
	server     string
	stopSignal string
	workDir    string
	// notGo is true for another language's toolchain, or somebody else's server.
	notGo   bool
	name    string
	windows bool
}

var (
	debianImages = strings.Fields("debian ubuntu golang buildpack-deps")
	// Debian, unless the tag says otherwise.
	languageImages = strings.Fields("node python pypy ruby php perl rust gcc haskell elixir erlang swift dart eclipse-temurin maven gradle")
	serverImages   = map[string]string{
		"nginx": "nginx", "httpd": "httpd", "postgres": "postgres", "redis": "redis-server", "mariadb": "mariadbd", "mongo": "mongod",
		"memcached": "memcached", "rabbitmq": "rabbitmq-server", "haproxy": "haproxy", "tomcat": "catalina.sh", "wordpress": "apache2",
	}
	redHatImages = strings.Fields("fedora centos rockylinux almalinux amazonlinux oraclelinux amazoncorretto archlinux")
	debianTags   = strings.Fields("stretch buster bullseye bookworm trixie forky bionic focal jammy noble resolute debian ubuntu")
	usualTools   = []string{"/bin"}
)

func baseOf(reference string) base {
	repository, _, _ := strings.Cut(strings.ToLower(reference), "@")
	tag := ""
	if i := strings.LastIndex(repository, ":"); i > strings.LastIndex(repository, "/") {
		repository, tag = repository[:i], repository[i+1:]
	}
	owner, name := path.Split(repository)
	switch {
	case repository == "scratch":
		return base{known: true, bare: true, empty: true}
	case strings.HasSuffix(owner, "distroless/"):
		return distroless(name, tag)
	case strings.HasSuffix(owner, "chainguard/") && (name == "wolfi-base" || strings.HasSuffix(tag, "-dev")):
		return base{known: name == "wolfi-base", sh: shell.Ash, tools: usualTools}
	case strings.HasSuffix(owner, "chainguard/") && (name == "static" || name == "glibc-dynamic"):
		return base{known: true, bare: !strings.Contains(tag, "$")}
	case strings.Contains(repository, "windows") || strings.Contains(tag, "nanoserver") || strings.Contains(tag, "servercore"):
		return base{windows: true}
	case strings.Contains(repository, "redhat") && strings.HasPrefix(name, "ubi"), name == "ubi-micro", name == "ubi-minimal":
		return base{known: true, sh: shell.Bash, tools: usualTools}
	case strings.HasSuffix(owner, "dotnet/") && !strings.Contains(tag, "chiseled") && !strings.Contains(tag, "distroless"):
		return base{known: true, notGo: true, sh: shellOfTag(tag, shell.AnyShell)}
	case name == "nginx-unprivileged":
		return official("nginx", tag)
	case strings.HasPrefix(name, "haproxy-") && strings.HasSuffix(owner, "haproxytech/"):
		return official("haproxy", tag+name)
	case isOfficial(owner):
		return official(name, tag)
	}
	return base{sh: shellOfTag(tag, shell.AnyShell)}
}

// isOfficial reports whether the path before an image's name is Docker Hub's library, or a mirror of it.
func isOfficial(owner string) bool {
	return owner == "" || strings.HasSuffix(owner, "library/") || strings.HasSuffix(owner, "docker.io/") || owner == "mirror.gcr.io/"
}

func official(name, tag string) base {
	b := base{known: true, name: name, tools: usualTools, server: serverImages[name]}
	b.notGo = b.server != "" || slices.Contains(languageImages, name)
	switch {
	case name == "alpine" || name == "busybox":
		b.sh = shell.Ash
	case name == "debian" || name == "ubuntu":
		b.sh = shell.Dash
	case b.notGo || slices.Contains(debianImages, name):
		b.sh = shellOfTag(tag, shell.Dash)
	case slices.Contains(redHatImages, name):
		b.sh = shellOfTag(tag, shell.Bash)
	default:
		return base{sh: shellOfTag(tag, shell.AnyShell), known: name == "openjdk", notGo: name == "openjdk"}
	}
	switch {
	case name == "nginx", name == "php" && strings.Contains(tag, "fpm"):
		b.stopSignal = "SIGQUIT"
	case name == "httpd", name == "php" && strings.Contains(tag, "apache"):
		b.stopSignal = "SIGWINCH"
	case name == "haproxy":
		b.stopSignal = "SIGUSR1"
	case name == "postgres":
		b.stopSignal = "SIGINT"
	}
	if name == "php" && b.stopSignal != "" {
		b.server = "php-fpm"
		if strings.Contains(tag, "apache") {
			b.server = "apache2-foreground"
		}
	}
	return b
}

func shellOfTag(tag string, usual shell.Dialect) shell.Dialect {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(tag, part) })
	}
	switch {
	case has("alpine"):
		return shell.Ash
	case has(debianTags...), has("slim") && usual == shell.Dash:
		return shell.Dash
	case has("ubi", "oracle", "centos", "corretto", "graal"):
		return shell.Bash
	case has("$"):
		return shell.AnyShell
	}
	return usual
}

func distroless(name, tag string) base {
	b := base{known: true, bare: !strings.Contains(tag, "$")}
	for _, runtime := range []string{"node", "python", "java"} {
		if strings.HasPrefix(name, runtime) && !strings.HasPrefix(name, "java-base") {
			b.entrypoint, b.notGo = runtime, true
		}
	}
	if strings.Contains(tag, "nonroot") {
		b.workDir = "/home/nonroot"
	}
	if strings.Contains(tag, "debug") {
		b.sh, b.tools = shell.Ash, []string{"/busybox"}
		if b.entrypoint == "" {
			b.entrypoint = "/busybox/sh"
		}
	}
	return b
}

func newStage(reference string, from finding.Position) *stage {
	b := baseOf(reference)
	s := &stage{
		reference: reference, base: b, from: from, sh: b.sh, shell: []string{"/bin/sh", "-c"}, workDir: cmp.Or(b.workDir, "/"),
		env:  map[string]shell.Word{"PATH": {Text: defaultPath}},
		args: map[string]shell.Word{}, versions: map[string]string{},
		top: &layer{change: b},
	}
	switch {
	case b.windows:
		s.shell = []string{"cmd", "/S", "/C"}
	case b.name == "golang":
		s.workDir = "/go"
		s.env["GOPATH"] = shell.Word{Text: "/go"}
		s.env["PATH"] = shell.Word{Text: "/go/bin:/usr/local/go/bin:" + defaultPath}
	case slices.Contains(b.tools, "/busybox"):
		s.env["PATH"] = shell.Word{Text: defaultPath + ":/busybox"}
	}
	if b.stopSignal != "" {
		s.stopSignal = shell.Word{Text: b.stopSignal, Pos: from}
	}
	return s
}

// utilities are what a hook or a command would borrow from a distribution, and a bare image lacks.
var utilities = strings.Fields("sh bash dash ash busybox sleep env timeout kill pkill touch rm echo cat true curl wget")

func (b base) find(q *search, _ *layer, name string) file {
	dir, program := path.Dir(name), path.Base(name)
	switch {
	case q.forData && b.mayHold(name):
	case q.forData:
		return file{}
	case slices.Contains(b.tools, dir) && (program == "sh" || program == "sleep"):
		return file{certainty: sure, name: program}
	case b.empty, b.bare && !slices.Contains(b.tools, dir) && slices.Contains(utilities, program):
		return file{}
	}
	return file{certainty: possible, name: program, notGo: b.notGo}
}
