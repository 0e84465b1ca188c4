package server

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

// guard admits the clients that have a key. With no key, it keeps out the web
// pages of other sites, which a browser on this machine could otherwise let in.
func (s *Server) guard(h handler) handler {
	origins := http.NewCrossOriginProtection()
	return func(r *request) error {
		key := s.sentKey(r.http)
		switch {
		case len(s.config.Keys) > 0:
			if !slices.Contains(s.keyHashes, key) {
				r.w.Header().Set("WWW-Authenticate", "Bearer")
				return dialect.Refusal(http.StatusUnauthorized, "invalid_api_key", `the API key is missing or wrong; send it as "Authorization: Bearer KEY" or "x-api-key: KEY"`)
			}
		case origins.Check(r.http) != nil && !s.allowsOrigin(r.http):
			return errCrossOrigin
		case !s.config.Open && !isLocal(r.http.Host):
			return dialect.Refusal(http.StatusForbidden, "unknown_host", "this server has no API key, so it answers only as localhost, not as %.80q; "+
				"start it with --api-key or --no-auth", r.http.Host)
		}
		r.Client = string(key[:])
		return h(r)
	}
}

var errCrossOrigin = dialect.Refusal(http.StatusForbidden, "cross_origin", "pages of other sites may not use this server; start it with --allow-origin ORIGIN")

// Keys are compared by their hashes, so that the time it takes says nothing of them.
type keyHash = [sha256.Size]byte

// sentKey is zero if the request has no key. Anthropic's clients may send two, of
// which only one is meant for this server.
func (s *Server) sentKey(r *http.Request) (sent keyHash) {
	hash := func(key string) keyHash { return sha256.Sum256([]byte(strings.TrimSpace(key))) }
	if scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		sent = hash(key)
	}
	other := r.Header.Get("X-Api-Key")
	if other != "" && (sent == keyHash{} || len(s.keyHashes) > 0 && !slices.Contains(s.keyHashes, sent)) {
		return hash(other)
	}
	return sent
}

// seesLoad is true of the first key alone, since the totals show when each
// client asks, and how long its prompts and answers are.
func (r *request) seesLoad() bool {
	keys := r.server.keyHashes
	return len(keys) == 0 || r.Client == string(keys[0][:])
}

// readUser is the same for two requests only if they name one user in each field.
// It takes the JSON as written, so that a number loses no digit.
func readUser(f dialect.Fields) string {
	var values []string
	for _, name := range []string{"user", "safety_identifier", "cache_salt"} {
		value, _ := dialect.Read[json.RawMessage](f, name, "a string")
		values = append(values, string(value))
	}
	return salt(values...)
}

// salt differs if any of its parts does.
func salt(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return string(sum.Sum(nil))
}

// isLocal is false for a name that its owner could point at this machine. No one
// can do that with an address.
func isLocal(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost")
}
