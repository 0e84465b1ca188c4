//go:build gpu

package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/test/gputest"
	"github.com/goclust/goclust/transport"
)

// place returns a copy of values on a GPU, or with none in the host's memory.
func place[T ranks.Element](t *testing.T, d *cuda.Device, values []T) ranks.View {
	if d == nil {
		return ranks.ViewOf(slices.Clone(values))
	}
	return gputest.Upload(t, d, values)
}

func holds(t *testing.T, v ranks.View, want []int32) error {
	for i, got := range gputest.Download[int32](t, v) {
		if got != want[i] {
			return fmt.Errorf("element %d of %d is %d, want %d", i, len(want), got, want[i])
		}
	}
	return nil
}

func over(link string) *ranks.Config {
	return &ranks.Config{Transport: transport.Config{Links: []string{link}}}
}

// lengths, in int32s, lie around a block, a direct read, a loan and a frame.
var lengths = []int{0, 1, 17, 4096, 4099, 1<<16 - 1, 1 << 16, 1 << 18, 1<<18 + 1, 3<<18 + 5}

// swaps has each rank send to the next, into a buffer that is one too long.
func swaps(ctx context.Context, t *testing.T, c *ranks.Comm, d *cuda.Device, lengths ...int) error {
	next, last := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	for _, n := range lengths {
		src, dst := place(t, d, gputest.Counting(int32(c.Rank()+n), n)), place(t, d, make([]int32, n+1))
		status, err := ranks.SendRecv(ctx, c, next, 0, src, last, 0, dst)
		if err != nil || status.Count != n {
			return fmt.Errorf("%d of %d elements came: %w", status.Count, n, err)
		}
		if err := holds(t, dst, append(gputest.Counting(int32(last+n), n), 0)); err != nil {
			return err
		}
	}
	return nil
}

func TestSendOnEveryLink(t *testing.T) {
	devices := []*cuda.Device{gputest.Open(t, 0), gputest.Open(t, 1), nil}
	for _, link := range []string{"shm", "tcp", "mux"} {
		rankstest.Run(t, 3, over(link), func(ctx context.Context, c *ranks.Comm) error { return swaps(ctx, t, c, devices[c.Rank()], lengths...) })
	}
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error { return swaps(ctx, t, c, devices[0], lengths...) })
}

func TestMoreSendsThanStagingSlots(t *testing.T) {
	d := gputest.Open(t, 0)
	const n, messages = 5 << 17, 24
	src := gputest.Upload(t, d, gputest.Counting(0, n+messages))
	rankstest.Run(t, 2, over("tcp"), func(ctx context.Context, c *ranks.Comm) (err error) {
		requests, got := make([]*ranks.Request, messages), make([]ranks.View, messages)
		for i := range got {
			got[i] = ranks.ViewOf(make([]int32, n))
		}
		for i := range requests {
			if c.Rank() == 0 {
				requests[i] = ranks.StartSend(c, 1, 0, src.Slice(i, i+n))
			}
		}
		err = collectives.Barrier(ctx, c)
		for i := range requests {
			if c.Rank() == 1 {
				requests[i] = ranks.StartRecv(c, 0, 0, got[i])
			}
		}
		for i, r := range requests {
			if _, failure := r.Wait(ctx); failure != nil || c.Rank() == 1 {
				err = errors.Join(err, failure, holds(t, got[i], gputest.Counting(int32(i), n)))
			}
		}
		return err
	})
}

func pending(r *ranks.Request) bool {
	select {
	case <-r.Done():
		return false
	case <-time.After(10 * time.Millisecond):
		return true
	}
}

