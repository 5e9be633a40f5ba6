package probes

import "math"

// MayBeUnknown go beyond what the interpreter computes. It may give an unknown, but no wrong number.
var MayBeUnknown = table{
	"int64 overflows":                      func() int { n := math.MaxInt64; return (n+n)&7 + 1 },
	"largest uint64":                       func() int { var n uint64 = math.MaxUint64; return int(n >> 61) },
	"complex numbers":                      func() int { c := complex(3, 4); return int(real(c*c) + 10) },
	"length of runes":                      func() int { s := "héé"; return len([]rune(s)) },
	"deep recursion":                       func() int { return factorial(15) / factorial(14) },
	"append past the room that is certain": func() int { a := append([]int{1, 2}, 3); b := append(a, 4); _ = append(a, 5); return b[3] },
	"long loop": func() (n int) {
		for i := 0; i < 5000; i++ {
			n++
		}
		return n
	},
	"long countdown": func() int {
		n := 5003
		for range 5000 {
			n--
		}
		return n
	},
}
