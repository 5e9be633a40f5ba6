package gofix

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

const (
	zerologPath = "github.com/rs/zerolog/log"
	zapPath     = "go.uber.org/zap"
)

// logError returns a statement, to be used at pos, that logs err the way that the call's function or file logs.
func (c *call) logError(ch *change, what string, pos token.Pos) string {
	if logger := c.loggerAt(pos, "Debugf", "Infof", "Warnf"); logger != "" {
		return fmt.Sprintf(`%s.Errorf("%s: %%v", err)`, logger, what)
	}
	if prefix, ok := c.qualifier(zerologPath, "Error", pos); ok {
		return fmt.Sprintf("%sError().Err(err).Msg(%q)", prefix, what)
	}
	_, hasLog := c.lookup("log", pos).(*types.PkgName)
	_, hasSlog := c.qualifier("log/slog", "Error", pos)
	logger := c.loggerAt(pos, "Info", "Warn")
	switch zap, hasZap := c.qualifier(zapPath, "Error", pos); {
	case logger != "" && hasZap:
		return fmt.Sprintf("%s.Error(%q, %sError(err))", logger, what, zap)
	case logger != "" && hasSlog:
		return fmt.Sprintf(`%s.Error(%q, "error", err)`, logger, what)
	case hasSlog && !hasLog:
		return fmt.Sprintf(`%s(%q, "error", err)`, ch.qualify("log/slog", "Error", pos), what)
	}
	if logger := c.loggerAt(pos, "Printf", "Println"); logger != "" {
		return fmt.Sprintf(`%s.Printf("%s: %%v", err)`, logger, what)
	}
	return fmt.Sprintf(`%s("%s: %%v", err)`, ch.logger("Printf", pos), what)
}

// loggerAt returns a receiver on which the function calls one of the methods, and that can be used at pos, or "".
func (c *call) loggerAt(pos token.Pos, methods ...string) string {
	for stmt := range nodes[*ast.ExprStmt](c.outermost()) {
		for _, method := range methods {
			logger := receiverOf(stmt.X, method)
			if logger == nil || contains(logger, func(*ast.CallExpr) bool { return true }) || !c.meansTheSameAt(logger, pos) {
				continue
			}
			if !slices.Contains(c.importNames("fmt"), c.source(logger)) {
				return c.source(logger)
			}
		}
	}
	return ""
}

// logFatal returns a statement, to be used at pos, that logs err and ends the process with a failure.
func (c *change) logFatal(pos token.Pos) string {
	if prefix, ok := c.qualifier(zerologPath, "Fatal", pos); ok {
		return prefix + "Fatal().Err(err).Send()"
	}
	return c.logger("Fatal", pos) + "(err)"
}

// logger names a function of package log, or of a package in the file that stands in for it.
func (c *change) logger(function string, pos token.Pos) string {
	if prefix, ok := c.qualifier("github.com/sirupsen/logrus", function, pos); ok && len(c.importNames("log")) == 0 {
		return prefix + function
	}
	return c.qualify("log", function, pos)
}
