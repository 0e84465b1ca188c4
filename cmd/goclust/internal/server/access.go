package server

import (
	"crypto/sha256"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard admits the clients that have a key. With no key, it keeps out the web
// pages of other sites, which a browser on this machine could otherwise let in.
func (s *Server) guard(h handler) handler {
	origins := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) error {
		switch {
		case len(s.config.Keys) > 0:
			if s.keyIndex(r) < 0 {
				w.Header().Set("WWW-Authenticate", "Bearer")
				return refusal(http.StatusUnauthorized, "invalid_api_key", `the API key is missing or wrong; send it as "Authorization: Bearer KEY"`)
			}
		case origins.Check(r) != nil:
			return refusal(http.StatusForbidden, "cross_origin", "pages of other sites may not use this server")
		case !s.config.Open && !isLocal(r.Host):
			return refusal(http.StatusForbidden, "unknown_host", "this server has no API key, so it answers only as localhost, not as %.80q; "+
				"start it with --api-key or --no-auth", r.Host)
		}
		return h(w, r)
	}
}

// keyIndex returns which of the server's keys a request has, or -1. It compares
// hashes, so that the time it takes says nothing of a key.
func (s *Server) keyIndex(r *http.Request) int {
	scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return -1
	}
	return slices.Index(s.keyHashes, sha256.Sum256([]byte(strings.TrimSpace(key))))
}

// isLocal is false for a name that its owner could point at this machine. No one
// can do that with an address.
func isLocal(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost")
}
