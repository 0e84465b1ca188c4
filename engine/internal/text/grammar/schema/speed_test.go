package schema

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/internal/testkit/need"
)

// BenchmarkToken times following an answer in Qwen2's 152,000 tokens. A mask is
// needed only where the model draws a token that is not allowed.
func BenchmarkToken(b *testing.B) {
	file, err := gguf.Open(filepath.Join(need.Shared(b, "data/vocab"), "ggml-vocab-qwen2.gguf"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	vocab, err := tokenizer.FromGGUF(file)
	if err != nil {
		b.Fatal(err)
	}
	vocab.Trie()
	var tags []string
	for i := range 40 {
		tags = append(tags, fmt.Sprintf(`"tag number %d"`, 37*i))
	}
	list := "[" + strings.Join(tags, ", ") + "]"
	for _, c := range []struct{ name, schema, answer string }{
		{"strings", `{"items": {"type": "string"}}`, list},
		{"unique", `{"items": {"type": "string"}, "uniqueItems": true}`, list},
		{"pattern", `{"items": {"pattern": "^[\\p{L}\\d ]+$", "maxLength": 200}}`, list},
		{"formats", `{"prefixItems": [{"format": "uri"}, {"format": "date-time"}, {"minimum": 0}]}`, `["https://example.org/a/b?c=d", "2025-01-15T08:00:00Z", 12345.5]`},
	} {
		grammar, err := grammarOf(c.schema)
		if err != nil {
			b.Fatal(err)
		}
		tokens, logits := vocab.Encode(c.answer, tokenizer.Options{}), make([]float32, vocab.Size())
		for _, how := range []string{"take", "mask"} {
			b.Run(c.name+"/"+how, func(b *testing.B) {
				for b.Loop() {
					m := grammar.Start()
					for _, id := range tokens {
						if how == "mask" {
							m.Mask(vocab, logits)
						}
						if !m.Take(vocab, id) || m.Err() != nil {
							b.Fatalf("%q is refused: %v", vocab.Symbols(id), m.Err())
						}
					}
				}
				b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*len(tokens)), "µs/token")
			})
		}
	}
}
