//go:build !race

package window

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/goclust/goclust/ranks"
)

// Under the race detector, a sync.Pool drops some of what it is given.
func TestSteadyCallsDoNotAllocate(t *testing.T) {
	for _, l := range []setup{oneHost, overTCP, lending} {
		// Heartbeats allocate, and on a busy machine many would fall within the rounds.
		l.lostAfter = time.Hour
		l.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
			return using(ctx, c, 1<<16, func(w *Window[float32]) (err error) {
				const runs = 100
				short, long, other := make([]float32, 3), make([]float32, 1<<16), 1-c.Rank()
				part, all := w.Part(other), ranks.ViewOf(long)
				places := []Place{part.Strided(3, 1, 2), part.Patch([]int{256, 256}, []int{1, 1}, []int{200, 100})}
				views := []ranks.View{all.Indexed([]int{5, 0, 2}), all.Strided(100, 200, 300)}
				calls := func() {
					for i, place := range places {
						err = errors.Join(err, PutTo(ctx, place, views[i]), GetFrom(ctx, place, views[i]), AccumulateTo(ctx, place, views[i], ranks.Max),
							StartGetFrom(ctx, place, views[i]), w.Flush(ctx))
					}
					for _, buf := range [...][]float32{short, long} {
						err = errors.Join(err, Put(ctx, w, other, 0, buf), Get(ctx, w, other, 0, buf), Accumulate(ctx, w, other, 0, buf, ranks.Max),
							StartGet(ctx, w, other, 0, buf), w.Flush(ctx, other), w.Flush(ctx))
					}
					err = errors.Join(err, w.Lock(ctx, other), GetAccumulate(ctx, w, other, 0, long[:3], short, Replace), w.Unlock(ctx, other))
					err = errors.Join(err, errOf(FetchAdd(ctx, w, other, 0, 1)), errOf(CompareAndSwap(ctx, w, other, 0, 1, 2)), w.Fence(ctx))
				}
				if c.Rank() == 0 { // which counts both ranks' allocations
					allocations := testing.AllocsPerRun(runs, calls)
					return errors.Join(err, equal(l.name+": allocations", allocations, 0))
				}
				for range 1 + runs {
					calls()
				}
				return err
			})
		})
	}
}

func TestWideElementsDoNotAllocate(t *testing.T) {
	oneHost.run(t, 1, func(ctx context.Context, c *ranks.Comm) error {
		return using(ctx, c, 1, func(w *Window[complex128]) (err error) {
			one := []complex128{1}
			allocations := testing.AllocsPerRun(100, func() {
				err = errors.Join(err, errOf(FetchAdd(ctx, w, 0, 0, 1i)), errOf(CompareAndSwap(ctx, w, 0, 0, 1, 2)), Accumulate(ctx, w, 0, 0, one, ranks.Product))
			})
			return errors.Join(err, equal("allocations", allocations, 0))
		})
	})
}
