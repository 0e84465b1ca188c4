package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/nn"
)

// An EmbedRequest asks for a vector for each of some texts.
type EmbedRequest struct {
	// Texts get the model's own start and end tokens. The spellings of special tokens in
	// them are read as those tokens.
	Texts []string
	// Tokens, if set, are the whole inputs, in place of Texts.
	Tokens [][]int32
	// Prompt names one of [Description.Prompts], such as "query", which is then put before
	// each text. The default is the model's own, if it has one.
	Prompt string
	// Truncate cuts the end off an input that is longer than the context, which is
	// otherwise an error.
	Truncate bool
	// Dimensions, unless 0, keeps only so many of each vector's first numbers.
	Dimensions int
	// Normalize gives each vector a length of 1, even if the model's files do not ask for that.
	Normalize bool

	_ [0]func()
}

// Embeddings answer an EmbedRequest.
type Embeddings struct {
	Vectors   [][]float32 // in the order of the inputs
	Tokens    int         // that the model read
	Truncated int         // how many inputs were cut

	_ [0]func()
}

// Embed needs a model of the kind [Embedding]. It is for rank 0, where concurrent calls share
// their steps. An input's vector does not depend on the other inputs.
func (m *Model) Embed(ctx context.Context, r EmbedRequest) (Embeddings, error) {
	reader, err := m.newReader(Embedding, r.Truncate)
	if err != nil {
		return Embeddings{}, err
	}
	if err := r.read(ctx, reader); err != nil {
		return Embeddings{}, err
	}
	vectors, err := m.encode(ctx, reader.texts)
	if err != nil {
		return Embeddings{}, err
	}
	for i, vector := range vectors {
		n := cmp.Or(r.Dimensions, len(vector))
		vectors[i] = vector[:n:n]
		if r.Normalize || reader.Normalised {
			normalise(vectors[i])
		}
	}
	return Embeddings{Vectors: vectors, Tokens: reader.tokens, Truncated: reader.truncated}, nil
}

func (r *EmbedRequest) read(ctx context.Context, reader *textReader) error {
	prompt, known := reader.Prompts[cmp.Or(r.Prompt, reader.DefaultPrompt)]
	switch {
	case len(r.Texts) > 0 && len(r.Tokens) > 0:
		return errors.New("the request has both Texts and Tokens; set one")
	case r.Dimensions < 0 || r.Dimensions > reader.Outputs:
		return inputError("Dimensions", "cannot keep %d dimensions; the model has %d", r.Dimensions, reader.Outputs)
	case r.Prompt != "" && len(r.Tokens) > 0:
		return inputError("Prompt", "a prompt goes before texts, and not before tokens")
	case r.Prompt != "" && len(reader.Prompts) == 0:
		return inputError("Prompt", "the model's files have no prompts; begin each text with the one that its makers give")
	case r.Prompt != "" && !known:
		return inputError("Prompt", "the model has no prompt %.40q; use %s", r.Prompt, strings.Join(slices.Sorted(maps.Keys(reader.Prompts)), " or "))
	case len(r.Tokens) > 0:
		return reader.readAll(ctx, "Tokens", len(r.Tokens), func(i int) (nn.Passage, error) { return reader.given(r.Tokens[i]) })
	}
	return reader.readAll(ctx, "Texts", len(r.Texts), func(i int) (nn.Passage, error) { return reader.single(prompt + r.Texts[i]) })
}

func (m *Model) encode(ctx context.Context, texts []nn.Passage) ([][]float32, error) {
	vectors, err := m.encoder.Encode(ctx, texts)
	for i, vector := range vectors {
		if size := length(vector); math.IsNaN(size) || math.IsInf(size, 0) {
			return nil, fmt.Errorf("the model gave numbers that are not finite for input %d; its file may be damaged, so download it again", i)
		}
	}
	return vectors, err
}

func length(vector []float32) float64 {
	sum := 0.0
	for _, x := range vector {
		sum += float64(x) * float64(x)
	}
	return math.Sqrt(sum)
}

func normalise(vector []float32) {
	factor := 1 / max(length(vector), 1e-12)
	for i, x := range vector {
		vector[i] = float32(float64(x) * factor)
	}
}
