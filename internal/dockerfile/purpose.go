package dockerfile

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/shell"
)

type wordSet map[string]bool

func setOf(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// What commands are for is told by their names. A name in none of these lists may be a service.
var (
	chores = setOf(`echo printf cat ls cp mv rm rmdir ln mkdir mktemp mkfifo mknod touch chmod chown chgrp install stat du df sync
		sed awk gawk grep egrep fgrep cut tr sort uniq head tail tee wc find diff cmp xxd od base64 basename dirname realpath readlink
		date id whoami hostname uname which type printenv expr seq tput clear pwd true false test sleep usleep kill pkill killall pgrep pidof ps
		tar gzip gunzip zip unzip xz bzip2 zstd md5sum sha1sum sha256sum jq yq envsubst gomplate logger ts rotatelogs multilog svlogd
		pino-pretty bunyan curl wget ping dig nslookup getent ip ifconfig route iptables ip6tables sysctl modprobe mount umount dd
		useradd usermod userdel groupadd groupmod adduser addgroup deluser passwd chpasswd htpasswd setcap setfacl crontab ldconfig
		openssl keytool ssh-keygen ssh-keyscan ssh-add update-ca-certificates service systemctl rc-service pg_ctl pg_ctlcluster
		pg_isready mysqladmin dos2unix inotifywait`)
	tasks = setOf(`gofmt golangci-lint staticcheck govulncheck gotestsum ginkgo goreleaser protoc buf swag sqlc mockgen
		cmake ninja meson gcc g++ cc clang rustc javac ant bazel sbt dpkg dpkg-buildpackage debuild rpmbuild lintian abuild
		apt apt-get apk yum dnf pip pip3 gem composer git svn rsync scp ssh
		pytest py.test unittest tox nox nosetests coverage flake8 ruff mypy pylint black isort sphinx-build twine
		jest mocha vitest karma cypress playwright eslint prettier tsc rspec rubocop cucumber phpunit behat bats shellcheck hadolint newman k6 ab wrk hey vegeta siege
		alembic flyway liquibase goose dbmate atlas sql-migrate prisma knex sequelize sequelize-cli typeorm
		psql pg_dump pg_dumpall pg_restore pgbench createdb createuser mysql mariadb mysqldump mongo mongosh mongodump mongorestore mongoimport
		redis-cli cqlsh sqlite3 sqlcmd clickhouse-client influx etcdctl rabbitmqctl rabbitmqadmin rpk kafka-topics kafka-configs kafka-acls
		aws awslocal az gcloud gsutil mc s3cmd kubectl helm kustomize terraform tofu pulumi ansible ansible-playbook docker gh certbot restic
		vault consul nomad cockroach
		pandoc pdflatex latexmk doxygen wait-for-it wait-for`)
	// Programs for a developer's machine, which rebuild and restart the code as it is edited.
	reloaders = setOf("air CompileDaemon reflex fresh realize modd gow watchexec entr watchmedo dlv watch")
	// Build tools run a service only when they are told to.
	buildTools = setOf("go make mvn mvnw gradle gradlew cargo mix rake just task mage lein stack cabal")
	// For an interpreter, the script's name says more than its own.
	interpreters = setOf("node nodejs deno bun tsx ts-node python pypy ruby php perl java dotnet Rscript lua julia")
	servers      = setOf(`gunicorn uvicorn hypercorn daphne uwsgi granian waitress-serve celery streamlit locust puma unicorn sidekiq
		nginx httpd apache2 apache2-foreground apachectl apache2ctl php-fpm haproxy envoy postgres mysqld mariadbd mongod redis-server
		memcached rabbitmq-server catalina.sh supervisord runsvdir sshd pm2-runtime`)

	taskWords = setOf(`migrate migration migrations migrator seed seeds seeder test tests testing e2e spec lint vet fmt format check verify validate
		build compile package install setup init initdb bootstrap provision configure generate gen codegen collectstatic
		backup restore dump cleanup clean upgrade deploy publish release bench benchmark help usage version createsuperuser loaddata
		create drop reset populate import download perf`)
	serverWords = setOf(`serve server runserver start daemon listen worker consume consumer api web gateway proxy agent service svc
		controller operator exporter bootrun`)
	testWords    = setOf("test tests runtests e2e lint smoke bench benchmark")
	toolingWords = setOf("test tests testing e2e integration ci lint linter builder tools toolbox packaging docs codegen fuzz bench benchmark benchmarks")

	versionSuffix = regexp.MustCompile(`[0-9.]+$`)
	separators    = regexp.MustCompile(`[-_.:]+`)
)

func withoutVersion(name string) string { return versionSuffix.ReplaceAllString(name, "") }

// isOtherRuntime reports whether a program is clearly not written in Go.
func isOtherRuntime(name string) bool {
	return interpreters[withoutVersion(name)] || servers[withoutVersion(name)] || servers[name]
}

// isWellKnown reports whether a command is likelier to come with the base image than from the repository.
func isWellKnown(name string) bool {
	_, isShell := dialects[name]
	_, isLauncher := launchers[name]
	return isShell || isLauncher || chores[name] || buildTools[name] || packageRunners[name] || isOtherRuntime(name) ||
		name == "su" || name == "runuser" || name == "nc" || path.Ext(name) == ".sh"
}

// IsOtherLanguage reports whether a command is clearly not that of a Go program.
func IsOtherLanguage(command string) bool {
	name := path.Base(command)
	return isOtherRuntime(name) || packageRunners[name] || slices.Contains([]string{".py", ".js", ".mjs", ".rb", ".php", ".jar", ".dll"}, path.Ext(name))
}

var packageRunners = setOf("bundle rails npm npx yarn pnpm poetry pipenv uv flask mix -jar")

// purposeOf tells what a command is for. The name of the repository's own
// program is not taken for that of a well-known tool.
func purposeOf(argv []shell.Word, own bool) shell.Purpose {
	name, args := argv[0].Base(), texts(argv[1:])
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(args, w) })
	}
	switch {
	case has("--version", "--help"):
		return shell.Task
	case argv[0].Text == "/init" || argv[0].Text == "/sbin/init": // s6 or systemd
		return shell.Server
	case own:
	case keepsAlive(name, args):
		return shell.Idle
	case chores[name], (name == "nc" || name == "netcat") && !strings.Contains(strings.Join(args, " "), "-l"),
		name == "cron", name == "crond":
		return shell.Chore
	case has("--daemonize", "--daemon", "--background") && !has("no", "--no-detach"), has("-D") && name != "sshd" && len(args) == 1,
		name == "dbus-daemon", name == "nginx" && len(args) == 0:
		return shell.Program // it may put itself in the background, and so be only a helper
	case reloaders[name]:
		return shell.Idle
	case tasks[strings.TrimSuffix(name, ".sh")] && purposeOfVerb(args) != shell.Server && !has("--daemon"):
		return shell.Task
	case buildTools[name]:
		if slices.ContainsFunc(args, isRunGoal) {
			return shell.Program
		}
		return shell.Task
	case interpreters[withoutVersion(name)]:
		return purposeOfScript(argv[1:])
	}
	if purpose := purposeOfVerb(args); purpose != shell.Program {
		return purpose
	}
	if len(args) == 1 && strings.HasPrefix(args[0], "-") && taskWords[strings.TrimLeft(args[0], "-")] {
		return shell.Task
	}
	if servers[name] || servers[withoutVersion(name)] {
		return shell.Server
	}
	if purpose := purposeOfName(name); purpose != shell.Program {
		return purpose
	}
	if slices.ContainsFunc(args, isListenFlag) {
		return shell.Server
	}
	return shell.Program
}

