package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// Followers may have begun to regroup after one loss when rank 0 goes too.
func TestRegroupingWithoutRankZeroNamesAllTheLost(t *testing.T) {
	gone := errors.New("rank 1 is gone")
	var prepared sync.WaitGroup
	prepared.Add(5)
	rankstest.Run(t, 5, nil, func(ctx context.Context, c *ranks.Comm) error {
		g, err := Form(ctx, c, Settings{})
		prepared.Done()
		if err != nil {
			return err
		}
		prepared.Wait()
		defer func() { _ = g.Free(ctx, gone) }()
		if c.Rank() < 2 {
			c.Revoke(gone)
			return nil
		}
		err = g.shrink(ctx, &ranks.OpError{Err: gone})
		op, ok := errors.AsType[*ranks.OpError](err)
		if !ok || !errors.Is(err, ranks.ErrRankLost) || len(op.Peers) != 2 || !slices.ContainsFunc(op.Peers, g.isFirst) {
			return fmt.Errorf("got %w", err)
		}
		if g.survivable(ctx, err) != nil {
			t.Error("it would regroup again")
		}
		return nil
	})
}
