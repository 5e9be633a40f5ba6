package web

import "net/http"

func Start() {
	srv := &http.Server{Addr: ":8080"}
	go srv.ListenAndServe()
}