// purposeOfVerb reads a subcommand, as in app migrate.
func purposeOfVerb(args []string) shell.Purpose {
	if len(args) == 0 || strings.Contains(args[0], "/") || strings.HasPrefix(args[0], "-") {
		return shell.Program
	}
	return purposeOfName(args[0])
}

// isTaskByName reports whether nothing but its own name, or a lone flag, makes a command look like a task.
func isTaskByName(argv []shell.Word) bool {
	name, args := argv[0].Base(), texts(argv[1:])
	return path.Ext(name) == "" && !tasks[name] && !buildTools[name] && !interpreters[withoutVersion(name)] &&
		purposeOfVerb(args) == shell.Program && !slices.Contains(args, "--help") && !slices.Contains(args, "--version")
}

func isRunGoal(goal string) bool {
	words := separators.Split(strings.ToLower(goal), -1)
	if goal == "" || goal[0] == '-' || slices.ContainsFunc(words, func(w string) bool { return taskWords[w] }) {
		return false
	}
	return slices.ContainsFunc(words, func(w string) bool {
		return w == "run" || w == "serve" || w == "server" || w == "start" || w == "bootrun"
	})
}

func isListenFlag(arg string) bool {
	flag, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return strings.HasPrefix(arg, "-") && (flag == "listen" || flag == "bind" || flag == "listen-address" || flag == "http")
}

