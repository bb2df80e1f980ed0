package fleet

import (
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// startBalancer hands requests to the ready nodes in turn. It never tries a second
// node, so every failure reaches the caller.
func (f *Fleet) startBalancer() error {
	listener, err := listen()
	if err != nil {
		return err
	}
	var turn atomic.Int64
	forward := &httputil.ReverseProxy{
		Transport: &http.Transport{MaxIdleConnsPerHost: 128},
		Rewrite: func(r *httputil.ProxyRequest) {
			if ready := slices.DeleteFunc(f.Nodes(), func(n *Node) bool { return !n.Ready() }); len(ready) > 0 {
				next := ready[int(turn.Add(1))%len(ready)]
				r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(next.URL, "://")
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "no node is ready, or the one chosen did not answer: "+err.Error(), http.StatusBadGateway)
		},
	}
	server := &http.Server{Handler: forward, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It ends only when it is closed.
	f.onStop(func() { _ = server.Close() })
	f.URL = "http://" + listener.Addr().String()
	return nil
}
