package proof

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// These are the trials of the rules on the work that a drain does not cover.

func losesTask(bad, good *service) {
	toBad, toGood := stopBoth(bad, good)
	for r, wantSent := range map[*request]bool{toBad: false, toGood: true} {
		r.isDrained()
		if strings.Contains(r.output(), "'sent'") != wantSent {
			r.fatalf("has made the task's write: %t", !wantSent)
		}
	}
}

// streamsOn lets the good service be the clock: when it has gone, the bad one still sends events.
func streamsOn(bad, good *service) {
	fromBad, fromGood := bad.openStream(), good.openStream()
	bad.stop()
	good.stop()
	_, err := io.ReadAll(fromGood)
	good.must(err)
	good.exitsCleanly()
	for range 4 {
		_, err = fromBad.ReadString('\n')
		bad.must(err)
	}
	if !bad.running() {
		bad.fatalf("has not waited for its stream")
	}
}

func (s *service) openStream() *bufio.Reader {
	s.t.Helper()
	var conn net.Conn
	s.await("it to listen", func() bool {
		var err error
		conn, err = net.Dial("tcp", s.addr)
		return err == nil
	})
	s.must(conn.SetDeadline(time.Now().Add(patience)))
	_, err := io.WriteString(conn, "GET /events HTTP/1.1\r\nHost: api\r\n\r\n")
	s.must(err)
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	s.must(err)
	s.t.Cleanup(func() { _, _ = conn.Close(), reply.Body.Close() })
	return bufio.NewReader(reply.Body)
}

// stopOnceLogged stops each service when it has logged that word.
func stopOnceLogged(word string, services ...*service) {
	for _, s := range services {
		s.await("its worker to start", func() bool { return strings.Contains(s.output(), word) })
		s.stop()
	}
}

func sleepsOn(bad, good *service) {
	stopOnceLogged("polling", bad, good)
	good.exitsCleanly()
	time.Sleep(requestLasts)
	if !bad.running() {
		bad.fatalf("has not waited for the sleep")
	}
}

func losesLastWrite(bad, good *service) {
	stopOnceLogged("counting", bad, good)
	for s, wantWritten := range map[*service]bool{bad: false, good: true} {
		s.exitsCleanly()
		if strings.Contains(s.output(), "INSERT") != wantWritten {
			s.fatalf("has made its last write: %t", !wantWritten)
		}
	}
}