// keepsAlive reports whether a command does nothing, for a long time.
func keepsAlive(name string, args []string) bool {
	const longSleep = 600 // seconds
	switch name {
	case "tail":
		return slices.ContainsFunc(args, func(a string) bool {
			return strings.HasPrefix(a, "--follow") || strings.HasPrefix(a, "-") && !strings.HasPrefix(a, "--") && strings.ContainsAny(a, "fF")
		})
	case "sleep":
		seconds, ok := sleepSeconds(args)
		return ok && seconds >= longSleep
	}
	// A cron daemon does not wait for its jobs, so it gains nothing from the signal.
	return name == "pause" || (name == "cron" || name == "crond") && (slices.Contains(args, "-f") || slices.Contains(args, "-n"))
}

// purposeOfScript looks at what an interpreter is given.
func purposeOfScript(args []shell.Word) shell.Purpose {
	if len(args) == 0 {
		return shell.Idle // its prompt
	}
	flags := options{}
	args = flags.parse(args, "-cp -classpath --class-path -r --require -d -W -X -c -e --import --loader")
	if len(args) > 1 && (args[0].Text == "run" || args[0].Text == "task") {
		args = flags.parse(args[1:], "")
	}
	switch {
	case flags.has("-S"): // PHP's own server
		return shell.Server
	case len(args) == 0 && flags.has("-c", "-e", "-r", "-v", "-V", "-version"):
		return shell.Task
	case len(args) == 0, args[0].Text == "build" && len(args) == 1: // node build runs the folder of that name
		return shell.Program
	}
	return purposeOf(args, !flags.has("-m"))
}

// purposeOfName reads a name such as api-server, db:migrate or run_tests.sh.
func purposeOfName(name string) shell.Purpose {
	name = strings.ToLower(name)
	switch path.Ext(name) {
	case ".sh", ".py", ".js", ".mjs", ".ts", ".rb", ".php", ".go", ".jar", ".dll":
		name = strings.TrimSuffix(name, path.Ext(name))
	case ".yaml", ".yml", ".json", ".toml", ".conf", ".ini":
		return shell.Program
	}
	words := separators.Split(strings.Trim(name, "-"), -1)
	first, last := words[0], words[len(words)-1]
	switch {
	case serverWords[last]:
		return shell.Server
	case slices.Contains(words, "and"): // migrate-and-run
		return shell.Program
	case taskWords[last] || taskWords[first]:
		return shell.Task
	case serverWords[first]:
		return shell.Server
	}
	return shell.Program
}

func isNamedForTests(script string) bool {
	return slices.ContainsFunc(separators.Split(strings.ToLower(script), -1), func(word string) bool { return testWords[word] })
}

// isTooling reports whether the Dockerfile's name or place says that it ships no service.
func (im *Image) isTooling() bool {
	if im.file == nil {
		return false
	}
	dir, name := path.Split(im.File)
	for _, action := range []string{"action.yml", "action.yaml"} {
		if _, err := fs.Stat(im.fsys, dir+action); err == nil {
			return true
		}
	}
	words := separators.Split(strings.ToLower(name), -1)
	return slices.Contains(words, "build") || slices.ContainsFunc(append(words, separators.Split(strings.ToLower(path.Base(dir)), -1)...),
		func(w string) bool {
			return toolingWords[w] && (w != "packaging" && w != "ci" || slices.Contains(words, w))
		})
}
