//go:build !unix

package load

import "os/exec"

// cancelWithChildren leaves cmd as it is: Windows sends Ctrl-C to every
// process of the console.
func cancelWithChildren(*exec.Cmd) {}
