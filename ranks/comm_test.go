package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func members(c *ranks.Comm) (all []int) {
	for rank := range c.Size() {
		all = append(all, c.Member(rank).Rank)
	}
	return all
}

func TestSplit(t *testing.T) {
	onEachLink(t, 6, func(ctx context.Context, c *ranks.Comm) error {
		color := []int{0, 1, 0, -1, 0, 1}[c.Rank()]
		part, err := c.Split(ctx, color, -c.Rank())
		if err != nil || color < 0 {
			return errors.Join(err, equal(part == nil, true))
		}
		// The same peer and tag on the parent must not catch the part's message.
		right, left := (part.Rank()+1)%part.Size(), (part.Rank()+part.Size()-1)%part.Size()
		outer, inner := []int8{0}, []int8{0}
		onParent := ranks.StartRecv(c, part.Member(left).Rank, 0, outer)
		return errors.Join(
			equal(members(part), [][]int{{4, 2, 0}, {5, 1}}[color]),
			errOf(ranks.SendRecv(ctx, part, right, 0, []int8{1}, left, 0, inner)),
			ranks.Send(ctx, c, part.Member(right).Rank, 0, []int8{2}), errOf(onParent.Wait(ctx)),
			equal(append(inner, outer...), "[1 2]"),
			part.Close(ctx), expect(signal(ctx, part, 0), ranks.ErrClosed))
	})
}

func TestSplitByHost(t *testing.T) {
	hosts := override.Settings{Host: func(rank int) string { return ownHost(rank % 2) }}
	rankstest.Run(overridden{t, hosts}, 5, onLink("mux"), func(ctx context.Context, c *ranks.Comm) error {
		local, err := c.SplitByHost(ctx)
		if err != nil {
			return err
		}
		return errors.Join(
			equal(members(local), [][]int{{0, 2, 4}, {1, 3}}[c.Rank()%2]),
			equal(local.Member(local.Rank()), fmt.Sprintf("rank %d (node%d)", c.Rank(), c.Rank()%2)),
			equal(local.Link(local.Rank()), "self"), equal(local.Link((local.Rank()+1)%local.Size()), "mux"))
	})
}

func TestRevokeReachesEveryRank(t *testing.T) {
	cause := errors.New("the model file is truncated")
	for _, failing := range []int{0, 2} {
		onEachLink(t, 4, func(ctx context.Context, c *ranks.Comm) error {
			other, err := c.Split(ctx, 0, 0)
			if err != nil {
				return err
			}
			if c.Rank() == failing {
				for range c.Size() - 1 {
					err = errors.Join(err, await(ctx, c, ranks.AnySource))
				}
				c.Revoke(cause)
				return errors.Join(err, expect(c.Close(ctx), cause))
			}
			// Each waits in its own way: for a message, on another Comm, or in Close.
			if err = signal(ctx, c, failing); err == nil {
				switch c.Rank() {
				case 1:
					err = await(ctx, other, failing)
				case 3:
					err = c.Close(ctx)
				default:
					err = await(ctx, c, ranks.AnySource)
				}
			}
			// On the other Comm, the first rank to leave is named, and quotes the cause.
			if op, ok := errors.AsType[*ranks.OpError](err); !ok || len(op.Peers) != 1 || op.Peers[0].Rank != failing && c.Rank() != 1 {
				return fmt.Errorf("the wrong peers in %w", err)
			}
			return expect(err, ranks.ErrRevoked, c.Member(failing).String(), cause.Error())
		})
	}
}

func TestRevokingAPartSparesItsParent(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		part, err := c.Split(ctx, 0, 0)
		if err != nil {
			return err
		}
		peer, size := 1-c.Rank(), 8<<20
		send, recv := ranks.StartSend(part, peer, 0, make([]byte, size)), ranks.StartRecv(part, peer, 0, make([]byte, size))
		if c.Rank() == 0 {
			err = await(ctx, c, 1) // by now the long messages are under way
			part.Revoke(errors.New("enough"))
		} else {
			err = signal(ctx, c, 0)
		}
		<-send.Done()
		<-recv.Done()
		got := []int8{0}
		return errors.Join(err, expect(await(ctx, part, peer), ranks.ErrRevoked, "enough"),
			errOf(ranks.SendRecv(ctx, c, peer, 0, []int8{3}, peer, 0, got)), equal(got, "[3]"), c.Close(ctx))
	})
}

func TestCloseEndsWhatIsLeft(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		pending := ranks.StartRecv(c, ranks.AnySource, 0, []uint8{0})
		return errors.Join(c.Close(ctx), expect(errOf(pending.Wait(ctx)), ranks.ErrClosed),
			expect(signal(ctx, c, 0), ranks.ErrClosed), expect(c.Close(ctx), ranks.ErrClosed))
	})
}

func TestJobLeavesNoDescriptors(t *testing.T) {
	count := func() int {
		open, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Skip(err)
		}
		return len(open)
	}
	job := func() {
		onEachLink(t, 4, func(ctx context.Context, c *ranks.Comm) error { return c.Close(ctx) })
	}
	job() // starts Go's own poller
	before := count()
	job()
	if count() != before {
		t.Errorf("%d descriptors became %d", before, count())
	}
}

func TestSplitAgainstSplitByHostIsAMismatch(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		if c.Rank() == 0 {
			_, err = c.Split(ctx, 0, 0)
		} else {
			_, err = c.SplitByHost(ctx)
		}
		return errors.Join(expect(err, ranks.ErrMismatch, "Split #1", "SplitByHost #1"), expect(c.Close(ctx), ranks.ErrMismatch))
	})
}

func TestDeferredCloseDoesNotHideAPanic(t *testing.T) {
	for says, stop := range map[string]func(){"it panicked": func() { panic("oops") }, "its goroutine was stopped": runtime.Goexit} {
		rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
			if c.Rank() == 0 {
				return expect(await(ctx, c, 1), ranks.ErrRevoked, "rank 1 (", says)
			}
			stopped := make(chan struct{})
			go func() {
				defer close(stopped)
				defer func() { _ = recover() }()
				defer c.Close(ctx)
				stop()
			}()
			<-stopped
			return nil
		})
	}
}
