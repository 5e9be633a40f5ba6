// Package libraries tests that each name in gracelint's table of libraries, and
// each call that it models, is in the real library. A misspelt entry would
// otherwise be silent for ever.
//
// modules.txt pins the versions. They are not in go.mod, which would bring in
// all that they require: the test reads their declarations and compiles nothing.
package libraries
