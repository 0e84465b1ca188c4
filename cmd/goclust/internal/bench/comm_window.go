package bench

import (
	"context"
	"errors"

	"github.com/goclust/goclust/ranks/window"
)

const benchWindowBytes = 1 << 20

// withWindow runs cases on a new window, unless this rank is alone.
func withWindow[T any](ctx context.Context, b *commBench, length int, cases func(*window.Window[T]) error) error {
	if b.comm.Size() == 1 {
		return nil
	}
	w, err := window.New[T](ctx, b.comm, length)
	if err != nil {
		return err
	}
	if err := cases(w); err != nil {
		b.comm.Revoke(err)
		_ = w.Close(ctx) // it would only repeat err
		return err
	}
	return w.Close(ctx)
}

// oneSided times calls of rank 0, each with its Flush, while rank 1 waits.
func (b *commBench) oneSided(ctx context.Context) error {
	err := withWindow(ctx, b, benchWindowBytes, func(w *window.Window[byte]) error {
		for _, name := range []string{"put", "get"} {
			for _, bytes := range []int{8, benchWindowBytes} {
				put := name == "put"
				if err := b.measureOrigin(ctx, name, bytes, func() error { return b.access(ctx, w, put, 1, 0, bytes) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return withWindow(ctx, b, 1, func(w *window.Window[int64]) error {
		var added int64
		return b.measureOrigin(ctx, "fetchadd", 8, func() error {
			found, err := window.FetchAdd(ctx, w, 1, 0, 1)
			added++
			if err == nil && found != added-1 {
				return errors.New("a fetch-add lost count; report this as a bug")
			}
			return err
		})
	})
}

func (b *commBench) measureOrigin(ctx context.Context, name string, bytes int, op func() error) error {
	if b.comm.Rank() != 0 {
		op = func() error { return nil }
	}
	return b.measure(ctx, name, bytes, 1, op)
}

// randomAccess has every rank get or put a random block of a random other rank.
func (b *commBench) randomAccess(ctx context.Context) error {
	const block = 1 << 10
	rank, size := uint32(b.comm.Rank()), uint32(b.comm.Size())
	x := 2654435761 * (rank + 1)
	return withWindow(ctx, b, benchWindowBytes, func(w *window.Window[byte]) error {
		return b.measure(ctx, "random", block, 1, func() error {
			x ^= x << 13
			x ^= x >> 17
			x ^= x << 5
			target, offset := (rank+1+x%(size-1))%size, x>>8%(benchWindowBytes/block)*block
			return b.access(ctx, w, x>>31 == 1, int(target), int(offset), block)
		})
	})
}

// access completes one put or get.
func (b *commBench) access(ctx context.Context, w *window.Window[byte], put bool, target, offset, bytes int) error {
	if !put {
		return window.Get(ctx, w, target, offset, b.dst[:bytes])
	}
	if err := window.Put(ctx, w, target, offset, b.src[:bytes]); err != nil {
		return err
	}
	return w.Flush(ctx, target)
}
