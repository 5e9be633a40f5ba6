package explain

import (
	"math"
	"path"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/dockerfile"
	"github.com/gracelint/gracelint/internal/escape"
	"github.com/gracelint/gracelint/internal/service"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// The columns of a chart. The bars take what the others leave.
const (
	maxNameWidth  = 22
	maxPlaceWidth = 24
	maxBarsWidth  = 40
	gap           = 2
)

// A chart is a shutdown on a time axis. Its text is escaped.
type chart struct {
	rows []row
	// end is the time at the right edge, and kill that of SIGKILL, or negative.
	end, kill time.Duration
}

type row struct {
	step
	label, length, place string
}

func chartOf(s *service.Service, o Options) chart {
	c := chart{end: max(s.Budget.Total, time.Second), kill: -1}
	if grace, known := s.Grace(); known {
		// A far overrun is cut off, so that what comes before SIGKILL can still be read.
		c.kill, c.end = grace.Period, max(grace.Period, min(c.end, 2*grace.Period), time.Second)
	}
	for _, st := range stepsOf(s) {
		r := row{step: st, label: escape.Text(st.Name), length: lengthOf(st), place: escape.Text(o.place(st.Pos))}
		if st.isSignal {
			r.label = escape.Text(signalLabel(s))
		}
		c.rows = append(c.rows, r)
	}
	return c
}

func lengthOf(st step) string {
	switch st.Length {
	case shutdown.Exact:
		return budget.Format(st.Duration)
	case shutdown.AtMost:
		if st.Duration == 0 {
			return budget.Format(0)
		}
		return "≤" + budget.Format(st.Duration)
	case shutdown.Unknown:
		return "?"
	}
	return ""
}

func signalLabel(s *service.Service) string {
	if blocker, blocked := blocker(s); blocked {
		return s.SignalName() + " stops at " + blocker.Message
	}
	if argv := s.Launch.Argv; len(argv) > 0 && !argv[0].Unknown && argv[0].Pos.IsValid() && s.Launch.Delivery == dockerfile.Delivered {
		return s.SignalName() + " reaches " + path.Base(argv[0].Text)
	}
	return s.SignalName()
}

// draw returns the chart's lines, none wider than width.
func (c chart) draw(width int, paint painter) []string {
	var nameWidth, lengthWidth, placeWidth int
	for _, r := range c.rows {
		lengthWidth, placeWidth = max(lengthWidth, widthOf(r.length)), max(placeWidth, widthOf(r.place))
	}
	for _, r := range c.rows {
		if r.length == "" {
			nameWidth = max(nameWidth, widthOf(r.label)-lengthWidth-1)
		} else {
			nameWidth = max(nameWidth, widthOf(r.label))
		}
	}
	nameWidth, placeWidth = min(nameWidth, maxNameWidth), min(placeWidth, maxPlaceWidth)
	left := nameWidth + 1 + lengthWidth
	bars := scale{cells: min(width-left-placeWidth-2*gap, maxBarsWidth), end: c.end}
	placeWidth = width - left - bars.cells - 2*gap

	space := strings.Repeat(" ", gap)
	lines := []string{strings.Repeat(" ", left+gap) + c.axis(bars, width-left-gap, paint)}
	for _, r := range c.rows {
		label := fit(shortName(r.label, left), left)
		if r.length != "" {
			label = fit(shortName(r.label, nameWidth), nameWidth) + " " + columns.FillLeft(r.length, lengthWidth)
		}
		line := label + space + c.bar(r, bars).text(paint) + space + paint(faint, shortPlace(r.place, placeWidth))
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

// A scale turns times into columns. The last cell is the one at end.
type scale struct {
	cells int
	end   time.Duration
}

func (s scale) column(t time.Duration) int {
	return int(math.Round(float64(min(t, s.end)) / float64(s.end) * float64(s.cells-1)))
}

// A strip is a row of cells, each one column wide.
type strip []cell

type cell struct {
	r    rune
	tone tone
}

func newStrip(width int) strip {
	s := make(strip, width)
	s.write(0, strings.Repeat(" ", width), plain)
	return s
}

func (s strip) write(at int, text string, t tone) {
	for _, r := range text {
		if at >= 0 && at < len(s) {
			s[at] = cell{r, t}
		}
		at++
	}
}

// label writes text beside the cell at, on the side that has room before limit.
func (s strip) label(at, limit int, text string) {
	if at+len(text)+2 <= limit {
		s.write(at+2, text, faint)
	} else if at > len(text) && at <= limit {
		s.write(at-len(text)-1, text, faint)
	}
}

func (s strip) text(paint painter) string {
	var out, run strings.Builder
	for i, c := range s {
		run.WriteRune(c.r)
		if i == len(s)-1 || s[i+1].tone != c.tone {
			out.WriteString(paint(c.tone, run.String()))
			run.Reset()
		}
	}
	return out.String()
}

func (c chart) bar(r row, bars scale) strip {
	s := newStrip(bars.cells)
	from, to := bars.column(r.Start), bars.column(r.Start+r.Duration)
	kill := bars.cells
	if c.kill >= 0 {
		kill = bars.column(c.kill)
	}
	// What starts before SIGKILL shows before it, however little before.
	if from >= kill && r.Start < c.kill {
		from = max(kill-1, 0)
	}
	s.write(kill, "│", bad)
	const never = "never runs"
	switch {
	case r.isSignal:
		s.write(from, "▲", tight)
	case r.neverRuns && kill > len(never):
		s.write(kill-len(never)-1, never, bad)
	case r.neverRuns:
		s.write(kill+2, never, bad)
	case r.Length == shutdown.Unknown:
		for i := from; i < max(kill, from+1); i++ {
			s.write(i, "┄", wait)
		}
	case r.Duration == 0:
		s.write(from, "•", wait)
		if r.Length == shutdown.AtMost {
			s.label(from, kill, "no time left")
		}
	default:
		if r.Start+r.Duration > c.kill && c.kill >= 0 {
			to = max(to+1, kill+2)
		}
		for i := from; i < max(to, from+1); i++ {
			if i < kill {
				s.write(i, "█", wait)
			} else if i > kill {
				s.write(i, "░", bad)
			}
		}
		if r.Start+r.Duration > c.end {
			s.write(len(s)-1, "»", bad)
		}
	}
	return s
}

// axis labels round times and SIGKILL. A label starts at its time's column.
func (c chart) axis(bars scale, width int, paint painter) string {
	const roomForLabel = 7
	s := newStrip(width)
	last, lastTone, lastAt := budget.Format(c.end), faint, bars.column(c.end)
	if c.kill >= 0 {
		last, lastTone, lastAt = budget.Format(c.kill)+" SIGKILL", bad, bars.column(c.kill)
	}
	lastAt = min(lastAt, width-len(last))
	tick := roundTime(c.end / time.Duration(max((bars.cells-1)/roomForLabel, 1)))
	for t, free := time.Duration(0), 0; t < c.end; t += tick {
		if label, at := budget.Format(t), bars.column(t); at >= free && at+len(label) < lastAt {
			s.write(at, label, faint)
			free = at + len(label) + 1
		}
	}
	s.write(lastAt, last, lastTone)
	return strings.TrimRight(s.text(paint), " ")
}

// roundTime returns the first of 1s, 2s, 3s, 5s, 10s, 20s and so on that is no less than least.
func roundTime(least time.Duration) time.Duration {
	for power := time.Second; ; power *= 10 {
		for _, factor := range []time.Duration{1, 2, 3, 5} {
			if factor*power >= least {
				return factor * power
			}
		}
	}
}

// shortName cuts a method's receiver before its name, which says more.
func shortName(name string, width int) string {
	const leastReceiver = 4
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 || strings.Contains(name, " ") {
		return name
	}
	if room := width - widthOf(name[dot:]); room >= leastReceiver {
		return columns.Truncate(name[:dot], room, "…") + name[dot:]
	}
	return name
}

// shortPlace drops leading folders, and then leading characters, until a place fits.
func shortPlace(place string, width int) string {
	if widthOf(place) <= width {
		return place
	}
	for rest, found := place, true; found; {
		if _, rest, found = strings.Cut(rest, "/"); found && widthOf("…/"+rest) <= width {
			return "…/" + rest
		}
	}
	return columns.TruncateLeft(place, widthOf(place)-width+1, "…")
}
