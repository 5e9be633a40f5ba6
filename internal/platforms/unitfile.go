package platforms

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
)

// An assignment is a line of a unit file, with those that continue it.
type assignment struct {
	*source
	section, key, value string
	// start and end are its offsets, and header that of its section's name.
	start, end, header int
	// open is true if a backslash at the end of the file would join the next line to it.
	open bool
}

// slotBelow returns the slot for a new line that sets key, or nil.
func (a assignment) slotBelow(key string) *manifests.Slot {
	if a.open {
		return nil
	}
	return a.lineSlot(a.end, key+"=", "")
}

func (a assignment) at() finding.Position { return a.pos(a.start) }

// parseUnit follows config_parse in systemd's src/shared/conf-parser.c, and reports false for a broken file.
// go-systemd's parser gives no lines, and refuses lines that systemd only warns of.
func (s *source) parseUnit() ([]assignment, bool) {
	var all []assignment
	var joined strings.Builder
	next, offset := assignment{source: s}, 0
	// The empty line at the end finishes a last one that ends in a backslash.
	for line := range strings.Lines(s.Text + "\n\n") {
		start := offset
		offset += len(line)
		line = strings.TrimRight(line, "\r\n")
		content := strings.TrimSpace(line)
		if strings.HasPrefix(content, "#") || strings.HasPrefix(content, ";") || content == "" && joined.Len() == 0 {
			continue
		}
		if joined.Len() == 0 {
			next.start = start + strings.Index(line, content)
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			joined.WriteString(line[:len(line)-1] + " ")
			continue
		}
		content = strings.TrimSpace(joined.String() + line)
		joined.Reset()
		next.end, next.open = min(start+len(strings.TrimRight(line, " \t")), len(s.Text)), start > len(s.Text)
		if name, isHeader := strings.CutPrefix(content, "["); isHeader && !strings.HasSuffix(name, "]") {
			s.refuse(manifests.Systemd, next.at(), "a section's header must end with ]")
			return nil, false
		} else if isHeader {
			next.section, next.header = strings.TrimSuffix(name, "]"), next.start
		} else if key, value, ok := strings.Cut(content, "="); ok {
			next.key, next.value = strings.TrimSpace(key), strings.TrimSpace(value)
			all = append(all, next)
		}
	}
	return all, true
}

// splitWords cuts a value at blanks outside quotes, and resolves quotes and escapes (extract_first_word).
// It reports false if a quote is left open.
func splitWords(value string) (words []string, ok bool) {
	var word strings.Builder
	var quote byte
	started := false
	for rest := value; rest != ""; {
		c := rest[0]
		if c == '\\' && len(rest) > 1 {
			char, _, tail, err := strconv.UnquoteChar(rest, 0)
			switch {
			case err == nil:
				word.WriteRune(char)
				rest = tail
			case strings.ContainsRune(`"'; `, rune(rest[1])):
				word.WriteByte(rest[1])
				rest = rest[2:]
			default:
				word.WriteString(rest[:2])
				rest = rest[2:]
			}
			started = true
			continue
		}
		switch rest = rest[1:]; {
		case quote == 0 && (c == '"' || c == '\''):
			quote, started = c, true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0 || c != ' ' && c != '\t':
			word.WriteByte(c)
			started = true
		case started:
			words, started = append(words, word.String()), false
			word.Reset()
		}
	}
	if started && quote == 0 {
		words = append(words, word.String())
	}
	return words, quote == 0
}

const (
	day = 24 * time.Hour
	// A year and a month are as systemd.time(7) defines them.
	year  = 31557600 * time.Second
	month = year / 12
)

var (
	timeUnits = map[string]time.Duration{
		"us": time.Microsecond, "usec": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond,
		"ms": time.Millisecond, "msec": time.Millisecond,
		"": time.Second, "s": time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day, "w": 7 * day, "week": 7 * day, "weeks": 7 * day,
		"M": month, "month": month, "months": month, "y": year, "year": year, "years": year,
	}
	timeTerm = regexp.MustCompile(`^\+?(\d+(?:\.\d+)?|\.\d+)\s*(\pL*)\s*`)
)

// parseTimeout reads a time span such as "1min 30s". No limit is 0.
func parseTimeout(value string) (time.Duration, bool) {
	if value == "infinity" {
		return 0, true
	}
	var total float64
	for rest := value; rest != ""; {
		term := timeTerm.FindStringSubmatch(rest)
		if term == nil || timeUnits[term[2]] == 0 {
			return 0, false
		}
		number, _ := strconv.ParseFloat(term[1], 64) // Out of range gives +Inf, which is cut below.
		total += number * float64(timeUnits[term[2]])
		rest = rest[len(term[0]):]
	}
	return time.Duration(min(total, float64(manifests.MaxPeriod))), value != ""
}
