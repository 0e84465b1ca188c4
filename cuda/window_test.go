//go:build gpu

package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
	"github.com/goclust/goclust/ranks/window"
	"github.com/goclust/goclust/test/gputest"
)

// openWindow returns a window of zeros on a GPU or none, and this rank's part.
func openWindow(ctx context.Context, t *testing.T, c *ranks.Comm, d *cuda.Device, n int) (*window.Window[int32], ranks.View) {
	if d == nil {
		w, err := window.New[int32](ctx, c, n)
		check(t, err)
		return w, ranks.ViewOf(w.Local())
	}
	part, err := cuda.Alloc[int32](d, n)
	check(t, err)
	w, err := window.Over[int32](ctx, c, part)
	check(t, err)
	return w, part
}

// sweep puts and gets each length, each time with another target, itself included.
func sweep(ctx context.Context, t *testing.T, c *ranks.Comm, partOn, buffersOn *cuda.Device, lengths []int) error {
	most := slices.Max(lengths)
	w, part := openWindow(ctx, t, c, partOn, most+2)
	src, dst := place(t, buffersOn, gputest.Counting(int32(c.Rank()<<24), most+len(lengths))), place(t, buffersOn, make([]int32, 2*most))
	for i, n := range lengths {
		target, origin := (c.Rank()+i)%c.Size(), (c.Rank()+c.Size()-i%c.Size())%c.Size()
		sent := gputest.Counting(int32(c.Rank()<<24+i), n)
		err := errors.Join(
			window.Put(ctx, w, target, 1, src.Slice(i, i+n)),
			window.Get(ctx, w, target, 1, dst.Slice(0, n)),
			window.StartGet(ctx, w, target, 1, dst.Slice(n, 2*n)),
			w.Fence(ctx),
			holds(t, dst.Slice(0, 2*n), slices.Concat(sent, sent)),
			holds(t, part.Slice(0, n+2), slices.Concat([]int32{0}, gputest.Counting(int32(origin<<24+i), n), []int32{0})),
			w.Fence(ctx))
		if err != nil {
			return errors.Join(fmt.Errorf("%d elements to rank %d: %w", n, target, err), w.Close(ctx))
		}
	}
	return w.Close(ctx)
}

func TestOneSidedSweepOnTwelveRanks(t *testing.T) {
	gputest.Processes(t, 12, nil, func(ctx context.Context, c *ranks.Comm) error {
		d, err := cuda.ForRank(ctx, c)
		if err != nil {
			return err
		}
		var lengths []int
		for n := 1; n <= 1<<20; n *= 2 {
			lengths = append(lengths, n)
		}
		return errors.Join(sweep(ctx, t, c, d, d, lengths), d.Close())
	})
}

func TestWindowsMixHostAndGPU(t *testing.T) {
	d := gputest.Open(t, 0)
	places := [][2]*cuda.Device{{d, d}, {d, nil}, {nil, d}, {nil, nil}}
	var each []int
	for _, n := range []int{0, 5, 5000, 1<<18 + 3} {
		each = append(each, n, n, n, n)
	}
	for _, link := range []string{"shm", "tcp"} {
		rankstest.Run(t, len(places), over(link), func(ctx context.Context, c *ranks.Comm) error {
			return sweep(ctx, t, c, places[c.Rank()][0], places[c.Rank()][1], each)
		})
	}
}

func TestUpdatesOfAGPUAreAtomic(t *testing.T) {
	d := gputest.Open(t, 0)
	const size, n, rounds = 3, 10_000, 10
	rankstest.Run(t, size, nil, func(ctx context.Context, c *ranks.Comm) error {
		on := []*cuda.Device{d, d, nil}[c.Rank()]
		w, part := openWindow(ctx, t, c, on, n+2)
		ones := place(t, on, slices.Repeat([]int32{1}, n))
		var err error
		for i := range rounds * size {
			target := i % size
			_, failure := window.FetchAdd(ctx, w, target, 0, 1)
			err = errors.Join(err, failure, window.Accumulate(ctx, w, target, 2, ones, ranks.Sum))
			for old, found := int32(-1), int32(0); found != old && err == nil; {
				old = found
				found, err = window.CompareAndSwap(ctx, w, target, 1, old, old+1)
			}
		}
		return errors.Join(err, w.Fence(ctx), holds(t, part, slices.Repeat([]int32{size * rounds}, n+2)), w.Close(ctx))
	})
}

// A busy stream at the target holds up its Fence, and no access to it.
func TestFenceWaitsForThePartsStream(t *testing.T) {
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	part := work.Bind(gputest.Upload(t, d, []int32{1, 2, 3}))
	releases := make(chan func())
	rankstest.Run(t, 2, nil, func(ctx context.Context, c *ranks.Comm) error {
		if c.Rank() == 0 {
			w, err := window.Over[int32](ctx, c, part)
			check(t, err)
			release := work.Hold()
			work.Count(part, 7)
			releases <- release
			return errors.Join(w.Fence(ctx), w.Close(ctx))
		}
		w, _ := openWindow(ctx, t, c, nil, 0)
		release, got := <-releases, ranks.ViewOf(make([]int32, 6))
		err := window.Get(ctx, w, 0, 0, got.Slice(0, 3))
		release()
		return errors.Join(err, w.Fence(ctx), window.Get(ctx, w, 0, 0, got.Slice(3, 6)), holds(t, got, []int32{1, 2, 3, 7, 8, 9}), w.Close(ctx))
	})
}

func TestOverRefusesOtherMemory(t *testing.T) {
	for want, v := range map[string]ranks.View{"one type": gputest.Upload(t, gputest.Open(t, 0), []int8{1})} {
		rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
			_, err := window.Over[int32](ctx, c, v)
			wantError(t, err, want)
			return nil
		})
	}
}
