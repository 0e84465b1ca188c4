package grid_test

import (
	"context"
	"errors"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestSteadyExchangeAllocatesNothing(t *testing.T) {
	const runs, side = 200, 66
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		g, err := grid.New(ctx, c, []int{1, 2}, []bool{true, true})
		if err != nil {
			return err
		}
		ghosts, edges := grid.Faces(ranks.ViewOf(make([]float64, side*side)), []int{side, side}, 1)
		exchange := func() { err = errors.Join(err, grid.Exchange(ctx, g, ghosts, edges)) }
		if c.Rank() > 0 {
			for range runs + 1 {
				exchange()
			}
		} else if n := testing.AllocsPerRun(runs, exchange); n > 0 {
			t.Errorf("an exchange allocates %v times", n)
		}
		return err
	})
}
