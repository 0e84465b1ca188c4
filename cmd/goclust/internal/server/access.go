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
)

// guard admits the clients that have a key. With no key, it keeps out the web
// pages of other sites, which a browser on this machine could otherwise let in.
func (s *Server) guard(h handler) handler {
	origins := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) error {
		switch {
		case len(s.config.Keys) > 0:
			if !slices.Contains(s.keyHashes, sentKey(r)) {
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

// Keys are compared by their hashes, so that the time it takes says nothing of them.
type keyHash = [sha256.Size]byte

// sentKey is zero if the request has no key.
func sentKey(r *http.Request) keyHash {
	scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return keyHash{}
	}
	return sha256.Sum256([]byte(strings.TrimSpace(key)))
}

// seesLoad is true of the first key alone, since the totals show when each
// client asks, and how long its prompts and answers are.
func (s *Server) seesLoad(r *http.Request) bool {
	return len(s.keyHashes) == 0 || sentKey(r) == s.keyHashes[0]
}

// readSalt is the same for two requests only if they have one key and name one
// user in each field. It takes the JSON as written, so that a number loses no digit.
func readSalt(key keyHash, f fields) string {
	salt := sha256.New()
	salt.Write(key[:])
	for _, name := range []string{"user", "safety_identifier", "cache_salt"} {
		value, _ := read[json.RawMessage](f, name, "a string")
		fmt.Fprintf(salt, "%d:%s", len(value), value)
	}
	return string(salt.Sum(nil))
}

// isLocal is false for a name that its owner could point at this machine. No one
// can do that with an address.
func isLocal(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost")
}
