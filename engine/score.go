package engine

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
)

// mostScored bounds the logits that Score holds at once.
const mostScored = 64

// Score returns the natural logarithm of the probability of each token from
// index first on, given those before it. It is for rank 0.
func (m *Model) Score(ctx context.Context, tokens []int32, first int) ([]float64, error) {
	var scores []float64
	err := m.eachRow(ctx, tokens, first, func(logits []float32, id int32) { scores = append(scores, logSoftmax(logits, id)) })
	if err != nil {
		return nil, err
	}
	return scores, nil
}

// Logprobs returns for each token of a text what [Token.Logprobs] would have held,
// with so many of the likeliest. The first token has only itself, with the Value 0.
// It is for rank 0.
func (m *Model) Logprobs(ctx context.Context, tokens []int32, top int) ([][]Logprob, error) {
	if err := m.checkTokens(tokens); err != nil {
		return nil, err
	}
	sampler, err := (&Request{TopLogprobs: top}).sampler()
	if err != nil {
		return nil, err
	}
	rows := [][]Logprob{{newLogprob(m.vocab, tokens[0], 0)}}
	if len(tokens) == 1 {
		return rows, nil
	}
	err = m.eachRow(ctx, tokens, 1, func(logits []float32, id int32) {
		logits = logits[:max(int(id)+1, min(len(logits), m.vocab.Size()))] // a model's rows may be padded
		rows = append(rows, listLogprobs(m.vocab, logits, id, sampler.Likeliest(logits, top)))
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// eachRow shows see each token from index first on, with the logits that predicted it.
func (m *Model) eachRow(ctx context.Context, tokens []int32, first int, see func(logits []float32, id int32)) error {
	if first < 1 || first >= len(tokens) {
		return fmt.Errorf("cannot score from token %d of %d; the first token has none before it, and one at least must follow", first, len(tokens))
	}
	if err := m.checkTokens(tokens); err != nil {
		return err
	}
	// Its rows take the room of many answers, but leave some to Generate.
	limit := m.scheduler.Admission.Limit()
	scoreBatch := min(mostScored, plan.StepRows(limit))
	ticket, err := m.scheduler.Admission.Enter(ctx, min(scoreBatch, limit/2+1))
	if err != nil {
		return err
	}
	defer ticket.Leave()
	s := m.scheduler.Begin(ctx)
	defer s.End()
	vocab, fed := m.logitCount(), 0
	logits := make([]float32, min(scoreBatch, len(tokens)-first)*vocab)
	for targets := range slices.Chunk(tokens[first:], scoreBatch) {
		end := max(fed, first-1) + len(targets)
		if err := s.Extend(tokens[fed:end], logits[:len(targets)*vocab]); err != nil {
			return err
		}
		fed = end
		for i, id := range targets {
			see(logits[i*vocab:][:vocab], id)
		}
	}
	return nil
}

func logSoftmax(logits []float32, id int32) float64 {
	largest, sum := slices.Max(logits), 0.0
	for _, x := range logits {
		sum += math.Exp(float64(x - largest))
	}
	return float64(logits[id]-largest) - math.Log(sum)
}
