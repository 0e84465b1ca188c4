package server

import (
	"context"
	"embed"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/anthropic"
	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/cmd/goclust/internal/server/llamacpp"
	"github.com/goclust/goclust/cmd/goclust/internal/server/ollama"
	"github.com/goclust/goclust/cmd/goclust/internal/server/openai"
	"github.com/goclust/goclust/cmd/goclust/internal/server/responses"
	"github.com/goclust/goclust/engine"
)

//go:embed page
var pageFiles embed.FS

type route struct {
	method, path string
	dialect      *dialect.Dialect
	handler      handler
	counted      bool // in the metrics
	polled       bool // so it is logged only if it is refused
}

// routes lists first the one that a path has by default.
func (s *Server) routes() (routes []route) {
	usual, claude, llama := openai.Dialect(), anthropic.Dialect(), ollama.Dialect()
	for _, d := range []*dialect.Dialect{usual, responses.Dialect(), claude, llama, llamacpp.Dialect()} {
		for _, offered := range d.Routes {
			h := func(r *request) error { return r.generate(offered) }
			if offered.Look != nil {
				h = func(r *request) error { return r.look(offered) }
			}
			routes = append(routes, route{method: offered.Method, path: offered.Path, dialect: d, handler: s.guard(h), counted: offered.Streams != dialect.NeverStreams || offered.Kind != ""})
		}
	}
	page, _ := fs.Sub(pageFiles, "page") // fails only for a malformed name
	showPage := func(r *request) error {
		http.FileServerFS(page).ServeHTTP(r.w, r.http)
		return nil
	}
	for path, h := range map[string]handler{
		"/metrics": s.guard(s.metrics), "/cluster": s.guard(s.cluster), "/health": s.health, "/{$}": showPage, "/page.js": showPage, "/page.css": showPage,
	} {
		routes = append(routes, route{method: http.MethodGet, path: path, dialect: usual, handler: h, polled: true})
	}
	// These only give a 404 the form that its client reads.
	return append(routes, route{path: "/", dialect: usual}, route{path: "/", dialect: claude}, route{path: "/api/", dialect: llama})
}

func (s *Server) handler(serving context.Context) http.Handler {
	byPath := map[string][]route{}
	for _, r := range s.routes() {
		byPath[r.path] = append(byPath[r.path], r)
	}
	mux := http.NewServeMux()
	for path, routes := range byPath {
		mux.HandleFunc(path, func(w http.ResponseWriter, hr *http.Request) {
			w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			if s.share(w, hr) {
				return
			}
			r := &request{server: s, w: w, http: hr, route: choose(routes, hr)}
			r.serve(r.route.handler)
		})
	}
	return draining(serving, mux)
}

// choose returns the route of a path that a request asks for, or else one that refuses it.
func choose(routes []route, r *http.Request) route {
	own := routes[0].dialect
	for _, candidate := range routes {
		if header := candidate.dialect.Header; header != "" && r.Header.Get(header) != "" {
			own = candidate.dialect
		}
	}
	var methods []string
	for _, candidate := range routes {
		if candidate.dialect != own || candidate.handler == nil {
			continue
		}
		if candidate.method == r.Method || candidate.method == http.MethodGet && r.Method == http.MethodHead {
			return candidate
		}
		methods = append(methods, candidate.method)
	}
	return route{dialect: own, handler: func(r *request) error { return r.noSuchRoute(methods) }}
}

func (r *request) noSuchRoute(methods []string) error {
	path := r.http.URL.Path
	switch {
	case methods == nil:
		return dialect.Refusal(http.StatusNotFound, "unknown_url", "there is nothing at %.80s; chats go to %s", path, pathsOfKinds[engine.Generation])
	case r.http.Method == http.MethodOptions && r.http.Header.Get("Origin") != "":
		return errCrossOrigin
	}
	r.w.Header().Set("Allow", strings.Join(methods, ", "))
	return dialect.Refusal(http.StatusMethodNotAllowed, "method_not_allowed", "use %s for %.80s", strings.Join(methods, " or "), path)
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
