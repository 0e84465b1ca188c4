//go:build !race

package collectives_test

import (
	"context"
	"errors"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// The race detector empties pools at random.
func TestSteadyCallsWithOffsetsDoNotAllocate(t *testing.T) {
	const runs = 200
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		all, own, counts, offsets := make([]float32, 900), make([]float32, 400), []int{400, 400}, []int{500, 0}
		round := func() {
			err = errors.Join(err,
				collectives.ExclusiveScan(ctx, c, own, own, ranks.Min),
				collectives.GatherAt(ctx, c, all, own, counts, offsets, 0),
				collectives.ScatterAt(ctx, c, own, all, counts, offsets, 1),
				collectives.AllGatherAt(ctx, c, all, own, counts, offsets),
				collectives.AllToAllAt(ctx, c, all, all, counts, offsets, counts, offsets))
		}
		if c.Rank() > 0 {
			for range runs + 1 {
				round()
			}
		} else if n := testing.AllocsPerRun(runs, round); n > 0 {
			t.Errorf("a round allocates %v times", n)
		}
		return err
	})
}
