package main

import (
	"context"
	"fmt"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestAnyNumberOfRanksFindsThePrimes(t *testing.T) {
	for _, n := range []int{1, 2, 5} {
		rankstest.Run(t, n, nil, func(ctx context.Context, c *ranks.Comm) error {
			got, err := primesBelow(ctx, c, 25_000)
			if want := (result{Count: 2762, Largest: 24989}); err == nil && c.Rank() == 0 && got != want {
				return fmt.Errorf("got %+v, want %+v", got, want)
			}
			return err
		})
	}
}
