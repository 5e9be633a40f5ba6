package explain

import (
	"cmp"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/link"
	"github.com/gracelint/gracelint/internal/shutdown"
	"github.com/gracelint/gracelint/internal/verdict"
)

// A Record is a service in the JSON report. What is unknown is null.
type Record struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	VerdictRecord
	// Platform is such as "Kubernetes" or "Compose".
	Platform *string `json:"platform"`
	// Workload is its kind and name, such as "Deployment/api".
	Workload *string `json:"workload"`
	// Variant is the overlay or the values files.
	Variant    *string `json:"variant"`
	Dockerfile *string `json:"dockerfile"`
	Program    *string `json:"program"`
	// LinkedBy is "statement", "name" or "elimination".
	LinkedBy           *string  `json:"linkedBy"`
	Evidence           []Remark `json:"evidence"`
	GraceSeconds       *float64 `json:"graceSeconds"`
	BudgetSeconds      *float64 `json:"budgetSeconds"`
	BudgetIsLowerBound bool     `json:"budgetIsLowerBound"`
	// NeededSeconds is the least grace period in which the budget fits with the margin.
	NeededSeconds *float64     `json:"neededSeconds"`
	Steps         []StepRecord `json:"steps"`
	Lost          []Remark     `json:"lost"`
	// Trace is there only if it was asked for.
	Trace []TraceRecord `json:"trace,omitempty"`
}

// A ProgramRecord is a serving program in the JSON report.
type ProgramRecord struct {
	Path string `json:"path"`
	VerdictRecord
	// Deployed is true if a container runs it.
	Deployed bool `json:"deployed"`
	// Trace is there only if it was asked for, and no service has it.
	Trace []TraceRecord `json:"trace,omitempty"`
}

// A VerdictRecord is a verdict, and what it rests on.
type VerdictRecord struct {
	// Verdict is "ok", "fault" or "unknown".
	Verdict string         `json:"verdict"`
	Faults  []finding.Rule `json:"faults"`
	Reasons []ReasonRecord `json:"reasons"`
}

// A ReasonRecord says why a part of a chain, or its length, is not known.
type ReasonRecord struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

// A TraceRecord is one thing that the analysis did.
type TraceRecord struct {
	Remark
	Goroutine int `json:"goroutine"`
	Depth     int `json:"depth"`
}

// A Remark is a sentence about a place.
type Remark struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// A StepRecord is a line of the timeline.
type StepRecord struct {
	Name string `json:"name"`
	// Kind is "sleep", "bounded", "unknown", "instant" or "signal".
	Kind string  `json:"kind"`
	File *string `json:"file"`
	Line *int    `json:"line"`
	// StartSeconds counts from the start of the shutdown.
	StartSeconds float64  `json:"startSeconds"`
	Seconds      *float64 `json:"seconds"`
	NeverRuns    bool     `json:"neverRuns"`
}

// Records returns the services for the JSON report. No list is nil.
func Records(services []verdict.Service, o Options) []Record {
	records := make([]Record, 0, len(services))
	for _, s := range services {
		records = append(records, recordOf(s, o))
	}
	return records
}

// ProgramRecords returns the programs for the JSON report. No list is nil.
func ProgramRecords(programs []verdict.Program, o Options) []ProgramRecord {
	records := make([]ProgramRecord, len(programs))
	for i, p := range programs {
		records[i] = ProgramRecord{o.path(p.Dir), verdictRecordOf(p.Grounds, p.Pos, o), p.Deployed, traceRecords(p.Trace, o)}
	}
	return records
}

// verdictRecordOf gives a reason with no place of its own that of its subject.
func verdictRecordOf(g verdict.Grounds, subject finding.Position, o Options) VerdictRecord {
	r := VerdictRecord{Verdict: g.Verdict().String(), Faults: append([]finding.Rule{}, g.Faults...), Reasons: []ReasonRecord{}}
	for _, u := range g.Unknowns {
		at := cmp.Or(u.Pos, subject)
		r.Reasons = append(r.Reasons, ReasonRecord{o.path(at.File), at.Line, u.Reason, u.Remedy})
	}
	return r
}

func recordOf(judged verdict.Service, o Options) Record {
	s := judged.Service
	r := Record{
		VerdictRecord: verdictRecordOf(judged.Grounds, s.Pos, o),
		Name:          s.Name, File: o.path(s.Pos.File), Line: s.Pos.Line,
		Variant: orNull(s.Variant().Name), Dockerfile: orNull(o.path(s.Dockerfile)),
		BudgetIsLowerBound: s.Budget.AtLeast, Evidence: []Remark{}, Steps: []StepRecord{}, Lost: []Remark{},
	}
	if s.Workload != nil {
		r.Workload = new(s.Workload.Kind + "/" + s.Workload.Name)
		r.Platform = new(s.Workload.Platform.String())
	}
	if s.Program != nil {
		r.Program = new(o.path(s.Program.Dir))
		r.LinkedBy = new(map[link.Basis]string{link.Stated: "statement", link.ByName: "name", link.ByElimination: "elimination"}[s.Basis])
	}
	if grace, known := s.Grace(); known {
		r.GraceSeconds = new(seconds(grace.Period))
	}
	if s.Measured() {
		r.BudgetSeconds, r.NeededSeconds = new(seconds(s.Budget.Total)), new(seconds(s.Margin.Needed(s.Budget.Total)))
	}
	for _, why := range s.Evidence {
		r.Evidence = append(r.Evidence, Remark{o.path(why.Pos.File), why.Pos.Line, why.Message})
	}
	for _, lost := range s.Shutdown.Lost {
		r.Lost = append(r.Lost, Remark{o.path(lost.Pos.File), lost.Pos.Line, lost.Reason})
	}
	r.Trace = traceRecords(s.Shutdown.Trace, o)
	if s.Measured() || len(s.Budget.Steps) > 0 {
		for _, st := range stepsOf(s) {
			r.Steps = append(r.Steps, stepRecordOf(st, o))
		}
	}
	return r
}

var kinds = map[shutdown.Length]string{shutdown.Exact: "sleep", shutdown.AtMost: "bounded", shutdown.Unknown: "unknown", shutdown.Instant: "instant"}

func stepRecordOf(st step, o Options) StepRecord {
	r := StepRecord{
		Name: st.Name, Kind: kinds[st.Length], File: orNull(o.path(st.Pos.File)), Line: orNull(st.Pos.Line),
		StartSeconds: seconds(st.Start), NeverRuns: st.neverRuns,
	}
	if st.isSignal {
		r.Kind = "signal"
	}
	if st.Length != shutdown.Unknown {
		r.Seconds = new(seconds(st.Duration))
	}
	return r
}

func seconds(d time.Duration) float64 {
	return float64(d.Round(time.Millisecond).Milliseconds()) / 1000
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
