package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

func routes(stopping *atomic.Bool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /quotes", quote)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if stopping.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	return mux
}

func quote(w http.ResponseWriter, r *http.Request) {
	var parcel struct{ Grams int }
	if err := json.NewDecoder(r.Body).Decode(&parcel); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case <-time.After(200 * time.Millisecond): // stands for a call to the carrier
		_, _ = fmt.Fprintf(w, "{\"cents\": %d}\n", 450+parcel.Grams/10)
	case <-r.Context().Done():
		http.Error(w, "the request was cancelled", http.StatusServiceUnavailable)
	}
}
