//go:build !static

package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/window"
)

// gpuCase is a case of the host's benchmark, between buffers on GPUs.
type gpuCase struct {
	group, name string
	bytes       []int
	scale       float64
	op          func(n int) error // of so many float32s
}

// onGPUs runs the chosen groups that have cases for a GPU.
func (b *commBench) onGPUs(ctx context.Context, chosen []string, log io.Writer) (err error) {
	c := b.comm
	d, err := cuda.ForRank(ctx, c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	var src, dst, part ranks.View
	length := len(b.src) / 4
	for v, n := range map[*ranks.View]int{&src: length, &dst: length, &part: benchWindowBytes / 4} {
		if *v, err = cuda.Alloc[float32](d, n); err != nil {
			return err
		}
	}
	values := slices.Repeat([]float32{1}, length)
	if err := cuda.Copy(ctx, src, values); err != nil {
		return err
	}
	w, err := window.Over[float32](ctx, c, part)
	if err != nil {
		return err
	}
	for _, timed := range gpuCases(ctx, c, w, dst, src) {
		needsPeer := timed.group == "p2p" || timed.group == "rma"
		if !slices.Contains(chosen, timed.group) || needsPeer && c.Size() == 1 {
			continue
		}
		if err := b.measureOnGPUs(ctx, timed, dst, values); err != nil {
			c.Revoke(err)
			_ = w.Close(ctx) // it would only repeat err
			return err
		}
	}
	if c.Rank() == 0 {
		direct, staged := elem.SpanOf(dst).GPU.Received()
		fmt.Fprintf(log, "rank 0's %v took %d MiB by IPC, and %d MiB staged\n", d.Info(), direct>>20, staged>>20)
	}
	return w.Close(ctx)
}

// measureOnGPUs checks the result of an allreduce, which it copies from dst to scratch.
func (b *commBench) measureOnGPUs(ctx context.Context, timed gpuCase, dst ranks.View, scratch []float32) error {
	for _, bytes := range timed.bytes {
		if err := b.measure(ctx, timed.name, bytes, timed.scale, func() error { return timed.op(bytes / 4) }); err != nil {
			return err
		}
		if timed.name != "allreduce" {
			continue
		}
		sums := scratch[:bytes/4]
		if err := cuda.Copy(ctx, sums, dst.Slice(0, len(sums))); err != nil {
			return err
		}
		if slices.Min(sums) != float32(b.comm.Size()) || slices.Max(sums) != sums[0] {
			return errors.New("an allreduce of ones on the GPU gave a wrong sum; report this as a bug")
		}
	}
	return nil
}

func gpuCases(ctx context.Context, c *ranks.Comm, w *window.Window[float32], dst, src ranks.View) []gpuCase {
	allReduce := func(n int) error { return collectives.AllReduce(ctx, c, dst.Slice(0, n), src.Slice(0, n), ranks.Sum) }
	byRankZero := func(op func(n int) error) func(int) error {
		if c.Rank() != 0 {
			return func(int) error { return nil }
		}
		return op
	}
	return []gpuCase{
		{"p2p", "pingpong", []int{8, 16 << 10, 4 << 20}, 0.5, func(n int) error { return pingPong(ctx, c, dst.Slice(0, n), src.Slice(0, n)) }},
		{"allreduce", "allreduce", []int{8, 16 << 10, 1 << 20}, 1, allReduce},
		{"big", "allreduce", []int{bigAllReduceBytes}, 1, allReduce},
		{"alltoall", "alltoall", []int{1 << 10, 1 << 20}, 1, func(n int) error {
			return collectives.AllToAll(ctx, c, dst.Slice(0, n*c.Size()), src.Slice(0, n*c.Size()))
		}},
		{"rma", "put", []int{8, benchWindowBytes}, 1, byRankZero(func(n int) error {
			return errors.Join(window.Put(ctx, w, 1, 0, src.Slice(0, n)), w.Flush(ctx, 1))
		})},
		{"rma", "get", []int{8, benchWindowBytes}, 1, byRankZero(func(n int) error { return window.Get(ctx, w, 1, 0, dst.Slice(0, n)) })},
	}
}
