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
