// Package known is the table of what libraries do at shutdown: their servers,
// resources, exits, signal owners and harmless calls. It is data; what a
// library does by calling back is modelled in package model.
//
// Calls are named "Func" or "Type.Method" within their package, and a * stands
// for any part of one name: "Fatal*", "*.XAck".
package known

import (
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/gracelint/gracelint/internal/shutdown"
)

// A Library describes one or more packages with the same API. The fields with
// JSON names can be written in a team's configuration.
type Library struct {
	// Name is what the manual calls it.
	Name string `json:"name,omitempty"`
	// Packages are import paths. One covers its other major versions too, and "path/..." all below it.
	Packages []string `json:"packages"`

	Servers   []Server   `json:"servers,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
	// Exits end the process and run no deferred calls. Panics panic.
	Exits  []string `json:"exits,omitempty"`
	Panics []string `json:"panics,omitempty"`
	// Signals subscribe to SIGINT and SIGTERM, and return a context or a channel that ends on either.
	Signals []string `json:"signals,omitempty"`
	// Receives block until a message comes or their context is done.
	Receives []string `json:"receives,omitempty"`
	// Acks acknowledge a finished message.
	Acks []string `json:"acks,omitempty"`
	// Writes write to a pool or a producer.
	Writes []string `json:"writes,omitempty"`
	// CallsBack call the function that they are given before they return.
	CallsBack []string `json:"callsBack,omitempty"`
	// Harmless calls neither start, stop nor change what they are given. "*" is every call.
	Harmless []string `json:"harmless,omitempty"`
	// Side is true if its handlers only serve metrics, profiles or health.
	Side bool `json:"side,omitempty"`

	// Source is true for a version that differs from the others of its library, and is read from its source.
	Source bool `json:"-"`
	// Unread is true for machinery that is large, and has no part in a shutdown but to call back. Its source is never run.
	Unread bool `json:"-"`
	// ExitsOnError exit if their first argument is not nil.
	ExitsOnError []string `json:"-"`
	// ExitChains start a chain of calls whose last one exits.
	ExitChains []string `json:"-"`
	// Polls are receives that come back empty after a while.
	Polls []string `json:"-"`
	// Deliveries return a channel of messages, which Cancels close.
	Deliveries []string `json:"-"`
	Cancels    []string `json:"-"`
	// Subscribes return at once, and deliver messages to a callback or a channel.
	Subscribes []string `json:"-"`
	// Sessions deliver messages and commit them until their context is done.
	Sessions []string `json:"-"`
	Owners   []Owner  `json:"-"`
	Loaders  []Loader `json:"-"`
	// Notifies and Waits are modelled in code, and subscribe to signals or block.
	Notifies []string `json:"-"`
	Waits    []string `json:"-"`
	// Model says what else is modelled in code, for the manual.
	Model string `json:"-"`
}

// A Server is a type that serves requests. Its calls are method names; with no Type, Serve are functions.
// A serve call that is given an http.Server runs that.
type Server struct {
	Type  string   `json:"type,omitempty"`
	Serve []string `json:"serve"`
	// Drain waits for the requests in flight, bounded by a context or a duration if it takes one.
	Drain []string `json:"drain,omitempty"`
	// Stop cuts them off.
	Stop []string `json:"stop,omitempty"`
	// ErrServerClosed is true if Serve returns http.ErrServerClosed after a stop, and false for nil.
	ErrServerClosed bool `json:"errServerClosed,omitempty"`
	// ServeWaits is true if Serve returns when the drain ends, and false if when it starts.
	ServeWaits bool `json:"serveWaits,omitempty"`

	// Inner are the fields whose http.Servers do the work, the one for TLS first.
	Inner []string `json:"-"`
	// Router is true if routes are registered on the server itself.
	Router bool `json:"-"`
	// TimedDrain is the drain that takes a duration, to offer in place of one that takes nothing.
	TimedDrain string `json:"-"`
	// StopContext names a setting of Serve: a context on whose end the server drains itself. Whether Serve waits for
	// that differs between versions, so such a call is read from its source, where the field Core does the serving.
	StopContext string `json:"-"`
	Core        string `json:"-"`
	Limit       Limit  `json:"-"`
}

// A Loss is what a resource loses if the process ends with it open.
type Loss string

// The losses. A pool loses nothing.
const (
	LosesNothing  Loss = ""
	LosesData     Loss = "data"
	LosesMessages Loss = "acknowledgements"
)

// A Resource is a pool, client, producer, consumer or telemetry provider.
type Resource struct {
	// Noun is what a message calls it.
	Noun string `json:"noun,omitempty"`
	// Open return it as their first result.
	Open  []string `json:"open"`
	Close []string `json:"close"`
	// Flush must be called too: Close alone drops what is buffered.
	Flush []string `json:"flush,omitempty"`
	Loses Loss     `json:"loses,omitempty"`

	// Literal is a struct type whose literal opens it.
	Literal string `json:"-"`
	// AsyncClose only start to close it; ClosedHandler is the option that says when that is over, within Limit.
	AsyncClose    []string `json:"-"`
	ClosedHandler string   `json:"-"`
	Limit         Limit    `json:"-"`
	// LosesWith are fields or options, one of which must be given for it to lose anything.
	LosesWith []string `json:"-"`
	// FlushSuffices is true if Close flushes too, so that either will do.
	FlushSuffices bool `json:"-"`
	// Buffers are the calls without which Flush is not needed.
	Buffers []string `json:"-"`
	// Telemetry is used by every request, and exports nothing if closed with a done context.
	Telemetry bool `json:"-"`
	// Consumer is true if requests never use it.
	Consumer bool `json:"-"`
}

// A Limit is a timeout of a library's: its default, and the fields or options that set it.
type Limit struct {
	Default  time.Duration
	Settings []string
}

// An Owner runs a service and drains it by itself, on its signals or when the context given to Run is done.
type Owner struct {
	// Run blocks until the drain is over. Start does not block, and Stop then drains.
	Run, Start, Stop []string
	Signals          []shutdown.Signal
	// Delay passes before the listeners close, and is part of Limit.
	Delay time.Duration
	Limit Limit
	// Consumes is true if it takes its work from a queue, and has no listener.
	Consumes bool
	// Routes are the bare names of the calls that give it requests to serve. If it has such and the program makes none, it only consumes.
	Routes []string
	// Adds take a value whose Start(ctx) method the owner runs and waits for.
	Adds []string
}

// A Loader fills a struct from the environment, by its tags.
type Loader struct {
	Calls []string
	// NameTag holds the variable's name, DefaultTag its default, and PrefixTag the prefix of a nested struct.
	NameTag, DefaultTag, PrefixTag string
	// FieldNames is true if a field with no tag is read under its own name, and nested structs add theirs.
	FieldNames bool
	// SplitWords is true if such names get an underscore between words without being asked.
	SplitWords bool
	// Resets is true if a default replaces the value that a field has, and KeepsValues if not even a variable does.
	Resets, KeepsValues bool
}

// Validate reports the first thing wrong with an entry that a user wrote.
func (l Library) Validate() error {
	if len(l.Packages) == 0 {
		return errors.New("a library needs packages: the import paths that it describes")
	}
	for _, s := range l.Servers {
		if len(s.Serve) == 0 {
			return fmt.Errorf("a server of %s needs serve: the calls that serve", l.Packages[0])
		}
		if s.Type == "" && len(s.Drain)+len(s.Stop) > 0 {
			return fmt.Errorf("a server of %s needs type: the type whose methods drain or stop it", l.Packages[0])
		}
	}
	for _, r := range l.Resources {
		if len(r.Open) == 0 || len(r.Close) == 0 {
			return fmt.Errorf("a resource of %s needs both open and close", l.Packages[0])
		}
		if r.Loses != LosesNothing && r.Loses != LosesData && r.Loses != LosesMessages {
			return fmt.Errorf("loses is %q; write %q or %q, or leave it out for a pool", r.Loses, LosesData, LosesMessages)
		}
	}
	for _, c := range l.Calls() {
		if _, err := path.Match(c.Pattern, ""); err != nil || c.Pattern == "" {
			return fmt.Errorf("%q names no call of %s; write Func or Type.Method", c.Pattern, l.Packages[0])
		}
	}
	return nil
}
