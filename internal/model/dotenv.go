package model

import (
	"github.com/gracelint/gracelint/internal/document"
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/timeline"
)

const godotenv = "github.com/joho/godotenv"

func init() {
	load := func(c *call) interp.Value { return c.loadEnvFiles(false) }
	overload := func(c *call) interp.Value { return c.loadEnvFiles(true) }
	register(godotenv, models{"Load": load, "Overload": overload, "Read": readEnvFiles})
	register("github.com/subosito/gotenv", models{"Load": load, "OverLoad": overload})
}

// autoloadEnvFile does what importing godotenv/autoload does.
func (g *Goroutine) autoloadEnvFile() {
	if g.Program.Imports(godotenv + "/autoload") {
		c := g.newCall(nil, nil)
		c.Text = "godotenv/autoload"
		c.loadEnvFiles(false)
	}
}

func (c *call) envFileNames() []interp.Value {
	switch {
	case c.open:
		return []interp.Value{interp.NewUnknown(interp.StringType)}
	case len(c.args) == 0:
		return []interp.Value{interp.String(".env")}
	}
	return c.args
}

// loadEnvFiles sets variables from each file that the call names, up to the first that is missing.
func (c *call) loadEnvFiles(overload bool) interp.Value {
	for _, name := range c.envFileNames() {
		f := c.readFile(name)
		if f.presence == shutdown.Absent {
			return f.err()
		}
		c.loadEnvFile(f, overload)
	}
	return interp.Success()
}

func (c *call) loadEnvFile(f file, overload bool) {
	variables, loss := c.parseFile(f, document.Env)
	if variables == nil {
		c.loseVariables(loss, overload)
		return
	}
	for i, name := range variables.keys {
		if _, isSet := c.givenVariable(name); overload || !isSet {
			c.setenv(name, variables.items[i].value)
		}
	}
}

// loseVariables notes that any variable that is not set may be, and with overload, that any other may have changed.
func (m *Process) loseVariables(loss timeline.Loss, overload bool) {
	if m.Signalled {
		return
	}
	if !m.UnreadVariables.Pos.IsValid() {
		m.UnreadVariables = loss
	}
	if overload {
		m.overloaded = &loss
	}
}

func readEnvFiles(c *call) interp.Value {
	all := &tree{shape: mapping}
	for _, name := range c.envFileNames() {
		f := c.readFile(name)
		variables, _ := c.parseFile(f, document.Env)
		if variables == nil {
			return c.withError(f.err())
		}
		for i, key := range variables.keys {
			all.set(key, variables.items[i])
		}
	}
	return interp.Tuple{c.generic(all, false), nil}
}
