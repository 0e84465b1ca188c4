package main

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/transport"
)

// The cells are small whole numbers, so the order of their sums does not matter.
func TestAnyNumberOfRanksGivesTheSerialSquare(t *testing.T) {
	want := make([]float64, side*side)
	for i := range want {
		for k := range side {
			want[i] += cell(i/side, k) * cell(k, i%side)
		}
	}
	for _, links := range [][]string{nil, {"tcp"}} {
		for _, n := range []int{1, 3, 4, 6} {
			rankstest.Run(t, n, &ranks.Config{Transport: transport.Config{Links: links}}, func(ctx context.Context, c *ranks.Comm) error {
				got, err := square(ctx, c)
				if err == nil && c.Rank() == 0 && !slices.Equal(got, want) {
					return errors.New("the square differs from the serial one")
				}
				return err
			})
		}
	}
}
