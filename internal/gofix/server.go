package gofix

import (
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A server is what a serve call runs, as source that can also drain it.
type server struct {
	// declaration is the statements that make it, or empty if the program already has it under name.
	declaration string
	name        string
	// value is where the program names the server, if declaration is empty.
	value ast.Expr
	// serve is the call to make in place of the program's own.
	serve string
	// isGRPC is true if it drains with GracefulStop and then serves nil, where the others serve http.ErrServerClosed.
	isGRPC bool
}

var majorVersion = regexp.MustCompile(`/v\d+\b`)

// ownerOf returns the package and type in the full name of a method, with no major version.
func ownerOf(library string) string {
	return majorVersion.ReplaceAllString(library[:max(strings.LastIndex(library, "."), 0)], "")
}

const (
	httpServer = "net/http.Server"
	echoServer = "github.com/labstack/echo.Echo"
	grpcServer = "google.golang.org/grpc.Server"
	ginModule  = "github.com/gin-gonic/gin"
)

// server returns the server of a serve call, or nil if no fix knows how to drain it.
func (c *call) server(ch *change, library string) *server {
	sel, ok := ast.Unparen(c.Fun).(*ast.SelectorExpr)
	if !ok || c.Ellipsis.IsValid() {
		return nil
	}
	var args []string
	for _, arg := range c.Args {
		args = append(args, c.source(arg))
	}
	s := &server{name: c.fresh(c.numbered("srv"), c.numbered("httpServer"))}
	switch owner := ownerOf(library); {
	case owner == "net/http" && len(args) >= 2:
		// Only Serve and ServeTLS have the handler before the other arguments.
		handler := len(args) - 1
		if strings.HasPrefix(c.name(), "Serve") {
			handler = 1
		}
		s.wrap(ch, c, c.name(), args[handler], slices.Delete(slices.Clone(args), handler, handler+1))
	case owner == ginModule+".Engine":
		return s.wrapGin(ch, c, c.source(sel.X), args)
	case owner == echoServer && c.name() == "StartServer": // echo's Shutdown knows no server but its own.
		if len(args) != 1 || c.variable(c.Args[0]) == nil {
			return nil
		}
		s.name, s.value, s.serve = args[0], c.Args[0], c.source(c.CallExpr)
	case owner == httpServer, owner == grpcServer, owner == echoServer:
		s.isGRPC = owner == grpcServer
		if contains(sel.X, func(*ast.CallExpr) bool { return true }) || contains(sel.X, func(*ast.CompositeLit) bool { return true }) {
			s.declaration = s.name + " := " + c.source(ast.Unparen(sel.X)) + "\n"
		} else {
			s.name, s.value = c.source(sel.X), sel.X
		}
		s.serve = s.name + c.between(sel.X.End(), c.End())
	default:
		return nil
	}
	return s
}

// wrap serves through a new http.Server. The first of args is the address or the listener.
func (s *server) wrap(ch *change, c *call, method, handler string, args []string) {
	var fields []string
	if strings.HasPrefix(method, "ListenAndServe") {
		fields, args = append(fields, "Addr: "+args[0]), args[1:]
	}
	if handler != "nil" {
		fields = append(fields, "Handler: "+handler)
	}
	const longLine = 70
	list := strings.Join(fields, ", ")
	if len(list) > longLine {
		list = "\n" + strings.Join(fields, ",\n") + ",\n"
	}
	s.declaration += fmt.Sprintf("%s := &%s{%s}\n", s.name, ch.qualify("net/http", "Server", c.Pos()), list)
	s.serve = fmt.Sprintf("%s.%s(%s)", s.name, method, strings.Join(args, ", "))
}

// wrapGin does what gin's Run methods do (gin.go, and resolveAddress in utils.go), with a server that can be drained.
func (s *server) wrapGin(ch *change, c *call, engine string, args []string) *server {
	method := map[string]string{"Run": "ListenAndServe", "RunTLS": "ListenAndServeTLS", "RunListener": "Serve"}[c.name()]
	if method == "" || c.name() == "Run" && len(args) > 1 {
		return nil
	}
	if len(args) == 0 {
		addr, port := c.fresh(c.numbered("addr")), ch.qualify("os", "Getenv", c.Pos())+`("PORT")`
		s.declaration = fmt.Sprintf("%s := \":8080\"\nif port := %s; port != \"\" {\n%[1]s = \":\" + port\n}\n", addr, port)
		args = []string{addr}
	}
	if c.requires(ginModule, "v1.8.0") {
		engine += ".Handler()" // It adds HTTP/2 without TLS, if that is set.
	}
	s.wrap(ch, c, method, engine, args)
	return s
}

// An ending is what a drain does with its error.
type ending int

const (
	logsError ending = iota
	returnsError
	// returnsResult ends the function, with the error or with nil.
	returnsResult
)

// endingFor returns how a drain ends in a function with that result, and what has to follow it if it is the last thing there.
func endingFor(result string, isLast bool) (end ending, tail string, ok bool) {
	switch {
	case result == "error" && isLast:
		return returnsResult, "", true
	case result == "error":
		return returnsError, "", true
	case result == "int" && isLast:
		return logsError, "\nreturn 0", true
	}
	return logsError, "", result == "" || !isLast
}

// drain returns the statements that drain s within wait. The drain's context, if it takes one, is made from parent.
func (s *server) drain(ch *change, c *call, parent func() string, wait time.Duration, end ending) string {
	pos := c.Pos()
	if s.isGRPC {
		text := fmt.Sprintf("%s := %s(%s, %s.Stop)\ndefer %[1]s.Stop()\n%[4]s.GracefulStop()",
			c.fresh(c.numbered("stopTimer")), ch.qualify("time", "AfterFunc", pos), ch.duration(wait, pos), s.name)
		if end == returnsResult {
			text += "\nreturn nil"
		}
		return text
	}
	ctx, cancel := c.fresh(c.numbered("shutdownCtx"), c.numbered("drainCtx")), c.fresh(c.numbered("cancel"), c.numbered("cancelShutdown"))
	text := fmt.Sprintf("%s, %s := %s(%s, %s)\ndefer %[2]s()\n", ctx, cancel, ch.qualify("context", "WithTimeout", pos), parent(), ch.duration(wait, pos))
	shutdown := fmt.Sprintf("%s.Shutdown(%s)", s.name, ctx)
	if end == returnsResult {
		return text + "return " + shutdown
	}
	failure := "return err"
	if end == logsError {
		failure = c.logError(ch, "shutdown", pos)
	}
	return text + "if err := " + shutdown + "; err != nil {\n" + failure + "\n}"
}

var serveName = regexp.MustCompile(`^(?:(?:ListenAnd)?Serve(?:TLS)?|Listen(?:TLS|er)?|Run(?:TLS|Listener)?|Start(?:TLS|AutoTLS|H2CServer|Server)?)$`)

// serveCalls returns the calls in a node that have the name of a serve method.
func (f *file) serveCalls(root ast.Node) []*ast.CallExpr {
	return slices.DeleteFunc(slices.Collect(nodes[*ast.CallExpr](root)), func(expr *ast.CallExpr) bool {
		_, isMethod := ast.Unparen(expr.Fun).(*ast.SelectorExpr)
		return !isMethod || !serveName.MatchString(bareName(expr.Fun)) || f.isCallOf(expr, "net", "Listen") || f.isCallOf(expr, "crypto/tls", "Listen")
	})
}

// rivals returns a serve call for each server that runs in a goroutine of the call's function, and may be fixed along with it.
func (c *call) rivals() []*call {
	var rivals []*call
	for _, expr := range c.serveCalls(c.outermost()) {
		other := c.callOf(expr)
		// A worker has a Run or a Start too, but takes a context or nothing.
		isWorker := (other.name() == "Run" || other.name() == "Start") && (len(expr.Args) == 0 || strings.HasSuffix(strings.ToLower(bareName(expr.Args[0])), "ctx"))
		if (expr == c.CallExpr || !isWorker && other.launch() != nil) && !slices.ContainsFunc(rivals, other.isTwin) {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

// shareOf returns the part of wait that the call's server gets, since a function's servers are drained in turn.
func (c *call) shareOf(wait time.Duration) time.Duration {
	return max(Wait(wait/time.Duration(max(len(c.rivals()), 1))), time.Second)
}

// numbered keeps a new name apart from those of the fixes for the function's other servers.
func (c *call) numbered(name string) string {
	if _, isMethod := ast.Unparen(c.Fun).(*ast.SelectorExpr); isMethod && c.launch() != nil {
		if i := slices.IndexFunc(c.rivals(), c.isTwin); i > 0 {
			return fmt.Sprint(name, i+1)
		}
	}
	return name
}