// Both ends of each message have a kernel queued that writes their buffer. Other
// messages must pass meanwhile, and those with its tag must stay behind it.
func TestMessagesWaitForTheirStreams(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	for _, n := range []int{5, 20_000, 1<<18 + 1} {
		for held := range 2 {
			v := gputest.Upload(t, d, make([]int32, n))
			release := work.Hold()
			work.Count(v, 1000)
			rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
				buf, second := ranks.ViewOf(gputest.Counting(1, n)), []int32{int32(c.Rank()) - 7}
				if c.Rank() == held {
					buf = work.Bind(v)
				}
				start := []func(*ranks.Comm, int, ranks.Tag, ranks.View) *ranks.Request{ranks.StartSend[ranks.View], ranks.StartRecv[ranks.View]}[c.Rank()]
				first := start(c, 1-c.Rank(), 0, buf)
				if _, err := start(c, 1-c.Rank(), 0, ranks.ViewOf(second)).Wait(ctx); err != nil {
					return err
				}
				if c.Rank() == held {
					if !pending(first) {
						t.Errorf("rank %d's part in a message of %d did not wait for its stream", held, n)
					}
					release()
				}
				if _, err := first.Wait(ctx); err != nil || c.Rank() == 0 {
					return err
				}
				return errors.Join(holds(t, buf, gputest.Counting([]int32{1000, 1}[held], n)), holds(t, ranks.ViewOf(second), []int32{-7}))
			})
		}
	}
}

func TestAShortSendNeedsNoReceiveThoughItsStreamIsBusy(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	v := work.Bind(gputest.Upload(t, d, make([]int32, 9)))
	rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
		release := work.Hold()
		work.Count(v, 3)
		send := ranks.StartSend(c, 0, 0, v)
		release()
		if _, err := send.Wait(ctx); err != nil {
			return err
		}
		work.Count(v, 99)
		_, err := ranks.Recv(ctx, c, 0, 0, v)
		return errors.Join(err, holds(t, v, gputest.Counting(3, 9)))
	})
}

func TestABusyStreamHoldsUpNoFailure(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	v := work.Bind(gputest.Upload(t, d, make([]int32, 9)))
	work.Hold()
	calls := map[string]func(context.Context, *ranks.Comm) error{
		"Send":      func(ctx context.Context, c *ranks.Comm) error { return ranks.Send(ctx, c, 1, 0, v) },
		"Recv":      func(ctx context.Context, c *ranks.Comm) error { _, err := ranks.Recv(ctx, c, 1, 0, v); return err },
		"AllReduce": func(ctx context.Context, c *ranks.Comm) error { return collectives.AllReduce(ctx, c, v, v, ranks.Sum) },
	}
	for name, call := range calls {
		for _, revoke := range []bool{false, true} {
			over := make(chan struct{})
			rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
				if c.Rank() == 1 {
					defer func() { <-over }()
					if err := ranks.Send(ctx, c, 0, 0, make([]int32, 9)); err == nil && revoke {
						time.Sleep(10 * time.Millisecond)
						c.Revoke(errors.New("enough"))
					}
					return nil
				}
				defer close(over)
				want := ranks.ErrRevoked
				if !revoke {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, 20*time.Millisecond)
					defer cancel()
					want = context.DeadlineExceeded
				}
				if err := call(ctx, c); !errors.Is(err, want) {
					t.Errorf("%s gives %v, want %v", name, err, want)
				}
				return nil
			})
		}
	}
}

func TestACrashedKernelFailsEveryRankWithTheCause(t *testing.T) {
	gputest.NeedDouble(t)
	if !gputest.Alone(t) { // the context may outlive d
		return
	}
	d, err := cuda.Open(0)
	check(t, err)
	defer d.Close()
	work := gputest.NewWork(t, d)
	v := gputest.Upload(t, d, make([]int32, 1<<20))
	work.Run("read_past_end", v, int32(v.Len()))
	wantError(t, work.Wait(t.Context()), "ILLEGAL_ADDRESS")
	for _, collective := range []bool{false, true} {
		rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) (err error) {
			buf := []ranks.View{v, ranks.ViewOf(make([]int32, v.Len()))}[c.Rank()]
			switch {
			case collective:
				err = collectives.AllReduce(ctx, c, buf, buf, ranks.Sum)
			case c.Rank() == 0:
				err = ranks.Send(ctx, c, 1, 0, buf)
			default:
				_, err = ranks.Recv(ctx, c, 0, 0, buf)
			}
			wantError(t, err, "its GPU failed: CUDA_ERROR_ILLEGAL_ADDRESS")
			return nil
		})
	}
}
