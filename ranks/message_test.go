package ranks_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func payload(seed, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(b)
	return b
}

func TestSizesAroundEveryThreshold(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		for _, edge := range []int{1, 64, 16 << 10, 32 << 10, 63 << 10, 256 << 10, 1 << 20, 2 << 20} {
			for size := edge - 1; size <= edge+1; size++ {
				peer, got := 1-c.Rank(), make([]byte, size+100)
				status, err := ranks.SendRecv(ctx, c, peer, 1, payload(c.Rank(), size), peer, 1, got)
				if err != nil {
					return err
				}
				if status.Count != size || !bytes.Equal(got, append(payload(peer, size), make([]byte, 100)...)) {
					return fmt.Errorf("%d bytes arrived wrong, as %d", size, status.Count)
				}
			}
		}
		return nil
	})
}

// Every rank streams to every rank, itself too, on several tags, with a
// goroutine for each end of each stream.
func TestConcurrentStreamsKeepTheirOrder(t *testing.T) {
	const size, tags, messages = 3, 2, 25
	message := func(from, to, tag, i int) []byte {
		seed := ((from*size+to)*tags+tag)*messages + i
		random := rand.New(rand.NewPCG(1, uint64(seed)))
		return payload(seed, random.IntN(1<<random.IntN(22)))
	}
	onEachLink(t, size, func(ctx context.Context, c *ranks.Comm) error {
		group, ctx := errgroup.WithContext(ctx)
		for stream := range size * tags {
			peer, tag := stream/tags, stream%tags
			group.Go(func() (err error) {
				var requests []*ranks.Request
				for i := range messages {
					requests = append(requests, ranks.StartSend(c, peer, ranks.Tag(tag), message(c.Rank(), peer, tag, i)))
				}
				for _, r := range requests {
					err = errors.Join(err, errOf(r.Wait(ctx)))
				}
				return err
			})
			group.Go(func() error {
				for i := range messages {
					got, _, err := ranks.RecvNew[byte](ctx, c, peer, ranks.Tag(tag), 1<<22)
					if err != nil {
						return err
					}
					if !bytes.Equal(got, message(peer, c.Rank(), tag, i)) {
						return fmt.Errorf("message %d from rank %d with tag %d is wrong", i, peer, tag)
					}
				}
				return nil
			})
		}
		return group.Wait()
	})
}

func TestWildcards(t *testing.T) {
	onEachLink(t, 4, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() > 0 {
			return ranks.Send(ctx, c, 0, ranks.Tag(10*c.Rank()), make([]int16, c.Rank()))
		}
		seen := make(map[int]string)
		for range 3 {
			s, err := ranks.Recv(ctx, c, ranks.AnySource, ranks.AnyTag, make([]int16, 8))
			if err != nil {
				return err
			}
			seen[s.Source] = fmt.Sprint(s.Tag, "x", s.Count)
		}
		return equal(seen, "map[1:10x1 2:20x2 3:30x3]")
	})
}

func TestUnsuitableMessageIsDroppedAndReported(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			return errors.Join(ranks.Send(ctx, c, 0, 0, []int32{1, 2, 3}), ranks.Send(ctx, c, 0, 0, make([]int32, 1<<20)),
				ranks.Send(ctx, c, 0, 0, []float32{1}), ranks.Send(ctx, c, 0, 0, []int32{7}))
		}
		buf := make([]int32, 2)
		status, short := ranks.Recv(ctx, c, 1, 0, buf)
		_, _, long := ranks.RecvNew[int32](ctx, c, 1, 0, 10)
		return errors.Join(
			expect(short, ranks.ErrTruncated, "rank 1 (node1) sent 3 int32", "room for 2"), equal(status.Count, 3),
			expect(long, ranks.ErrTruncated, "room for 10"),
			expect(errOf(ranks.Recv(ctx, c, 1, 0, buf)), ranks.ErrMismatch, "float32", "int32"),
			errOf(ranks.Recv(ctx, c, 1, 0, buf)), equal(buf, "[7 0]"))
	})
}

