package ranks_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// wantMembers checks by a collective that part holds these ranks of the job.
func wantMembers(ctx context.Context, part *ranks.Comm, want []int) error {
	got := make([]int, part.Size())
	if err := collectives.AllGather(ctx, part, got, []int{part.Member(part.Rank()).Rank}); err != nil {
		return err
	}
	return equal(got, want)
}

// Each round cuts the ranks into two subsets and a rest, which goes on at once.
func randomSubsets(ctx context.Context, c *ranks.Comm) error {
	random := rand.New(rand.NewPCG(1, uint64(c.Size())))
	for range 4 {
		order := random.Perm(c.Size())
		cut := random.IntN(c.Size() + 1)
		for _, members := range [][]int{order[:cut], order[cut:max(cut, c.Size()-1)]} {
			if !slices.Contains(members, c.Rank()) {
				continue
			}
			part, err := c.Subset(ctx, members)
			if err != nil {
				return err
			}
			if err := errors.Join(wantMembers(ctx, part, members), part.Close(ctx)); err != nil {
				return err
			}
		}
	}
	return collectives.Barrier(ctx, c)
}

func TestSubsetsNeedOnlyTheirOwnRanks(t *testing.T) {
	onEachLink(t, 5, randomSubsets)
	for _, n := range []int{1, 2, 17} {
		rankstest.Run(t, n, nil, randomSubsets)
	}
}

func TestSubsetsOfOneListAreApart(t *testing.T) {
	rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 { // so that the two have made different numbers of subsets
			if _, err := c.Subset(ctx, []int{0}); err != nil {
				return err
			}
		}
		first, err1 := c.Subset(ctx, []int{2, 0})
		second, err2 := c.Subset(ctx, []int{2, 0})
		if err := errors.Join(err1, err2); err != nil || c.Rank() == 1 {
			return errors.Join(err, equal(first == nil && second == nil, true))
		}
		if first.Rank() == 0 {
			return errors.Join(ranks.Send(ctx, first, 1, 0, []int{1}), ranks.Send(ctx, second, 1, 0, []int{2}))
		}
		got := make([]int, 2)
		return errors.Join(errOf(ranks.Recv(ctx, second, 0, 0, got[:1])), errOf(ranks.Recv(ctx, first, 0, 0, got[1:])), equal(got, []int{2, 1}))
	})
}

func TestSubsetMeetsNoMessageOrCollective(t *testing.T) {
	onEachLink(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		got := []int{0}
		wild := ranks.StartRecv(c, ranks.AnySource, ranks.AnyTag, got)
		barrier := make(chan error, 1)
		go func() { barrier <- collectives.Barrier(ctx, c) }()
		part, err := c.Subset(ctx, []int{1, 0})
		if err = errors.Join(err, <-barrier); err == nil && part != nil {
			err = wantMembers(ctx, part, []int{1, 0})
		}
		return errors.Join(err, ranks.Send(ctx, c, (c.Rank()+1)%3, 0, []int{7}), errOf(wild.Wait(ctx)), equal(got[0], 7))
	})
}

func TestSubsetNamesListsThatDiffer(t *testing.T) {
	for _, lists := range [][][]int{
		{{0, 1, 2}, {0, 2, 1}, {0, 1, 2}},
		{{0, 1}, {0, 1, 2}, {0, 1, 2}},
	} {
		rankstest.Run(t, 3, nil, func(ctx context.Context, c *ranks.Comm) error {
			_, err := c.Subset(ctx, lists[c.Rank()])
			return errors.Join(
				expect(err, ranks.ErrMismatch, "called Subset with another list", "which chose 0, "),
				expect(c.Close(ctx), ranks.ErrMismatch))
		})
	}
}

func TestSubsetReportsARankThatNeverCalls(t *testing.T) {
	quick := overridden{t, override.Settings{DeadlockAfter: 200 * time.Millisecond}}
	rankstest.Run(quick, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			return expect(collectives.Barrier(ctx, c), ranks.ErrRevoked, "deadlock")
		}
		_, err := c.Subset(ctx, []int{0, 1})
		return expect(err, ranks.ErrRevoked, "deadlock", "in Subset (2 ranks", "subset_test.go")
	})
}

func TestSubsetRefusesWrongLists(t *testing.T) {
	for want, list := range map[string][]int{"members[1] is 2": {0, 2}, "members[0] is -1": {-1}, "rank 1 twice": {1, 0, 1}} {
		rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
			members := [][]int{list, {0, 1}}[c.Rank()]
			_, err := c.Subset(ctx, members)
			return expect(err, nil, want)
		})
	}
}

func TestCancelledSubsetRevokesTheComm(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			return expect(await(ctx, c, 0), ranks.ErrRevoked, "Subset")
		}
		brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		_, err := c.Subset(brief, []int{0, 1})
		return expect(err, context.DeadlineExceeded)
	})
}

func TestSecondSubsetAtOnceIsBusy(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		results := make(chan error, 2)
		subset := func() {
			_, err := c.Subset(ctx, []int{0, 1})
			results <- err
		}
		if c.Rank() == 1 {
			err := await(ctx, c, 0)
			subset()
			return errors.Join(err, <-results)
		}
		go subset()
		go subset()
		return errors.Join(expect(<-results, ranks.ErrBusy), signal(ctx, c, 1), <-results)
	})
}

func TestSubsetShrinks(t *testing.T) {
	rankstest.Run(t, 5, nil, func(ctx context.Context, c *ranks.Comm) error {
		part, err := c.Subset(ctx, []int{3, 4, 1, 2})
		if err != nil || part == nil {
			return err
		}
		if c.Rank() == 4 {
			part.Revoke(errors.New("it has had enough"))
			return expect(part.Close(ctx), ranks.ErrRevoked)
		}
		if err := expect(collectives.Barrier(ctx, part), ranks.ErrRevoked); err != nil {
			return err
		}
		if part, err = part.Shrink(ctx); err != nil {
			return err
		}
		return errors.Join(wantMembers(ctx, part, []int{3, 1, 2}), part.Close(ctx))
	})
}
