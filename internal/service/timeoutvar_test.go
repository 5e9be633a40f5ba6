package service

import (
	"strings"
	"testing"
	"time"

	"github.com/gracelint/gracelint/internal/shutdown"
)

func TestShutdownTimeout(t *testing.T) {
	for variable, want := range map[string]time.Duration{
		"SHUTDOWN_TIMEOUT=1m30s":                          90 * time.Second,
		"SHUTDOWN_TIMEOUT=25":                             25 * time.Second,
		"APP_SHUTDOWN_TIMEOUT_MS=28000":                   28 * time.Second,
		"GRACEFUL_SHUTDOWN_SECONDS=600":                   600 * time.Second,
		"server.shutdownGracePeriod=8s":                   8 * time.Second,
		"DRAIN_TIMEOUT=9s":                                9 * time.Second,
		"SPRING_LIFECYCLE_TIMEOUT_PER_SHUTDOWN_PHASE=20s": 20 * time.Second,

		"SHUTDOWN_TIMEOUT=30000":              0,
		"SHUTDOWN_TIMEOUT=-1":                 0,
		"SHUTDOWN_TIMEOUT=NaN":                0,
		"SHUTDOWN_TIMEOUT=soon":               0,
		"GRACEFUL_SHUTDOWN=1":                 0,
		"SHUTDOWN_PORT=80":                    0,
		"IDLE_SHUTDOWN_TIMEOUT=1h":            0,
		"NODE_DRAIN_TIMEOUT=10m":              0,
		"READ_TIMEOUT=120s":                   0,
		"TRIAL_GRACE_PERIOD_DAYS=45":          0,
		"TERMINATION_GRACE_PERIOD_SECONDS=30": 0,
	} {
		name, value, _ := strings.Cut(variable, "=")
		if got, ok := shutdownTimeout(name, shutdown.Setting{Text: value}); ok != (want > 0) || ok && got != want {
			t.Errorf("%s: got %v, %t; want %v", variable, got, ok, want)
		}
	}
}
