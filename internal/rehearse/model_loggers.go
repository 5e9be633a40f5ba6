package rehearse

import "strings"

// exitByLogger runs logrus's exit handlers, if the call is one of its own, and exits.
func (c *call) exitByLogger() {
	if strings.HasPrefix(c.Callee, logrus+".") {
		handlers := c.singleton(logrus)
		fns, _ := elements(handlers.get("handlers"))
		handlers.set("handlers", nil)
		for _, fn := range fns {
			c.apply(fn)
		}
	}
	if _, hooked := findSetting(c.recv, []string{"WithFatalHook", "OnFatal"}); hooked && c.signalled {
		// zap has been told to do something else, which may or may not be an exit.
		c.hedged = true
		panic(&unwinding{})
	}
	c.exit(c.Site, c.args, false)
}

const logrus = "github.com/sirupsen/logrus"

func init() {
	addHandler := func(c *call) value {
		handlers := c.singleton(logrus)
		handlers.set("handlers", c.append(handlers.get("handlers"), c.args, false))
		return nil
	}
	register(logrus, models{"RegisterExitHandler": addHandler, "DeferExitHandler": addHandler})
	register("runtime", models{"Goexit": func(*call) value { panic(&unwinding{}) }})
}
