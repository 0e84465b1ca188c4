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
	if first < 1 || first >= len(tokens) {
		return nil, fmt.Errorf("cannot score from token %d of %d; the first token has none before it, and one at least must follow", first, len(tokens))
	}
	if err := m.checkTokens(tokens); err != nil {
		return nil, err
	}
	// Its rows take the room of many answers, but leave some to Generate.
	limit := m.scheduler.Admission.Limit()
	scoreBatch := min(mostScored, plan.StepRows(limit))
	ticket, err := m.scheduler.Admission.Enter(ctx, min(scoreBatch, limit/2+1))
	if err != nil {
		return nil, err
	}
	defer ticket.Leave()
	s := m.scheduler.Begin(ctx)
	defer s.End()
	vocab, fed := m.logitCount(), 0
	scores := make([]float64, 0, len(tokens)-first)
	logits := make([]float32, min(scoreBatch, cap(scores))*vocab)
	for targets := range slices.Chunk(tokens[first:], scoreBatch) {
		end := first + len(scores) + len(targets) - 1
		if err := s.Extend(tokens[fed:end], logits[:len(targets)*vocab]); err != nil {
			return nil, err
		}
		fed = end
		for i, id := range targets {
			scores = append(scores, logSoftmax(logits[i*vocab:][:vocab], id))
		}
	}
	return scores, nil
}

func logSoftmax(logits []float32, id int32) float64 {
	largest, sum := slices.Max(logits), 0.0
	for _, x := range logits {
		sum += math.Exp(float64(x - largest))
	}
	return float64(logits[id]-largest) - math.Log(sum)
}
