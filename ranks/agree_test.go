package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// agrees has each rank object to the flag of its own number.
func agrees(ctx context.Context, c *ranks.Comm, absent ...int) error {
	flags, want := make([]bool, 10), make([]bool, 10)
	for i := range flags {
		flags[i], want[i] = i != c.Rank(), i >= c.Size()
	}
	for _, rank := range absent {
		want[rank] = true
	}
	got, err := c.Agree(ctx, flags)
	return errors.Join(err, equal(got, absent), equal(flags, want))
}

func survives(ctx context.Context, c *ranks.Comm, want ...int) error {
	left, err := c.Survivors(ctx)
	if err != nil {
		return err
	}
	return errors.Join(works(ctx, left, want...), left.Close(ctx))
}

func TestVotesLeaveAHealthyCommWorking(t *testing.T) {
	t.Parallel()
	for _, all := range [][]int{{0}, {0, 1, 2}} {
		rankstest.Run(t, len(all), nil, func(ctx context.Context, c *ranks.Comm) error {
			err := errors.Join(agrees(ctx, c), survives(ctx, c, all...), agrees(ctx, c), works(ctx, c, all...), equal(c.Lost(), []int{}))
			next, shrinking := c.Shrink(ctx)
			if shrinking != nil {
				return shrinking
			}
			return errors.Join(err, works(ctx, next, all...))
		})
	}
}

func TestVotesGoOnAfterEachLoss(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 5, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 3 {
			return c.Leave(ctx)
		}
		err := errors.Join(agrees(ctx, c, 3), survives(ctx, c, 0, 1, 2, 4), agrees(ctx, c, 3))
		if c.Rank() == 0 { // which counts the votes
			return errors.Join(err, c.Leave(ctx))
		}
		return errors.Join(err, agrees(ctx, c, 0, 3), equal(c.Lost(), []int{0, 3}), survives(ctx, c, 1, 2, 4),
			expect(signal(ctx, c, 1), ranks.ErrRankLost), c.Finish(ctx))
	})
}

func TestAVoteNeedsAMajority(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			return c.Leave(ctx)
		}
		_, agreeing := c.Agree(ctx, nil)
		_, surviving := c.Survivors(ctx)
		return errors.Join(expect(agreeing, ranks.ErrRankLost, "no majority"), expect(surviving, ranks.ErrRankLost), c.Finish(ctx))
	})
}

func TestFinishWaitsForTheOthers(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			c.Revoke(errQuit)
		}
		all, err := c.Survivors(ctx)
		if err != nil {
			return err
		}
		err = expect(all.Finish(ctx), nil, "not the whole job")
		// Were rank 0 to leave, their messages would fail.
		for i := 0; i < 200 && c.Rank() > 0 && err == nil; i++ {
			err = errors.Join(signal(ctx, all, 3-c.Rank()), await(ctx, all, 3-c.Rank()))
		}
		return errors.Join(err, c.Finish(ctx))
	})
}

func TestOldVotesAreForgotten(t *testing.T) {
	const rounds, bound = 300, 100 << 10
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		err := agrees(ctx, c)
		before := liveHeap()
		for range rounds {
			err = errors.Join(err, agrees(ctx, c))
		}
		if grown := liveHeap() - before; c.Rank() == 0 && grown > bound {
			return fmt.Errorf("%d votes kept %d bytes", rounds, grown)
		}
		return errors.Join(err, agrees(ctx, c))
	})
}

func TestDifferentVotesAreAMismatch(t *testing.T) {
	t.Parallel()
	for says, vote := range map[string]func(context.Context, *ranks.Comm) error{
		"Shrink":           func(ctx context.Context, c *ranks.Comm) error { return errOf(c.Shrink(ctx)) },
		"Survivors":        func(ctx context.Context, c *ranks.Comm) error { return errOf(c.Survivors(ctx)) },
		"Agree (flags: 1)": func(ctx context.Context, c *ranks.Comm) error { return errOf(c.Agree(ctx, []bool{true})) },
	} {
		rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() == 1 {
				return expect(vote(ctx, c), ranks.ErrMismatch, says)
			}
			return expect(errOf(c.Agree(ctx, []bool{true, true})), ranks.ErrMismatch, says, "Agree (flags: 2)")
		})
	}
}

func TestAStallNamesTheVote(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, &ranks.Config{StallTimeout: 100 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)}, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			return expect(errOf(c.Survivors(ctx)), ranks.ErrRevoked)
		}
		return expect(await(ctx, c, 0), ranks.ErrRevoked, "never entered Survivors")
	})
}

func TestDeferredFinishDoesNotHideAPanic(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			return expect(await(ctx, c, 1), ranks.ErrRevoked, "it panicked")
		}
		defer func() { _ = recover() }()
		defer c.Finish(ctx) //nolint:errcheck // it is for the other rank to see
		panic("oops")
	})
}

func TestFinishAfterLeaveIsNoError(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error { return errors.Join(c.Leave(ctx), c.Finish(ctx)) })
}
