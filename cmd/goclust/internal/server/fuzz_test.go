package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/engine"
)

// recorder stands in for a connection, which has deadlines.
type recorder struct{ *httptest.ResponseRecorder }

func (recorder) SetReadDeadline(time.Time) error  { return nil }
func (recorder) SetWriteDeadline(time.Time) error { return nil }

// FuzzAnswer takes a body through any API, the grammar, the model and the sampler,
// to the written answer.
func FuzzAnswer(f *testing.F) {
	brief := scripted{tiny, func(ctx context.Context, r engine.Request, yield func(engine.Token, error) bool) {
		r.MaxTokens = 3
		tiny.Generate(ctx, r)(yield)
	}}
	s := New(f.Context(), Config{Models: only(brief, readTemplate(f, "thinks")), Open: true, Parallel: 2, Queue: 2, Log: io.Discard})
	check(f, s.Preload())
	var paths []string
	for _, r := range s.routes() {
		if r.method == http.MethodPost {
			paths = append(paths, r.path)
		}
	}
	add := func(path, body string) { f.Add(uint(slices.Index(paths, path)), body) }
	add(chatPath, `{`+hello+`, `+tools+`, "tool_choice": "required", "stream": true, "stream_options": {"include_usage": true}}`)
	add(chatPath, `{`+hello+`, "logprobs": true, "top_logprobs": 2, "top_k": 3, "top_p": 0.5, "min_p": 0.1, "temperature": 1e-9, "stop": ["a"]}`)
	add(chatPath, `{`+hello+`, "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "array", "items": {"enum": [1]}}}}}`)
	add(textPath, `{"prompt": ["a", "é"], "n": 2, "echo": true, "logprobs": 0, "seed": 1, "repeat_penalty": 1e-9, "frequency_penalty": -2, "max_tokens": 2}`)
	add(textPath, `{"prompt": [1, 2], "logprobs": 1, "logit_bias": {"1": 100, "2": -100}, "stream": true, "ignore_eos": true}`)
	add("/api/generate", `{"prompt": "a", "system": "b", "context": [5], "format": "json", "options": {"num_predict": -2, "stop": ["a"]}}`)
	add("/api/show", `{"name": "a"}`)
	add("/tokenize", `{"content": "é", "with_pieces": true, "add_special": true}`)
	add("/detokenize", `{"tokens": [1, 200]}`)
	add("/infill", `{"input_prefix": "a", "input_suffix": "b", "input_extra": [{"text": "c"}]}`)
	for path, body := range roundTrips {
		add(path, body)
	}
	routes := s.handler(f.Context())
	f.Fuzz(func(t *testing.T, route uint, body string) {
		path, w := paths[route%uint(len(paths))], recorder{httptest.NewRecorder()}
		routes.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body)))
		answer := w.Body.String()
		if w.Code >= http.StatusInternalServerError || len(events(answer)) == 0 {
			t.Fatalf("got %d: %s", w.Code, answer)
		}
		for _, document := range events(answer) {
			if !json.Valid([]byte(document)) || strings.Contains(document, `"type":"server_error"`) && !strings.Contains(body, "server_error") {
				t.Fatalf("got %d: %s", w.Code, answer)
			}
		}
		if running, waiting := s.queue.load(); running+waiting != 0 {
			t.Fatalf("%d answers still run, and %d wait", running, waiting)
		}
	})
}
