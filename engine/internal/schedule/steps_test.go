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
		g, err := group.Form(ctx, c, group.Resources{}, nil)
		if err != nil {
			return err
		}
		m := g.NewModel()
		if err := m.Open(ctx, path, transfer.Options{}, nil); err != nil {
			return err
		}
		l := New(m)
		if err := m.Arrange(ctx); err != nil {
			return err
		}
		l.Start(ctx)
		paused, other := l.Begin(ctx), l.Begin(ctx)
		err = paused.Extend([]int32{7}, nil)
		for range 5 {
			err = errors.Join(err, other.Extend([]int32{7}, nil))
		}
		other.End()
		l.Stop(ctx)
		if l.expected != 0 {
			t.Errorf("each step still waits for %d sequences", l.expected)
		}
		return errors.Join(err, m.Close(ctx))
	})
}
