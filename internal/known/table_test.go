package known_test

import (
	"strings"
	"testing"

	"github.com/gracelint/gracelint/internal/known"
)

func TestLookup(t *testing.T) {
	table := known.NewTable([]known.Library{
		{Packages: []string{"example.com/platform/..."}, Exits: []string{"Die"}},
		{Packages: []string{"example.com/platform/test"}, Harmless: []string{"*"}},
		{Packages: []string{"log"}, Harmless: []string{"Fatalln"}},
	})
	for _, c := range []struct {
		why, name string
		want      known.Role
	}{
		{"a function", "os.Exit", known.Exit},
		{"a method", "net/http.Server.Shutdown", known.Drain},
		{"another type's method", "net/http.Client.Shutdown", known.NoRole},
		{"another package's function", "example.com/os.Exit", known.NoRole},
		{"a star in a name", "log.Logger.Fatalf", known.Exit},
		{"a star for a type", "database/sql.Tx.ExecContext", known.Write},
		{"a star stays within one name", "fmt.Printer.Print", known.NoRole},
		{"the first entry that matches", "log.Println", known.Harmless},
		{"a dot in the last element", "github.com/nats-io/nats.go.Connect", known.Open},
		{"the same, with a method", "github.com/nats-io/nats.go.Conn.Drain", known.AsyncClose},
		{"a later major version", "github.com/redis/go-redis/v10.NewClient", known.Open},
		{"no major version", "k8s.io/klog.Fatalf", known.Exit},
		{"a major version in the middle", "github.com/jackc/pgx/v6/pgxpool.New", known.Open},
		{"a version's own entry: v4", "github.com/labstack/echo/v4.Echo.Start", known.Serve},
		{"a version that is read from its source: v5", "github.com/labstack/echo/v5.Echo.Start", known.NoRole},
		{"the root of a tree", "example.com/platform.Die", known.Exit},
		{"deep in a tree", "example.com/platform/a/b.Die", known.Exit},
		{"beside a tree", "example.com/platforms.Die", known.NoRole},
		{"a package before its tree", "example.com/platform/test.Die", known.Harmless},
		{"a team's entry before the table's", "log.Fatalln", known.Harmless},
		{"no package", "Exit", known.NoRole},
		{"no name", "", known.NoRole},
	} {
		if got := table.Lookup(c.name).Role; got != c.want {
			t.Errorf("%s: %q has role %d, want %d", c.why, c.name, got, c.want)
		}
	}
}

func TestNoEntryIsShadowed(t *testing.T) {
	table := known.NewTable(nil)
	for _, l := range known.Libraries() {
		for _, call := range l.Calls() {
			for _, path := range l.Packages {
				name := strings.Replace(path, "/...", "/some", 1) + "." + strings.ReplaceAll(call.Pattern, "*", "Some")
				if got := table.Lookup(name); got.Role != call.Role {
					t.Errorf("%s has role %d by the entry %s, where %s gives it %d", name, got.Role, got.Pattern, l.Name, call.Role)
				}
			}
		}
	}
}

func TestValidate(t *testing.T) {
	pkg, call := []string{"example.com/web"}, []string{"Run"}
	sound := known.Library{Packages: pkg, Servers: []known.Server{{Type: "Server", Serve: call, Drain: []string{"Drain*"}}}}
	if err := sound.Validate(); err != nil {
		t.Errorf("a sound entry: %v", err)
	}
	for want, l := range map[string]known.Library{
		"needs packages":          {Exits: call},
		"needs serve":             {Packages: pkg, Servers: []known.Server{{Type: "Server"}}},
		"needs type":              {Packages: pkg, Servers: []known.Server{{Serve: call, Stop: call}}},
		"both open and close":     {Packages: pkg, Resources: []known.Resource{{Open: call}}},
		`loses is "all"`:          {Packages: pkg, Resources: []known.Resource{{Open: call, Close: call, Loses: "all"}}},
		`"Fatal[" names no call`:  {Packages: pkg, Exits: []string{"Fatal["}},
		`"" names no call of exa`: {Packages: pkg, Panics: []string{""}},
	} {
		if err := l.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
