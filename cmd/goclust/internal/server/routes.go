package server

import (
	"context"
	"embed"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"
)

//go:embed page
var pageFiles embed.FS

func (s *Server) routes(serving context.Context) http.Handler {
	mux := http.NewServeMux()
	route := func(method, path string, h handler) {
		mux.Handle(path, s.adapt(func(w http.ResponseWriter, r *http.Request) error {
			if r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet) {
				w.Header().Set("Allow", method)
				return refusal(http.StatusMethodNotAllowed, "method_not_allowed", "use %s for %.80s", method, r.URL.Path)
			}
			return h(w, r)
		}))
	}
	route(http.MethodPost, "/v1/chat/completions", s.guard(s.generating(readChat)))
	route(http.MethodPost, "/v1/completions", s.guard(s.generating(readCompletion)))
	route(http.MethodGet, "/v1/models", s.guard(s.listModels))
	route(http.MethodGet, "/v1/models/{id...}", s.guard(s.showModel))
	route(http.MethodGet, "/metrics", s.guard(s.metrics))
	route(http.MethodGet, "/cluster", s.guard(s.cluster))
	route(http.MethodGet, "/health", s.health)
	page, _ := fs.Sub(pageFiles, "page") // fails only for a malformed name
	for _, path := range []string{"/{$}", "/page.js", "/page.css"} {
		route(http.MethodGet, path, func(w http.ResponseWriter, r *http.Request) error {
			http.FileServerFS(page).ServeHTTP(w, r)
			return nil
		})
	}
	mux.Handle("/", s.adapt(func(_ http.ResponseWriter, r *http.Request) error {
		return refusal(http.StatusNotFound, "unknown_url", "there is nothing at %.80s; use /v1/chat/completions, /v1/completions or /v1/models", r.URL.Path)
	}))
	return draining(serving, mux)
}

// draining discards what h has left of a body, for as long as a request may take.
// Closing a socket with data unread resets it, and a client that sends all before
// it reads, as Python's do, would never see its refusal.
func draining(serving context.Context, h http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r)
		// A stalled client must not hold up the server's end.
		control := http.NewResponseController(w)
		defer context.AfterFunc(serving, func() { _ = control.SetReadDeadline(time.Now().Add(lastWordTime)) })()
		_, _ = io.Copy(io.Discard, r.Body) // the client may have stopped sending
	}
}

// A handler returns an error only if it has written nothing.
type handler func(http.ResponseWriter, *http.Request) error

func (s *Server) adapt(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if err := h(w, r); err != nil && !errors.Is(err, errClientLeft) {
			e := explain(err)
			if e.status == http.StatusTooManyRequests || e.status == http.StatusServiceUnavailable {
				w.Header().Set("Retry-After", "1")
			}
			_ = s.reply(w, e.status, e.body()) // a client that has gone needs no more
		}
	}
}
