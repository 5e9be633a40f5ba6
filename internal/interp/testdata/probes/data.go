package probes

type settings struct {
	timeout int
	inner   counter
	shared  *counter
	steps   [2]int
}

type key struct{ name string }

type contextKey struct{}

var data = table{
	"struct assignment copies":  func() int { a := settings{timeout: 1}; b := a; b.timeout = 5; return a.timeout*10 + b.timeout },
	"nested struct is copied":   func() int { a := settings{inner: counter{1}}; b := a; b.inner.n = 5; return a.inner.n },
	"pointer field is shared":   func() int { a := settings{shared: &counter{1}}; b := a; b.shared.n = 5; return a.shared.n },
	"struct argument is copied": func() int { a := settings{timeout: 1}; func(s settings) { s.timeout = 5 }(a); return a.timeout },
	"zero fields":               func() int { var s settings; return s.timeout + s.inner.n + s.steps[1] + pick(s.shared == nil) },
	"dereference copies":        func() int { p := &counter{1}; c := *p; p.n = 5; return c.n },
	"store through a pointer":   func() int { c := counter{1}; p := &c; *p = counter{5}; return c.n },
	"pointer to a field":        func() int { var s settings; p := &s.inner.n; *p = 4; return s.inner.n },
	"field pointer outlives an assignment": func() int {
		var s settings
		p := &s.timeout
		s = settings{timeout: 4}
		return *p + 1
	},
	"pointer to a pointer": func() int { n := 1; p := &n; pp := &p; **pp = 6; return n },
	"pointers compare":     func() int { a, b := new(int), new(int); c := a; return pick(a == b)*10 + pick(a == c) },
	"new with a value":     func() int { n := 3; p := new(n); n = 9; return *p },
	"structs compare":      func() int { return pick(key{"a"} == key{"a"})*10 + pick(key{"a"} == key{"b"}) },
	"struct is its zero":   func() int { var c counter; _ = c.n; return pick(c == counter{}) },
	"struct conversion":    func() int { type twin counter; c := counter{4}; t := twin(c); t.n++; return c.get()*10 + t.n },
	"anonymous struct":     func() int { s := []struct{ a, b int }{{1, 2}, {b: 5}}; return s[0].b + s[1].a + s[1].b },
	"swap":                 func() int { a, b := 1, 2; a, b = b, a; return a*10 + b },
	"index before assignment": func() int {
		s, i := []int{1, 1}, 0
		i, s[i] = 1, 5
		return s[0]*10 + s[i]
	},
	"slice of an array":       func() int { a := [2]int{1, 2}; s := a[:]; s[0] = 5; return a[0] },
	"slice is shared":         func() int { a := []int{1, 2}; b := a[1:]; b[0] = 5; return a[1] },
	"slice of structs":        func() int { s := []counter{{1}}; s[0].add(2); c := s[0]; c.n = 9; return s[0].n },
	"slice of pointers":       func() int { s := []*counter{{1}}; c := s[0]; c.n = 9; return s[0].n },
	"make":                    func() int { s := make([]int, 2, 8); s = append(s, 4); return len(s)*10 + s[2] + s[0] },
	"append copies when full": func() int { a := []int{1}; b := append(a, 2); b[0] = 5; return a[0] },
	"append removes":          func() int { s := []int{1, 2, 3}; s = append(s[:1], s[2:]...); return sum(s...) },
	"copy":                    func() int { s := make([]int, 2); copy(s, []int{3, 4, 5}); return sum(s...) },
	"copy overlaps":           func() int { s := []int{1, 2, 3}; copy(s[1:], s); return sum(s...) },
	"nil and empty slices":    func() int { var a []int; return pick(a == nil)*10 + pick([]int{} == nil) },
	"map": func() int {
		m := map[string]int{"a": 1}
		m["b"] = 2
		m["a"]++
		return m["a"] + m["b"] + m["c"] + len(m)
	},
	"map counts from zero": func() int { m := map[string]int{}; m["a"]++; m["a"] += 2; return m["a"] },
	"map comma ok":         func() int { m := map[int]int{1: 0}; _, a := m[1]; _, b := m[2]; return pick(a)*10 + pick(b) },
	"map is shared":        func() int { a := map[int]int{}; b := a; b[1] = 4; return a[1] },
	"map of slices":        func() int { m := map[int][]int{}; m[1] = append(m[1], 3); m[1] = append(m[1], 4); return sum(m[1]...) },
	"map with struct keys": func() int { m := map[key]int{{"a"}: 3, {"b"}: 4}; return m[key{"b"}] },
	"nil map":              func() int { var m map[string]int; return m["a"] + len(m) + 1 },
	"delete":               func() int { m := map[int]int{1: 1, 2: 2}; delete(m, 1); return len(m)*10 + m[1] },
	"clear a map":          func() int { m := map[int]int{1: 4}; clear(m); return m[1] + len(m) + 1 },
	"strings":              func() int { s := "ab"; s += "cde"; return len(s[1:4])*10 + pick(s < "b") },
	"buffered channel":     func() int { c := make(chan int, 3); c <- 1; c <- 2; return len(c)*100 + <-c*10 + <-c },
	"closed channel": func() int {
		c := make(chan int, 1)
		c <- 4
		close(c)
		a := <-c
		b, ok := <-c
		return a*10 + b + pick(ok)
	},
	"array with keys":         func() int { a := [...]int{2: 7, 1}; return len(a)*10 + a[2] + a[0] },
	"array is padded":         func() int { a := [4]int{1}; return a[3] + len(a[:]) },
	"slice with keys":         func() int { s := []int{2: 7, 0: 1}; return len(s)*10 + s[2] },
	"nil map with int keys":   func() int { var m map[int]int; return m[3] + 1 },
	"clear a slice":           func() int { s := []int{4}; clear(s); return s[0] + len(s) },
	"byte of a string":        func() int { s := "7"; return int(s[0] - '0') },
	"capacity":                func() int { return cap(make([]int, 1, 4)) },
	"result of copy":          func() int { return copy(make([]int, 2), []int{3, 4, 5}) },
	"array field is copied":   func() int { a := settings{steps: [2]int{1, 2}}; b := a; b.steps[0] = 5; return a.steps[0] },
	"array assignment copies": func() int { a := [2]int{1, 2}; b := a; b[0] = 5; return a[0] },
	"range copies an array": func() (n int) {
		a := [2]int{1, 2}
		for _, v := range a {
			a[1] = 7
			n += v
		}
		return n
	},
	"append within capacity": func() int { a := make([]int, 1, 2); b := append(a, 2); b[0] = 5; return a[0] + 1 },
	"slice past its length":  func() int { a := []int{1, 2, 3}; return sum(a[:1][:3]...) },
	"compound assignment evaluates once": func() int {
		s, calls := []int{1}, 0
		s[func() int { calls++; return 0 }()] += 2
		return s[0]*10 + calls
	},
	"map with interface keys": func() int {
		m := map[any]int{1: 3, seconds(1): 4, contextKey{}: 5}
		return m[seconds(1)]*10 + m[contextKey{}]
	},
	"nil pointer in an interface":    func() int { var f *failure; var err error = f; return pick(err != nil) },
	"assertion tells int from int64": func() int { var v any = int64(4); _, ok := v.(int); return pick(ok) },
	"pointer method is not the value's": func() int {
		var v any = counter{}
		_, ok := v.(interface{ add(int) })
		return pick(ok)
	},
	"channel sends a copy": func() int { c := make(chan counter, 1); v := counter{2}; c <- v; v.n = 9; return (<-c).n },
}
