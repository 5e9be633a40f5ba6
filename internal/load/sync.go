package load

import (
	"maps"
	"slices"
	"sync"
)

// A memo computes the value of each key once. Its zero value is empty.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() V
}

// get returns the value for key, and waits if it is being computed.
func (m *memo[K, V]) get(key K, compute func() V) V {
	m.mu.Lock()
	value, ok := m.values[key]
	if !ok {
		if m.values == nil {
			m.values = map[K]func() V{}
		}
		value = sync.OnceValue(compute)
		m.values[key] = value
	}
	m.mu.Unlock()
	return value()
}

// all returns the values, and waits for those that are being computed.
func (m *memo[K, V]) all() (values []V) {
	m.mu.Lock()
	computes := slices.Collect(maps.Values(m.values))
	m.mu.Unlock()
	for _, value := range computes {
		values = append(values, value())
	}
	return values
}

// A semaphore bounds how many goroutines do one kind of work.
type semaphore chan struct{}

func (s semaphore) acquire() { s <- struct{}{} }
func (s semaphore) release() { <-s }
