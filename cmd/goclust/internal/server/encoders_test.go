package server

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// An echo is an encoder whose vectors tell what it was asked, and whose scores are lengths.
type echo struct {
	*engine.Model
	kind engine.Kind
}

func (m echo) Describe() engine.Description { return engine.Description{Kind: m.kind, Dimensions: 3} }

func (echo) Embed(_ context.Context, r engine.EmbedRequest) (got engine.Embeddings, _ error) {
	for i, text := range r.Texts {
		if text == "long" && !r.Truncate {
			return got, &engine.InputError{Field: "Texts", Index: i, Err: fmt.Errorf("%w; ask to truncate", engine.ErrPromptTooLong)}
		}
		r.Tokens = append(r.Tokens, make([]int32, len(text)))
	}
	for _, tokens := range r.Tokens {
		got.Vectors = append(got.Vectors, []float32{float32(len(tokens)), float32(r.Dimensions), float32(oneIf(r.Normalize))})
		got.Tokens += len(tokens)
	}
	return got, nil
}

func (echo) Rerank(_ context.Context, r engine.RerankRequest) (got engine.Ranking, _ error) {
	for _, text := range r.Documents {
		got.Scores = append(got.Scores, float32(len(text)))
	}
	return got, nil
}

func allKinds() (sources []Source) {
	for _, kind := range []engine.Kind{engine.Reranking, engine.Generation, engine.Embedding} {
		m := echo{tiny, kind}
		sources = append(sources, Source{
			Names:   []string{string(kind)},
			Load:    func(context.Context, func() bool) (Model, *engine.Template, error) { return m, nil, nil },
			Inspect: func(context.Context) (dialect.Facts, error) { return NewFacts(m.Describe(), m.Tokenizer(), nil), nil },
		})
	}
	return sources
}

var encoderAnswers = [][3]string{
	{"/v1/embeddings", `{"input": "ab"}`, `"data":[{"object":"embedding","index":0,"embedding":[2,0,1]}],"model":"embedding"`},
	{"/v1/embeddings", `{"input": [ "a", "abc"], "dimensions": 2}`, `"usage":{"prompt_tokens":4,"total_tokens":4}`},
	{"/v1/embeddings", `{"input": [5, 6], "encoding_format": "base64"}`, `"embedding":"AAAAQAAAAAAAAIA/"`},
	{"/v1/embeddings", `{"input": [[5], [6, 7, 8]]}`, `"index":1,"embedding":[3,0,1]`},
	{"/api/embed", `{"input": ["long"], "truncate": true, "dimensions": 2}`, `"embeddings":[[4,2,1]]`},
	{"/api/embed", `{"input": ""}`, `"embeddings":[]`},
	{"/api/embeddings", `{"prompt": "abc"}`, `{"embedding":[3,0,0]}`},
	{"/api/embeddings", `{}`, `{"embedding":[]}`},
	{"/v1/rerank", `{"query": "", "documents": ["a", "abc", "ab"], "top_n": 2}`, `[{"index":1,"relevance_score":3},{"index":2,"relevance_score":2}]`},
	{"/rerank", `{"query": "", "texts": ["a"], "return_text": true}`, `[{"index":0,"score":1,"text":"a"}]`},
	{"/tokenize", `{"model": "reranking", "content": "a"}`, `"tokens"`},
	{textPath, `{"prompt": "a", "max_tokens": 1}`, `"model":"generation"`},
	{"/api/show", `{"model": "embedding"}`, `"capabilities":["embedding"]`},
	{"/v1/models", "", `"id":"reranking","kind":"reranking"`},
}

func TestEncoders(t *testing.T) {
	s := run(t, Config{Models: allKinds()}, nil)
	for _, c := range encoderAnswers {
		if status, _, text := s.do(c[0], c[1]); status != http.StatusOK || !strings.Contains(text, c[2]) {
			t.Errorf("%s at %s gives %d: %s want %s", c[1], c[0], status, text, c[2])
		}
	}
	for _, c := range [][3]string{
		{"/v1/embeddings", `{}`, "required"},
		{"/v1/embeddings", `{"input": []}`, "empty"},
		{"/v1/embeddings", `{"input": ["a", ""]}`, "index 1 is empty"},
		{"/v1/embeddings", `{"input": ["a", null]}`, "not null"},
		{"/v1/embeddings", `{"input": [null]}`, "not null"},
		{"/v1/embeddings", `{"input": [[1], [2, null]]}`, "not null"},
		{"/v1/embeddings", `{"input": [1, "a"]}`, "expected"},
		{"/v1/embeddings", `{"input": "a", "dimensions": 0}`, "dimensions"},
		{"/v1/embeddings", `{"input": ["a", "long"]}`, dialect.ContextExceeded},
		{"/api/embed", `{"input": "long"}`, "--truncate"},
		{"/v1/rerank", `{"query": "a", "documents": []}`, "empty"},
		{"/v1/embeddings", `{"model": "generation", "input": "a"}`, "wrong_kind_of_model"},
		{"/v1/rerank", `{"model": "embedding"}`, "/v1/embeddings"},
		{chatPath, `{"model": "reranking", ` + hello + `}`, "/v1/rerank"},
	} {
		s.refuses(c[0], c[1], http.StatusBadRequest, c[2])
	}
	lenient := run(t, Config{Models: allKinds(), Truncate: true}, nil)
	if status, _, text := lenient.do("/api/embed", `{"input": "long"}`); status != http.StatusOK {
		t.Errorf("a server that truncates gives %d: %s", status, text)
	}
	lenient.refuses("/api/embed", `{"input": "long", "truncate": false}`, http.StatusBadRequest)
}

func FuzzEncoders(f *testing.F) {
	const withEncoders = 10 // of the answers
	for i, c := range encoderAnswers[:withEncoders] {
		f.Add(uint(i), c[1])
	}
	routes := New(f.Context(), Config{Models: allKinds(), Open: true, Parallel: 2, Queue: 2, Log: io.Discard}).handler(f.Context())
	f.Fuzz(func(t *testing.T, route uint, body string) {
		w := recorder{httptest.NewRecorder()}
		routes.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, encoderAnswers[route%withEncoders][0], strings.NewReader(body)))
		if w.Code >= http.StatusInternalServerError {
			t.Fatalf("got %d: %s", w.Code, w.Body)
		}
	})
}
