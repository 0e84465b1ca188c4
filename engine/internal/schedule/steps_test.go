package schedule

import (
	"context"
	"errors"
	"testing"

	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestPausedSequenceIsWaitedForOnlyOnce(t *testing.T) {
	t.Setenv("GOCLUST_CACHE", t.TempDir())
	path := checkpointtest.WriteGGUF(t, checkpointtest.Spec{Width: 32, FeedForward: 32})
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		g, err := group.Form(ctx, c, group.Settings{Single: true})
		if err != nil {
			return err
		}
		m, err := g.Only(ctx, nil)
		if err != nil {
			return err
		}
		if err := m.Open(ctx, path, transfer.Options{}, nil); err != nil {
			return err
		}
		sc := New(m)
		if err := m.Arrange(ctx); err != nil {
			return err
		}
		g.Start(ctx)
		paused, other := sc.Begin(ctx), sc.Begin(ctx)
		err = paused.Extend([]int32{7}, nil)
		for range 5 {
			err = errors.Join(err, other.Extend([]int32{7}, nil))
		}
		other.End()
		err = errors.Join(err, m.Close(ctx))
		if sc.expected != 0 {
			t.Errorf("each step still waits for %d sequences", sc.expected)
		}
		return err
	})
}
