// Package used is judged only as its program uses it.
package used

import (
	"os"
	"os/signal"
	"syscall"
)

func Name() string { return "used" }

func Wait() {
	stop := make(chan os.Signal)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
}
