package finding

// Rules about deployments.
const (
	GraceTooShort       Rule = "grace-too-short"
	GraceMargin         Rule = "grace-margin"
	NoDrainDelay        Rule = "no-drain-delay"
	PreStopCannotRun    Rule = "prestop-cannot-run"
	MisplacedField      Rule = "misplaced-field"
	NoReadinessProbe    Rule = "no-readiness-probe"
	ReadinessNotFlipped Rule = "readiness-not-flipped"
)

var deploymentRules = []Rule{
	GraceTooShort, GraceMargin, NoDrainDelay, PreStopCannotRun, MisplacedField,
	NoReadinessProbe, ReadinessNotFlipped,
}
