package recipe

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/shell"
)

// maxMakeDepth is how deep includes, and runs of make from a Makefile, are followed.
const maxMakeDepth = 4

var (
	assignment = regexp.MustCompile(`^((?:(?:export|override)\s+)*)([\w.-]+)\s*(\?=|\+=|!=|:{0,3}=)\s*(.*)`)
	// imageVariable matches the variables that a manifest may have in place of an image, for envsubst.
	imageVariable = regexp.MustCompile(`^\w*(IMG|IMAGE)\w*$`)
)

// A makefile is read for the commands that build. Its variables, conditions,
// includes and plain functions are followed; $(shell) and $(eval) are unknown.
type makefile struct {
	*Book
	// step is the run of make.
	step
	variables map[string]string
	// fixed are the variables of the command line, which beat the Makefile's, and
	// contested those that a condition sets which may go either way.
	fixed, contested, exported map[string]bool
	exportsAll                 bool

	rules       []*rule
	conditions  []condition
	expanding   map[string]bool
	expansions  int
	ranFor      map[string]bool
	defaultGoal string
}

type rule struct {
	targets, needs []string
	// assignment is one for these targets alone, as the submatches of that pattern.
	assignment []string
	commands   []makeCommand
}

type makeCommand struct {
	text string
	pos  finding.Position
}

func (b *Book) newMakefile(s step) *makefile {
	m := &makefile{
		Book: b, step: s, variables: maps.Collect(maps.All(s.env)),
		fixed: map[string]bool{}, contested: map[string]bool{}, exported: map[string]bool{},
		expanding: map[string]bool{}, ranFor: map[string]bool{},
	}
	for name := range s.env {
		m.exported[name] = true
	}
	m.variables["CURDIR"], m.variables["PWD"], m.variables["MAKE"] = s.dir, s.dir, "make"
	return m
}

func (b *Book) readMakefile(file string, data []byte) error {
	m := b.newMakefile(step{tool: Make, dir: path.Join(root, path.Dir(file))})
	m.scan(file, string(data), 0)
	var goals []string
	for _, r := range m.rules {
		goals = append(goals, r.targets...)
	}
	// A pattern rule is run for each file that needs it, and once with an unknown stem.
	for i, goal := range goals {
		goals[i] = strings.Replace(goal, "%", Placeholder, 1)
	}
	m.runGoals(goals)
	for _, name := range slices.Sorted(maps.Keys(m.variables)) {
		if imageVariable.MatchString(name) {
			b.renames = append(b.renames, rename{m.expand("$(" + name + ")"), "${" + name + "}"})
		}
	}
	if m.expansions > MaxExpansions {
		return fmt.Errorf("its variables are over the limit of %d expansions", MaxExpansions)
	}
	return nil
}

func isMakePattern(target string) bool { return strings.Contains(target, "%") }

// hasStem reports whether a goal may well be one for a pattern rule, such as image-api.
func hasStem(goal string) bool { return strings.ContainsAny(goal, "-_./") }

// checkGoal matches the goals that check or prepare the source. They are most of those that a pipeline runs.
var checkGoal = regexp.MustCompile(`(^|[-_./])(tests?|e2e|lint|vet|fmt|check|verify|cover|coverage|generate|codegen|docs|clean|deps|tools)($|[-_./])`)

func mayShip(goal string) bool { return !checkGoal.MatchString(goal) }

// Make returns what make builds when a Dockerfile runs it in a folder of the repository.
func (b *Book) Make(dir string, args []string, env map[string]string) []Binary {
	scratch := &Book{fsys: b.fsys, top: ".", budget: &shell.Budget{}}
	scratch.callMake(step{tool: Make, dir: path.Join(root, dir), env: env, closed: true}, args)
	return scratch.Binaries
}

