package ranks_test

import (
	"context"
	"errors"
	"testing"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestUnion(t *testing.T) {
	t.Parallel()
	rankstest.Run(overridden{t, override.Settings{Host: ownHost}}, 7, nil, func(ctx context.Context, c *ranks.Comm) error {
		side, err := c.Split(ctx, c.Rank()%2, -c.Rank())
		if err != nil {
			return err
		}
		// The sides are 6 4 2 0 and 5 3 1, and their leaders 4 and 3.
		var bridge ranks.Bridge
		if bridge.Comm, err = c.Subset(ctx, []int{3, 4}); err != nil {
			return err
		}
		bridge.Peer = c.Rank() % 2
		union, err := side.Union(ctx, 1, bridge)
		if err != nil {
			return err
		}
		return errors.Join(works(ctx, union, 5, 3, 1, 6, 4, 2, 0), union.Close(ctx))
	})
}

func TestUnionRefusesACommonMember(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		_, err := c.Union(ctx, 0, ranks.Bridge{Comm: c})
		return errors.Join(expect(err, nil, "Union", "a member in common"), works(ctx, c, 0, 1))
	})
}

func TestUnionFailsWithTheOtherSide(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 4, nil, func(ctx context.Context, c *ranks.Comm) error {
		side, err := c.Split(ctx, c.Rank()%2, 0)
		if err != nil {
			return err
		}
		if _, err := c.Dup(ctx); err != nil { // all have their side
			return err
		}
		if c.Rank() == 3 {
			_, err := side.Union(ctx, 2, ranks.Bridge{})
			return expect(err, nil, "the leader is 2")
		}
		_, err = side.Union(ctx, 0, ranks.Bridge{Comm: c, Peer: 1 - c.Rank()})
		return expect(err, ranks.ErrRevoked)
	})
}
