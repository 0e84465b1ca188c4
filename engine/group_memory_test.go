package engine

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
)

// hungrySpec has few weights, and 8 KiB of cache for each token.
var hungrySpec = checkpointtest.Spec{Layers: 2, Width: 32, FeedForward: 32, Heads: 4, HeadDim: 128, Context: 1 << 16}

// cacheBytes is the most that a model's cache may take on rank 0.
func cacheBytes(m *Model) int64 { return int64(m.held.Status().Plan.Shares[0].StateBytes) }

func TestCachesMakeWayForAnotherModel(t *testing.T) {
	const limit = 128 << 20
	w := newTeller(t, hungrySpec)
	inGroup(t, 1, Options{Memory: limit}, func(ctx context.Context, g *Group) error {
		first, err := w.load(ctx, g, Options{})
		if err != nil {
			return err
		}
		alone := first.Info().Context
		// Finished texts fill the cache, and each has a page of its own.
		for i := range cacheBytes(first) >> 20 {
			if _, err := collect(ctx, first, Request{Tokens: slices.Repeat([]int32{int32(i)}, 9), MaxTokens: 1}); err != nil {
				return err
			}
		}
		held := first.held.Status().Settings.Held
		full := held.Load()

		second, err := g.Load(ctx, w.path, nil)
		if err != nil {
			return err
		}
		weights, caches := 2*first.Info().WeightBytes, cacheBytes(first)+cacheBytes(second)
		if now := held.Load(); full < limit/2 || now > weights+cacheBytes(first) || weights+caches > limit-32<<20 {
			t.Errorf("%d bytes have become %d; the weights take %d, and the caches may take %d", full, now, weights, caches)
		}
		if a, b := first.Info().Context, second.Info().Context; a != b || a >= alone || a < 4096 {
			t.Errorf("a context of %d tokens has become %d, beside one of %d", alone, a, b)
		}
		if err := errors.Join(w.check(ctx, first), w.check(ctx, second), second.Close(ctx)); err != nil {
			return err
		}
		if again := first.Info().Context; again != alone {
			t.Errorf("alone again, the context is %d tokens and not %d", again, alone)
		}
		return w.check(ctx, first)
	})
}

func TestMakeRoomIsAskedOnlyWhenItHelps(t *testing.T) {
	small, hungry := newTeller(t, liveSpec), newTeller(t, hungrySpec)
	inGroup(t, 2, Options{Memory: 80 << 20}, func(ctx context.Context, g *Group) error {
		var idle []*Model
		asked, willing := 0, false
		makeRoom := func() bool {
			asked++
			if !willing || len(idle) == 0 {
				return false
			}
			oldest := idle[0]
			idle = idle[1:]
			return oldest.Close(ctx) == nil
		}
		// Each of the large ones takes 32 MiB of cache on each rank.
		large := Options{Context: 8192, MakeRoom: makeRoom}
		for _, c := range []struct {
			model   teller
			opts    Options
			willing bool
			asked   int
			fails   bool
		}{
			{small, Options{MakeRoom: makeRoom}, true, 0, false},
			{hungry, large, true, 0, false},
			{hungry, large, false, 1, true},
			{hungry, large, true, 2, false},
			{hungry, Options{MakeRoom: makeRoom}, false, 1, false}, // with a short context
			{hungry, Options{Context: 1 << 16, MakeRoom: makeRoom}, true, 0, true},
		} {
			asked, willing = 0, c.willing
			m, err := c.model.load(ctx, g, c.opts)
			if asked != c.asked || errors.Is(err, ErrNoRoom) != c.fails || !c.fails && err != nil {
				t.Errorf("for %+v, it was asked %d times, and the error is %v", c.opts, asked, err)
			}
			if err == nil {
				idle = append(idle, m)
			} else if cure := strings.Contains(err.Error(), "unload another"); cure != (asked > 0) {
				t.Errorf("it was asked %d times, and the error is %v", asked, err)
			}
		}
		return errors.Join(hungry.check(ctx, idle[0]), hungry.check(ctx, idle[1]))
	})
}

func TestClosedModelsLeaveNothing(t *testing.T) {
	w := newTeller(t, liveSpec)
	inGroup(t, 2, Options{Threads: 2}, func(ctx context.Context, g *Group) error {
		var heap [2]runtime.MemStats
		var before goleak.Option
		const cycles = 8
		for i := range cycles {
			m, err := w.load(ctx, g, Options{Draft: w.path})
			if err != nil {
				return err
			}
			if err := m.Close(ctx); err != nil {
				return err
			}
			if held := m.held.Status().Settings.Held.Load(); held != 0 {
				t.Errorf("%d bytes are still held", held)
			}
			runtime.GC()
			runtime.ReadMemStats(&heap[min(i/2, 1)])
			if i == 1 {
				before = goleak.IgnoreCurrent()
			}
		}
		// One model has about 500 KiB there.
		if grown := int64(heap[1].HeapAlloc) - int64(heap[0].HeapAlloc); grown > 1<<20 {
			t.Errorf("the heap has grown by %d bytes", grown)
		}
		return goleak.Find(before, goleak.IgnoreAnyFunction("github.com/goclust/goclust/engine/internal/cluster/stage.Watch.func1"))
	})
}
