//go:build !race

package grid_test

import (
	"context"
	"errors"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
	"github.com/goclust/goclust/ranks/rankstest"
)

// onHalo gives f an exchange of the faces of a square block, between two ranks side by side.
func onHalo(t testing.TB, side int, f func(c *ranks.Comm, exchange func())) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		g, err := grid.New(ctx, c, []int{1, 2}, []bool{true, true})
		if err != nil {
			return err
		}
		ghosts, edges := grid.Faces(ranks.ViewOf(make([]float64, side*side)), []int{side, side}, 1)
		f(c, func() { err = errors.Join(err, grid.Exchange(ctx, g, ghosts, edges)) })
		return err
	})
}

func TestSteadyExchangeAllocatesNothing(t *testing.T) {
	const runs = 200
	onHalo(t, 66, func(c *ranks.Comm, exchange func()) {
		exchange()
		if c.Rank() > 0 {
			for range runs + 1 {
				exchange()
			}
		} else if n := testing.AllocsPerRun(runs, exchange); n > 0 {
			t.Errorf("an exchange allocates %v times", n)
		}
	})
}
