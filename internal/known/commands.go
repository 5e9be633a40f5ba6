package known

import (
	"path"
	"slices"
	"strings"
)

var (
	// serverCommands run until they are told to stop.
	serverCommands = strings.Fields(`
		nginx openresty envoy haproxy caddy traefik httpd apache2 apache2-foreground varnishd squid php-fpm
		gunicorn uvicorn hypercorn daphne uwsgi puma unicorn sidekiq
		redis-server valkey-server memcached postgres pgbouncer mysqld mariadbd mongod etcd nats-server rabbitmq-server clickhouse-server
		prometheus alertmanager grafana-server otelcol otelcol-contrib fluent-bit fluentd coredns dnsmasq sshd
		cloud-sql-proxy cloud_sql_proxy oauth2-proxy tailscaled`)
	// briefCommands do one thing, or hand it to something else, and end.
	briefCommands = strings.Fields(`
		open xdg-open x-www-browser sensible-browser wslview rundll32 rundll32.exe explorer cmd cmd.exe notify-send osascript
		git go make curl wget tar unzip gzip cp mv rm mkdir chmod chown ln cat echo true sleep stty clear less more migrate
		openssl ip iptables sysctl mount systemctl docker podman kubectl helm psql mysql pg_dump`)
	serverSuffixes = strings.Fields(`server daemon proxy agent exporter sidecar`)

	// briefArguments make a server check or report something, or talk to one that runs.
	briefArguments = strings.Fields(`-t -T -s -v -V -h --version -version version --help -help help --test --check check validate reload stop migrate init`)
	// serverArguments are given to a server.
	serverArguments = strings.Fields(`serve server daemon listen port addr address bind foreground`)
)

// A Lifetime is how long a command runs, as far as its words show.
type Lifetime int

// The lifetimes.
const (
	UnknownLifetime Lifetime = iota
	Brief
	// LikelyServer has a server's arguments, and KnownServer a server's name.
	LikelyServer
	KnownServer
)

// LifetimeOf judges a command by the base name of its binary and those of its arguments that are known.
func LifetimeOf(name string, args []string) Lifetime {
	isServer := slices.Contains(serverCommands, name)
	switch {
	case slices.Contains(briefCommands, name), slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(briefArguments, arg) }):
		return Brief
	case isServer:
		return KnownServer
	case slices.ContainsFunc(args, isServerArgument), slices.ContainsFunc(serverSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }):
		return LikelyServer
	}
	return UnknownLifetime
}

func isServerArgument(arg string) bool {
	flag, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return slices.Contains(serverArguments, flag)
}

// CommandWords returns the words of a command, or those of the one that a shell is given to run.
func CommandWords(words []string) []string {
	if len(words) < 3 || words[1] != "-c" || !slices.Contains([]string{"sh", "bash", "ash", "dash"}, path.Base(words[0])) {
		return words
	}
	return strings.Fields(strings.TrimPrefix(words[2], "exec "))
}
