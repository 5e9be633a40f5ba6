package explain

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/verdict"
)

const (
	nothingToList = "No container or serving program was found."
	// blank stands for a cell with nothing to say.
	blank = "-"
)

// A tableRow is a service in one variant, or a program that no container runs. Its text is not escaped.
type tableRow struct {
	name, variant, program, budget string
	verdict.Grounds
}

var (
	tableHead    = []string{"Name", "Variant", "Program", "Budget", "Verdict", "Why"}
	verdictTones = map[verdict.Verdict]tone{verdict.OK: good, verdict.Unknown: tight, verdict.Fault: bad}
)

func rowsOf(subject Subject, o Options) []tableRow {
	var rows []tableRow
	for _, s := range subject.Services {
		row := tableRow{name: titleOf(s.Service), program: blank, budget: budgetCell(s.Service), Grounds: s.Grounds}
		row.variant = variantCell(s.Service, o)
		if s.Program != nil {
			row.program = o.program(s.Program)
		}
		rows = append(rows, row)
	}
	for _, p := range subject.withoutService() {
		rows = append(rows, tableRow{p.Name(), blank, o.program(p.Program), "?", p.Grounds})
	}
	slices.SortStableFunc(rows, func(a, b tableRow) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.variant, b.variant)) })
	return rows
}

// variantCell says where a service is declared, which tells apart the rows of one name.
func variantCell(s *service.Service, o Options) string {
	switch v := s.Variant(); {
	case s.Workload == nil:
		return blank
	case v.Root == "":
		return o.path(s.Workload.Pos.File)
	case v.Name == "" || v.Name == v.Root || strings.HasSuffix(v.Root, "/"+v.Name):
		return o.path(v.Root)
	default:
		return o.path(v.Root) + " + " + v.Name
	}
}

// budgetCell holds the budget against the grace period: "25s of 30s".
func budgetCell(s *service.Service) string {
	cell := "?"
	if s.Measured() && (s.Budget.Total > 0 || !s.Budget.AtLeast) {
		cell = budget.Format(s.Budget.Total)
		if s.Budget.AtLeast || s.Program == nil && s.TimeoutVariable == "" {
			cell = "≥" + cell
		}
	}
	switch grace, known := s.Grace(); {
	case known:
		return cell + " of " + budget.Format(grace.Period)
	case hasNoLimit(s):
		return cell + ", no limit"
	case s.Workload != nil:
		return cell + " of ?"
	}
	return cell
}

// CountUnknown returns how many rows of the table have the verdict unknown.
func CountUnknown(subject Subject) int {
	return countVerdicts(rowsOf(subject, Options{}))[verdict.Unknown]
}

func countVerdicts(rows []tableRow) map[verdict.Verdict]int {
	counts := map[verdict.Verdict]int{}
	for _, row := range rows {
		counts[row.Verdict()]++
	}
	return counts
}

// A table has its rows as cells, and a numbered note for each reason that they refer to.
type table struct {
	rows    []tableRow
	cells   [][]string
	notes   []finding.Skip
	skipped []finding.Skip
}

func tableOf(subject Subject, o Options) table {
	t := table{rows: rowsOf(subject, o), skipped: subject.otherSkips()}
	numbers := map[finding.Skip]int{}
	for _, row := range t.rows {
		var why []string
		for _, rule := range row.Faults {
			why = append(why, string(rule))
		}
		for _, reason := range row.Unknowns {
			if numbers[reason] == 0 {
				t.notes = append(t.notes, reason)
				numbers[reason] = len(t.notes)
			}
			why = append(why, fmt.Sprintf("(%d)", numbers[reason]))
		}
		t.cells = append(t.cells, []string{row.name, row.variant, row.program, row.budget, row.Verdict().String(), strings.Join(why, " ")})
	}
	return t
}

func (t table) summary() string {
	if len(t.rows) == 0 {
		return nothingToList
	}
	counts := countVerdicts(t.rows)
	return fmt.Sprintf("%d ok, %d at fault, %d unknown", counts[verdict.OK], counts[verdict.Fault], counts[verdict.Unknown])
}

// Table lists the services with their verdicts, and then the reasons for what is unknown.
func Table(w io.Writer, subject Subject, o Options) error {
	t, paint := tableOf(subject, o), o.painter()
	var blocks []string
	if len(t.rows) > 0 {
		blocks = append(blocks, t.grid(paint))
	}
	notes := &page{paint: paint}
	for i, note := range t.notes {
		lead := fmt.Sprintf("(%d) ", i+1)
		notes.add(plain, lead, remark{o.place(note.Pos), note.Reason}.String())
		notes.addHelp(strings.Repeat(" ", len(lead)), note.Remedy)
	}
	blocks = append(blocks, notes.String(), skippedPage(t.skipped, o).String(), paint(strong, t.summary()))
	return writeBlocks(w, blocks)
}

func (t table) grid(paint painter) string {
	const verdictColumn = 4
	lines := append([][]string{strings.Fields(strings.ToUpper(strings.Join(tableHead, " ")))}, t.cells...)
	widths := make([]int, len(tableHead))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], widthOf(escape.Text(cell)))
		}
	}
	var out []string
	for n, cells := range lines {
		var line strings.Builder
		for i, cell := range cells {
			cell, shade := escape.Text(cell), plain
			if n == 0 {
				shade = strong
			} else if i == verdictColumn {
				shade = verdictTones[t.rows[n-1].Verdict()]
			}
			line.WriteString(paint(shade, cell) + strings.Repeat(" ", widths[i]-widthOf(cell)+gap))
		}
		out = append(out, strings.TrimRight(line.String(), " "))
	}
	return strings.Join(out, "\n")
}

// MarkdownTable is [Table] for a pull request or a job summary.
func MarkdownTable(w io.Writer, subject Subject, o Options) error {
	t := tableOf(subject, o)
	var lines, notes []string
	if len(t.rows) > 0 {
		lines = []string{"| " + strings.Join(tableHead, " | ") + " |", strings.Repeat("|---", len(tableHead)) + "|"}
	}
	for _, cells := range t.cells {
		var escaped []string
		for _, cell := range cells {
			escaped = append(escaped, escape.Markdown(cell))
		}
		lines = append(lines, "| "+strings.Join(escaped, " | ")+" |")
	}
	for i, note := range t.notes {
		notes = append(notes, fmt.Sprintf("%d. %s", i+1, escape.Markdown(o.remarkOf(note).String())))
	}
	blocks := appendSkipped([]string{strings.Join(lines, "\n"), strings.Join(notes, "\n")}, t.skipped, o)
	return writeBlocks(w, append(blocks, t.summary()))
}
