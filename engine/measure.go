package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Measure times the model on random tokens, without tokenizing or sampling.
// After depth tokens of context that it does not time, it feeds tokens more,
// batch at a time, and computes the logits after each batch: one batch is a
// prompt, and batches of one are decoding. It is for rank 0.
func (m *Model) Measure(ctx context.Context, depth, tokens, batch int) (time.Duration, error) {
	if most := m.Info().Context; depth < 0 || tokens < 1 || batch < 1 || depth > most || tokens > most-depth {
		return 0, fmt.Errorf("cannot time %d tokens in batches of %d after %d; the context holds 1 to %d", tokens, batch, depth, most)
	}
	ids, logits := make([]int32, depth+tokens), make([]float32, m.logitCount())
	for i := range ids {
		ids[i] = rand.Int32N(int32(len(logits)))
	}
	if err := m.checkTokens(ids); err != nil {
		return 0, err
	}
	s := m.scheduler.Begin(ctx)
	defer s.End()
	s.Keep = 1 // as greedy decoding would
	if depth > 0 {
		// Asking for logits makes every rank finish before the clock starts.
		if err := s.Extend(ids[:depth], logits); err != nil {
			return 0, err
		}
	}
	start := time.Now()
	for some := range slices.Chunk(ids[depth:], batch) {
		if err := s.Extend(some, logits); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}
