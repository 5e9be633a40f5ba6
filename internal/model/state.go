package model

import (
	"github.com/gracelint/gracelint/internal/interp"
	"github.com/gracelint/gracelint/internal/known"
)

// An unknownState is what the models keep with an unknown.
type unknownState struct {
	// ends is Exit or Panic for a logger's chain that ends so.
	ends known.Role
	// prefix is the path of a group of routes.
	prefix     interp.Value
	context    *contextValue
	connection *connection
	// entries are what it has been given to keep, if it is a container.
	entries *interp.Map
}

func unknownStateOf(u *interp.Unknown) *unknownState { return attached[unknownState](&u.State) }

// A chanState is what the models keep with a channel.
type chanState struct {
	// byRequest is true if the only foreign code that has it is a request's handler.
	byRequest bool
	// isDeliveries is true for a broker's channel of messages.
	isDeliveries bool
	// carriesMessages is true if a consumer passes its messages on through it.
	carriesMessages bool

	queueState
}

func chanStateOf(c *interp.Chan) *chanState { return attached[chanState](&c.State) }

func attached[T any](slot *interp.State) *T {
	state, ok := (*slot).(*T)
	if !ok {
		state = new(T)
		*slot = state
	}
	return state
}
