// Package alone is in no program, so it is judged by itself.
package alone

import (
	"os"
	"os/signal"
	"syscall"
)

func Wait() {
	stop := make(chan os.Signal)
	signal.Notify(stop, syscall.SIGTERM) // want `\[unbuffered-signal\]$`
	<-stop
}
