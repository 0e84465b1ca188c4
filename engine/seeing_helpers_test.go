package engine

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

func mustRead(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// spellImages returns the tokens of a prompt that has a placeholder for each image.
func spellImages(m *Model, prompt string, images []Image) ([]int32, error) {
	tokenizer := m.Tokenizer()
	if tokenizer.sight == nil {
		return nil, tokenizer.blind
	}
	parts := strings.Split(prompt, tokenizer.sight.Placeholder())
	for i, image := range images {
		spelling, err := tokenizer.spell(image)
		if err != nil {
			return nil, err
		}
		parts[i] += spelling
	}
	return tokenizer.Encode(strings.Join(parts, ""), &EncodeOptions{NoBOS: true}), nil
}

// A seeing is a tiny model with a tower.
type seeing struct{ path, mmproj string }

func newSeeing(t *testing.T, name string, skill bool) seeing {
	path := modelstest.WriteHeaded(t, name, skill)
	return seeing{path, modelstest.AddTower(t, path, name)}
}

// ask returns a request whose prompt has a picture at each @. Their seeds tell them apart, and
// decide their sizes.
func ask(m *Model, prompt string, seeds ...uint64) (r Request) {
	r.MaxTokens, r.IgnoreEnd = 12, true
	for _, seed := range seeds {
		r.Images = append(r.Images, Image{Data: modelstest.Picture(60-20*int(seed/100), 42, seed)})
	}
	before, after := m.seer.Frame()
	r.Tokens, _ = spellImages(m, strings.ReplaceAll(prompt, "@", before+m.seer.Placeholder()+after), r.Images)
	return r
}

// An answer has the probabilities too, which show any difference in the logits.
type answer struct {
	ids      []int32
	logprobs []float32
	reused   int
}

func answerTo(ctx context.Context, m *Model, r Request, each func(tokens int)) (a answer, _ error) {
	r.Logprobs = true
	for token, err := range m.Generate(ctx, r) {
		if err != nil {
			return a, err
		}
		a = answer{append(a.ids, token.ID), append(a.logprobs, token.Logprobs[0].Value), token.Reused}
		if each != nil {
			each(len(a.ids))
		}
	}
	return a, nil
}

func (a answer) same(b answer) bool {
	return slices.Equal(a.ids, b.ids) && slices.Equal(a.logprobs, b.logprobs)
}
