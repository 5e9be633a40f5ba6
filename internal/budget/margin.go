package budget

import "time"

// The usual margin is usualMargin or one part in usualShare of the grace period, whichever is less.
const (
	usualMargin = 5 * time.Second
	usualShare  = 5
)

// A Margin is the time that a shutdown should leave to spare. The zero value
// is 5s or a fifth of the grace period, whichever is less.
type Margin struct {
	fixed  bool
	length time.Duration
}

// FixedMargin returns the margin that is d for every grace period.
func FixedMargin(d time.Duration) Margin { return Margin{fixed: true, length: clamp(d)} }

// Of returns the margin of a grace period.
func (m Margin) Of(grace time.Duration) time.Duration {
	if m.fixed {
		return m.length
	}
	return min(usualMargin, grace/usualShare)
}

// Needed returns the least grace period, in whole seconds, in which total fits with the margin.
func (m Margin) Needed(total time.Duration) time.Duration {
	spare := m.length
	if !m.fixed {
		spare = min(usualMargin, (total+usualShare-2)/(usualShare-1))
	}
	// A budget that only reaches the grace period does not fit, whatever the margin.
	return (total + max(spare, 1) + time.Second - 1).Truncate(time.Second)
}

// Room returns how much longer than total a shutdown may take and still fit
// with the margin. It is negative if total does not fit.
func (m Margin) Room(total, grace time.Duration) time.Duration {
	return grace - max(m.Of(grace), time.Millisecond) - total
}
