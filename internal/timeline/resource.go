package timeline

import (
	"time"

	"github.com/gracelint/gracelint/internal/finding"
	"github.com/gracelint/gracelint/internal/known"
)

// A Resource is a pool, client, producer, consumer or telemetry provider.
type Resource struct {
	Kind *known.Resource
	Open Site
	// Loses is what it loses as it is set up here.
	Loses known.Loss
	// Close is the first call that closed it; Closed is when that started.
	Close  ContextUse
	Closed Moment
	// Finished is true if that close came to its end.
	Finished bool
	// Unflushed is true if it needs a flush, and got none.
	Unflushed bool
	// Flushed is when the shutdown last sent what it had buffered.
	Flushed Moment
	// Lasts is true if it was open when the signal came.
	Lasts bool
	// Shared is true if requests can get at it.
	Shared bool
	// NotFor are the servers whose requests cannot, although another's can.
	NotFor []*Server
	// Lost is true if code that could not be followed may close it.
	Lost bool
}

// A Worker is a goroutine that watches the stop, and consumes or writes in a loop.
type Worker struct {
	// Go is the statement that started it, or the goroutine that waits for it.
	Go Site
	// Loop is where it works.
	Loop     finding.Position
	Consumes bool
	// Uses are the resources that it can get at.
	Uses []*Resource
	// ClosedUnder is one of them that another goroutine closed while it worked.
	ClosedUnder *Resource
	// CutOff is true if the process ended while it worked.
	CutOff bool
	// Given is how long the process went on after it had told the worker to stop.
	Given time.Duration
}
