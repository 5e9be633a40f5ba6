package platforms

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/manifests"
	"github.com/gracelint/gracelint/internal/shell"
)

// execStart tells a unit from the .service files of D-Bus and Avahi.
var execStart = regexp.MustCompile(`(?m)^[ \t]*ExecStart[ \t]*=`)

// A unit is what the [Service] sections of a unit file and of its drop-ins say.
type unit struct {
	// name is the file's, less .service.
	name string
	// settings holds each key's assignments since the last empty one, which resets a list.
	settings map[string][]assignment
	// timeouts are the lines that try to set the stop timeout, in any section.
	timeouts []assignment
	env      map[string]manifests.Word
}

// readUnit reads a service unit. Whether it starts one of the repository's programs is the linker's to say.
func (r *reader) readUnit(src *source) {
	if !execStart.MatchString(src.Text) {
		return
	}
	u := unit{name: strings.TrimSuffix(path.Base(src.Name), path.Ext(src.Name)), settings: map[string][]assignment{}}
	if !u.apply(src) {
		return
	}
	for _, name := range r.dropIns[src.Name] {
		if dropIn := r.open(name, true); dropIn == nil || !u.apply(dropIn) {
			return
		}
		r.Files = append(r.Files, name)
	}
	start, ok := u.last("ExecStart")
	if kind, _ := u.last("Type"); !ok || kind.value == "oneshot" {
		return
	}
	pos := start.pos(start.header)
	mode, _ := u.last("KillMode")
	c := &manifests.Container{
		Name: strings.TrimSuffix(u.name, "@"), Pos: pos, Restarts: true, OnHost: true,
		SignalsAll: !slices.Contains([]string{"mixed", "process", "none"}, mode.value),
		Env:        u.environment(), EnvIncomplete: len(u.settings["EnvironmentFile"]) > 0,
	}
	if dir, _ := u.last("WorkingDirectory"); !strings.Contains(dir.value, "%") && dir.value != "~" {
		c.WorkingDir = strings.TrimPrefix(dir.value, "-")
	}
	if c.Entrypoint = u.command(start); c.Entrypoint == nil {
		start.refuse(manifests.Systemd, start.at(), "ExecStart has no command, or a quote that does not pair up")
		return
	}
	w := &manifests.Workload{Platform: manifests.Systemd, Kind: "unit", Name: c.Name, Pos: pos, Containers: u.stopped(c)}
	w.Grace = u.grace(w, start)
	if kill, _ := u.last("SendSIGKILL"); mode.value == "none" || slices.Contains([]string{"no", "false", "off", "0"}, strings.ToLower(kill.value)) {
		w.Grace = manifests.Grace{State: manifests.GraceUnlimited, Pos: w.Grace.Pos}
	}
	r.add(w)
}

func (u *unit) apply(src *source) bool {
	if !src.fits() {
		return false
	}
	assignments, ok := src.parseUnit()
	for _, a := range assignments {
		if strings.EqualFold(a.key, "TimeoutStopSec") || a.key == "TimeoutSec" {
			u.timeouts = append(u.timeouts, a)
		}
		if a.section == "Service" && a.value == "" {
			delete(u.settings, a.key)
		} else if a.section == "Service" {
			u.settings[a.key] = append(u.settings[a.key], a)
		}
	}
	return ok
}

func (u *unit) last(key string) (assignment, bool) {
	list := u.settings[key]
	if len(list) == 0 {
		return assignment{}, false
	}
	return list[len(list)-1], true
}

func (u *unit) environment() map[string]manifests.Word {
	u.env = map[string]manifests.Word{}
	for _, a := range u.settings["Environment"] {
		words, _ := splitWords(a.value) // systemd keeps those before a fault.
		for _, word := range words {
			if name, value, ok := strings.Cut(word, "="); ok {
				u.env[name] = u.withSpecifiers(value, a.at())
			}
		}
	}
	return u.env
}

var specifier = regexp.MustCompile(`%[%a-zA-Z]`)

// withSpecifiers fills in what the unit's name gives. The other specifiers, such as %i and %h, are the host's.
func (u *unit) withSpecifiers(text string, pos finding.Position) manifests.Word {
	word := manifests.Word{Pos: pos}
	prefix, _, isInstance := strings.Cut(u.name, "@")
	word.Text = specifier.ReplaceAllStringFunc(text, func(written string) string {
		switch {
		case written == "%%":
			return "%"
		case written == "%p", written == "%N" && !isInstance:
			return prefix
		}
		word.Unknown = true
		return written
	})
	word.Unknown = word.Unknown || !strings.Contains(text, "$") && manifests.HasPlaceholder(text)
	return word
}

var (
	wholeVariable = regexp.MustCompile(`^\$(\w+)$`)
	variable      = regexp.MustCompile(`\$\$|\$\{\w+\}`)
)

// command reads a command line, as systemd.service(5) describes it. It returns nil for one that is broken.
func (u *unit) command(a assignment) *manifests.Command {
	texts, ok := splitWords(a.value)
	if !ok || len(texts) == 0 {
		return nil
	}
	executable := strings.TrimLeft(texts[0], "@-:+!|")
	prefixes, args := strings.TrimSuffix(texts[0], executable), texts[1:]
	if manifests.HasPlaceholder(texts[0]) && !manifests.HasPlaceholder(executable) { // as in @BINDIR@/api
		executable, prefixes = texts[0], ""
	}
	if strings.Contains(prefixes, "@") && len(args) > 0 { // The first argument is the name that the program is told.
		args = args[1:]
	}
	c := &manifests.Command{Pos: a.at(), Words: []manifests.Word{u.withSpecifiers(executable, a.at())}}
	for _, text := range args {
		if word := u.withSpecifiers(text, a.at()); strings.Contains(prefixes, ":") {
			c.Words = append(c.Words, word)
		} else {
			c.Words = append(c.Words, u.expand(a, word)...)
		}
	}
	return c
}

