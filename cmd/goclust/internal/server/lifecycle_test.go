package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/engine"
)

const streamed = `{"prompt": "a", "stream": true}`

// held is a model that says "a", and ends each answer only when released.
func held(begun *atomic.Int32, release <-chan struct{}) Model {
	return scripted{tiny, func(ctx context.Context, _ engine.Request, yield func(engine.Token, error) bool) {
		begun.Add(1)
		yield(engine.Token{Text: "a"}, nil)
		select {
		case <-release:
			yield(engine.Token{Text: "z", Finish: engine.FinishStop}, nil)
		case <-ctx.Done():
			yield(engine.Token{}, context.Cause(ctx))
		}
	}}
}

func wantRest(t *testing.T, conn net.Conn, phrases ...string) {
	t.Helper()
	check(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	text, _ := io.ReadAll(conn) // a reset may follow the answer
	for _, phrase := range phrases {
		if !strings.Contains(string(text), phrase) {
			t.Errorf("got %q, want %s in it", text, phrase)
		}
	}
}

// awaitPhrase reads up to the end of each in turn.
func awaitPhrase(t *testing.T, conn net.Conn, phrases ...string) {
	t.Helper()
	check(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	for _, phrase := range phrases {
		for text := ""; !strings.HasSuffix(text, phrase); {
			var next [1]byte
			if _, err := io.ReadFull(conn, next[:]); err != nil {
				t.Fatalf("got %q and %v, want %q", text, err, phrase)
			}
			text += string(next[:])
		}
	}
}

func TestFullQueueAndClientsThatLeave(t *testing.T) {
	var begun atomic.Int32
	release := make(chan struct{})
	s := run(t, Config{Parallel: 1, Queue: 5}, held(&begun, release))
	first := s.open(streamed, 0)
	s.awaitLoad(1, 0)
	var queued []net.Conn
	for i := range 5 {
		queued = append(queued, s.open(fmt.Sprintf(`{"prompt": "a", "stream": %v}`, i%2 == 0), 0))
	}
	s.awaitLoad(1, 5)
	if status, header, text := s.do(textPath, streamed); status != http.StatusTooManyRequests || header.Get("Retry-After") == "" {
		t.Errorf("got %d: %s", status, text)
	}
	for _, conn := range queued {
		conn.Close()
	}
	s.awaitLoad(1, 0)
	s.refuses(textPath, `{"prompt": "a", "n": 6}`, http.StatusTooManyRequests)
	first.Close()
	s.awaitLoad(0, 0)
	close(release)
	if got, _ := s.results(textPath, streamed); got[0].Text != "az" || begun.Load() != 2 {
		t.Errorf("got %q, after %d were begun", got, begun.Load())
	}
	eventually(t, "six clients count as having left", func() bool { return s.counts.totals().requests[statusClientLeft] == 6 })
	_, _, metrics := s.do("/metrics", "")
	for _, line := range []string{`requests_total{status="499"} 6`, `requests_total{status="429"} 2`, `rank_wait_seconds_total{rank="0",host=`} {
		if !strings.Contains(metrics, "\ngoclust_"+line) {
			t.Errorf("no %s in %s", line, metrics)
		}
	}
}

func TestSlowAndLargeClientsLoseTheirPlace(t *testing.T) {
	t.Parallel() // it mostly waits
	torrent := scripted{tiny, func(_ context.Context, _ engine.Request, yield func(engine.Token, error) bool) {
		for token := (engine.Token{Text: strings.Repeat("a", 1<<16)}); ; {
			if !yield(token, nil) {
				return
			}
		}
	}}
	s := run(t, Config{Patience: time.Second}, torrent)
	mute, deaf := s.open("{", 10), s.open(streamed, 0)
	_, err := deaf.Read(make([]byte, 1))
	check(t, err)
	wantRest(t, mute, " 408 ", "request_timeout")
	wantRest(t, s.open("{", maxBody), " 413 ", "4 MiB")
	s.awaitLoad(0, 0)
}

func TestBodiesWaitToBeParsed(t *testing.T) {
	s := run(t, Config{}, tiny)
	for range cap(s.preparing) {
		s.preparing <- struct{}{}
	}
	conn := s.open("not JSON", 0)
	s.awaitLoad(0, 1)
	conn.Close()
	eventually(t, "it leaves unrefused", func() bool { return s.counts.totals().requests[statusClientLeft] == 1 })
}

func TestAnswersMayOutlastThePatience(t *testing.T) {
	t.Parallel() // it mostly waits
	release := make(chan struct{})
	s := run(t, Config{Patience: time.Second}, held(new(atomic.Int32), release))
	stream, whole := s.open(streamed, 0), s.open(`{"prompt": "a"}`, 0)
	s.awaitLoad(2, 0)
	time.Sleep(1200 * time.Millisecond)
	close(release)
	wantRest(t, stream, "[DONE]")
	wantRest(t, whole, `"az"`)
}

func TestDrain(t *testing.T) {
	for drain, last := range map[time.Duration]string{time.Minute: "[DONE]", time.Millisecond: "shutting_down"} {
		release := make(chan struct{})
		s := run(t, Config{Parallel: 1, Queue: 1, Drain: drain}, held(new(atomic.Int32), release))
		first, second := s.open(streamed, 0), s.open(streamed, 0)
		s.awaitLoad(1, 1)
		for s.stop(); ; time.Sleep(time.Millisecond) {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.addr)
			if err != nil {
				break
			}
			conn.Close()
		}
		if drain == time.Minute {
			close(release)
		}
		wantRest(t, first, last)
		wantRest(t, second, last)
		<-s.stopped
	}
}

func TestFailuresOfTheModel(t *testing.T) {
	failing := scripted{tiny, func(_ context.Context, r engine.Request, yield func(engine.Token, error) bool) {
		switch {
		case r.MaxTokens == 1:
			yield(engine.Token{}, fmt.Errorf("without rank 2 %w", engine.ErrNoRoom))
		case r.MaxTokens == 2:
			yield(engine.Token{}, engine.ErrPromptTooLong)
		case yield(engine.Token{Text: "a"}, nil):
			yield(engine.Token{}, errors.New("broken"))
		}
	}}
	s := run(t, Config{Models: only(failing, nil)}, nil)
	s.refuses("/health", "", http.StatusServiceUnavailable, "model_loading")
	s.refuses(textPath, streamed, http.StatusServiceUnavailable, "model_loading")
	check(t, s.Preload())
	s.refuses(textPath, `{"prompt": "a", "stream": true, "max_tokens": 1}`, http.StatusServiceUnavailable, "rank 2")
	s.refuses(textPath, `{"prompt": "a", "max_tokens": 2}`, http.StatusBadRequest, "context_length_exceeded")
	s.refuses(textPath, `{"prompt": "a"}`, http.StatusInternalServerError, "broken", "internal_error")
	s.refuses(chatPath, "{"+hello+"}", http.StatusBadRequest, "--chat-template")
	if _, _, text := s.do(textPath, streamed); len(events(text)) != 2 || !strings.Contains(events(text)[1], `"message":"broken"`) || strings.Contains(text, "[DONE]") {
		t.Errorf("got %s", text)
	}
}

func TestAccess(t *testing.T) {
	keyed, local, open := run(t, Config{Keys: []string{"k0", "k1"}}, tiny), run(t, Config{}, tiny), run(t, Config{Open: true}, tiny)
	for _, c := range []struct {
		server     *running
		path, body string
		headers    []string
		want       int
	}{
		{keyed, "/v1/models", "", nil, 401}, {keyed, "/metrics", "", nil, 401}, {keyed, "/cluster", "", nil, 401},
		{keyed, chatPath, "{}", nil, 401}, {keyed, textPath, streamed, []string{"Authorization", "Bearer k"}, 401},
		{keyed, "/v1/models", "", []string{"Authorization", "bearer  k1", "Host", "any.example"}, 200},
		{keyed, "/v1/models", "", []string{"X-Api-Key", "k1"}, 200}, {keyed, "/api/tags", "", []string{"X-Api-Key", "k"}, 401},
		{keyed, "/v1/models", "", []string{"X-Api-Key", "k1", "Authorization", "Bearer other"}, 200},
		{keyed, "/metrics", "", []string{"X-Api-Key", "k0", "Authorization", "Bearer k1"}, 403},
		{keyed, "/health", "", nil, 200}, {keyed, "/", "", nil, 200}, {keyed, "/page.js", "", nil, 200},
		{local, "/v1/models/owner/tiny", "", []string{"Authorization", "Bearer any", "Host", "LocalHost:80"}, 200},
		{local, "/cluster", "", []string{"Host", "[::1]:80"}, 200},
		{local, "/cluster", "", []string{"Host", "localhost.example"}, 403},
		{local, textPath, streamed, []string{"Origin", "https://site.example"}, 403},
		{open, "/cluster", "", []string{"Host", "any.example"}, 200},
		{open, textPath, streamed, []string{"Sec-Fetch-Site", "cross-site"}, 403},
	} {
		if status, _, text := c.server.do(c.path, c.body, c.headers...); status != c.want {
			t.Errorf("%s with %q gives %d, want %d: %.200s", c.path, c.headers, status, c.want, text)
		}
	}
}

func TestEveryRouteOfAnAPINeedsTheKey(t *testing.T) {
	s := run(t, Config{Keys: []string{"key"}}, tiny)
	for _, r := range s.routes() {
		if r.polled || r.handler == nil {
			continue
		}
		if status, _, text := s.call(r.method, strings.NewReplacer("{id}", "a", "{id...}", "a").Replace(r.path), "{}"); status != http.StatusUnauthorized {
			t.Errorf("%s %s gives %d: %s", r.method, r.path, status, text)
		}
	}
}

func TestOnlyAllowedOriginsMayReadAnswers(t *testing.T) {
	origins := []string{"https://Chat.example", "http://localhost:*", "https://*.site.example"}
	for _, keys := range [][]string{nil, {"key"}} {
		s := run(t, Config{Origins: origins, Keys: keys}, tiny)
		for origin, allowed := range map[string]bool{
			"https://chat.example": true, "http://localhost:3000": true, "https://a.site.example": true,
			"http://chat.example": false, "https://chat.example.other.example": false, "http://localhost.example": false, "https://asite.example": false, "null": false,
		} {
			preflight, asked, _ := s.call(http.MethodOptions, textPath, "", "Origin", origin, "Access-Control-Request-Headers", "authorization,x-stainless-os")
			status, header, _ := s.do(textPath, `{"prompt": "a", "max_tokens": 1}`, "Origin", origin, "Authorization", "Bearer key")
			if allowed != (preflight == http.StatusNoContent) || allowed != (asked.Get("Access-Control-Allow-Headers") == "authorization,x-stainless-os") ||
				allowed != (header.Get("Access-Control-Allow-Origin") == origin) || (allowed || keys != nil) != (status == http.StatusOK) {
				t.Errorf("%s with keys %q gets %d and %v, and then %d and %v", origin, keys, preflight, asked, status, header)
			}
		}
	}
}
