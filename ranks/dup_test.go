package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestADupHasAFateOfItsOwn(t *testing.T) {
	t.Parallel()
	// On hosts of their own, the ranks meet by a tree.
	rankstest.Run(overridden{t, override.Settings{Host: ownHost}}, 5, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		var dup *ranks.Comm
		if c.Rank()%2 == 0 {
			dup, err = c.Dup(ctx)
		} else {
			var request *ranks.Request
			dup, request = c.StartDup()
			err = errOf(request.Wait(ctx))
		}
		if err != nil {
			return err
		}
		defer dup.Release()
		if err := errors.Join(works(ctx, dup, 0, 1, 2, 3, 4), releasing(c.Dup(ctx))); err != nil {
			return err
		}
		if c.Rank() == 3 {
			dup.Revoke(errQuit)
		}
		return errors.Join(expect(await(ctx, dup, 3), ranks.ErrRevoked), works(ctx, c, 0, 1, 2, 3, 4))
	})
}

func releasing(c *ranks.Comm, err error) error {
	if err == nil {
		c.Release()
	}
	return err
}

func TestStartDupOnAFailedComm(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		failed := c.Fork()
		failed.Release()
		dup, request := failed.StartDup()
		defer dup.Release()
		return errors.Join(expect(errOf(request.Wait(ctx)), ranks.ErrClosed, "Dup"), expect(signal(ctx, dup, 0), ranks.ErrClosed))
	})
}

func TestAForkKeepsMessagesThatCameBeforeIt(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			first, second, third := c.Fork(), c.Fork(), c.Fork()
			return errors.Join(ranks.Send(ctx, third, 1, 0, []int{3}), ranks.Send(ctx, second, 1, 0, []int{2}),
				ranks.Send(ctx, first, 1, 0, []int{1}), signal(ctx, c, 1))
		}
		err, got := await(ctx, c, 0), make([]int, 3)
		for i, fork := 0, c; i < len(got); i++ {
			fork = fork.Fork()
			err = errors.Join(err, errOf(ranks.Recv(ctx, fork, ranks.AnySource, ranks.AnyTag, got[i:])))
		}
		return errors.Join(err, equal(got, []int{1, 2, 3}))
	})
}

func TestForksFailWithTheirComm(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		root, err := c.Dup(ctx)
		if err != nil {
			return err
		}
		released, fork := root.Fork(), root.Fork()
		released.Release()
		if err := errors.Join(works(ctx, fork, 0, 1), works(ctx, c, 0, 1)); err != nil {
			return err
		}
		_, shrinking := fork.Shrink(ctx)
		if c.Rank() == 0 {
			root.Fork().Revoke(errQuit) // which the other has not made
		}
		err = errors.Join(expect(shrinking, nil, "is a fork"), expect(await(ctx, fork, 0), ranks.ErrRevoked),
			expect(await(ctx, root, 0), ranks.ErrRevoked), expect(await(ctx, root.Fork(), 0), ranks.ErrRevoked))
		root.Release()
		return errors.Join(err, expect(await(ctx, fork, 0), ranks.ErrClosed))
	})
}

func TestReleaseLetsCallsFinish(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		dup, err := c.Dup(ctx)
		if err != nil {
			return err
		}
		fork, long, short := dup.Fork(), make([]byte, 3<<20), []int{0}
		if c.Rank() == 1 {
			defer dup.Release()
			return errors.Join(await(ctx, c, 0), errOf(ranks.Recv(ctx, dup, 0, 0, long)), ranks.Send(ctx, fork, 0, 0, []int{7}), equal(long[len(long)-1], 5))
		}
		long[len(long)-1] = 5
		send, receive := ranks.StartSend(dup, 1, 0, long), ranks.StartRecv(fork, 1, 0, short)
		dup.Release()
		c.Release() // does nothing
		return errors.Join(signal(ctx, c, 1), ranks.WaitAll(ctx, send, receive), equal(short[0], 7))
	})
}

func TestReleasedCommsLeaveNothing(t *testing.T) {
	const rounds, bound = 500, 256 << 10 // a Comm takes several kilobytes
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if err := works(ctx, c, 0, 1); err != nil {
			return err
		}
		before := liveHeap()
		for range rounds {
			c.Fork().Release()
			dup, err := c.Dup(ctx)
			if err != nil {
				return err
			}
			dup.Fork()
			dup.Release()
		}
		if grown := liveHeap() - before; c.Rank() == 0 && grown > bound {
			return fmt.Errorf("%d rounds kept %d bytes", rounds, grown)
		}
		return nil
	})
}

func TestSubsetsWithDifferentTagsRunAtOnce(t *testing.T) {
	t.Parallel()
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		subset := func(tag ranks.Tag, members ...int) error {
			part, err := c.SubsetWithTag(ctx, tag, members)
			if err != nil {
				return err
			}
			return errors.Join(works(ctx, part, members...), part.Close(ctx))
		}
		if c.Rank() == 0 {
			return errors.Join(subset(2, 1, 0), subset(1, 0, 1))
		}
		first := make(chan error)
		go func() { first <- subset(1, 0, 1) }()
		return errors.Join(subset(2, 1, 0), <-first)
	})
}

func BenchmarkDupAndRelease(b *testing.B) {
	rankstest.Run(b, 1, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		for b.Loop() {
			err = errors.Join(err, releasing(c.Dup(ctx)))
		}
		return err
	})
}
