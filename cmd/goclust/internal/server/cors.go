package server

import (
	"net/http"
	"slices"
	"strings"
)

// allowsOrigin reports whether the operator has let in the pages of a request's origin.
func (s *Server) allowsOrigin(r *http.Request) bool {
	origin := strings.ToLower(r.Header.Get("Origin"))
	return origin != "" && slices.ContainsFunc(s.config.Origins, func(allowed string) bool {
		before, after, wild := strings.Cut(strings.ToLower(allowed), "*")
		rest, begins := strings.CutPrefix(origin, before)
		return begins && (rest == "" && !wild || wild && strings.HasSuffix(rest, after))
	})
}

// share lets an allowed page read the answer. It reports whether that is all which
// the request asks: a browser's preflight has no key.
func (s *Server) share(w http.ResponseWriter, r *http.Request) (answered bool) {
	header := w.Header()
	if len(s.config.Origins) > 0 {
		header.Add("Vary", "Origin")
	}
	if !s.allowsOrigin(r) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "Retry-After")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Allow-Private-Network", "true")
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}
