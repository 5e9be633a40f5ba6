package probes

import "time"

const (
	none = iota * 5
	short
	long
)

var numbers = table{
	"iota":                    func() int { return none + short + long },
	"division truncates":      func() int { a, b := -7, 2; return 10 + a/b*2 + a%b },
	"negation":                func() int { a := -4; return -a + +a*-1 },
	"bits":                    func() int { a, b := 12, 10; return a&b + (a | b) + (a ^ b) + a&^b + a<<2 + a>>2 },
	"min and max":             func() int { a, b := 3, 8; return min(a, b, 5)*10 + max(a, b) },
	"floats":                  func() int { f := 2.5; return int(f*3) + int(float64(7)/2*2) },
	"whole constant as float": func() int { var f float64 = 7; return int(f / 2 * 4) },
	"float constant as int":   func() int { n := 7; return n / 2.0 * 4 },
	"large constants":         func() int { const huge = 1 << 100; return huge >> 98 },
	"runes":                   func() int { r := 'd'; return int(r - 'a') },
	"widening":                func() int { var n int8 = 100; return int(int64(n) * 3) },
	"share of a duration":     func() int { d := 30 * time.Second; return int(time.Duration(float64(d)*0.8) / time.Second) },
	"narrowing":               func() int { n := 300; return int(uint8(n)) },
	"small integers wrap":     func() int { var n uint8 = 200; n += 100; return int(n) },
	"unsigned integers wrap":  func() int { var n uint32 = 1; return int((n - 2) >> 28) },
	"int32 overflows":         func() int { var ms int32 = 5000; return int(ms*1_000_000) / 100_000_000 },
	"complement":              func() int { a := -4; return ^a },
}
