package probes

import "iter"

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 1; i <= n && yield(i); i++ {
		}
	}
}

func kind(v any) int {
	switch v := v.(type) {
	case nil:
		return 1
	case int:
		return v
	case string, bool:
		return 3
	case *counter:
		return v.n + 1
	case getter:
		return v.get()
	default:
		return 9
	}
}

var control = table{
	"shadowing": func() int {
		n := 1
		if n := 5; n > 2 {
			n++
		}
		{
			n := n + 1
			_ = n
		}
		return n
	},
	"redeclaration assigns": func() int { a := 1; p := &a; a, b := pair(); return *p*10 + b },
	"short circuit": func() int {
		n := 1
		bump := func() bool { n++; return true }
		_ = n > 5 && bump()
		_ = n < 5 || bump()
		return n
	},
	"switch": func() int {
		switch n := 3; n {
		default:
			return 9
		case 1, 2:
			return 1
		case 4, 3:
			return 2
		}
	},
	"switch on false": func() int {
		off := false
		switch off {
		case true:
			return 1
		case false:
			return 2
		}
		return 3
	},
	"switch stops at the first match": func() int {
		n := 0
		next := func() int { n++; return n }
		switch 1 {
		case next(), next():
		case next():
		}
		return n
	},
	"fallthrough": func() (n int) {
		switch {
		case n == 0:
			n++
			fallthrough
		default:
			n += 10
			fallthrough
		case n == 99:
			n += 100
		case n == 98:
			n += 1000
		}
		return n
	},
	"type switch": func() int {
		return kind(nil) + kind(20) + kind("s")*100 + kind(&counter{3})*1000 + kind(seconds(1))*10000 + kind(1.5)*100000
	},
	"break leaves only the switch": func() (n int) {
		for i := range 4 {
			switch i {
			case 1:
				break
			case 2:
				continue
			}
			n++
		}
		return n
	},
	"labels": func() (n int) {
	rows:
		for i := 0; ; i++ {
			for j := range 5 {
				switch {
				case i == 3:
					break rows
				case j > i:
					continue rows
				}
				n++
			}
		}
		return n
	},
	"goto backwards": func() (n int) {
	again:
		if n += 2; n < 7 {
			goto again
		}
		return n
	},
	"goto out of a loop": func() (n int) {
		for {
			if n++; n == 3 {
				goto done
			}
		}
	done:
		return n
	},
	"while loop": func() int {
		n := 1
		for n < 100 {
			n *= 3
		}
		return n
	},
	"each lap has its own variable": func() int {
		var fs []func() int
		for i := 1; i < 4; i++ {
			fs = append(fs, func() int { return i })
		}
		return fs[0]()*10 + fs[2]()
	},
	"a declaration in a loop starts at zero": func() (n int) {
		for range 3 {
			var k int
			k++
			n += k
		}
		return n
	},
	"range evaluates once": func() (n int) {
		s := []int{1, 2}
		for _, v := range s {
			s = append(s, v)
			n++
		}
		return n*10 + len(s)
	},
	"range copies the element": func() int {
		s := []counter{{1}}
		for _, c := range s {
			c.n = 5
		}
		return s[0].n
	},
	"range assigns": func() int {
		var i, v int
		for i, v = range []int{4, 5} {
		}
		return i*10 + v
	},
	"range over a map": func() (n int) {
		for k, v := range map[int]int{1: 10, 2: 20} {
			n += k + v
		}
		return n
	},
	"range over a string": func() (n int) {
		for range "héé" {
			n++
		}
		return n
	},
	"range over an empty string": func() int {
		n := 1
		for range "" {
			n++
		}
		return n
	},
	"range over a channel": func() (n int) {
		c := make(chan int)
		go func() { defer close(c); c <- 2; c <- 3 }()
		for v := range c {
			n += v
		}
		return n
	},
	"range over a function": func() (n int) {
		for v := range upTo(9) {
			if v == 4 {
				break
			}
			n += v
		}
		return n
	},
	"return from a range over a function": func() (n int) {
		for a := range upTo(3) {
			defer func() { n += 100 }()
			for b := range upTo(3) {
				if a+b == 5 {
					return a*10 + b
				}
			}
		}
		return 1
	},
	"select": func() (n int) {
		var never chan int
		c := make(chan int, 1)
		for range 3 {
			select {
			case <-never:
				n += 100
			case c <- 1:
				n += 10
			default:
				n++
			}
		}
		return n
	},
	"go takes arguments early": func() int { c := make(chan int); n := 2; go func(v int) { c <- v }(n); n = 9; return <-c },
}
