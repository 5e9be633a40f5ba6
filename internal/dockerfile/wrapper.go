package dockerfile

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/shell"
)

// A Kind is what a binary in an image is to the repository.
type Kind int

// The kinds of binaries.
const (
	// OtherBinary is none of the repository's Go programs, as far as is known.
	OtherBinary Kind = iota
	// GoTool is one that neither serves nor consumes.
	GoTool
	// GoService is one that does.
	GoService
)

// kindOf says what the program at the end of a chain is.
func (f *follower) kindOf(end outcome) Kind {
	if f.override.KindOf == nil || len(end.argv) == 0 || end.notGo || end.purpose == shell.Chore || !f.budget.Spend(200) {
		return OtherBinary
	}
	return f.override.KindOf(f.Image, f.originOf(end))
}

// runsOnce reports whether a chain ends in a Go program that does a job and returns.
func (f *follower) runsOnce(end outcome) bool { return !f.staysUp() && f.kindOf(end) == GoTool }

// throughProgram follows a Go entrypoint of the repository's own into the service among its
// arguments. Whether it passes the signal on is for the rules on Go code to say.
func (f *follower) throughProgram(own outcome) (outcome, bool) {
	const maxOptions = 16
	argv := own.argv
	if len(argv) < 2 || own.purpose == shell.Chore {
		return outcome{}, false
	}
	kind := f.kindOf(own)
	for i := 1; i < min(len(argv), maxOptions) && kind != OtherBinary; i++ {
		isPath, starts := strings.Contains(argv[i].Text, "/"), i == 1 || argv[i-1].Text == "--"
		// A program that serves by itself mostly has a subcommand there.
		if strings.HasPrefix(argv[i].Text, "-") || argv[i].Unknown || !isPath && !starts || kind == GoService && (!starts || !isPath && i == 1) {
			continue
		}
		child := own.with(argv[i:])
		child.stop.Child = false
		skipped := slices.Clone(f.skipped)
		end := f.follow(child)
		isService := f.kindOf(end) == GoService || kind == GoTool && starts && end.notGo && end.purpose.Serves()
		if !isService || !end.purpose.Serves() || !f.override.RunsChild(f.Image, f.originOf(own)) {
			f.skipped = skipped
			continue
		}
		end.wrappers = append([]outcome{own}, end.wrappers...)
		end.through(argv[0].Base(), f.placeOf(argv[0]))
		return end, true
	}
	return outcome{}, false
}
