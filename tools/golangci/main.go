// This program is golangci-lint with the gracelint plugin. It is what
// "golangci-lint custom" builds, without the clone of golangci-lint.
package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/golangci/golangci-lint/v2/pkg/commands"
	"github.com/golangci/golangci-lint/v2/pkg/exitcodes"

	_ "github.com/gracelint/gracelint/plugin"
)

func main() {
	// With this version golangci-lint keys its cache by the binary's hash, so
	// that a rebuilt plugin does not get the old one's results.
	if err := commands.Execute(commands.BuildInfo{Version: "(devel)", GoVersion: runtime.Version()}); err != nil {
		fmt.Fprintln(os.Stderr, "golangci-lint:", err)
		os.Exit(exitcodes.Failure)
	}
}
