package model

import (
	"slices"
	"strings"

	"github.com/gracelint/gracelint/internal/ir"
)

// A call that gets or returns a part of the shutdown is read from its source. These words are the last resort for
// the calls that are left: a method of a value whose type is not known, or a function of code that was never generated.
// What they suggest makes a run less sure, or is only believed where the program would otherwise make no sense.
var (
	lastingWords = strings.Fields(`Run Serve ListenAnd Start Wait Await Block Loop Spin Consume Receive Recv Subscribe Watch Poll Hold
		Execute Main Process Work Accept Read Next Join Until Forever`)
	stopWords     = strings.Fields("Shutdown Close GracefulStop Stop Flush Drain Disconnect Done Wait")
	registerWords = strings.Fields("Register Use Mount Attach Install Initialize AddRoute AddHandler Bind Configure Wrap Instrument")
	errorMakers   = strings.Fields("New Newf Errorf Error")
	errorWrappers = strings.Fields("Wrap With Annotate Trace Mask Append Combine Join Prefix")
)

func startsWithAny(name string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(name, word) })
}

func (c *call) isNamed(words []string) bool { return startsWithAny(ir.BareName(c.Text), words) }

func stops(method string) bool { return startsWithAny(method, stopWords) }

func isJoin(method string) bool {
	return slices.Contains([]string{"Wait", "Await", "Join", "Acquire"}, method) || strings.HasSuffix(method, "AndWait")
}
