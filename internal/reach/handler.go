package reach

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
	"github.com/gracelint/gracelint/internal/known"
)

// requestTypes are what the frameworks give a handler in place of net/http's two arguments.
var requestTypes = []string{
	"github.com/gin-gonic/gin.Context", "github.com/labstack/echo.Context", "github.com/gofiber/fiber.Ctx", "github.com/valyala/fasthttp.RequestCtx",
}

// IsHandler reports whether fn has the parameters of a function that answers a request.
func IsHandler(fn *ir.Func) bool {
	var names []string
	for _, param := range fn.Sig.Params {
		names = append(names, known.Unversioned(param.Named()))
	}
	signature := strings.Join(names, ",")
	return signature == "net/http.ResponseWriter,net/http.Request" || slices.Contains(requestTypes, signature)
}

// isHandlerType reports whether t is the type of a router's handlers, or a list of them.
func isHandlerType(t *ir.Type) bool {
	if t.Name == "" && t.Kind == ir.Slice {
		t = t.Elem
	}
	return t.Name == "net/http.Handler" || strings.HasSuffix(t.Name, ".HandlerFunc")
}
