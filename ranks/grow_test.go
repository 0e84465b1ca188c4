package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/ranks/window"
)

// takeIn has rank 0 of c start a newcomer that calls f, and all let it in.
func takeIn(ctx context.Context, c *ranks.Comm, f rankFunc) (*ranks.Comm, error) {
	if c.Rank() == 0 {
		rankstest.AddNewcomer(ctx, c, f)
		if err := c.AwaitNewcomer(ctx); err != nil {
			return nil, err
		}
	}
	return c.Grow(ctx)
}

// regroup shrinks c after a member has left it.
func regroup(ctx context.Context, c *ranks.Comm) (*ranks.Comm, error) {
	if err := expect(errOf(ranks.Recv(ctx, c, ranks.AnySource, 998, []uint8{})), ranks.ErrRankLost, "left the job"); err != nil {
		return nil, err
	}
	return c.Shrink(ctx)
}

// leaveLast leaves once the others have finished their calls on c.
func leaveLast(ctx context.Context, c *ranks.Comm, leaver int) error {
	if c.Rank() != leaver {
		return signal(ctx, c, leaver)
	}
	for rank := range c.Size() {
		if rank != leaver {
			if err := await(ctx, c, rank); err != nil {
				return err
			}
		}
	}
	return errors.Join(c.Leave(ctx), expect(signal(ctx, c, 0), ranks.ErrClosed), c.Close(ctx))
}

// doesEverything uses a collective, a Split and a window.
func doesEverything(ctx context.Context, c *ranks.Comm, want ...int) error {
	sums := slices.Repeat([]int64{1}, 100_000)
	if err := errors.Join(works(ctx, c, want...), collectives.AllReduce(ctx, c, sums, sums, ranks.Sum)); err != nil {
		return err
	}
	part, err := c.Split(ctx, 0, -c.Rank())
	if err != nil {
		return err
	}
	w, err := window.New[int64](ctx, c, 1)
	if err != nil {
		return err
	}
	reversed := slices.Clone(want)
	slices.Reverse(reversed)
	return errors.Join(equal(sums[len(sums)-1], c.Size()), works(ctx, part, reversed...), part.Close(ctx),
		window.Put(ctx, w, (c.Rank()+1)%c.Size(), 0, []int64{7}), w.Fence(ctx), equal(w.Local()[0], 7), w.Close(ctx))
}

func TestGrownCommDoesEverything(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, first *ranks.Comm) error {
		if same, err := first.Grow(ctx); same != first {
			return fmt.Errorf("with no newcomer, Grow gave another Comm and %w", err)
		}
		c, err := takeIn(ctx, first, func(ctx context.Context, c *ranks.Comm) error {
			return errors.Join(equal(c.IsNewcomer(), true), equal(c.Rank(), 2), doesEverything(ctx, c, 0, 1, 2))
		})
		if err != nil {
			return err
		}
		_, again := first.Grow(ctx)
		brief, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		return errors.Join(equal(c.IsNewcomer(), false), equal(c.Rank(), first.Rank()), expect(again, ranks.ErrClosed),
			expect(c.AwaitNewcomer(brief), context.DeadlineExceeded), doesEverything(ctx, c, 0, 1, 2),
			first.Close(ctx), expect(signal(ctx, c, 0), ranks.ErrClosed))
	})
}

func TestJobOfOneGrowsOnlyIfGrowable(t *testing.T) {
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		same, err := c.Grow(ctx)
		return errors.Join(err, equal(same == c, true), equal(c.Addr(), ""), equal(c.Silence(0), "0s"), expect(c.AwaitNewcomer(ctx), nil, "Growable"))
	})
	rankstest.Run(t, 1, &ranks.Config{Growable: true}, func(ctx context.Context, c *ranks.Comm) error {
		part, err := c.Split(ctx, 0, 0)
		if err != nil {
			return err
		}
		_, growing := part.Grow(ctx)
		if c, err = takeIn(ctx, c, func(ctx context.Context, c *ranks.Comm) error { return works(ctx, c, 0, 1) }); err != nil {
			return err
		}
		return errors.Join(expect(growing, nil, "only the Comm from Join"), works(ctx, c, 0, 1))
	})
}

