package finding

import (
	"fmt"
	"slices"
)

// A Rule is the public name of a kind of fault.
type Rule string

// Rules about what an image starts.
const (
	ShellForm           Rule = "shell-form"
	ShellWrapper        Rule = "shell-wrapper"
	ScriptNoExec        Rule = "script-no-exec"
	LauncherDropsSignal Rule = "launcher-drops-signal"
	StopSignalMismatch  Rule = "stop-signal-mismatch"
)

// The rule about ignore comments.
const (
	BadIgnore Rule = "bad-ignore"
)

// Rules lists every rule, in the order of the manual.
func Rules() []Rule {
	imageRules := []Rule{ShellForm, ShellWrapper, ScriptNoExec, LauncherDropsSignal, StopSignalMismatch}
	return slices.Concat(goRules, imageRules, deploymentRules, []Rule{BadIgnore})
}

// Severity says how sure it is that work is lost. A greater one is worse.
type Severity int

const (
	// SeverityNote is advice.
	SeverityNote Severity = iota + 1
	// SeverityWarning means that a loss is likely, or depends on something outside the repository.
	SeverityWarning
	// SeverityError means that work is lost once the situation arises.
	SeverityError
)

func (s Severity) String() string {
	switch s {
	case SeverityNote:
		return "note"
	case SeverityWarning:
		return "warning"
	case SeverityError:
		return "error"
	}
	return fmt.Sprintf("Severity(%d)", int(s))
}
