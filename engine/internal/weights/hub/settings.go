package hub

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goclust/goclust/internal/sys/textfile"
)

// settings are huggingface_hub's variables, and the patience of this package.
type settings struct {
	endpoint *url.URL
	cacheDir string
	token    string
	offline  bool

	listTimeout  time.Duration // of silence from the hub's API
	stallTimeout time.Duration // of silence in a download
	firstPause   time.Duration // before the first retry; it doubles after that
	lockPatience time.Duration // with another process that downloads nothing
}

const defaultTimeout = 10 * time.Second

// environment looks up a variable.
type environment func(key string) string

func readSettings(env environment) (settings, error) {
	s := settings{offline: env.flag("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"), firstPause: 500 * time.Millisecond}
	home := env.path("HF_HOME")
	if home == "" {
		home = filepath.Join(cmp.Or(env.path("XDG_CACHE_HOME"), env.expand("~/.cache")), "huggingface")
	}
	s.cacheDir = cmp.Or(env.path("HF_HUB_CACHE"), env.path("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub"))
	if strings.HasPrefix(s.cacheDir, "~") {
		return settings{}, fmt.Errorf("cannot find the home folder of the cache %s; set HF_HOME to a full path", s.cacheDir)
	}

	var errEndpoint, errToken, errList, errStall error
	s.endpoint, errEndpoint = env.endpoint()
	s.token, errToken = env.token(cmp.Or(env.path("HF_TOKEN_PATH"), filepath.Join(home, "token")))
	s.listTimeout, errList = env.timeout("HF_HUB_ETAG_TIMEOUT")
	s.stallTimeout, errStall = env.timeout("HF_HUB_DOWNLOAD_TIMEOUT")
	// The holder of a lock may go through all its retries, or be hashing a large
	// file on a slow disk.
	s.lockPatience = 10*time.Minute + maxAttempts*s.stallTimeout
	return s, cmp.Or(errEndpoint, errToken, errList, errStall)
}

// flag reads the first of the variables that is set.
func (env environment) flag(keys ...string) bool {
	for _, key := range keys {
		if value := strings.TrimSpace(env(key)); value != "" {
			return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
		}
	}
	return false
}

func (env environment) path(key string) string { return env.expand(env(key)) }

// expand replaces ~ and $VARIABLE as huggingface_hub does, for values that came
// from a file which no shell read.
func (env environment) expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home := env("HOME")
		if home == "" { // as under some batch systems and service managers
			if account, err := user.Current(); err == nil {
				home = account.HomeDir
			}
		}
		path = cmp.Or(home, "~") + path[1:]
	}
	return os.Expand(path, func(key string) string { return cmp.Or(env(key), "$"+key) })
}

func (env environment) endpoint() (*url.URL, error) {
	endpoint, err := url.Parse(cmp.Or(strings.TrimRight(strings.TrimSpace(env("HF_ENDPOINT")), "/"), "https://huggingface.co"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return nil, errors.New("HF_ENDPOINT is not a web address; write it like https://huggingface.co")
	}
	return endpoint, nil
}

func (env environment) token(path string) (string, error) {
	if env.flag("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		return "", nil
	}
	token, source := strings.TrimSpace(cmp.Or(env("HF_TOKEN"), env("HUGGING_FACE_HUB_TOKEN"))), "HF_TOKEN"
	if token == "" {
		text, err := readToken(path)
		// A cache that several people share often holds a token that only one may read.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return "", fmt.Errorf("reading the hub's token in %s: %w; set HF_TOKEN instead", path, err)
		}
		token, source = strings.TrimSpace(string(text)), path
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s holds more than a token; put only the token there", source)
	}
	return token, nil
}

func readToken(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	defer file.Close()
	return textfile.Read(file, 1<<20)
}

func (env environment) timeout(key string) (time.Duration, error) {
	text := cmp.Or(strings.TrimSpace(env(key)), "0")
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || !(seconds >= 0) {
		return 0, fmt.Errorf("%s is %.40q; set it to a number of seconds", key, text)
	}
	const year = 365 * 24 * 3600 // as good as never, and it cannot overflow
	return cmp.Or(time.Duration(min(seconds, year)*float64(time.Second)), defaultTimeout), nil
}
