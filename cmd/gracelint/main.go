// Gracelint finds why a service drops requests or is killed when it is stopped.
//
// It follows the whole chain: the manifest and its preStop hook, the image's
// first process, and the Go program's signal handler, drain and exit. Run
// "gracelint --help" for its usage. It is also a tool for "go vet -vettool".
package main

import (
	"os"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/gracelint/gracelint/analyzers"
	"github.com/gracelint/gracelint/internal/cli"
)

// version is set by the linker in a release.
var version string

func main() {
	if cli.IsVetCall(os.Args[1:]) {
		unitchecker.Main(analyzers.Analyzers()...)
	}
	os.Exit(cli.Main(version))
}
