package ir

// Dependencies gives the code of the modules that a program imports, and of the standard library,
// one declaration at a time. A file is named "module@version/file.go", and one of the standard
// library "std/net/http/server.go". It is safe for concurrent use, and gives the same pointer each time.
//
// An error says why the source cannot be had, and names the module.
type Dependencies interface {
	// Func returns a function or a method by its full name, or nil if there is none with a Go body.
	Func(name string) (*Func, error)
	// Type returns a named type, or nil if there is none.
	Type(name string) (*TypeDecl, error)
	// Var returns a function that gives a package's variable its first value, or nil if that is zero.
	// The variables of one line share their function.
	Var(name string) (*Func, error)
	// Inits returns a package's init functions, in the order in which they run.
	// Before them comes a function for each "var _ = f()".
	Inits(path string) ([]*Func, error)
	// Imports returns the paths that a package imports, sorted.
	Imports(path string) []string
	// Mentions reports whether a package's source contains a text. It parses nothing.
	Mentions(path, text string) bool
	// Module returns the path and version of the module that holds a package. The standard library is "std".
	Module(path string) (module, version string)
}
