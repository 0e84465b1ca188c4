package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/engine"
)

// recorder stands in for a connection, which has deadlines.
type recorder struct{ *httptest.ResponseRecorder }

func (recorder) SetReadDeadline(time.Time) error  { return nil }
func (recorder) SetWriteDeadline(time.Time) error { return nil }

// FuzzAnswer goes on from where FuzzRequest stops: through the grammar, the model
// and the sampler, to the written answer.
func FuzzAnswer(f *testing.F) {
	f.Add(true, `{`+hello+`, `+tools+`, "tool_choice": "required", "stream": true, "stream_options": {"include_usage": true}}`)
	f.Add(true, `{`+hello+`, "logprobs": true, "top_logprobs": 2, "top_k": 3, "top_p": 0.5, "min_p": 0.1, "temperature": 1e-9, "stop": ["a"]}`)
	f.Add(true, `{`+hello+`, "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "array", "items": {"enum": [1]}}}}}`)
	f.Add(false, `{"prompt": ["a", "é"], "n": 2, "echo": true, "seed": 1, "repeat_penalty": 1e-9, "frequency_penalty": -2, "max_tokens": 2}`)
	f.Add(false, `{"prompt": [1, 2], "logprobs": 1, "logit_bias": {"1": 100, "2": -100}, "stream": true, "ignore_eos": true}`)
	source, err := os.ReadFile("testdata/tools.jinja")
	if err != nil {
		f.Fatal(err)
	}
	template, err := tiny.Tokenizer().Template(string(source))
	if err != nil {
		f.Fatal(err)
	}
	s := New(Config{Name: "tiny", Open: true, Parallel: 2, Queue: 2, Log: io.Discard})
	s.Offer(scripted{tiny, func(ctx context.Context, r engine.Request, yield func(engine.Token, error) bool) {
		r.MaxTokens = 3
		tiny.Generate(ctx, r)(yield)
	}}, template)
	routes := s.routes(f.Context())
	f.Fuzz(func(t *testing.T, chat bool, body string) {
		path, w := map[bool]string{true: chatPath, false: textPath}[chat], recorder{httptest.NewRecorder()}
		routes.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body)))
		answer := w.Body.String()
		if w.Code >= http.StatusInternalServerError || len(events(answer)) == 0 {
			t.Fatalf("got %d: %s", w.Code, answer)
		}
		for _, document := range events(answer) {
			if !json.Valid([]byte(document)) || strings.Contains(document, `"type":"server_error"`) {
				t.Fatalf("got %d: %s", w.Code, answer)
			}
		}
		if running, waiting := s.queue.load(); running+waiting != 0 {
			t.Fatalf("%d answers still run, and %d wait", running, waiting)
		}
	})
}
