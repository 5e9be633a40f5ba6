package gocheck

import (
	"sync"

	"github.com/gracelint/gracelint/internal/inputs"
	"github.com/gracelint/gracelint/internal/shutdown"
)

// shared holds results that launches have in common if they differ only in what was never read.
type shared[T any] struct {
	groups sync.Map // key → *alike[T]
}

// alike are the results for launches with one name and one list of arguments.
type alike[T any] struct {
	mu      sync.Mutex
	readers []*inputs.Reader
	results []T
}

// get returns the result for launch, from work unless it is there already. Topic tells apart the results of one launch.
func (s *shared[T]) get(launch shutdown.Launch, topic string, work func(*inputs.Reader) (T, error)) (T, error) {
	stored, _ := s.groups.LoadOrStore(topic+inputs.Key(launch), new(alike[T]))
	group, _ := stored.(*alike[T])
	group.mu.Lock()
	defer group.mu.Unlock()
	for i, reader := range group.readers {
		if reader.Matches(launch) {
			return group.results[i], nil
		}
	}
	reader := inputs.NewReader(launch)
	result, err := work(reader)
	if err == nil {
		group.readers, group.results = append(group.readers, reader), append(group.results, result)
	}
	return result, err
}