func TestGrowIsACollective(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		if c.Rank() == 0 {
			_, err = c.Grow(ctx)
		} else {
			err = collectives.Barrier(ctx, c)
		}
		next, shrinking := c.Shrink(ctx)
		if shrinking != nil {
			return shrinking
		}
		return errors.Join(expect(err, ranks.ErrMismatch, "Grow #1", "Barrier #1"), works(ctx, next, 0, 1))
	})
}

// relieve replaces a member with a newcomer in each round, until the job has given out that number.
func relieve(last int, leaver func(*ranks.Comm) int, check rankFunc) rankFunc {
	return func(ctx context.Context, c *ranks.Comm) (err error) {
		for {
			if err := errors.Join(works(ctx, c, members(c)...), check(ctx, c)); err != nil {
				return err
			}
			if c.Member(c.Size()-1).Rank == last {
				return nil
			}
			if err := leaveLast(ctx, c, leaver(c)); c.Rank() == leaver(c) || err != nil && !errors.Is(err, ranks.ErrRankLost) {
				return err
			}
			if c, err = regroup(ctx, c); err != nil {
				return err
			}
			if c, err = takeIn(ctx, c, relieve(last, leaver, check)); err != nil {
				return err
			}
		}
	}
}

// Each newcomer arrives after rank 0 has gone, and in time runs the hub.
func TestJobOutlivesAllOfItsFirstRanks(t *testing.T) {
	onEachLink(t, 3, relieve(8, func(*ranks.Comm) int { return 0 }, func(_ context.Context, c *ranks.Comm) error {
		first := c.Member(0).Rank
		return equal(members(c), []int{first, first + 1, first + 2})
	}))
}

func TestPartWorksWhileTheWholeShrinksAndGrows(t *testing.T) {
	rankstest.Run(t, 3, &ranks.Config{Anchored: true}, func(ctx context.Context, c *ranks.Comm) error {
		part, err := c.Split(ctx, c.Rank()/2, 0)
		if err != nil {
			return err
		}
		churn := relieve(10, func(*ranks.Comm) int { return 2 }, func(context.Context, *ranks.Comm) error { return nil })
		if c.Rank() == 2 {
			return churn(ctx, c)
		}
		churned := make(chan error, 1)
		go func() { churned <- churn(ctx, c) }()
		for over := []int32{0}; over[0] < 2 && err == nil; time.Sleep(time.Millisecond) {
			over[0] = int32(len(churned))
			err = collectives.AllReduce(ctx, part, over, over, ranks.Sum)
		}
		return errors.Join(err, <-churned, part.Close(ctx))
	})
}

// Rank 1 sees the loss first, and never calls Grow.
func TestGrowRacesWithShrink(t *testing.T) {
	rankstest.Run(t, 4, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		switch c.Rank() {
		case 3:
			return errors.Join(c.AwaitNewcomer(ctx), c.Leave(ctx))
		case 1:
			c, err = regroup(ctx, c)
		default:
			if c.Rank() == 0 {
				rankstest.AddNewcomer(ctx, c, func(ctx context.Context, c *ranks.Comm) error { return works(ctx, c, 0, 1, 2, 4) })
			}
			if _, err = c.Grow(ctx); !errors.Is(err, ranks.ErrRankLost) {
				return expect(err, ranks.ErrRankLost)
			}
			c, err = c.Shrink(ctx)
		}
		if err == nil {
			c, err = c.Grow(ctx)
		}
		if err != nil {
			return err
		}
		return works(ctx, c, 0, 1, 2, 4)
	})
}