// callMake follows a run of make with its goals and variables.
func (b *Book) callMake(s step, args []string) {
	var goals []string
	given, names := map[string]string{}, []string{"GNUmakefile", "makefile", "Makefile"}
	for i := 0; i < len(args); i++ {
		name, value, assigns := strings.Cut(args[i], "=")
		switch {
		case args[i] == "-C" && i+1 < len(args):
			i++
			s.dir = shell.Resolve(s.dir, args[i])
		case args[i] == "-f" && i+1 < len(args):
			i++
			names = []string{args[i]}
		case strings.HasPrefix(name, "-"):
		case assigns:
			given[name] = value
		default:
			goals = append(goals, name)
		}
	}
	// A Makefile that is read whole gains nothing from a second run with the same variables.
	if s.tool == Make && s.depth == 0 && !s.closed && len(given) == 0 && len(names) > 1 && !slices.ContainsFunc(goals, hasStem) {
		return
	}
	if !s.closed && len(goals) > 0 && !slices.ContainsFunc(goals, mayShip) {
		return
	}
	key := fmt.Sprint(s.dir, names, goals, given, s.env)
	if s.depth++; s.depth > maxMakeDepth || b.made[key] || !b.budget.Spend(len(key)/8) {
		return
	}
	if b.made == nil {
		b.made = map[string]bool{}
	}
	b.made[key] = true
	i := slices.IndexFunc(names, func(name string) bool { return b.exists(inRepo(s.dir, name)) })
	if i < 0 {
		return
	}
	file := inRepo(s.dir, names[i])
	data, err := b.load(file)
	if err != nil {
		return // it is reported where it is read by itself
	}
	m := b.newMakefile(s)
	for name, value := range given {
		m.variables[name], m.fixed[name], m.exported[name] = value, true, true
	}
	m.scan(file, string(data), 0)
	if len(goals) == 0 {
		goals = []string{cmp.Or(m.expand(m.variables[".DEFAULT_GOAL"]), m.defaultGoal)}
	}
	m.runGoals(goals)
}

