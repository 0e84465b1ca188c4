package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

const apiKeyVariable = "GOCLUST_API_KEY"

func checkAPIKeys(c *cli.Context, host string) error {
	keys := apiKeys(c)
	malformed := func(key string) bool {
		return key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' })
	}
	switch {
	case slices.ContainsFunc(keys, malformed):
		return usageErrorf(c, "an API key must be printable ASCII, with no spaces, and not empty")
	case len(keys) > 0 && c.Bool("no-auth"):
		return usageErrorf(c, "give --api-key or --no-auth, not both")
	case len(keys) == 0 && !c.Bool("no-auth") && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback():
		return usageErrorf(c, "other machines can reach %s, so give --api-key KEY, or --no-auth to let them all in", listenAddress(c))
	}
	return nil
}

// apiKeys returns the keys of the flags, or else those of the variable, one a
// line. Spaces do not part them, or each word of a passphrase would be a key.
func apiKeys(c *cli.Context) (keys []string) {
	variable, isSet := os.LookupEnv(apiKeyVariable)
	given := repeatedValues(c, "api-key")
	if variable != "" {
		given = given[1:] // the library puts the variable first
	}
	if len(given) == 0 && isSet {
		given = strings.Split(strings.TrimSpace(variable), "\n") // an empty one is refused: a script has lost its key
	}
	for _, key := range given {
		keys = append(keys, strings.TrimSpace(key)) // a key from a file often has a newline
	}
	return keys
}

// An origin is a scheme and a host, with no path.
var originPattern = regexp.MustCompile(`^(\*|null|[a-zA-Z][\w+.-]*://[^\s/?#@*]*(\*[^\s/?#@*]*|[^\s/?#@*]))$`)

// allowedOrigins returns those of the flags and the variable, which may be lists.
func allowedOrigins(c *cli.Context) (origins []string, err error) {
	for origin := range strings.FieldsSeq(strings.ReplaceAll(c.String("allow-origin"), ",", " ")) {
		origin = strings.TrimSuffix(origin, "/")
		if !originPattern.MatchString(origin) {
			return nil, usageErrorf(c, "--allow-origin takes a scheme and a host with at most one *, such as http://localhost:3000, not %q", origin)
		}
		// Browsers leave out a scheme's own port.
		for scheme, port := range map[string]string{"http:": ":80", "https:": ":443"} {
			if strings.HasPrefix(origin, scheme) {
				origin = strings.TrimSuffix(origin, port)
			}
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

// readTLS returns nil if the flags ask for none.
func readTLS(c *cli.Context) (*tls.Config, error) {
	if c.String("tls-cert") == "" {
		return nil, nil
	}
	chain, err := readText(c.Context, c.String("tls-cert"))
	if err != nil {
		return nil, fmt.Errorf("--tls-cert: %w", err)
	}
	key := chain
	if path := c.String("tls-key"); path != "" {
		if key, err = readText(c.Context, path); err != nil {
			return nil, fmt.Errorf("--tls-key: %w", err)
		}
	}
	certificate, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil {
		return nil, fmt.Errorf("%w; give --tls-cert a certificate and --tls-key its key, both in PEM and with no password", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}
