//go:build !linux

package proof

import "testing"

func TestByExecution(t *testing.T) {
	t.Skip("the rules are about Linux containers, and the trials use its signals and namespaces")
}
