package proof

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/gracelint/gracelint/internal/finding"
)

// A trial treats a bad and a good service alike, and checks that only the bad one loses something.
type trial struct {
	run func(bad, good *service)
	// circumstance is set up in both by testdata/dispatch.go.
	circumstance string
}

var trials = map[finding.Rule]trial{
	finding.MissingSigterm:         {run: dropsRequest},
	finding.UnbufferedSignal:       {run: missesEarlySignal, circumstance: "watched"},
	finding.AnySignalStops:         {run: stopsUnasked, circumstance: "busy"},
	finding.NoSignalHandler:        {run: dropsRequest},
	finding.SignalSwallowed:        {run: servesOn},
	finding.ExitWithoutShutdown:    {run: dropsRequest},
	finding.AbruptStop:             {run: dropsRequest},
	finding.ShutdownNoDeadline:     {run: waitsForStuckRequest},
	finding.ShutdownContextExpired: {run: dropsRequest},
	finding.ShutdownNotAwaited:     {run: dropsRequest},
	finding.FatalOnServerClosed:    {run: dropsRequest},
	finding.RequestsCanceled:       {run: failsRequest},
	finding.WorkerNotAwaited:       {run: abandonsJob},
	finding.CloseBeforeDrain:       {run: failsRequest},
	finding.ResourceNotClosed:      {run: losesBuffer},
	finding.TaskNotAwaited:         {run: losesTask},
	finding.StreamNotEnded:         {run: streamsOn},
	finding.StopIgnored:            {run: sleepsOn},
	finding.SignalNotForwarded:     {run: dropsRequest, circumstance: "nginx"},
	finding.WorkCanceled:           {run: losesLastWrite},
	finding.ShellForm:              {run: servesOn},
	finding.ShellWrapper:           {run: servesOn},
	finding.ScriptNoExec:           {run: servesOn},
	finding.LauncherDropsSignal:    {run: dropsRequest},
	finding.StopSignalMismatch:     {run: dropsRequest},
}

// stopBoth stops both services with a request in flight.
func stopBoth(bad, good *service) (toBad, toGood *request) {
	toBad, toGood = bad.begin(), good.begin()
	bad.stop()
	good.stop()
	return toBad, toGood
}

func dropsRequest(bad, good *service) {
	toBad, toGood := stopBoth(bad, good)
	toBad.isDropped()
	toGood.isDrained()
}

func failsRequest(bad, good *service) {
	toBad, toGood := stopBoth(bad, good)
	toBad.outlastListener()
	toBad.end(http.StatusInternalServerError, http.StatusServiceUnavailable)
	toGood.isDrained()
}

// servesOn lets the good service be the clock: when it has gone, the bad one still takes new requests.
func servesOn(bad, good *service) {
	_, toGood := stopBoth(bad, good)
	toGood.isDrained()
	bad.begin().end(http.StatusOK)
}

func missesEarlySignal(bad, good *service) {
	_, toGood := stopBoth(bad, good)
	for _, s := range []*service{bad, good} {
		s.await("the signal", func() bool { return strings.Contains(s.output(), "signal delivered") })
		s.must(s.stdin.Close()) // ends the warm-up
	}
	toGood.isDrained()
	bad.begin().end(http.StatusOK)
}

func stopsUnasked(bad, good *service) {
	toGood := good.begin()
	bad.exitsCleanly()
	good.begin().end(http.StatusOK)
	good.stop()
	toGood.isDrained()
}

func waitsForStuckRequest(bad, good *service) {
	toBad, _ := stopBoth(bad, good)
	good.exitsCleanly()
	toBad.isDrained() // it has been waiting for nothing else
}

func abandonsJob(bad, good *service) {
	for s, wantLast := range map[*service]string{bad: "'sending'\n", good: "'sent'\n"} {
		s.await("a job to start", func() bool { return strings.HasSuffix(s.output(), "'sending'\n") })
		s.stop()
		s.exitsCleanly()
		if !strings.HasSuffix(s.output(), wantLast) {
			s.fatalf("its last write is not %s", wantLast)
		}
	}
}

func losesBuffer(bad, good *service) {
	toBad, toGood := stopBoth(bad, good)
	for r, wantLogged := range map[*request]bool{toBad: false, toGood: true} {
		r.isDrained()
		logged, err := os.ReadFile(filepath.Join(r.dir, "audit.log"))
		r.must(err)
		if strings.Contains(string(logged), "POST /quotes") != wantLogged {
			r.fatalf("audit.log holds %q", logged)
		}
	}
}
