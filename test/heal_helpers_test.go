//go:build cluster || soak

package test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/testbed"
)

// A keptServer is goclust serve with stories260K on a testbed, whose first host has rank 0.
type keptServer struct {
	*served
	bed      *testbed.Bed
	hostFile string
	listed   []*testbed.Host
}

// keepServing starts the server on those hosts, and does not wait for it.
func keepServing(t *testing.T, bed *testbed.Bed, hosts []*testbed.Host, flags ...string) *keptServer {
	t.Helper()
	s := &keptServer{served: &served{launched: &launched{t: t}}, bed: bed, hostFile: filepath.Join(t.TempDir(), "hosts")}
	s.list(hosts)
	args := []string{"serve", "--hosts", s.hostFile, "-m", storiesModel(t), "--listen", ":8080", "--api-key", apiKey, "--threads", "1"}
	cmd := bed.Command(t.Context(), bin, append(args, flags...)...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "GOCLUST_CACHE=") }) // each host has its own
	s.launched, s.url = begin(t, cmd), "http://"+hosts[0].Addr+":8080"
	s.client.Transport = &http.Transport{DialContext: bed.Dial, MaxIdleConnsPerHost: 8}
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		_ = cmd.Wait() // unless the test has stopped it, its context has
		if t.Failed() {
			t.Logf("the server ended by saying\n%s", s.lastWords())
		}
	})
	return s
}

// lastWords leaves out the requests that went well.
func (s *keptServer) lastWords() string {
	lines := slices.DeleteFunc(strings.Split(s.stderr.String(), "\n"), func(line string) bool { return strings.Contains(line, "/v1/completions 200") })
	return strings.Join(lines[max(0, len(lines)-80):], "\n")
}

// list replaces the host file, as an editor does.
func (s *keptServer) list(hosts []*testbed.Host) {
	s.t.Helper()
	s.listed = hosts
	var text strings.Builder
	for _, h := range hosts {
		fmt.Fprintln(&text, h.Name)
	}
	s.writeHostFile(text.String())
}

func (s *keptServer) writeHostFile(text string) {
	s.t.Helper()
	if err := os.WriteFile(s.hostFile+"~", []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
	if err := os.Rename(s.hostFile+"~", s.hostFile); err != nil {
		s.t.Fatal(err)
	}
}

// A census is what /cluster says of the hosts.
type census struct {
	Status string
	Hosts  []struct {
		Host, State, Why string
		Ranks            []int
	}
	Ranks []struct {
		Rank, Layers int
		Host         string
		Resident     int64 `json:"resident_bytes"`
	}
}

// census is empty while no server answers.
func (s *keptServer) census() (c census) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
	defer cancel()
	_, _ = s.ask(ctx, "/cluster", "", func(line []byte) bool { return json.Unmarshal(line, &c) != nil })
	return c
}

func (c census) state(h *testbed.Host) string {
	for _, row := range c.Hosts {
		if row.Host == h.Name {
			return row.State
		}
	}
	return ""
}

// rankOn returns the number of the host's rank if that holds a share, or else -1.
func (c census) rankOn(h *testbed.Host) int {
	for _, r := range c.Ranks {
		if r.Host == h.Name && r.Layers > 0 {
			return r.Rank
		}
	}
	return -1
}

func (s *keptServer) await(what string, happened func(census) bool) census {
	s.t.Helper()
	for deadline := time.Now().Add(hangLimit); ; time.Sleep(25 * time.Millisecond) {
		c := s.census()
		if happened(c) {
			return c
		}
		if time.Now().After(deadline) || s.t.Failed() {
			s.t.Fatalf("waited in vain for %s, with %+v", what, c)
		}
	}
}

// awaitWork waits until those hosts hold the model, and no others.
func (s *keptServer) awaitWork(hosts ...*testbed.Host) census {
	s.t.Helper()
	return s.await(fmt.Sprint(len(hosts), " hosts to work"), func(c census) bool {
		return c.Status == "ok" && len(c.Ranks) == len(hosts) &&
			!slices.ContainsFunc(hosts, func(h *testbed.Host) bool { return c.state(h) != "working" || c.rankOn(h) < 0 })
	})
}

// awaitLoss waits until the rank that a host had in a census holds no share.
func (s *keptServer) awaitLoss(h *testbed.Host, before census) {
	s.t.Helper()
	s.await("the end of the rank on "+h.Name, func(c census) bool { return c.Status != "" && c.rankOn(h) != before.rankOn(h) })
}

// finish wants a clean end that leaves no process.
func (s *keptServer) finish() {
	s.t.Helper()
	s.stop()
	s.bed.WaitIdle()
}

func signalRanks(h *testbed.Host, sig syscall.Signal) {
	for _, p := range h.Processes() {
		if slices.Contains(p.Args, "serve") {
			_ = syscall.Kill(p.PID, sig) // it may have just ended
		}
	}
}

// A story is a reference text.
type story struct {
	Prompt, Text string
	N            int
}

// listeners keep a stream open for each of the six reference texts.
type listeners struct {
	stop func()

	mu      sync.Mutex
	answers int
	pause   time.Duration
}

// listen fails the test on any answer that is not exact.
func (s *keptServer) listen() *listeners {
	s.t.Helper()
	cases, err := os.ReadFile(need.Shared(s.t, "data/stories260K/greedy.jsonl"))
	if err != nil {
		s.t.Fatal(err)
	}
	var clients sync.WaitGroup
	over, end := context.WithCancel(s.t.Context())
	l := &listeners{stop: func() {
		end()
		clients.Wait()
	}}
	s.t.Cleanup(l.stop)
	for decoder := json.NewDecoder(bytes.NewReader(cases)); ; {
		var want story
		if err := decoder.Decode(&want); err == io.EOF {
			return l
		} else if err != nil {
			s.t.Fatal(err)
		}
		clients.Go(func() {
			for over.Err() == nil && !s.t.Failed() {
				l.hear(s, want)
			}
		})
	}
}

func (l *listeners) hear(s *keptServer, want story) {
	ctx, cancel := context.WithTimeout(s.t.Context(), hangLimit)
	defer cancel()
	var text strings.Builder
	var last string
	heard := time.Now()
	body := fmt.Sprintf(`{"prompt": %q, "max_tokens": %d, "temperature": 0, "stream": true}`, want.Prompt, want.N)
	status, err := s.ask(ctx, "/v1/completions", body, func(line []byte) bool {
		var chunk struct{ Choices []struct{ Text string } }
		if json.Unmarshal(bytes.TrimPrefix(line, []byte("data: ")), &chunk) == nil && len(chunk.Choices) > 0 {
			text.WriteString(chunk.Choices[0].Text)
			l.notePause(time.Since(heard))
			heard = time.Now()
		}
		if len(line) > 0 {
			last = string(line)
		}
		return true
	})
	if s.t.Context().Err() == nil && (err != nil || last != "data: [DONE]" || text.String() != want.Text) {
		s.t.Errorf("a stream ends with %d, %v and %q, after\n%q, want\n%q", status, err, last, text.String(), want.Text)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answers++
}

func (l *listeners) notePause(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pause = max(l.pause, d)
}

// longestPause waits for some more answers, so that every stream has gone on, and
// returns the longest wait for a token since it was last called.
func (l *listeners) longestPause(t *testing.T) time.Duration {
	t.Helper()
	count := func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.answers
	}
	enough := count() + 7
	waitUntil(t, "more answers", func() bool { return count() >= enough })
	l.mu.Lock()
	defer l.mu.Unlock()
	pause := l.pause
	l.pause = 0
	return pause.Round(time.Millisecond)
}
