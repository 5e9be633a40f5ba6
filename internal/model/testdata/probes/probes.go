// Package probes holds small computations with the standard library, for which the models must get Go's own result.
package probes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

func atoi(s string) int {
	n, err := strconv.Atoi(s)
	if err != nil {
		return 99
	}
	return n
}

func parsedSeconds(s string) int {
	d, err := time.ParseDuration(s)
	if err != nil {
		return 99
	}
	return int(d / time.Second)
}

var errClosed = errors.New("closed")

type wrapping struct{ cause error }

func (w wrapping) Error() string { return "wrapping" }
func (w wrapping) Unwrap() error { return w.cause }

type (
	key        struct{ name string }
	contextKey struct{}
	counter    struct{ n int }
	failure    struct{ code int }
)

func (*failure) Error() string { return "failure" }

func pick(first bool) int {
	if first {
		return 1
	}
	return 2
}

// Exact are the probes by name. Each returns a number above zero.
var Exact = map[string]func() int{
	"Atoi":                  func() int { return atoi("12") + atoi("1x") + atoi("") + atoi(strconv.Itoa(5)) },
	"ParseInt with a base":  func() int { n, _ := strconv.ParseInt("10", 16, 64); return int(n) },
	"ParseUint has no sign": func() int { _, err := strconv.ParseUint("-1", 10, 64); return pick(err != nil) },
	"ParseFloat":            func() int { f, _ := strconv.ParseFloat("2.5", 64); return int(f * 2) },
	"ParseBool":             func() int { b, _ := strconv.ParseBool("T"); return pick(b) },
	"ParseDuration":         func() int { return parsedSeconds("1m30s") + parsedSeconds("30") },
	"Sprintf":               func() int { return parsedSeconds(fmt.Sprintf("%d%s", 2, "m")) },
	"Sprintf of a duration": func() int { return parsedSeconds(fmt.Sprintf("%v", 20*time.Second)) },
	"Duration.String":       func() int { return parsedSeconds((20 * time.Second).String()) },
	"duration in seconds":   func() int { d := 90 * time.Second; return int(d.Seconds()) + int(d.Milliseconds()/1000) },
	"strings.Join":  func() int { return atoi(strings.Join([]string{"1", "3"}, "2")) },
	"strings.Index": func() int { return strings.Index("a b c", " ")*10 + strings.Count("a b c", " ") + pick(strings.ContainsRune("ab", ' ')) },
	"trimming":              func() int { return atoi(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(" 15S ")), "s")) },
	"cmp.Or":                func() int { return cmp.Or(0, 4, 5) },
	"errors.Is":             func() int { return pick(errors.Is(fmt.Errorf("a: %w", errClosed), errClosed)) },
	"errors.Is needs %w":    func() int { return pick(errors.Is(fmt.Errorf("a: %v", errClosed), errClosed)) },
	"errors.Is unwraps":     func() int { return pick(errors.Is(wrapping{errClosed}, errClosed)) },
	"errors differ":         func() int { return pick(errors.New("closed") == errClosed) },
	"errors.Join": func() int {
		return pick(errors.Join(nil, nil) == nil)*10 + pick(errors.Is(errors.Join(nil, errClosed), errClosed))
	},
	"errors.As": func() int {
		var f *failure
		if errors.As(fmt.Errorf("a: %w", &failure{7}), &f) {
			return f.code
		}
		return 1
	},
	"context values": func() int {
		ctx := context.WithValue(context.WithValue(context.Background(), contextKey{}, 6), "other", 7)
		return context.WithoutCancel(ctx).Value(contextKey{}).(int)
	},
	"context values by named keys": func() int {
		ctx := context.WithValue(context.WithValue(context.Background(), key{"a"}, 6), key{"b"}, 7)
		return ctx.Value(key{"a"}).(int)
	},
	"cancellation goes down only": func() int {
		parent, stop := context.WithCancel(context.Background())
		defer stop()
		child, cancel := context.WithCancel(parent)
		cancel()
		return pick(parent.Err() == nil)*10 + pick(child.Err() == context.Canceled)
	},
	"context.Cause": func() int {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(errClosed)
		return pick(context.Cause(ctx) == errClosed)
	},
	"Once":      func() (n int) { var once sync.Once; once.Do(func() { n++ }); once.Do(func() { n += 5 }); return n },
	"OnceValue": func() int { n := 0; f := sync.OnceValue(func() int { n += 3; return n }); return f() + f() },
	"WaitGroup": func() (n int) {
		var wg sync.WaitGroup
		var mu sync.Mutex
		for i := range 4 {
			wg.Go(func() { mu.Lock(); defer mu.Unlock(); n += i })
		}
		wg.Wait()
		return n
	},
	"sync.Map": func() int {
		var m sync.Map
		m.Store("a", 4)
		v, _ := m.Load("a")
		_, ok := m.Load("b")
		return v.(int)*10 + pick(ok)
	},
	"sync.Map deletes": func() int { var m sync.Map; m.Store("a", 4); m.Delete("a"); _, ok := m.Load("a"); return pick(ok) },
	"atomics": func() int {
		var n atomic.Int64
		n.Store(2)
		n.Add(3)
		n.CompareAndSwap(4, 9)
		return int(n.Swap(1)*10 + n.Load())
	},
	"atomic function": func() int { var n int32; atomic.AddInt32(&n, 3); return int(n) },
	"atomic pointer":  func() int { var p atomic.Pointer[counter]; p.Store(&counter{4}); return p.Load().n },
	"sort.Slice": func() int {
		s := []int{3, 1, 2}
		sort.Slice(s, func(i, j int) bool { return s[i] < s[j] })
		return s[0]*10 + s[2]
	},
	"slices.SortFunc": func() int {
		s := []int{3, 1, 2}
		slices.SortFunc(s, func(a, b int) int { return b - a })
		return s[0]*10 + s[2]
	},
	"cmp.Compare": func() int {
		s := []int{3, 1, 2}
		slices.SortFunc(s, func(a, b int) int { return cmp.Compare(a, b) })
		return s[0]*10 + s[2]
	},
	"slices.Reverse":  func() int { s := []int{1, 2}; c := slices.Clone(s); slices.Reverse(c); return s[0]*10 + c[0] },
	"slices.Contains": func() int { return pick(slices.Contains([]string{"a", "b"}, "b")) },
	"slices.Backward": func() (n int) {
		for i, v := range slices.Backward([]int{1, 2}) {
			n = n*100 + i*10 + v
		}
		return n
	},
}

// MayBeUnknown go beyond what the models compute. They may give an unknown, but no wrong number.
var MayBeUnknown = map[string]func() int{
	"bytes of a string":   func() int { b := []byte("12"); b[0] = '3'; return atoi(string(b)) },
	"rune to string":      func() int { r := '7'; return atoi(string(r)) },
	"Duration.Minutes":    func() int { d := 2 * time.Minute; return int(d.Minutes()) },
	"Duration.Round":      func() int { d := 1600 * time.Millisecond; return int(d.Round(time.Second) / time.Second) },
	"math":                func() int { return int(math.Ceil(2.5)) },
	"FormatInt with base": func() int { return atoi(strconv.FormatInt(8, 8)) },
	"strings.Split":       func() int { return atoi(strings.Split("a=5", "=")[1]) },
	"Sscanf":              func() int { n := 9; fmt.Sscanf("5", "%d", &n); return n },
	"sort.Ints":           func() int { s := []int{3, 1}; sort.Ints(s); return s[0] },
	"slices.Sort":         func() int { s := []int{3, 1}; slices.Sort(s); return s[0] },
	"maps.Copy":           func() int { m := map[int]int{1: 9}; maps.Copy(m, map[int]int{1: 4}); return m[1] },
}
