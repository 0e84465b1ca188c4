package engine

import (
	"context"
	"math"

	"github.com/goclust/goclust/engine/internal/nn"
)

// A RerankRequest asks how well each of some documents answers a query.
type RerankRequest struct {
	Query     string
	Documents []string
	// Instruction, if set, replaces what a model such as Qwen3's is told to judge by.
	Instruction string
	// Truncate cuts a pair that is longer than the context, which is otherwise an error.
	Truncate bool

	_ [0]func()
}

// A Ranking answers a RerankRequest.
type Ranking struct {
	// Scores are in the order of the documents, and higher is better. They are a
	// cross-encoder's logits, or for Qwen3 probabilities.
	Scores    []float32
	Tokens    int // that the model read
	Truncated int // how many pairs were cut

	_ [0]func()
}

// Rerank is [Model.Embed] for a model of the kind [Reranking].
func (m *Model) Rerank(ctx context.Context, r RerankRequest) (Ranking, error) {
	reader, err := m.newReader(Reranking, r.Truncate)
	if err != nil {
		return Ranking{}, err
	}
	with, err := reader.query(r.Query, r.Instruction)
	if err == nil {
		err = reader.readAll(ctx, "Documents", len(r.Documents), func(i int) (nn.Passage, error) { return with(r.Documents[i]) })
	}
	if err != nil {
		return Ranking{}, err
	}
	vectors, err := m.encode(ctx, reader.texts)
	if err != nil {
		return Ranking{}, err
	}
	ranking := Ranking{Scores: make([]float32, len(vectors)), Tokens: reader.tokens, Truncated: reader.truncated}
	for i, outputs := range vectors {
		score := outputs[0]
		if len(outputs) > 1 {
			score -= outputs[1]
		}
		if reader.Probability {
			score = float32(1 / (1 + math.Exp(-float64(score))))
		}
		ranking.Scores[i] = score
	}
	return ranking, nil
}
