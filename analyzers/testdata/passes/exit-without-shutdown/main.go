package main

import (
	"os"
	"os/signal"
	"syscall"

	"example.com/passes/exit-without-shutdown/internal/web"
)

func main() {
	web.Start()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
	os.Exit(0) // want `web.go:7.*\[exit-without-shutdown\]`
}
