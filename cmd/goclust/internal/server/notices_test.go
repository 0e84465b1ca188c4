package server

import (
	"fmt"
	"log"
	"net/http"
	"strings"
	"testing"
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
	if got := logged.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, `"a: at #/properties/b\n: pattern: `) {
		t.Errorf("logged %q", got)
	}
}

func TestNoticesAreBounded(t *testing.T) {
	var logged strings.Builder
	n := notices{log: log.New(&logged, "", 0)}
	for i := range 2 * maxNotices {
		n.once("seen", fmt.Sprint(i))
	}
	if lines := strings.Count(logged.String(), "\n"); lines != maxNotices+1 {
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
	if logged.String() != want {
		t.Errorf("logged %s", &logged)
	}
}
