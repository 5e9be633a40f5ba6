//go:build unix

package load

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren makes cancelling cmd also end the git or ssh that it
// started. In a session of their own, they cannot prompt on the terminal either.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
