package gocheck

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
	"github.com/gracelint/gracelint/internal/reach"
	"github.com/gracelint/gracelint/internal/rehearse"
)

// readNotes gives the advice that needs no rehearsal, only a look at one call.
func (in *inquiry) readNotes(uses []reach.Use) {
	hidden := slices.ContainsFunc(in.found.Findings, func(f finding.Finding) bool {
		return f.Rule == finding.NoSignalHandler || f.Rule == finding.SignalSwallowed
	})
	for _, use := range uses {
		site := rehearse.Site{Pos: use.Ref.Pos, Text: use.Ref.Text, In: use.In.Name}
		var f finding.Finding
		switch {
		case use.Call == nil:
			continue
		case use.Entry.Role == known.Drain && !hidden && takesBackground(use.Call) && !in.onStopPath(use):
			f = at(site, finding.SeverityNote, use.Ref.Text+" is given a context with no deadline, so one stuck request holds it for ever",
				"give it context.WithTimeout")
			f.Rule = finding.ShutdownNoDeadline
		case use.Entry.Role == known.Exit && slices.ContainsFunc(use.Around, isHandler):
			f = at(site, finding.SeverityNote, use.Ref.Text+" in a request handler ends the process with no drain, so the other requests in flight are lost",
				"answer with an error, or start the ordinary shutdown")
			f.Rule = finding.ExitWithoutShutdown
		default:
			continue
		}
		in.found.Findings = append(in.found.Findings, f)
	}
}

func takesBackground(call *ir.Call) bool {
	if len(call.Args) == 0 {
		return false
	}
	inner, ok := call.Args[0].(*ir.Call)
	if !ok {
		return false
	}
	fn, ok := inner.Fun.(*ir.FuncRef)
	return ok && (fn.Name == "context.Background" || fn.Name == "context.TODO")
}

// onStopPath reports whether the drain has been judged by a rehearsal.
func (in *inquiry) onStopPath(use reach.Use) bool {
	for _, t := range in.trials {
		for _, s := range t.Servers {
			if slices.ContainsFunc(s.Drains, func(d *rehearse.Drain) bool { return d.Pos == use.Ref.Pos }) {
				return true
			}
		}
	}
	return false
}

var requestTypes = []string{
	"github.com/gin-gonic/gin.Context", "github.com/labstack/echo.Context", "github.com/gofiber/fiber.Ctx", "github.com/valyala/fasthttp.RequestCtx",
}

func isHandler(fn *ir.Func) bool {
	var names []string
	for _, param := range fn.Sig.Params {
		names = append(names, known.Unversioned(param.Named()))
	}
	signature := strings.Join(names, ",")
	return signature == "net/http.ResponseWriter,net/http.Request" || slices.Contains(requestTypes, signature)
}
