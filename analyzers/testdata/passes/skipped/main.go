package main

import (
	"context"
	"net/http"
	"os/signal"
	"reflect"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	srv := &http.Server{Addr: ":8080"}
	go srv.ListenAndServe()
	<-ctx.Done()
	reflect.ValueOf(srv).MethodByName("Close").Call(nil) // want `.+; .+ \[skipped\]$`
}