func TestWrongArguments(t *testing.T) {
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		buf := []uint8{0}
		_, _, limit := ranks.RecvNew[uint8](ctx, c, 0, 0, -1)
		return errors.Join(
			expect(ranks.Send(ctx, c, 1, 0, buf), nil, "no rank 1"),
			expect(ranks.Send(ctx, c, ranks.AnySource, 0, buf), nil, "no rank -1"),
			expect(ranks.Send(ctx, c, 0, ranks.AnyTag, buf), nil, "negative"),
			expect(errOf(ranks.StartRecv(c, -3, 0, buf).Wait(ctx)), nil, "no rank -3"),
			expect(errOf(ranks.SendRecv(ctx, c, 0, 0, buf, 0, 0, buf)), nil, "overlap"),
			expect(limit, nil, "limit -1"))
	})
}

// Neither rank makes a call that could move the data.
func TestTransfersProgressWhileTheCallerComputes(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		want, got := payload(1, 6<<20), make([]byte, 6<<20)
		send, recv := ranks.StartSend(c, 1-c.Rank(), 0, want), ranks.StartRecv(c, 1-c.Rank(), 0, got)
		<-send.Done()
		<-recv.Done()
		return errors.Join(equal(bytes.Equal(got, want), true), errOf(send.Wait(ctx)), errOf(recv.Wait(ctx)))
	})
}

func TestFloodIsHeldBackByCredits(t *testing.T) {
	const messages, size = 1000, 64 << 10
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		buf := make([]byte, size)
		if c.Rank() == 1 {
			err = errors.Join(await(ctx, c, 0), signal(ctx, c, 0), await(ctx, c, 0))
			for range messages {
				err = errors.Join(err, errOf(ranks.Recv(ctx, c, 0, 0, buf)))
			}
			return err
		}
		var requests []*ranks.Request
		for range messages {
			requests = append(requests, ranks.StartSend(c, 1, 0, buf))
		}
		// After this round trip, rank 1 holds all that it ever will.
		err = errors.Join(signal(ctx, c, 1), await(ctx, c, 1))
		held := 0
		for _, r := range requests {
			select {
			case <-r.Done():
				held += size
			default:
			}
		}
		if held == 0 || held > 8<<20 {
			return fmt.Errorf("the receiver took %d bytes that it had not asked for", held)
		}
		err = errors.Join(err, signal(ctx, c, 1))
		for _, r := range requests {
			err = errors.Join(err, errOf(r.Wait(ctx)))
		}
		return err
	})
}

// Without credit coming back, the sends would wait for receives that come later.
func TestCreditsComeBack(t *testing.T) {
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
		buf, peer := make([]byte, 512<<10), 1-c.Rank()
		for range 40 {
			err = errors.Join(err, ranks.Send(ctx, c, peer, 0, buf), errOf(ranks.Recv(ctx, c, peer, 0, buf)))
		}
		return err
	})
}

func TestCancelledReceiveLeavesTheCommHealthy(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 1 {
			return errors.Join(await(ctx, c, 0), ranks.Send(ctx, c, 0, 0, []int8{5}))
		}
		brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		abandoned, buf := []int8{0}, []int8{0}
		return errors.Join(
			expect(errOf(ranks.Recv(brief, c, 1, 0, abandoned)), context.DeadlineExceeded),
			expect(errOf(ranks.StartRecv(c, 1, 0, abandoned).Wait(brief)), context.DeadlineExceeded),
			signal(ctx, c, 1), errOf(ranks.Recv(ctx, c, 1, 0, buf)), equal(append(abandoned, buf...), "[0 5]"))
	})
}

func TestCancelledSendRevokes(t *testing.T) {
	onEachLink(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			return expect(await(ctx, c, 1), ranks.ErrRevoked, "rank 1 (node1)", "Send (tag 4)")
		}
		ctx, cancel := context.WithCancel(ctx)
		r := ranks.StartSend(c, 0, 4, make([]byte, 2<<20))
		cancel()
		return expect(errOf(r.Wait(ctx)), context.Canceled)
	})
}

// Each of rank 0's calls is over in one turn, and none concerns rank 1.
func TestTransfersProgressBetweenOtherCalls(t *testing.T) {
	const size, mostCalls = 64 << 20, 1000
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		buf := make([]byte, size)
		if c.Rank() == 1 {
			return errOf(ranks.Recv(ctx, c, 0, 0, buf))
		}
		send := ranks.StartSend(c, 1, 0, buf)
		for range mostCalls {
			if err := errors.Join(signal(ctx, c, 0), await(ctx, c, 0)); err != nil {
				return err
			}
			select {
			case <-send.Done():
				return errOf(send.Wait(ctx))
			case <-time.After(3 * time.Millisecond):
			}
		}
		return errors.New("the transfer was starved")
	})
}
