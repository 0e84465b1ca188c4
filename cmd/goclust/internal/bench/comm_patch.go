package bench

import (
	"context"
	"errors"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

// The matrix of float64 that the origin and the target each hold. Its rows are not
// a power of two apart, or a column would fit in few sets of a cache.
const patchRows, patchStride = 1024, 264

// patches times rank 0's calls on the left columns of rank 1's matrix, each with its Flush.
func (b *commBench) patches(ctx context.Context) error {
	return withWindow(ctx, b, patchRows*patchStride, func(w *window.Window[float64]) error { return b.patchCases(ctx, w, "") })
}

// patchesOverSlices is patches in the program's own memory.
func (b *commBench) patchesOverSlices(ctx context.Context) error {
	if b.comm.Size() == 1 {
		return nil
	}
	w, err := window.OverSlice(ctx, b.comm, make([]float64, patchRows*patchStride))
	if err != nil {
		return err
	}
	if err = b.patchCases(ctx, w, "own"); err != nil {
		b.comm.Revoke(err)
	}
	return errors.Join(err, w.Close(ctx))
}

func (b *commBench) patchCases(ctx context.Context, w *window.Window[float64], prefix string) error {
	src, dst := elem.Slice[float64](b.src), elem.Slice[float64](b.dst)
	for _, columns := range []int{1, 16, 128} {
		place := w.Part(1).Strided(patchRows, columns, patchStride)
		from := ranks.ViewOf(src).Strided(patchRows, columns, patchStride)
		to := ranks.ViewOf(dst).Strided(patchRows, columns, patchStride)
		byRows := func(call func(context.Context, *window.Window[float64], int, int, []float64) error, buf []float64) (err error) {
			for at := 0; at < patchRows*patchStride && err == nil; at += patchStride {
				err = call(ctx, w, 1, at, buf[at:][:columns])
			}
			return err
		}
		for _, c := range []struct {
			name string
			call func() error
		}{
			{"putpatch", func() error { return window.PutTo(ctx, place, from) }},
			{"getpatch", func() error { return window.GetFrom(ctx, place, to) }},
			{"addpatch", func() error { return window.AccumulateTo(ctx, place, from, ranks.Sum) }},
			{"putrows", func() error { return byRows(window.Put, src) }},
			{"getrows", func() error { return byRows(window.StartGet, dst) }},
		} {
			err := b.measureOrigin(ctx, prefix+c.name, 8*patchRows*columns, func() error {
				if err := c.call(); err != nil {
					return err
				}
				return w.Flush(ctx, 1)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
