package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestCountSurvivesALossAndAnArrival(t *testing.T) {
	const rounds, want = 5, 9592 // below 100,000
	var sizes []int
	var work func(ctx context.Context, c *ranks.Comm) error
	work = func(ctx context.Context, c *ranks.Comm) error {
		var trouble error
		left := false
		got, err := count(ctx, c, rounds, func(c *ranks.Comm, round int) {
			if c.Rank() == 0 {
				sizes = append(sizes, c.Size())
			}
			switch {
			case round == 1 && c.Member(c.Rank()).Rank == 1:
				left, trouble = true, c.Leave(ctx)
			case round == 2 && c.Rank() == 0:
				rankstest.AddNewcomer(ctx, c, work)
				trouble = c.AwaitNewcomer(ctx)
			}
		})
		if left {
			return trouble
		}
		if err == nil && got != want {
			err = fmt.Errorf("got %d, want %d", got, want)
		}
		return errors.Join(err, trouble)
	}
	rankstest.Run(t, 3, &ranks.Config{Anchored: true}, work)
	if got := slices.Compact(sizes); !slices.Equal(got, []int{3, 2, 3}) {
		t.Errorf("the job had %v ranks", got)
	}
}
