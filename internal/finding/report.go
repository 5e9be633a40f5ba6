package finding

import "strings"

// A Skip names something that could not be checked from the repository alone.
type Skip struct {
	Pos    Position
	Reason string
	Remedy string
}

// An Error names something that is broken, so that the answer is incomplete.
type Error struct {
	Pos     Position
	Message string
}

// OutOfTime is in the message of each error that the clock causes, however that is wrapped on its way.
const OutOfTime = "takes longer than the limit"

// IsOutOfTime reports whether a quicker machine would have had an answer in place of e.
func (e Error) IsOutOfTime() bool { return strings.Contains(e.Message, OutOfTime) }

// A Report is all that one check has to say.
type Report struct {
	Findings []Finding
	Skipped  []Skip
	Errors   []Error
}

// Add appends all that other has to say.
func (r *Report) Add(other Report) {
	r.Findings = append(r.Findings, other.Findings...)
	r.Skipped = append(r.Skipped, other.Skipped...)
	r.Errors = append(r.Errors, other.Errors...)
}
