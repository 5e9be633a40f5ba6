package platforms

import (
	"testing"
	"time"
)

const (
	unitHead = "[Service]\nExecStart=/bin/api\n"
	starts   = " entrypoint=[/bin/api]"
)

var unitReads = []readTest{
	{"default", unitHead, "api default:1m30s" + starts},
	{"the later line wins", unitHead + "TimeoutStopSec=5\nTimeoutSec = 1min 15s", "api 1m15s@4" + starts},
	{"0 is no limit", unitHead + "TimeoutStopSec=0", "api unlimited" + starts},
	{"no SIGKILL", unitHead + "SendSIGKILL=no", "api unlimited" + starts},
	{"a comment on the line", unitHead + "TimeoutStopSec=30 # why", "api default:1m30s overlooked@3" + starts},
	{"the wrong section", unitHead + "[Install]\nTimeoutStopSec=30\nno assignment", "api default:1m30s overlooked@4" + starts},
	{"a placeholder", unitHead + "TimeoutStopSec=@STOP@", "api unknown" + starts},
	{"KillSignal", unitHead + "KillSignal=INT\nKillSignal=nonsense\nKillMode=mixed", "api default:1m30s" + starts + " INT@3 main-only"},
	{"RestartKillSignal", unitHead + "RestartKillSignal=SIGHUP", "api default:1m30s" + starts + "\napi (restart) default:1m30s" + starts + " SIGHUP@3"},
	{"ExecStop signals", unitHead + "KillSignal=SIGHUP\nExecStop=/bin/sleep 5\nExecStop=/bin/kill -s QUIT $MAINPID", "api default:1m30s" + starts + " QUIT@5 after:0s"},
	{"through a shell", unitHead + "ExecStop=/bin/sh -c 'kill -0 $MAINPID && kill -SIGINT ${MAINPID}; sleep 5; kill -9 $MAINPID'", "api default:1m30s" + starts + " SIGINT@3"},
	{"a plain kill", unitHead + "KillSignal=SIGINT\nExecStop=-/usr/bin/pkill -f api", "api default:1m30s" + starts + " SIGTERM@4"},
	{"ExecStop sends nothing", unitHead + "ExecStop=/usr/bin/curl localhost/drain", "api default:1m30s" + starts + " after:0s"},
	{"variables", "[Service]\nEnvironment=OLD=1\nEnvironment=\nEnvironment=\"OPTS=-a 'b c'\" D=1s D=$E\nEnvironmentFile=-/etc/api\n" +
		"ExecStart=-/bin/api $OPTS \\\n# a comment\n  -d=${D} $MORE 100%% %i $$x",
		"api default:1m30s entrypoint=[/bin/api|-a|b c|-d=$E|?$MORE|100%|?%i|$x] D=$E OPTS=-a 'b c' more-env"},
	{"another name", "[Service]\nExecStart=@/bin/%p name \"a\\tb\"", "api default:1m30s entrypoint=[/bin/api|a\tb]"},
	{"oneshot", unitHead + "Type=oneshot", ""},
	{"D-Bus", "[D-BUS Service]\nExec=/bin/api", ""},

	{"a broken header", unitHead + "[Install\n", "error api.service:3: systemd refuses"},
	{"an open quote", "[Service]\nExecStart=/bin/api 'a", "error api.service:2: systemd refuses"},
}

var unitFixes = []readTest{
	{"a backslash at the end of the file", "[Service]\nExecStart=/api \\", ""},
	{"set", unitHead + "  TimeoutStopSec = 5s \n", unitHead + "  TimeoutStopSec=25 \n"},
	{"added", "[Service]\nExecStart=/bin/api \\\n  -v\n[Install]\n", "[Service]\nExecStart=/bin/api \\\n  -v\nTimeoutStopSec=25\n[Install]\n"},
	{"TimeoutSec limits the start too", unitHead + "TimeoutSec=5", unitHead + "TimeoutSec=5\nTimeoutStopSec=25"},
}

func TestSystemd(t *testing.T) {
	runReadTests(t, "api.service", nil, unitReads)
	runFixTests(t, "api.service", unitFixes)
	runReadTests(t, "api.service", files{
		"api.service.d/20-b.conf": "[Service]\nTimeoutStopSec=20", "api.service.d/10-a.conf": "[Service]\nTimeoutStopSec=10\nExecStart=\nExecStart=/bin/api -v",
	}, []readTest{{"drop-ins", unitHead + "TimeoutStopSec=5", "api 20s@2 entrypoint=[/bin/api|-v]"}})
}

// The answers are those of systemd-analyze timespan.
func TestTimeSpans(t *testing.T) {
	const refused = -1
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "1.5": 1500 * time.Millisecond, "500ms": 500 * time.Millisecond, "2 min": 2 * time.Minute, "1m30s": 90 * time.Second,
		"1min 30": 90 * time.Second, "30 seconds": 30 * time.Second, "1M": 2629800 * time.Second, "infinity": 0, "0s": 0,
		"": refused, "30S": refused, "-1": refused, "5 secs": refused, `"30"`: refused,
	} {
		if got, ok := parseTimeout(text); ok != (want != refused) || ok && got != want {
			t.Errorf("%q: got %s, %t, want %s", text, got, ok, want)
		}
	}
}

func FuzzSystemd(f *testing.F) { fuzz(f, "api.service", unitReads, unitFixes) }
