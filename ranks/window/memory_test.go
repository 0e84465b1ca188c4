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
	for _, l := range []layout{oneHost, overTCP, lending} {
		// Heartbeats allocate, and on a busy machine many would fall within the rounds.
		l.lostAfter = time.Hour
		l.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
			return using(ctx, c, 1<<16, func(w *Window[float32]) (err error) {
				const runs = 100
				short, long, other := make([]float32, 3), make([]float32, 1<<16), 1-c.Rank()
				calls := func() {
					for _, buf := range [...][]float32{short, long} {
						err = errors.Join(err, Put(ctx, w, other, 0, buf), Get(ctx, w, other, 0, buf), Accumulate(ctx, w, other, 0, buf, ranks.Max),
							StartGet(ctx, w, other, 0, buf), w.Flush(ctx, other), w.Flush(ctx))
					}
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
