package test

import (
	"net/http"
	"os"
	"regexp"
	"testing"
)

// serveByScript starts two ranks, each of which is a shell with goclust serve as its arguments.
func serveByScript(t *testing.T, script string) *served {
	t.Helper()
	cmd := goclust(t, "launch", "-n", "2", "sh", "-c", script, "sh", bin, "serve", "--listen", "0", "-m", tinyModel(t))
	s := &served{launched: begin(t, cmd)}
	listening := regexp.MustCompile(`listening on (\S+)\n|goclust: `)
	waitUntil(t, "the server", func() bool { return listening.MatchString(s.stderr.String()) })
	if s.url = listening.FindStringSubmatch(s.stderr.String())[1]; s.url == "" {
		t.Fatal(s.stderr.String())
	}
	return s
}

func TestServeTakesSeveralKeysOnRankZeroAlone(t *testing.T) {
	t.Parallel()
	const otherRanks = `[ $GOCLUST_RANK = 0 ] || GOCLUST_API_KEY= exec "$@"; `
	for _, script := range []string{
		`GOCLUST_API_KEY=other exec "$@" --api-key one --api-key t,w:o`,
		"GOCLUST_API_KEY=' one\r\nt,w:o\n' exec \"$@\"",
	} {
		s := serveByScript(t, otherRanks+script)
		for key, want := range map[string]int{"one": 200, "t,w:o": 200, "t": 401, "other": 401, "": 401} {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/v1/models", nil)
			request.Header.Set("Authorization", "Bearer "+key)
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if response.StatusCode != want {
				t.Errorf("after %q, the key %q gives %d, want %d", script, key, response.StatusCode, want)
			}
		}
		s.stop()
	}
}

func TestAPassphraseIsNotTakenForSeveralKeys(t *testing.T) {
	t.Parallel()
	cmd := goclust(t, "serve", "-m", "absent.gguf")
	cmd.Env = append(os.Environ(), "GOCLUST_API_KEY=correct horse battery")
	begin(t, cmd).fails(2, "no spaces")
}
