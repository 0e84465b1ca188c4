package grid_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/grid"
	"github.com/goclust/goclust/ranks/rankstest"
)

// BenchmarkHalo swaps both columns of a square block between two ranks, by an Exchange
// and by the two SendRecvs that it replaces.
func BenchmarkHalo(b *testing.B) {
	for _, side := range []int{16, 1024} {
		for _, call := range []string{"Exchange", "SendRecv"} {
			b.Run(fmt.Sprint(side, "/", call), func(b *testing.B) {
				rankstest.Run(b, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
					shape, peer := []int{side + 2, side + 2}, 1-c.Rank()
					ghosts, edges := grid.Faces(ranks.ViewOf(make([]float64, shape[0]*shape[1])), shape, 1)
					g, err := grid.New(ctx, c, []int{1, 2}, []bool{false, true})
					if c.Rank() == 0 {
						b.ResetTimer()
						defer b.StopTimer()
					}
					for i := 0; i < b.N && err == nil; i++ {
						if call == "Exchange" {
							err = grid.Exchange(ctx, g, ghosts, edges)
							continue
						}
						err = errors.Join(
							errOf(ranks.SendRecv(ctx, c, peer, 0, edges[3], peer, 0, ghosts[2])),
							errOf(ranks.SendRecv(ctx, c, peer, 1, edges[2], peer, 1, ghosts[3])))
					}
					return err
				})
			})
		}
	}
}
