package service

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gracelint/gracelint/internal/budget"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// maxBareSeconds is the greatest number with no unit that is taken for seconds.
// A greater one may well be milliseconds.
const maxBareSeconds = 300

var (
	aboutStopping = regexp.MustCompile(`_(SHUT_?DOWN|GRACEFUL)_|^_((HTTP|SERVER|GRPC|APP)_)?DRAIN_`)
	aboutLength   = regexp.MustCompile(`_(TIME_?OUT|DEADLINE|PERIOD|DURATION|GRACE)_`)
	// aboutElse marks a time until the program stops by itself, or a wait that is not the whole shutdown's.
	aboutElse = regexp.MustCompile(`_(IDLE|INACTIVE|INACTIVITY|AUTO|AFTER|DELAY|INTERVAL|POLL|CHECK|RESTART|RELOAD|NODE|VM|DAYS?|HOURS?)_`)
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
)

var units = map[string]time.Duration{
	"MS": time.Millisecond, "MSEC": time.Millisecond, "MILLIS": time.Millisecond, "MILLISECONDS": time.Millisecond,
	"S": time.Second, "SEC": time.Second, "SECS": time.Second, "SECOND": time.Second, "SECONDS": time.Second,
	"MINS": time.Minute, "MINUTES": time.Minute,
}

// timeoutVariable returns the longest wait that a variable's name calls a shutdown timeout.
func timeoutVariable(env map[string]shutdown.Setting) (step shutdown.Step, found bool) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if d, ok := shutdownTimeout(name, env[name]); ok && (!found || d > step.Duration) {
			step, found = shutdown.Step{Name: name, Pos: env[name].Pos, Duration: d, Length: shutdown.AtMost}, true
		}
	}
	return step, found
}

func shutdownTimeout(name string, value shutdown.Setting) (time.Duration, bool) {
	words := strings.FieldsFunc(strings.ToUpper(wordStart.ReplaceAllString(name, "${1}_$2")), func(r rune) bool {
		return strings.ContainsRune("_-.", r)
	})
	spaced := "_" + strings.Join(words, "_") + "_"
	if value.Unknown || !aboutStopping.MatchString(spaced) || aboutElse.MatchString(spaced) {
		return 0, false
	}
	unit, hasUnit := units[words[len(words)-1]]
	if !hasUnit && !aboutLength.MatchString(spaced) {
		return 0, false
	}
	text := strings.TrimSpace(value.Text)
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		d, err := time.ParseDuration(text)
		return d, err == nil && d >= 0
	case hasUnit:
		return budget.FromSeconds(number * unit.Seconds()), number >= 0
	}
	return budget.FromSeconds(number), number >= 0 && number <= maxBareSeconds
}