func TestAnchorGoesOnAlone(t *testing.T) {
	rankstest.Run(t, 5, &ranks.Config{Anchored: true}, func(ctx context.Context, c *ranks.Comm) (err error) {
		if c.Rank() != 0 {
			return c.Leave(ctx)
		}
		for c.Size() > 1 && err == nil {
			c, err = regroup(ctx, c)
		}
		if err == nil {
			c, err = takeIn(ctx, c, func(ctx context.Context, c *ranks.Comm) error { return works(ctx, c, 0, 5) })
		}
		if err != nil {
			return err
		}
		return works(ctx, c, 0, 5)
	})
}

func TestNoneGoOnWithoutTheAnchor(t *testing.T) {
	rankstest.Run(t, 4, &ranks.Config{Anchored: true}, func(ctx context.Context, c *ranks.Comm) error {
		part, err := c.Split(ctx, min(c.Rank(), 1), 0)
		if err != nil {
			return err
		}
		if err := leaveLast(ctx, c, 0); c.Rank() == 0 {
			return err
		}
		_, err = regroup(ctx, c)
		return errors.Join(expect(err, ranks.ErrRankLost, "rank 0 ("),
			expect(await(ctx, part, ranks.AnySource), ranks.ErrRankLost, "rank 0 ("), expect(c.Close(ctx), ranks.ErrRankLost))
	})
}

func TestAnchorThatClosesAPartEndsIt(t *testing.T) {
	rankstest.Run(t, 3, &ranks.Config{Anchored: true}, func(ctx context.Context, c *ranks.Comm) error {
		part, err := c.Split(ctx, 0, 0)
		if err = errors.Join(err, collectives.Barrier(ctx, c)); err != nil {
			return err
		}
		if c.Rank() == 0 {
			return quit(ctx, part)
		}
		_, err = part.Shrink(ctx)
		return expect(err, ranks.ErrRankLost, "anchored")
	})
}

func TestStallInAGrownJobNamesOnlyRecentRanks(t *testing.T) {
	t.Parallel()
	log := make(warnings, 64)
	cfg := &ranks.Config{StallAfter: time.Second, Logger: log.logger()}
	var once sync.Once
	rankstest.Run(overridden{t, override.Settings{Host: func(int) string { return "h" }}}, 2, cfg,
		relieve(5, func(*ranks.Comm) int { return 1 }, func(ctx context.Context, c *ranks.Comm) (err error) {
			if c.Member(c.Rank()).Rank == 5 {
				once.Do(func() {
					report := errors.New(<-log)
					for expect(report, nil, "never entered Barrier") != nil { // a loaded machine may hold up other calls
						report = errors.New(<-log)
					}
					err = errors.Join(expect(report, nil, "rank 5 (h) never entered", "rank 4 (h) left"), equal(expect(report, nil, "rank 1 ") != nil, true))
				})
			}
			return errors.Join(err, collectives.Barrier(ctx, c))
		}))
}

func TestLeaveInTheMiddleOfGrowIsALoss(t *testing.T) {
	for delay := range 12 {
		comms, cfg := found(t, 3, ranks.Config{})
		joined := knock(t.Context(), cfg)
		check(t, comms[0].AwaitNewcomer(t.Context()))
		leaver := delay % 3
		time.AfterFunc(time.Duration(delay)*200*time.Microsecond, leaving(comms[leaver]))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		t.Cleanup(cancel)
		together(t, 4, func(rank int) error {
			switch rank {
			case leaver:
				return expect(growUntil(ctx, comms[rank], leaver), ranks.ErrClosed)
			case 3:
				c, err := joined()
				if err != nil {
					return err
				}
				t.Cleanup(leaving(c))
				return growUntil(ctx, c, leaver)
			}
			return growUntil(ctx, comms[rank], leaver)
		})
	}
}

// growUntil goes on until c has the newcomer, and not the rank that leaves.
func growUntil(ctx context.Context, c *ranks.Comm, leaver int) error {
	for all := members(c); slices.Contains(all, leaver) || all[len(all)-1] < 3; all = members(c) {
		next, err := c.Grow(ctx)
		if errors.Is(err, ranks.ErrRankLost) {
			next, err = c.Shrink(ctx)
		}
		if err != nil {
			return err
		}
		c = next
	}
	return works(ctx, c, members(c)...)
}
