package proof

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

const (
	// patience bounds the wait for an event. Only a failing test waits it out.
	patience = 2 * time.Minute
	// promptly is less than the examples' 10s drain, after which a good one drops a request too.
	promptly = 8 * time.Second
	// requestLasts is how long a request goes on after the listener has closed.
	requestLasts = 100 * time.Millisecond

	requestBody = `{"Grams": 500}`
)

// A launch says how to start and stop an example.
type launch struct {
	dir  string
	args []string
	env  []string
	// asPID1 starts it in a namespace of its own, as a container's command.
	asPID1     bool
	stopSignal syscall.Signal
}

// A service is a running example.
type service struct {
	launch
	t       *testing.T
	name    string
	addr    string
	log     string
	process *exec.Cmd
	stdin   io.Closer
	exited  chan struct{}
}

func start(t *testing.T, name string, l launch) *service {
	t.Helper()
	scratch := t.TempDir()
	s := &service{launch: l, t: t, name: name, addr: reserveAddress(t), log: filepath.Join(scratch, "log"), exited: make(chan struct{})}
	output, err := os.Create(s.log)
	s.must(err)
	s.process = exec.CommandContext(t.Context(), l.args[0], l.args[1:]...)
	s.process.Dir, s.process.Stdout, s.process.Stderr = l.dir, output, output
	s.process.Env = append(append(os.Environ(), "ADDR="+s.addr, "GOTMPDIR="+scratch, "GOWORK=off"), l.env...)
	s.process.SysProcAttr = &syscall.SysProcAttr{}
	if l.asPID1 {
		s.process.SysProcAttr = newNamespace()
	}
	s.process.SysProcAttr.Pdeathsig = syscall.SIGKILL
	s.stdin, err = s.process.StdinPipe()
	s.must(err)
	s.must(errors.Join(s.process.Start(), output.Close()))
	go func() {
		_ = s.process.Wait() // the trials read ProcessState
		close(s.exited)
	}()
	t.Cleanup(func() { <-s.exited }) // the end of t.Context has killed it
	return s
}

func newNamespace() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
	}
}

// reserveAddress holds a loopback port without listening on it. The example can
// still bind it, and the kernel gives it to nobody else until the test ends.
func reserveAddress(t *testing.T) string {
	t.Helper()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Close(fd) })
	reuseErr := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	bindErr := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	bound, err := syscall.Getsockname(fd)
	if err := errors.Join(reuseErr, bindErr, err); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("127.0.0.1:%d", bound.(*syscall.SockaddrInet4).Port)
}

func (s *service) fatalf(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("the %s example: %s\nits output:\n%s", s.name, fmt.Sprintf(format, args...), s.output())
}

func (s *service) must(err error) {
	s.t.Helper()
	if err != nil {
		s.fatalf("%v", err)
	}
}

func (s *service) output() string {
	text, _ := os.ReadFile(s.log) // no file is no output
	return string(text)
}

func (s *service) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

// await waits for something that can be seen only by looking again.
func (s *service) await(what string, happened func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		running := s.running()
		if happened() {
			return
		}
		if !running || time.Now().After(deadline) {
			s.fatalf("gave up waiting for %s", what)
		}
	}
}

func (s *service) stop() {
	s.t.Helper()
	s.must(s.process.Process.Signal(s.stopSignal))
}

func (s *service) exitsCleanly() {
	s.t.Helper()
	s.await("its exit", func() bool { return !s.running() })
	if !s.process.ProcessState.Success() {
		s.fatalf("%v", s.process.ProcessState)
	}
}

// A request is in its handler, which waits for the body.
type request struct {
	*service
	conn    net.Conn
	replies *bufio.Reader
}

// begin puts a request in flight. The server says "100 Continue" only when the handler reads the body.
func (s *service) begin() *request {
	s.t.Helper()
	r := &request{service: s}
	s.await("it to listen", func() bool {
		var err error
		r.conn, err = net.Dial("tcp", s.addr)
		return err == nil
	})
	s.t.Cleanup(func() { _ = r.conn.Close() })
	s.must(r.conn.SetDeadline(time.Now().Add(patience)))
	r.replies = bufio.NewReader(r.conn)
	_, err := fmt.Fprintf(r.conn, "POST /quotes HTTP/1.1\r\nHost: api\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(requestBody))
	s.must(err)
	r.expect(http.StatusContinue)
	return r
}

// end lets the request go on, and checks the status of its answer.
func (r *request) end(want ...int) {
	r.t.Helper()
	_, err := io.WriteString(r.conn, requestBody)
	r.must(err)
	r.expect(want...)
}

func (r *request) expect(want ...int) {
	r.t.Helper()
	reply, err := http.ReadResponse(r.replies, nil)
	r.must(err)
	body, err := io.ReadAll(reply.Body)
	r.must(errors.Join(err, reply.Body.Close()))
	if !slices.Contains(want, reply.StatusCode) {
		r.fatalf("answered %s %q, want %v", reply.Status, body, want)
	}
}

// outlastListener keeps the request in flight until the drain is well under way.
func (r *request) outlastListener() {
	r.t.Helper()
	r.await("the listener to close", func() bool {
		conn, err := net.Dial("tcp", r.addr)
		return err != nil || conn.Close() != nil
	})
	time.Sleep(requestLasts)
}

// isDrained checks that a stopped service finishes the request and then exits.
func (r *request) isDrained() {
	r.t.Helper()
	r.outlastListener()
	r.end(http.StatusOK)
	r.exitsCleanly()
}

// isDropped checks that the connection ends with no answer.
func (r *request) isDropped() {
	r.t.Helper()
	r.must(r.conn.SetDeadline(time.Now().Add(promptly)))
	if _, err := r.replies.ReadByte(); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		r.fatalf("did not drop the request (%v)", err)
	}
}
