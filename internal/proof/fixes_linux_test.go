package proof

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/tools/txtar"
)

// TestFixesByExecution fixes the programs of testdata/fixes.txtar and runs them. A request in flight
// must fail before the fix and finish after it, and a port that is taken must still be a failure.
func TestFixesByExecution(t *testing.T) {
	t.Parallel()
	before, names := faultyPrograms(t)
	dir := before.write(t)
	for _, f := range lint(t, dir, "--fix").Findings {
		t.Errorf("--fix leaves %s: %s", f.Rule, f.Message)
	}
	binary := linkPrograms(t, before, read(t, dir), names)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = taken.Close() })

	var running sync.WaitGroup
	for _, name := range names {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				run := func(state string, env ...string) *service {
					return start(t, state, launch{args: []string{binary, state + "/" + name}, env: env, stopSignal: syscall.SIGTERM})
				}
				if strings.HasPrefix(name, "grpc") {
					dropsCall(run("bad"), run("fixed"))
				} else {
					dropsRequest(run("bad"), run("fixed"))
				}
				run("fixed", "ADDR="+taken.Addr().String()).exitsWithFailure()
			})
		})
	}
	running.Wait()
}

// faultyPrograms returns the programs as one module with the cases' dependencies, and their names.
func faultyPrograms(t *testing.T) (example, []string) {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/fixes.txtar")
	if err != nil {
		t.Fatal(err)
	}
	e := example{}
	var names []string
	for _, f := range archive.Files {
		e[f.Name] = string(f.Data)
		if name, ok := strings.CutPrefix(path.Dir(f.Name), "cmd/"); ok {
			names = append(names, name)
		}
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(projectDir + "/testdata/cases/" + name)
		if err != nil {
			t.Fatal(err)
		}
		e[name] = string(text)
	}
	return e, names
}

// linkPrograms builds one binary, whose argument bad/NAME or fixed/NAME picks the program.
func linkPrograms(t *testing.T, bad, fixed example, names []string) string {
	t.Helper()
	all, states := maps.Clone(bad), map[string]example{"bad": bad, "fixed": fixed}
	asLibrary := strings.NewReplacer("package main", "package program", "func main()", "func Main()")
	var imports, entries strings.Builder
	for _, state := range slices.Sorted(maps.Keys(states)) {
		for i, name := range names {
			all[state+"/"+name+"/main.go"] = asLibrary.Replace(states[state]["cmd/"+name+"/main.go"])
			fmt.Fprintf(&imports, "import %s%d \"example.com/svc/%[1]s/%[3]s\"\n", state, i, name)
			fmt.Fprintf(&entries, "\"%s/%s\": %[1]s%[3]d.Main,\n", state, name, i)
		}
	}
	all["main.go"] = fmt.Sprintf("package main\nimport \"os\"\n%sfunc main() { map[string]func(){\n%s}[os.Args[1]]() }\n", &imports, &entries)
	return build(t, all.write(t))
}

func (s *service) exitsWithFailure() {
	s.t.Helper()
	s.await("its exit", func() bool { return !s.running() })
	if s.process.ProcessState.Success() || !strings.Contains(s.output(), "address already in use") {
		s.fatalf("%v with its port taken", s.process.ProcessState)
	}
}

// dropsCall is dropsRequest for gRPC.
func dropsCall(bad, good *service) {
	endBad, endGood := bad.beginCall(), good.beginCall()
	bad.stop()
	good.stop()
	bad.await("its exit", func() bool { return !bad.running() })
	if endBad() {
		bad.fatalf("did not drop the call")
	}
	(&request{service: good}).outlastListener()
	if !endGood() {
		good.fatalf("dropped the call")
	}
	good.exitsCleanly()
}

// beginCall puts a gRPC call in flight: the handler has sent its headers, and waits for a message.
// end sends that, and reports whether the call succeeds.
func (s *service) beginCall() (end func() bool) {
	s.t.Helper()
	s.await("it to listen", func() bool {
		conn, err := net.Dial("tcp", s.addr)
		return err == nil && conn.Close() == nil
	})
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	body, send := io.Pipe()
	call, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, "http://"+s.addr+"/shop.Quotes/Get", body)
	s.must(err)
	call.Header.Set("Content-Type", "application/grpc")
	reply, err := transport.RoundTrip(call)
	s.must(err)
	return func() bool {
		defer transport.CloseIdleConnections()
		// Five zeros are the frame of an empty message. Whatever goes wrong leaves no status.
		_, _ = send.Write(make([]byte, 5))
		_ = send.Close()
		_, _ = io.Copy(io.Discard, reply.Body)
		_ = reply.Body.Close()
		return reply.Trailer.Get("Grpc-Status") == "0"
	}
}
