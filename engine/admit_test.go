package engine

import (
	"context"
	"errors"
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
		var inside, admitted atomic.Int64
		var callers sync.WaitGroup
		a.setLimit(limit)
		rng := rand.New(rand.NewPCG(1, 1))
		for range 200 {
			places, patience := 1+rng.IntN(3), time.Duration(rng.IntN(60))*time.Second
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				leave, err := a.enter(ctx, places)
				if err != nil {
					return
				}
				admitted.Add(1)
				if n := inside.Add(int64(places)); n > limit {
					t.Errorf("%d places are taken", n)
				}
				time.Sleep(time.Second)
				inside.Add(int64(-places))
				leave()
			})
		}
		callers.Wait()
		if n := admitted.Load(); n < 50 || n == 200 || a.taken != 0 || len(a.waiting) != 0 {
			t.Errorf("%d were admitted, %d places stay taken, and %d wait", n, a.taken, len(a.waiting))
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
		leave, err := m.admission.enter(ctx, 1)
		if err != nil {
			return err
		}
		brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		defer cancel()
		if _, err := m.Score(brief, tokens, 1); !errors.Is(err, context.DeadlineExceeded) || m.Stats(ctx).Steps > 0 {
			t.Errorf("with no room, got %v", err)
		}
		leave()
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
					if running := m.Stats(ctx).Sequences; err != nil || running > 2 {
						t.Errorf("%d texts are running, with error %v", running, err)
					}
				}
			})
		}
		callers.Wait()
		return nil
	})
}
