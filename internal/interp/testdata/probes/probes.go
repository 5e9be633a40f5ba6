// Package probes holds small computations for which the interpreter must get Go's own result.
package probes

type table = map[string]func() int

// All are the probes by name. Each returns a number above zero.
var All = table{}

func init() {
	for _, some := range []table{functions, data, control, numbers, MayBeUnknown} {
		for name, probe := range some {
			All[name] = probe
		}
	}
}

func pick(first bool) int {
	if first {
		return 1
	}
	return 2
}
