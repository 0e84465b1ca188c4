//go:build gpu

package window

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/test/gputest"
)

func onDevice[T any](t *testing.T, d *cuda.Device) func([]T) (ranks.View, func() []T) {
	return func(values []T) (ranks.View, func() []T) {
		view, err := cuda.Alloc[T](d, len(values))
		gputest.Check(t, err)
		there, here := elem.SpanOf(view), elem.SpanOf(ranks.ViewOf(values))
		gputest.Check(t, elem.Copy(there, here))
		return view, func() []T {
			gputest.Check(t, elem.Copy(here, there))
			return values
		}
	}
}

// runWithGPU gives the first four ranks each pair of places for their part and buffers.
func (p placeTest[T]) runWithGPU(ctx context.Context, t *testing.T, c *ranks.Comm, d *cuda.Device, length, rounds int) error {
	if c.Rank()%4 < 2 {
		p.hold = onDevice[T](t, d)
	}
	if c.Rank()%2 == 1 {
		return p.run(ctx, c, uint64(length), length, rounds)
	}
	part, read := onDevice[T](t, d)(make([]T, length))
	w, err := Over[T](ctx, c, part)
	if err != nil {
		return err
	}
	if err = p.runOn(ctx, c, w, read, uint64(length), rounds); err != nil {
		c.Revoke(err)
	}
	return errors.Join(err, w.Close(ctx))
}

func TestRandomPlacesOnGPUs(t *testing.T) {
	d := gputest.Open(t, 0)
	type best = ranks.Located[int16] // for which a GPU has no kernel
	located := placeTest[best]{
		value: func(n int) best { return best{Value: int16(n % 5), Index: n} },
		op:    ranks.MaxLoc,
		apply: func(a, b best) best {
			if b.Value > a.Value || b.Value == a.Value && b.Index < a.Index {
				return b
			}
			return a
		},
		hold: onHostMemory[best],
	}
	for _, s := range []setup{oneHost, overTCP, overMux} {
		for _, job := range []struct{ size, length, rounds int }{{1, 100, 8}, {4, 100, 24}, {4, 6000, 4}, {17, 20, 4}} {
			t.Run(fmt.Sprint(s.name, job), func(t *testing.T) {
				s.run(t, job.size, func(ctx context.Context, c *ranks.Comm) error {
					return errors.Join(numberPlaces.runWithGPU(ctx, t, c, d, job.length, job.rounds),
						recordPlaces.runWithGPU(ctx, t, c, d, job.length/2, job.rounds), located.runWithGPU(ctx, t, c, d, job.length/4, job.rounds))
				})
			})
		}
	}
}

func TestWideElementsOnAGPUAreAddedAndSwapped(t *testing.T) {
	d := gputest.Open(t, 0)
	oneHost.run(t, 3, func(ctx context.Context, c *ranks.Comm) error {
		part, read := onDevice[complex128](t, d)([]complex128{1i, 2})
		w, err := Over[complex128](ctx, c, part)
		if err != nil {
			return err
		}
		for target := range c.Size() {
			err = errors.Join(err, errOf(FetchAdd(ctx, w, target, 0, 1+2i)), errOf(CompareAndSwap(ctx, w, target, 1, 2, 3i)),
				Accumulate(ctx, w, target, 1, []complex128{1 + 1i}, ranks.Product))
		}
		return errors.Join(err, w.Fence(ctx), equal("the part", read(), []complex128{3 + 7i, -6 - 6i}), w.Close(ctx))
	})
}

func TestMixedValuesOnAGPUAreFetchedAndCombined(t *testing.T) {
	d := gputest.Open(t, 0)
	oneHost.run(t, 2, func(ctx context.Context, c *ranks.Comm) error {
		w, err := NewDynamic(ctx, c)
		if err != nil {
			return err
		}
		part, _ := onDevice[byte](t, d)(make([]byte, 64))
		src, _ := onDevice[float64](t, d)([]float64{1.5, 2})
		dst, found := onDevice[float64](t, d)(make([]float64, 2))
		own, err := w.Attach(ctx, part)
		other, theirs := 1-c.Rank(), []int{0}
		err = errors.Join(err, errOf(ranks.SendRecv(ctx, c, other, 0, []int{own}, other, 0, theirs)))
		for _, at := range []int{theirs[0], theirs[0] + 19} {
			err = errors.Join(err, w.Lock(ctx, other),
				Accumulate(ctx, w, other, at, src, Replace), GetAccumulate(ctx, w, other, at, dst, src, ranks.Sum), equal("the old values", found(), "[1.5 2]"),
				StartGetAccumulate(ctx, w, other, at, dst, ranks.View{}, Keep), w.Unlock(ctx, other), equal("the sums", found(), "[3 4]"))
		}
		first, firstErr := CompareAndSwapAs[int32](ctx, w, other, theirs[0]+41, 0, 7)
		second, secondErr := CompareAndSwapAs[int32](ctx, w, other, theirs[0]+41, 0, 8)
		return errors.Join(err, firstErr, secondErr, equal("what the swaps found", []int32{first, second}, "[0 7]"), w.Close(ctx))
	})
}
