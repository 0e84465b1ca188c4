package main

import (
	"context"
	"errors"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/goclust/goclust/engine"
)

var errDiverged = errors.New("the answer did not come out the same again")

// generate waits for the hosts that the model needs. An answer that has lost its room begins
// again unseen, with the same seed, and goes on from where it was.
func (v *conversation) generate(ctx context.Context, request engine.Request) iter.Seq2[engine.Token, error] {
	if request.Seed == 0 {
		request.Seed = 1 + rand.Uint64N(math.MaxUint64)
	}
	return resumed(func() iter.Seq2[engine.Token, error] { return v.model.Generate(ctx, request) }, func(failure error) error {
		// A chat does not wait for somebody to mend its file.
		if failed := v.failures(); ctx.Err() != nil || failed == nil || failed[0].AwaitsFile {
			return failure
		}
		return v.outwait(ctx, v.failures)
	})
}

func (v *conversation) failures() []engine.Stats {
	ended, cancel := context.WithCancel(context.Background()) // so that it asks no other rank
	cancel()
	if stats := v.model.Stats(ended); stats.Err != nil {
		return []engine.Stats{stats}
	}
	return nil
}

// resumed gives each token of a text once, though it begins again after each failure that mend cures.
func resumed(begin func() iter.Seq2[engine.Token, error], mend func(error) error) iter.Seq2[engine.Token, error] {
	return func(yield func(engine.Token, error) bool) {
		var given []int32
		for {
			var failure error
			next := 0
			for token, err := range begin() {
				switch {
				case err != nil:
					failure = err
				case next == len(given):
					given = append(given, token.ID)
					if !yield(token, nil) {
						return
					}
				case token.ID != given[next]: // other shares round otherwise
					yield(engine.Token{}, errDiverged)
					return
				}
				next++
			}
			if failure == nil {
				return
			}
			if err := mend(failure); err != nil {
				yield(engine.Token{}, err)
				return
			}
		}
	}
}
