// This program reads one length of time in the way that CASE names. With PRINT it prints that,
// and else it takes that long to shut down.
package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var cases = map[string]func() time.Duration{}

func main() {
	wait := cases[os.Getenv("CASE")]()
	if os.Getenv("PRINT") != "" {
		fmt.Println(wait)
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	srv := &http.Server{Addr: ":8080"}
	go srv.ListenAndServe()
	<-ctx.Done()
	drain, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	srv.Shutdown(drain)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// text reads itself from text.
type text struct{ time.Duration }

func (t *text) UnmarshalText(b []byte) (err error) {
	t.Duration, err = time.ParseDuration(string(b))
	return err
}

// seconds reads itself from a bare number.
type seconds time.Duration

func (s *seconds) UnmarshalText(b []byte) error {
	d, err := time.ParseDuration(string(b) + "s")
	*s = seconds(d)
	return err
}
