package main

import (
	"context"
	"fmt"
	"math/cmplx"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// eliminate solves the first n rows directly, by Gaussian elimination.
func eliminate(n int) []complex128 {
	pivots, x := make([]complex128, n), make([]complex128, n+1)
	pivots[0], x[0] = diagonal, source(0)
	for i := 1; i < n; i++ {
		factor := cmplx.Conj(above) / pivots[i-1]
		pivots[i], x[i] = diagonal-factor*above, source(i)-factor*x[i-1]
	}
	for i := n - 1; i >= 0; i-- {
		x[i] = (x[i] - above*x[i+1]) / pivots[i]
	}
	return x[:n]
}

func TestMatchesElimination(t *testing.T) {
	const n = 41
	want := eliminate(n)
	for _, size := range []int{1, 2, 5} {
		rankstest.Run(t, size, nil, func(ctx context.Context, c *ranks.Comm) error {
			first := c.Rank() * n / size
			x, err := solve(ctx, c, first, (c.Rank()+1)*n/size)
			for i, got := range x {
				if err == nil && !(cmplx.Abs(got-want[first+i]) < 1e-9) {
					err = fmt.Errorf("row %d is %v, want %v", first+i, got, want[first+i])
				}
			}
			return err
		})
	}
}