// expand gives the words of $NAME, where that is a word by itself, and else fills in each ${NAME}.
func (u *unit) expand(a assignment, word manifests.Word) []manifests.Word {
	lookUp := func(name string) (manifests.Word, bool) {
		value, set := u.env[name]
		// The host sets some variables too, such as HOME.
		return value, set && !value.Unknown && a.afford(len(value.Text)*valueCost, word.Pos)
	}
	if match := wholeVariable.FindStringSubmatch(word.Text); match != nil {
		value, known := lookUp(match[1])
		if !known {
			return []manifests.Word{{Text: word.Text, Unknown: true, Pos: word.Pos}}
		}
		texts, _ := splitWords(value.Text) // systemd takes what there is.
		words := make([]manifests.Word, len(texts))
		for i, text := range texts {
			words[i] = manifests.Word{Text: text, Pos: value.Pos}
		}
		return words
	}
	// In a shell's script an unknown variable leaves the rest readable.
	isScript := strings.Contains(word.Text, " ")
	word.Text = variable.ReplaceAllStringFunc(word.Text, func(written string) string {
		if written == "$$" {
			return "$"
		}
		value, known := lookUp(strings.Trim(written, "${}"))
		if !known {
			word.Unknown = word.Unknown || !isScript
			return written
		}
		return value.Text
	})
	return []manifests.Word{word}
}

// killCommand matches kill, pkill or killall, the signal if one is named, and the first other argument.
var killCommand = regexp.MustCompile(`(?:^|[\s/;&|'"@:+!-])(?:p?kill|killall)\s+(?:(?:-s\s*|--signal[= ]\s*)(\w+)\s|-([A-Z0-9]+|(?i:sig\w+|term|int|quit|hup|kill|usr[12]))\s)?\s*\S`)

// stopped gives a container its stop signal. If a restart has a signal of its own, that makes a second container.
func (u *unit) stopped(c *manifests.Container) []*manifests.Container {
	for _, stop := range u.settings["ExecStop"] {
		c.Preludes = append(c.Preludes, manifests.Prelude{Name: "ExecStop", Pos: stop.at()})
		for _, kill := range killCommand.FindAllStringSubmatch(stop.value, -1) {
			name := kill[1] + kill[2]
			if name == "" {
				name = "SIGTERM"
			}
			// Signal 0 only asks whether the process is there.
			if signal, ok := shell.ParseSignal(name); ok && signal != 0 && c.StopSignal.Text == "" {
				c.StopSignal = manifests.Word{Text: name, Pos: stop.at()}
				c.Preludes = c.Preludes[:len(c.Preludes)-1]
			}
		}
		if c.StopSignal.Text != "" {
			return []*manifests.Container{c}
		}
	}
	c.StopSignal = u.signal("KillSignal")
	if restart := u.signal("RestartKillSignal"); restart.Text != "" && restart.Text != c.StopSignal.Text {
		restarted := *c
		restarted.Name, restarted.Pos, restarted.StopSignal = c.Name+" (restart)", restart.Pos, restart
		return []*manifests.Container{c, &restarted}
	}
	return []*manifests.Container{c}
}

// signal returns the last value of a key that systemd does not pass over.
func (u *unit) signal(key string) manifests.Word {
	for _, a := range slices.Backward(u.settings[key]) {
		_, ok := shell.ParseSignal(a.value)
		if unknown := manifests.HasPlaceholder(a.value); unknown || ok && a.value == strings.ToUpper(a.value) {
			return manifests.Word{Text: a.value, Unknown: unknown, Pos: a.at()}
		}
	}
	return manifests.Word{}
}

// grace takes the last timeout that parses. systemd passes over the others with a warning.
func (u *unit) grace(w *manifests.Workload, start assignment) manifests.Grace {
	const key = "TimeoutStopSec"
	grace := defaultGrace(w, start.slotBelow(key))
	var overlooked finding.Related
	for _, a := range u.timeouts {
		period, ok := parseTimeout(a.value)
		switch {
		case a.section != "Service":
			overlooked = finding.Related{Pos: a.at(), Message: "systemd reads " + a.key + " only under [Service]"}
		case a.key != key && a.key != "TimeoutSec":
			overlooked = finding.Related{Pos: a.at(), Message: "systemd reads " + key + ", not " + a.key}
		case manifests.HasPlaceholder(a.value):
			grace = manifests.Grace{State: manifests.GraceUnknown, Pos: a.at()}
		case !ok:
			overlooked = finding.Related{Pos: a.at(), Message: "systemd passes over this line, whose value is no time span"}
		case period == 0:
			grace = manifests.Grace{State: manifests.GraceUnlimited, Pos: a.at()}
		case a.key == key:
			grace = manifests.Grace{State: manifests.GraceSet, Period: period, Pos: a.at(), Slot: a.slot(a.start, a.end, key+"=", "")}
		default: // TimeoutSec limits the start as well, so the fix leaves it.
			grace = manifests.Grace{State: manifests.GraceSet, Period: period, Pos: a.at(), Slot: a.slotBelow(key)}
		}
	}
	grace.Overlooked = overlooked
	return grace
}
