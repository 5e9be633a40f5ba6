package finding

// Rules about deployments.
const (
	GraceTooShort       Rule = "grace-too-short"
	GraceMargin         Rule = "grace-margin"
	NoDrainDelay        Rule = "no-drain-delay"
	DrainDelayTooShort  Rule = "drain-delay-too-short"
	SidecarStopsFirst   Rule = "sidecar-stops-first"
	RolloutGap          Rule = "rollout-gap"
	PreStopCannotRun    Rule = "prestop-cannot-run"
	MisplacedField      Rule = "misplaced-field"
	NoReadinessProbe    Rule = "no-readiness-probe"
	ReadinessNotFlipped Rule = "readiness-not-flipped"
)

var deploymentRules = []Rule{
	GraceTooShort, GraceMargin, NoDrainDelay, DrainDelayTooShort, SidecarStopsFirst,
	PreStopCannotRun, MisplacedField, NoReadinessProbe, ReadinessNotFlipped, RolloutGap,
}
