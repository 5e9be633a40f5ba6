package helm

import (
	"slices"
	"strings"
	"text/template/parse"

	"github.com/gracelint/gracelint/internal/manifests/yamltree"
)

// A site is a piece of text or an action in a template.
type site struct {
	// file is nil in a string that tpl renders.
	file   *yamltree.File
	offset int
	// text is set for a piece of text.
	text string
	// roots are the dot and the variables that an action mentions, and reads the fields below them.
	roots []string
	reads []read
	// dot is the with or range that sets the dot here, or nil for a template's argument.
	dot *site
	// scope is the template or definition that the site is in.
	scope *site
	// declares lists the variables that an action sets.
	declares []string
	// sealed is true if no more reads are noted.
	sealed  bool
	isRange bool
	// notes marks the body of NOTES.txt.
	notes bool
	// parses is true if the action turns text back into a mapping.
	parses bool
	effect effect
	cost   int

	// guard is the innermost if, with or range that the site is in, or nil.
	guard *site
	// branch is set for such an action, and assigns lists the variables from outside that its body sets.
	branch  *parse.BranchNode
	assigns []string
	// key is the YAML key that the text before an action ends with, or empty.
	key string
	// prints is true if the action's value goes to the output, and dumps if it spells out a whole mapping.
	prints, dumps bool
	// requires is true if it calls required.
	requires bool
	// hashes is true if it takes a checksum, which nothing reads but to see that it changed.
	hashes bool
	// tests is true if it does more with a value than ask whether it is set, and compares if it holds it against a number.
	tests, compares bool
}

type read struct {
	root int
	path []string
}

// An effect is the most that an action's functions do to the values that it reads.
type effect int

const (
	passes effect = iota
	changes
	computes
)

var (
	passing = nameSet("include tpl template default required coalesce ternary int int64 toString quote squote indent nindent trim " +
		"toYaml mustToYaml toYamlPretty toJson mustToJson fromYaml fromYamlArray fromJson dict list index get dig omit pick deepCopy " +
		"mustDeepCopy merge mustMerge mergeOverwrite mustMergeOverwrite concat typeIs kindIs hasKey empty and or not eq ne")
	dumping = nameSet("toYaml mustToYaml toYamlPretty toJson mustToJson toPrettyJson mustToPrettyJson toRawJson mustToRawJson toToml mustToToml")
	hashing = nameSet("sha1sum sha256sum sha512sum adler32sum")
	// presence functions are true or false by whether their arguments are set.
	presence   = nameSet("and or not empty required default coalesce hasKey index get")
	comparison = nameSet("eq ne lt le gt ge")
	arithmetic = nameSet("add add1 sub mul div mod max min addf add1f subf mulf divf maxf minf biggest floor ceil round")
	// guards names the tracer's check for the arguments of functions that belong to
	// Helm or to text/template, which cannot be wrapped as Sprig's are.
	guards = map[string]string{
		"toYaml": "_weigh", "mustToYaml": "_weigh", "toYamlPretty": "_weigh", "toJson": "_weigh", "mustToJson": "_weigh",
		"toToml": "_weigh", "mustToToml": "_weigh", "eq": "_weigh", "ne": "_weigh",
		"fromYaml": "_source", "fromYamlArray": "_source", "fromJson": "_source", "fromJsonArray": "_source", "fromToml": "_source",
	}
)

func nameSet(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// maxReads bounds what is traced of one action; real ones read a few values.
const maxReads = 32

func (s *site) read(root string, path []string) {
	if s.sealed || len(s.reads) >= maxReads {
		return
	}
	i := slices.Index(s.roots, root)
	if i < 0 {
		i, s.roots = len(s.roots), append(s.roots, root)
	}
	s.reads = append(s.reads, read{root: i, path: path})
}

func (s *site) place() yamltree.Place { return s.file.Place(s.offset).ReadOnly() }
