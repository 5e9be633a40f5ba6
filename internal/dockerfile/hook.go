package dockerfile

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Hook is what an exec hook, such as preStop, does.
type Hook struct {
	// Sleeps are the waits on its path, in order. One of unknown length has a negative Seconds.
	Sleeps []Sleep
	// Opaque is true if it also runs something that may take time.
	Opaque bool
	// Request is the path that it requests from the container itself, with curl or wget.
	Request Word
	// OnlyRequest is true if nothing but that request makes it Opaque.
	OnlyRequest bool
	// Missing is the executable that it needs and the image lacks, as written.
	Missing string
	// Stops is true if it sends a stop signal to some process other than PID 1.
	Stops bool
}

// A Sleep is one sleep command.
type Sleep struct {
	Seconds float64
	Pos     finding.Position
}

// add appends a sleep, but one of unknown length only once for the laps of a loop.
func (h *Hook) add(s Sleep) {
	if s.Seconds >= 0 || !slices.Contains(h.Sleeps, s) {
		h.Sleeps = append(h.Sleeps, s)
	}
}

// instant are the commands that take no time worth counting.
var instant = setOf("echo printf touch rm mv mkdir chmod ln date true logger cat tee")

// Hook follows a command that is run inside the container, through sh -c and scripts.
func (im *Image) Hook(argv []Word, override Override) Hook {
	override.PreStop = nil // the hook's own shells are not judged
	f := im.newFollower(override)
	var h Hook
	f.hook(&h, f.first().with(allToShell(argv)), false)
	if h.Request.Text != "" {
		h.Opaque, h.OnlyRequest = true, !h.Opaque
	}
	return h
}

func (f *follower) hook(h *Hook, p process, repeated bool) {
	if p.depth++; len(p.argv) == 0 || p.argv[0].Unknown || p.depth > MaxChain || !f.budget.Spend(1) {
		h.Opaque = true
		return
	}
	name := p.argv[0].Base()
	found := f.lookUp(p.argv[0].Text, p)
	_, isShell := dialects[name]
	// Behind a shell that was copied in, the rest may be built into it.
	if found.certainty == absent && p.depth == 1 || found.certainty == absent && name == "sleep" && f.Has("busybox") == Absent && !p.implied {
		h.Missing = p.argv[0].Text
	}
	source := f.read(found)
	switch l, isLauncher := launchers[name]; {
	case source != nil && strings.HasPrefix(source.Text, "#!"):
		line, _, _ := strings.Cut(source.Text[2:], "\n")
		var argv []shell.Word
		for text := range strings.FieldsSeq(line) {
			argv = append(argv, shell.Word{Text: text})
		}
		if len(argv) > 0 && f.lookUp(argv[0].Text, p).certainty == absent {
			h.Missing = argv[0].Text
		}
		f.hook(h, p.with(slices.Concat(argv, p.argv)), repeated)
	case isShell:
		f.hookShell(h, p, repeated)
	case name == "sleep":
		seconds, ok := sleepSeconds(texts(p.argv[1:]))
		if !ok || repeated || math.IsInf(seconds, 0) || slices.ContainsFunc(p.argv, func(w shell.Word) bool { return w.Unknown }) {
			seconds = -1
		}
		h.add(Sleep{seconds, p.argv[0].Pos})
	case isLauncher && l.manner == execs && l.verb == "" && l.operands == 0:
		child := f.setVariables(p.with(options{}.parse(p.argv[1:], l.valueFlags)))
		child.implied = name == "busybox"
		f.hook(h, child, repeated)
	case name == "kill" || name == "pkill" || name == "killall":
		h.Stops = h.Stops || stopsAnother(texts(p.argv[1:]))
	case (name == "curl" || name == "wget") && !repeated && h.Request.Text == "":
		h.Request = localRequest(p.argv)
		h.Opaque = h.Opaque || h.Request.Text == ""
	case !instant[name]:
		h.Opaque = true
	}
}

func (f *follower) hookShell(h *Hook, p process, repeated bool) {
	r := f.parseShell(p)
	if r == nil || r.script.Source == nil {
		h.Opaque = h.Opaque || r != nil
		return
	}
	commands, err := r.script.Commands()
	h.Opaque = h.Opaque || err != nil
	for _, c := range commands {
		if c.Background {
			h.Opaque = true
			continue
		}
		child := r.child(c)
		child.implied = true
		f.hook(h, child, repeated || c.Repeated)
	}
	// A loop that the likeliest path never enters still waits for something.
	if text := r.script.Source.Text; strings.Contains(text, "while ") || strings.Contains(text, "until ") {
		h.Opaque = true
	}
}

var (
	localURL = regexp.MustCompile(`^(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?::[^/]+)?(/[^#$]*)$`)
	// timeFlag matches the options with which curl or wget may end earlier, or later, than one reply.
	timeFlag = regexp.MustCompile(`^(?:-[sSfqLkv]*[mT]\d*$|--max-time|--(?:read-)?timeout|--retry)`)
)

// localRequest returns the path that curl or wget waits for, if it is the container's own.
func localRequest(argv []shell.Word) Word {
	var request Word
	for _, w := range argv[1:] {
		if timeFlag.MatchString(w.Text) {
			return Word{}
		}
		if match := localURL.FindStringSubmatch(w.Text); match != nil {
			request = Word{Text: match[1], Pos: w.Pos}
		}
	}
	return request
}

// stopsAnother reports whether the arguments of kill or its kin ask a process other than PID 1 to stop.
func stopsAnother(args []string) bool {
	signal, aimed := shutdown.SIGTERM, false
	for i := 0; i < len(args); i++ {
		name, isOption := strings.CutPrefix(args[i], "-")
		if isOption && (name == "s" || name == "-signal") && i+1 < len(args) {
			i++
			name = args[i]
		}
		if named, ok := shell.ParseSignal(strings.TrimPrefix(name, "-signal=")); ok && isOption {
			signal = named
		}
		aimed = aimed || !isOption && name != "1"
	}
	return aimed && (signal == shutdown.SIGTERM || signal == shutdown.SIGINT || signal == shutdown.SIGQUIT)
}

// sleepSeconds adds up the arguments of sleep, as GNU's and BusyBox's do.
func sleepSeconds(args []string) (float64, bool) {
	total := 0.0
	for _, arg := range args {
		unit := 1.0
		for suffix, seconds := range map[string]float64{"s": 1, "m": 60, "h": 3600, "d": 86400} {
			if number, ok := strings.CutSuffix(arg, suffix); ok {
				arg, unit = number, seconds
				break
			}
		}
		n, err := strconv.ParseFloat(arg, 64)
		if err != nil || n < 0 || math.IsNaN(n) {
			return 0, false
		}
		total += n * unit
	}
	return total, len(args) > 0
}
