package probes

import (
	"errors"
	"runtime"
)

type counter struct{ n int }

func (c counter) get() int   { return c.n }
func (c counter) bumpCopy()  { c.n++ }
func (c *counter) add(n int) { c.n += n }

type getter interface{ get() int }

type outer struct {
	counter
	extra int
}

type overriding struct{ *counter }

func (o overriding) get() int { return o.counter.get() + 10 }

type wrapper struct{ getter }

type seconds int

func (s seconds) get() int { return int(s) * 2 }
func (s *seconds) grow()   { *s++ }

type getterFunc func() int

func (f getterFunc) get() int { return f() }

type numberList []int

func (l numberList) get() int { return len(l) }

type failure struct{ code int }

func (*failure) Error() string { return "failure" }

func sum(ns ...int) (total int) {
	for _, n := range ns {
		total += n
	}
	return total
}

func pair() (int, int) { return 3, 4 }

func factorial(n int) int {
	if n == 0 {
		return 1
	}
	return n * factorial(n-1)
}

func mapped[T, U any](in []T, f func(T) U) (out []U) {
	for _, v := range in {
		out = append(out, f(v))
	}
	return out
}

func getOf[T getter](v T) int { return v.get() }

func double[T ~int | ~float64](v T) T { return v * 2 }

func orDefault[T comparable](v, fallback T) T {
	var zero T
	if v == zero {
		return fallback
	}
	return v
}

type stack[T any] struct{ items []T }

func (s *stack[T]) push(v T) { s.items = append(s.items, v) }
func (s *stack[T]) pop() T {
	v := s.items[len(s.items)-1]
	s.items = s.items[:len(s.items)-1]
	return v
}

var (
	declaredFirst = declaredLater + 1
	declaredLater = factorial(3)
	setByInit     int
)

func init() { setByInit = declaredFirst * 2 }

var functions = table{
	"closure shares a variable": func() int { n := 1; f := func() { n += 2 }; f(); f(); return n },
	"closures have their own": func() int {
		next := func() func() int { n := 0; return func() int { n++; return n } }
		a, b := next(), next()
		a()
		return a()*10 + b()
	},
	"closure in a closure": func() int { n := 1; func() { func() { n = 7 }() }(); return n },
	"closure that calls itself": func() int {
		var fib func(int) int
		fib = func(n int) int {
			if n < 2 {
				return n
			}
			return fib(n-1) + fib(n-2)
		}
		return fib(7)
	},
	"recursion":                   func() int { return factorial(4) },
	"variadic":                    func() int { return sum() + sum(1, 2) + sum([]int{3, 4}...) + sum(pair()) },
	"variadic shares a spread":    func() int { s := []int{1}; func(ns ...int) { ns[0] = 5 }(s...); return s[0] },
	"order of initialisation":     func() int { return setByInit },
	"defer changes a result":      func() (n int) { defer func() { n *= 2 }(); return 4 },
	"defer leaves a plain result": func() int { n := 4; defer func() { n *= 2 }(); return n },
	"defer runs in reverse":       func() (n int) { defer func() { n *= 3 }(); defer func() { n++ }(); return 1 },
	"defer takes arguments early": func() (n int) { k := 2; defer func(v int) { n = v }(k); k = 9; return k },
	"defer in a loop": func() (n int) {
		for i := range 3 {
			defer func() { n = n*10 + i }()
		}
		return 0
	},
	"recover": func() (n int) {
		defer func() {
			if recover() != nil {
				n += 5
			}
		}()
		n = 1
		panic("stop")
	},
	"recover with no panic": func() (n int) { defer func() { n = pick(recover() == nil) }(); return 9 },
	"recover gives the value": func() (n int) {
		defer func() {
			if v, ok := recover().(int); ok {
				n = v
			}
		}()
		n = 1
		panic(6)
	},
	"recover of a sentinel": func() (n int) {
		abort := errors.New("abort")
		defer func() { n = pick(recover() == abort) }()
		panic(abort)
	},
	"panic in a deferred call": func() (n int) {
		defer func() { _ = recover(); n += 2 }()
		defer func() { n++; panic("again") }()
		panic("first")
	},
	"Goexit runs defers": func() int {
		c := make(chan int)
		go func() { n := 3; defer func() { c <- n }(); runtime.Goexit(); n = 4 }()
		return <-c
	},
	"value receiver gets a copy":  func() int { c := counter{3}; c.bumpCopy(); (&c).bumpCopy(); return c.n },
	"pointer receiver":            func() int { c := counter{3}; c.add(2); return c.n },
	"method value binds a copy":   func() int { c := counter{3}; f := c.get; c.n = 8; return f() },
	"method value binds address":  func() int { c := counter{3}; f := c.add; f(2); return c.n },
	"method expression":           func() int { c := counter{3}; (*counter).add(&c, 1); return counter.get(c) + getter.get(c) },
	"promoted method":             func() int { o := outer{counter{2}, 1}; o.add(3); return o.get() + o.n },
	"promoted method expression":  func() int { return outer.get(outer{counter{2}, 1}) },
	"method overrides a promoted": func() int { var g getter = overriding{&counter{2}}; return g.get() },
	"embedded interface":          func() int { var g getter = wrapper{wrapper{seconds(3)}}; return g.get() },
	"method of a number":          func() int { s := seconds(2); s.grow(); return s.get() },
	"method of a function":        func() int { var g getter = getterFunc(func() int { return 6 }); return g.get() },
	"method of a slice":           func() int { var g getter = numberList{1, 2, 3}; return g.get() },
	"interface holds a copy":      func() int { c := counter{3}; var g getter = c; c.n = 8; return g.get() },
	"interface holds a pointer":   func() int { c := counter{3}; var g getter = &c; c.n = 8; return g.get() },
	"assertion": func() int {
		var v any = seconds(4)
		_, isInt := v.(int)
		g, isGetter := v.(getter)
		return pick(isInt)*100 + pick(isGetter)*10 + g.get()
	},
	"generic function":      func() int { return sum(mapped([]string{"a", "bcd"}, func(s string) int { return len(s) })...) },
	"generic method call":   func() int { return getOf(seconds(2)) + getOf(&counter{3}) },
	"generic arithmetic":    func() int { return int(double(seconds(2))) + int(double(1.5)) },
	"generic type":          func() int { var s stack[int]; s.push(1); s.push(5); return s.pop()*10 + s.pop() },
	"generic zero value":    func() int { return orDefault(0, 7)*10 + orDefault(3, 7) },
	"instantiated function": func() int { f := double[int]; return f(4) },
}
