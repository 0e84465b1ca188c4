package server

import (
	"crypto/rand"
	"fmt"
	"log"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

func TestRelaxedKeywordIsLoggedOnce(t *testing.T) {
	var logged strings.Builder
	s := run(t, Config{Log: &logged}, tiny)
	body := `{` + hello + `, "tool_choice": "required", "parallel_tool_calls": false, "tools": [{"type": "function", "function": {"name": "a",
		"parameters": {"properties": {"b\n": {"enum": ["kept"], "pattern": "(?<=a)"}}, "required": ["b\n"]}}}]}`
	for range 2 {
		if status, _, text := s.do(chatPath, body); status != http.StatusOK || !strings.Contains(text, "kept") {
			t.Fatalf("got %d %s", status, text)
		}
	}
	s.stop()
	<-s.stopped
	if got := withoutRequests(logged.String()); strings.Count(got, "\n") != 1 || !strings.Contains(got, `"a: at #/properties/b\n: pattern: `) {
		t.Errorf("logged %q", got)
	}
}

func TestNoticesAreBounded(t *testing.T) {
	var logged strings.Builder
	n := notices{log: log.New(&logged, "", 0)}
	for i := range 2 * dialect.MaxNotices {
		n.once(dialect.Notice{Words: "seen", ClientText: fmt.Sprint(i)})
	}
	if lines := strings.Count(logged.String(), "\n"); lines != dialect.MaxNotices+1 {
		t.Errorf("logged %d lines", lines)
	}
}

func TestHintsAreIgnoredAndLoggedOnce(t *testing.T) {
	var logged strings.Builder
	s := run(t, Config{Log: &logged}, tiny)
	for range 2 {
		s.both(chatPath, hello+`, "max_tokens": 1, "keep_alive": "10m", "verbosity": "low", "store": true, "mirostat": null, "reasoning_effort": "auto",
			"tools": [{"function": {"name": "a", "defer": true}}, {"function": {"name": "b", "defer": true}}]`)
	}
	s.stop()
	<-s.stopped
	want := ""
	for name := range strings.FieldsSeq("tools[].function.defer keep_alive reasoning_effort store verbosity") {
		want += fmt.Sprintf("a field of requests is ignored: %q\n", name)
	}
	if withoutRequests(logged.String()) != want {
		t.Errorf("logged %s", &logged)
	}
}

var requestLine = regexp.MustCompile(`(?m)^[\d-]+ [\d:]+ 127\.0\.0\.1:\d+ (.*)\n`)

func withoutRequests(logged string) string { return requestLine.ReplaceAllString(logged, "") }

func TestEachRequestIsLoggedWithoutItsText(t *testing.T) {
	var logged strings.Builder
	s := run(t, Config{Log: &logged}, tiny)
	s.do(textPath+"?key=secret", `{"model": "secret", "prompt": "secret", "user": "secret`+rand.Text()+`", "max_tokens": 2, "ignore_eos": true}`, "Authorization", "Bearer secret")
	s.do(chatPath, `{"messages": [{"role": "secret"}]}`)
	s.do("/health", "")
	s.do("/a%0Ab", "")
	s.stop()
	<-s.stopped
	got := regexp.MustCompile(`\d+\.\d+ s`).ReplaceAllString(requestLine.ReplaceAllString(logged.String(), "$1\n"), "T")
	want := fmt.Sprintf(`POST /v1/completions 200 in T, owner/tiny; prompt: %d, 0 reused; generated: 2, the first after T
POST /v1/chat/completions 400 unsupported_value "messages[0].role" in T, owner/tiny
GET /a%%0Ab 404 unknown_url in T
`, len(tiny.Encode("secret")))
	if got != want {
		t.Errorf("logged\n%swant\n%s", got, want)
	}
}
