package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

var errQuit = errors.New("it has had enough")

// quit leaves the job without waiting for the others.
func quit(ctx context.Context, c *ranks.Comm) error {
	c.Revoke(errQuit)
	return expect(c.Close(ctx), ranks.ErrRevoked)
}

// works checks c's members, and passes a message round them.
func works(ctx context.Context, c *ranks.Comm, want ...int) error {
	right, left := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	got := []int32{-1}
	return errors.Join(equal(members(c), want),
		errOf(ranks.SendRecv(ctx, c, right, 0, []int32{int32(c.Rank())}, left, 0, got)), equal(got[0], left))
}

func TestShrinkNeedsAMajority(t *testing.T) {
	for _, tc := range []struct {
		size      int
		survivors []int
		goOn      bool
	}{
		{1, []int{0}, true},
		{3, []int{0, 1, 2}, true},
		{3, []int{0, 2}, true},
		{3, []int{1, 2}, true},
		{3, []int{0}, false},
		{4, []int{0, 3}, true},
		{4, []int{1, 3}, false},
		{7, []int{3, 4, 5, 6}, true},
	} {
		t.Run(fmt.Sprint(tc.survivors, "of", tc.size), func(t *testing.T) {
			t.Parallel()
			rankstest.Run(t, tc.size, nil, func(ctx context.Context, c *ranks.Comm) error {
				if !slices.Contains(tc.survivors, c.Rank()) {
					return quit(ctx, c)
				}
				next, err := c.Shrink(ctx)
				if !tc.goOn {
					_ = c.Close(ctx)
					return expect(err, ranks.ErrRankLost, fmt.Sprintf("%d of %d ranks are no majority", len(tc.survivors), tc.size))
				}
				if err != nil {
					return err
				}
				return errors.Join(works(ctx, next, tc.survivors...), next.Close(ctx))
			})
		})
	}
}

func TestShrinkAgainAndAgain(t *testing.T) {
	onEachLink(t, 5, func(ctx context.Context, first *ranks.Comm) (err error) {
		c := first
		for left := []int{0, 1, 2, 3, 4}; len(left) > 2; left = left[1:] {
			if c.Rank() == 0 {
				return quit(ctx, first)
			}
			if c, err = c.Shrink(ctx); err != nil {
				return err
			}
			if err := works(ctx, c, left[1:]...); err != nil && !errors.Is(err, ranks.ErrRevoked) {
				return err
			}
		}
		_, again := first.Shrink(ctx)
		return errors.Join(works(ctx, c, 3, 4), expect(again, ranks.ErrClosed), expect(signal(ctx, first, 0), ranks.ErrClosed),
			first.Close(ctx), expect(signal(ctx, c, 0), ranks.ErrClosed))
	})
}

func TestShrinkOfAPartSkipsThoseWhoClosedIt(t *testing.T) {
	rankstest.Run(t, 4, nil, func(ctx context.Context, c *ranks.Comm) error {
		part, err := c.Split(ctx, 0, -c.Rank())
		if err = errors.Join(err, works(ctx, c, 0, 1, 2, 3)); err != nil {
			return err
		}
		if c.Rank() == 2 {
			return errors.Join(await(ctx, c, 0), await(ctx, c, 1), await(ctx, c, 3), quit(ctx, part), works(ctx, c, 0, 1, 2, 3))
		}
		if err := signal(ctx, c, 2); err != nil {
			return err
		}
		if part, err = part.Shrink(ctx); err != nil {
			return err
		}
		return errors.Join(works(ctx, part, 3, 1, 0), part.Close(ctx), works(ctx, c, 0, 1, 2, 3))
	})
}

func TestCommWithoutRankZeroOutlivesIt(t *testing.T) {
	rankstest.Run(overridden{t, override.Settings{Host: ownHost}}, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		part, err := c.Split(ctx, min(c.Rank(), 1), 0)
		if err != nil {
			return err
		}
		if c.Rank() == 0 {
			return errors.Join(await(ctx, c, 1), await(ctx, c, 2), quit(ctx, c))
		}
		if err := errors.Join(signal(ctx, c, 0), expect(await(ctx, c, 0), ranks.ErrRevoked), works(ctx, part, 1, 2)); err != nil {
			return err
		}
		// Word of failures still gets round.
		if c.Rank() == 1 {
			err = await(ctx, part, 1)
			part.Revoke(errors.New("the second fault"))
		} else {
			err = errors.Join(signal(ctx, part, 0), expect(await(ctx, part, 0), ranks.ErrRevoked, "rank 1 (node1)", "the second fault"))
		}
		return err
	})
}

func TestCancelledShrinkLeavesNobodyWaiting(t *testing.T) {
	rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		aside, err := c.Split(ctx, 0, 0)
		if err != nil {
			return err
		}
		if c.Rank() == 2 {
			err = errors.Join(await(ctx, aside, 0), await(ctx, aside, 1))
			ended, cancel := context.WithCancel(ctx)
			cancel()
			_, cancelled := c.Shrink(ended)
			_, again := c.Shrink(ctx)
			return errors.Join(err, expect(cancelled, context.Canceled), expect(again, nil, "only once"),
				signal(ctx, aside, 0), signal(ctx, aside, 1), await(ctx, aside, 0), await(ctx, aside, 1))
		}
		if err := errors.Join(signal(ctx, aside, 2), await(ctx, aside, 2)); err != nil {
			return err
		}
		next, err := c.Shrink(ctx)
		if err != nil {
			return err
		}
		if err := expect(await(ctx, next, 2), ranks.ErrRevoked, "rank 2 (", "Shrink was interrupted"); err != nil {
			return err
		}
		if next, err = next.Shrink(ctx); err != nil {
			return err
		}
		return errors.Join(works(ctx, next, 0, 1), signal(ctx, aside, 2), next.Close(ctx))
	})
}
