package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// sendThenRead is a client like Python's, which reads nothing until all is sent.
func (s *running) sendThenRead(path, headers, body string) (status int, err error) {
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.addr)
	check(s.t, err)
	defer conn.Close()
	check(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	check(s.t, conn.(*net.TCPConn).SetWriteBuffer(64<<10))
	if _, err := fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n%s", path, headers, body); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	return response.StatusCode, err
}

func TestRefusalsReachClientsThatAreStillSending(t *testing.T) {
	patient := Config{Patience: time.Hour, Parallel: 1}
	keyed := patient
	keyed.Keys = []string{"key"}
	ready, full := run(t, patient, tiny), run(t, patient, held(new(atomic.Int32), nil))
	full.open(streamed, 0)
	full.awaitLoad(1, 0)
	body := strings.Repeat(" ", 2*maxBody)
	length := fmt.Sprint("Content-Length: ", len(body))
	for _, c := range []struct {
		server *running
		path   string
		want   int
	}{
		{ready, textPath, 413}, {ready, "/v2", 404}, {ready, "/health", 405}, {ready, "/" + textPath, 307},
		{run(t, keyed, tiny), textPath, 401}, {full, textPath, 429}, {run(t, patient, nil), textPath, 503},
	} {
		for headers, body := range map[string]string{
			length:                           body,
			length + "\r\nConnection: close": body,
			"Transfer-Encoding: chunked":     fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body),
		} {
			if status, err := c.server.sendThenRead(c.path, headers, body); status != c.want || err != nil {
				t.Errorf("%q gives %d, %v; want %d", headers, status, err, c.want)
			}
		}
	}
	// Nor does the refusal wait for the body, for a client that would spare itself that.
	for _, headers := range []string{length, length + "\r\nExpect: 100-continue"} {
		if status, err := ready.sendThenRead(textPath, headers, ""); status != 413 || err != nil {
			t.Errorf("%q and no body give %d, %v", headers, status, err)
		}
	}
}

func TestAStalledUploadDoesNotHoldUpTheEnd(t *testing.T) {
	s := run(t, Config{Patience: time.Hour, Drain: time.Hour}, tiny)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.addr)
	check(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", textPath, 2*maxBody)
	check(t, err)
	_, err = conn.Read(make([]byte, 1))
	check(t, err)
	s.stop()
	select {
	case <-s.stopped:
	case <-time.After(time.Minute):
		t.Error("the server waits for the body of a request that it has refused")
	}
}

func TestBodyInACodePageIsRefused(t *testing.T) {
	run(t, Config{}, tiny).refuses(textPath, "{\"prompt\": \"caf\xe9\"}", http.StatusBadRequest, "column 16", "0xE9 is not valid UTF-8")
}

func TestLongPromptsAreRefusedCheaply(t *testing.T) {
	s, text := run(t, Config{}, tiny), strings.Repeat("abcdefgh", maxBody/8-100)
	for path, body := range map[string]string{
		textPath:      `{"prompt": "T"}`,
		chatPath:      `{"messages": [{"role": "user", "content": "T"}]}`,
		messagesPath:  `{"messages": [{"role": "user", "content": [{"type": "text", "text": "T"}]}]}`,
		responsesPath: `{"input": "T"}`,
		"/api/chat":   `{"messages": [{"role": "user", "content": "T"}]}`,
	} {
		body = strings.Replace(body, "T", text, 1)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s.refuses(path, body, http.StatusBadRequest, "but the context holds 1024")
		runtime.ReadMemStats(&after)
		if took := after.TotalAlloc - before.TotalAlloc; took > 20*maxBody { // reading the body takes a few
			t.Errorf("%s allocates %d MiB", path, took>>20)
		}
	}
}

func TestAClientThatHasItsAnswerFindsItsPlaceFree(t *testing.T) {
	release := make(chan struct{})
	close(release)
	s := run(t, Config{Parallel: 1}, held(new(atomic.Int32), release))
	for i := range 100 {
		status, _, text := s.do(textPath, `{"prompt": "a"}`)
		if counted := s.counts.totals().requests[http.StatusOK]; status != http.StatusOK || counted != i+1 {
			t.Fatalf("request %d gives %d, with %d counted: %s", i, status, counted, text)
		}
	}
}
