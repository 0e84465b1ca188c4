package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A spreadServer is goclust serve, of which each rank has a folder of its own
// with its cache and perhaps live.gguf.
type spreadServer struct {
	*served
	root  string
	first string // its answer at the start
}

// serveSpread gives each rank some content for live.gguf, or nil for none.
func serveSpread(t *testing.T, contents ...[]byte) *spreadServer {
	t.Helper()
	s := &spreadServer{root: t.TempDir()}
	for rank, content := range contents {
		err := os.Mkdir(s.path(rank, ""), 0o700)
		if err == nil && content != nil {
			err = os.WriteFile(s.path(rank, "live.gguf"), content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	const script = `echo $$ >"$0/$GOCLUST_RANK/pid"; cd "$0/$GOCLUST_RANK"; GOCLUST_CACHE=cache exec "$@"`
	cmd := exec.CommandContext(t.Context(), bin, "launch", "-n", fmt.Sprint(len(contents)), "sh", "-c", script, s.root,
		bin, "serve", "-m", "live.gguf", "--listen", "0", "--split", "tensor")
	s.served = &served{launched: begin(t, cmd)}
	t.Cleanup(func() {
		s.wait()
		if t.Failed() {
			t.Logf("the server said %s", s.stderr.String())
		}
	})
	listening := regexp.MustCompile(`listening on (\S+)\n`)
	waitUntil(t, "the server", func() bool { return listening.MatchString(s.stderr.String()) })
	s.url = listening.FindStringSubmatch(s.stderr.String())[1]
	status, text := s.complete()
	if status != http.StatusOK {
		t.Fatalf("got %d: %s", status, text)
	}
	s.first = text
	return s
}

func (s *spreadServer) path(rank int, name string) string {
	return filepath.Join(s.root, fmt.Sprint(rank), name)
}

func (s *spreadServer) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// complete returns the text of a greedy answer, or the body of an error.
func (s *spreadServer) complete() (status int, text string) {
	s.t.Helper()
	status, text = s.fetch("/v1/completions", `{"prompt": "Once upon a time", "max_tokens": 24, "temperature": 0}`)
	var answer struct{ Choices []struct{ Text string } }
	if json.Unmarshal([]byte(text), &answer) == nil && len(answer.Choices) == 1 {
		text = answer.Choices[0].Text
	}
	return status, text
}

// lose kills a rank, and waits for what the others make of it.
func (s *spreadServer) lose(rank int) {
	s.t.Helper()
	pid, err := os.ReadFile(s.path(rank, "pid"))
	s.must(err)
	signalProcess(s.t, strings.TrimSpace(string(pid)), syscall.SIGKILL)
	outcome := regexp.MustCompile(`carrying on with \d|cannot carry on`)
	waitUntil(s.t, "a new plan", func() bool { return outcome.MatchString(s.stderr.String()) })
}

func (s *spreadServer) goesOn() {
	s.t.Helper()
	status, text := s.complete()
	if health, _ := s.fetch("/health", ""); status != http.StatusOK || health != http.StatusOK || text != s.first {
		s.t.Fatalf("got %d, with a health of %d, and\n%q, want\n%q", status, health, text, s.first)
	}
}

func (s *spreadServer) refuses() {
	s.t.Helper()
	status, text := s.complete()
	if health, _ := s.fetch("/health", ""); status != http.StatusServiceUnavailable || health != http.StatusServiceUnavailable || !strings.Contains(text, "live.gguf") {
		s.t.Fatalf("got %d, with a health of %d, and %q", status, health, text)
	}
}

func tinyBytes(t *testing.T, flags ...string) []byte {
	content, err := os.ReadFile(tinyModel(t, flags...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// negate flips the signs of some float32 weights.
func negate(weights []byte) {
	for i := 3; i < len(weights); i += 4 {
		weights[i] ^= 0x80
	}
}

func TestRecoveryChecksTheCache(t *testing.T) {
	t.Parallel()
	// A share has more files than a rank keeps open.
	model := tinyBytes(t, "-layers", "10", "-width", "64", "-feed-forward", "96")
	for name, damage := range map[string]func(cache string) error{
		"damaged": func(cache string) error {
			entries, err := filepath.Glob(cache + "/weights-v1/*/t[0-9]*")
			for _, entry := range entries {
				content, _ := os.ReadFile(entry)
				negate(content[:len(content)/2])
				err = errors.Join(err, os.WriteFile(entry, content, 0o600))
			}
			return err
		},
		"deleted":    os.RemoveAll,
		"unwritable": func(cache string) error { return errors.Join(os.RemoveAll(cache), os.WriteFile(cache, nil, 0o600)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serveSpread(t, model, nil, nil)
			s.must(damage(s.path(2, "cache")))
			s.lose(1)
			s.goesOn()
			s.stop()
		})
	}
}

func TestServerNamesAFileThatIsOverwritten(t *testing.T) {
	t.Parallel()
	s := serveSpread(t, tinyBytes(t), nil)
	live := s.path(0, "live.gguf")
	s.must(errors.Join(os.Chtimes(live, time.Time{}, time.Unix(1e9, 0)), os.Chmod(live, 0o644)))
	s.goesOn()
	s.must(errors.Join(os.WriteFile(live, tinyBytes(t, "-seed", "1"), 0o600), os.Chtimes(live, time.Time{}, time.Unix(1e9, 0))))
	waitUntil(t, "ill health, with no request", func() bool {
		status, _ := s.fetch("/health", "")
		return status == http.StatusServiceUnavailable
	})
	s.refuses()
	s.stop()
}

func TestServerTakesAnOverwrittenFileFromAnotherRank(t *testing.T) {
	t.Parallel()
	model := tinyBytes(t)
	s := serveSpread(t, model, model)
	s.must(os.WriteFile(s.path(0, "live.gguf"), tinyBytes(t, "-seed", "1"), 0o600))
	s.goesOn()
	s.stop()
}

func TestACopyThatDiffersDoesNotBecomeTheModel(t *testing.T) {
	t.Parallel()
	model, differing := tinyBytes(t), tinyBytes(t)
	// The file ends with the output matrix, whose middle third is the source's share.
	// Its rows there lie between the samples that tell models apart.
	const row = 4 * 256
	negate(differing[len(differing)-200*row : len(differing)-140*row])
	s := serveSpread(t, nil, model, differing)
	if log := s.stderr.String(); strings.Contains(log, "differs") {
		t.Fatalf("the copy was found out at the start: %s", log)
	}
	s.lose(1)
	s.refuses()
	s.stop()
}
