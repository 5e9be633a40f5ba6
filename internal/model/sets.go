package model

import "sync"

// A setPool keeps large sets from one walk over a program's values to the next, as growing one takes longer than the walk.
type setPool[T comparable] struct{ sync.Pool }

func (p *setPool[T]) get() map[T]bool {
	if set, ok := p.Get().(map[T]bool); ok {
		return set
	}
	return map[T]bool{}
}

func (p *setPool[T]) put(set map[T]bool) {
	clear(set)
	p.Put(set)
}
