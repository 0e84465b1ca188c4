package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAdmissionKeepsToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 5
		var a admission
		var inside, admitted, displaced atomic.Int64
		var callers sync.WaitGroup
		a.setLimit(limit)
		rng := rand.New(rand.NewPCG(1, 1))
		for range 200 {
			places, patience := 1+rng.IntN(3), time.Duration(rng.IntN(60))*time.Second
			pauses, away := 1+rng.IntN(6), time.Duration(rng.IntN(4))*awayAfter/2
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				ticket, err := a.enter(ctx, places)
				if err != nil {
					return
				}
				defer ticket.leave()
				admitted.Add(1)
				for holding := false; err == nil && pauses > 0; pauses-- {
					if !holding && inside.Add(int64(places)) > limit {
						t.Error("too many places are taken")
					}
					holding = true
					time.Sleep(time.Second / 4)
					if pauses == 1 {
						inside.Add(int64(-places))
						return
					}
					ticket.pause(func() {
						holding = false
						inside.Add(int64(-places))
						displaced.Add(1)
					})
					time.Sleep(away)
					err = ticket.resume(ctx)
				}
			})
		}
		callers.Wait()
		if n := admitted.Load(); n < 50 || n == 200 || displaced.Load() == 0 || a.taken != 0 || len(a.waiting)+len(a.away) != 0 {
			t.Errorf("%d were admitted and %d displaced, %d places stay taken, and %d wait", n, displaced.Load(), a.taken, len(a.waiting))
		}
	})
}

func TestScoreWaitsForRoom(t *testing.T) {
	path, tokens := smallModel(t), randomTokens(60)
	var want []float64
	onRanks(t, 1, path, Options{}, func(ctx context.Context, m *Model) (err error) {
		want, err = m.Score(ctx, tokens, 1)
		return err
	})
	onRanks(t, 1, path, Options{Parallel: 1}, func(ctx context.Context, m *Model) error {
		ticket, err := m.admission.enter(ctx, 1)
		if err != nil {
			return err
		}
		brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		defer cancel()
		if _, err := m.Score(brief, tokens, 1); !errors.Is(err, context.DeadlineExceeded) || m.Stats(ctx).Steps > 0 {
			t.Errorf("with no room, got %v", err)
		}
		ticket.leave()
		got, err := m.Score(ctx, tokens, 1)
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return max(a-b, b-a) < 1e-4 }) {
			t.Errorf("in smaller batches the scores are %v, want %v", got, want)
		}
		return err
	})
}

func TestGenerateKeepsToParallel(t *testing.T) {
	onRanks(t, 2, smallModel(t), Options{Parallel: 2}, func(ctx context.Context, m *Model) error {
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				for _, err := range m.Generate(ctx, Request{Prompt: "a", MaxTokens: 8, IgnoreEnd: true}) {
					m.admission.change(func() {
						if taken := m.admission.taken; err != nil || taken > 2 {
							t.Errorf("%d texts hold logits, with error %v", taken, err)
						}
					})
				}
			})
		}
		callers.Wait()
		return nil
	})
}

func TestCallsWithinGenerateDoNotWaitForIt(t *testing.T) {
	request := Request{Prompt: "a b a b a b", MaxTokens: 6, IgnoreEnd: true, Logprobs: true}
	onRanks(t, 2, smallModel(t), Options{Parallel: 1, Speculate: 3}, func(ctx context.Context, m *Model) error {
		run := func(within func() error) (ids []int32, err error) {
			for token, err := range m.Generate(ctx, request) {
				if err := cmp.Or(err, within()); err != nil {
					return nil, err
				}
				ids = append(ids, token.ID)
			}
			return ids, nil
		}
		nothing := func() error { return nil }
		want, err := run(nothing)
		if err != nil {
			return err
		}
		got, err := run(func() error {
			_, generateErr := run(nothing)
			_, scoreErr := m.Score(ctx, randomTokens(9), 1)
			return errors.Join(generateErr, scoreErr)
		})
		if !slices.Equal(got, want) {
			t.Errorf("having lost its place at each token, the text is %v, want %v", got, want)
		}
		return err
	})
}

func TestCloseEndsCallsThatWaitForRoom(t *testing.T) {
	onRanks(t, 1, smallModel(t), Options{Parallel: 1}, func(ctx context.Context, m *Model) error {
		next, stop := iter.Pull2(m.Generate(ctx, Request{Prompt: "a", IgnoreEnd: true}))
		defer stop()
		if _, err, _ := next(); err != nil {
			return err
		}
		if err := m.Close(ctx); err != nil {
			return err
		}
		if _, err := m.Score(ctx, randomTokens(9), 1); !errors.Is(err, errClosed) {
			t.Errorf("got %v", err)
		}
		return nil
	})
}