// scan takes in the variables and the rules of a file.
func (m *makefile) scan(file, text string, depth int) {
	var current *rule
	m.variables["MAKEFILE_LIST"] += " " + path.Join(root, file)
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines) && m.budget.Spend(1); i++ {
		first := i
		for i+1 < len(lines) && strings.HasSuffix(lines[i], `\`) {
			i++
		}
		line := strings.ReplaceAll(strings.Join(lines[first:i+1], "\n"), "\\\n", " ")
		if current != nil && strings.HasPrefix(line, "\t") {
			if m.likelihood() != never {
				current.commands = append(current.commands, makeCommand{line, finding.Position{File: file, Line: first + 1, Column: 1}})
			}
			continue
		}
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		word, rest, _ := strings.Cut(strings.Replace(line, "\t", " ", 1), " ")
		match := assignment.FindStringSubmatch(line)
		switch {
		case line == "" || m.branch(line):
		case word == "define":
			start := i + 1
			for i+1 < len(lines) && strings.TrimSpace(lines[i]) != "endef" {
				i++
			}
			body := strings.ReplaceAll(strings.Join(lines[min(start, i):i], "\n"), "\\\n", " ")
			m.assign(strings.TrimRight(rest, " :?+="), "=", body)
		case m.likelihood() == never:
		case match != nil:
			m.assignMatch(match)
		case word == "export" || word == ".EXPORT_ALL_VARIABLES:":
			m.exportsAll = m.exportsAll || rest == ""
			for name := range strings.FieldsSeq(rest) {
				m.exported[name] = true
			}
		case word == "include" || word == "-include" || word == "sinclude":
			m.include(rest, depth)
		default:
			current = m.addRule(line, finding.Position{File: file, Line: first + 1, Column: 1})
		}
	}
}

func (m *makefile) include(names string, depth int) {
	for pattern := range strings.FieldsSeq(m.expand(names)) {
		files, _ := fs.Glob(m.fsys, inRepo(m.dir, pattern)) // a bad pattern names no file
		for _, file := range files {
			if depth == maxMakeDepth || !m.budget.Spend(0) {
				return
			}
			if data, err := m.load(file); err == nil {
				m.scan(file, string(data), depth+1)
			}
		}
	}
}

func (m *makefile) addRule(line string, pos finding.Position) *rule {
	before, after, ok := cutOutside(line, ':')
	if !ok {
		return nil
	}
	r := &rule{targets: strings.Fields(m.expand(before))}
	after = strings.TrimSpace(strings.TrimPrefix(after, ":"))
	if r.assignment = assignment.FindStringSubmatch(after); r.assignment == nil {
		// In targets: pattern: needs, only the pattern is kept, with the targets as what needs it.
		if pattern, _, isStatic := cutOutside(after, ':'); isStatic {
			m.rules = append(m.rules, &rule{targets: r.targets})
			r.targets, after = strings.Fields(m.expand(pattern)), ""
		}
		needs, command, _ := cutOutside(after, ';')
		r.needs = strings.Fields(m.expand(needs))
		if command != "" {
			r.commands = []makeCommand{{command, pos}}
		}
	}
	if len(r.targets) > 0 && m.defaultGoal == "" && r.assignment == nil && !strings.HasPrefix(r.targets[0], ".") && !isMakePattern(r.targets[0]) {
		m.defaultGoal = r.targets[0]
	}
	m.rules = append(m.rules, r)
	return r
}

// runGoals runs the commands of each goal, and of all that it needs.
func (m *makefile) runGoals(goals []string) {
	index := ruleIndex{byTarget: map[string][]*rule{}}
	for _, r := range m.rules {
		for _, target := range r.targets {
			if isMakePattern(target) {
				index.patterns = append(index.patterns, target)
			}
			index.byTarget[target] = append(index.byTarget[target], r)
		}
	}
	if m.budget.Spend(len(m.rules)) {
		for _, goal := range goals {
			m.runGoal(index, goal, "", 0)
		}
	}
}

type ruleIndex struct {
	byTarget map[string][]*rule
	patterns []string
}

// find returns the rules for a goal, with the stem if a pattern gives its commands.
func (x ruleIndex) find(goal string) (rules []*rule, stem string) {
	rules = x.byTarget[goal]
	if slices.ContainsFunc(rules, func(r *rule) bool { return len(r.commands) > 0 }) {
		return rules, ""
	}
	var best string
	for _, pattern := range x.patterns {
		if s, ok := matchStem(pattern, goal); ok && s != "" && pattern != "%" && len(pattern) > len(best) {
			best, stem = pattern, s
		}
	}
	return slices.Concat(rules, x.byTarget[best]), stem
}

// runGoal runs one goal. The assignments in force, which are those of the goals that need it, tell one run from another.
func (m *makefile) runGoal(index ruleIndex, goal, assigned string, depth int) {
	const maxNeedDepth = 32
	if m.ranFor[goal+assigned] || depth > maxNeedDepth || !m.budget.Spend(1+len(index.patterns)+len(assigned)/16) {
		return
	}
	m.ranFor[goal+assigned] = true
	rules, stem := index.find(goal)
	var needs []string
	for _, r := range rules {
		if r.assignment != nil && m.budget.Spend(len(m.variables)) {
			outer := m.variables
			defer func() { m.variables = outer }()
			m.variables, assigned = maps.Clone(outer), assigned+"\n"+r.assignment[0]
			m.assignMatch(r.assignment)
		}
		for _, need := range r.needs {
			needs = append(needs, strings.Replace(need, "%", stem, 1))
		}
	}
	for _, need := range needs {
		m.runGoal(index, need, assigned, depth+1)
	}
	m.variables["@"], m.variables["@F"], m.variables["@D"] = goal, path.Base(goal), path.Dir(goal)
	m.variables["*"], m.variables["<"] = cmp.Or(stem, Placeholder), cmp.Or(append(needs, Placeholder)...)
	for _, r := range rules {
		for _, command := range r.commands {
			m.runCommand(command)
		}
	}
}

func (m *makefile) runCommand(command makeCommand) {
	for line := range strings.Lines(m.expand(command.text)) {
		if !mayBuild.MatchString(line) || !m.budget.Spend(len(m.variables)/4) {
			continue
		}
		s := m.step
		s.pos, s.source, s.env = command.pos, nil, map[string]string{}
		for name := range m.variables {
			if m.exported[name] || m.exportsAll && (strings.Contains(name, "GO") || strings.Contains(line, name)) {
				s.env[name] = m.expand("$(" + name + ")")
			}
		}
		m.run(s, strings.TrimLeft(line, "@-+ \t"))
	}
}

func (m *makefile) assignMatch(match []string) {
	name := match[2]
	m.exported[name] = m.exported[name] || strings.Contains(match[1], "export")
	m.fixed[name] = m.fixed[name] && !strings.Contains(match[1], "override")
	m.assign(name, match[3], strings.TrimSpace(match[4]))
}

func (m *makefile) assign(name, operator, value string) {
	old, isSet := m.variables[name]
	likelihood := m.likelihood()
	if strings.HasPrefix(operator, ":") {
		value = strings.ReplaceAll(m.expand(value), "$", "$$")
	}
	switch {
	case m.fixed[name] || likelihood == never || operator == "?=" && isSet:
	case operator == "+=":
		if likelihood == maybe {
			value = Placeholder
		}
		if likelihood != unlikely && len(old) <= maxCommand {
			m.variables[name] = strings.TrimSpace(old + " " + value)
		}
	case operator == "!=" || likelihood < likely && old != value || likelihood == likely && m.contested[name]:
		m.variables[name], m.contested[name] = Placeholder, true
	default:
		m.variables[name], m.contested[name] = value, false
	}
}
