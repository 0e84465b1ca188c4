package bench

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

const bigAllReduceBytes = 64 << 20

// pingPongs reports half of a round trip between ranks 0 and 1.
func (b *commBench) pingPongs(ctx context.Context) error {
	if b.comm.Size() == 1 {
		return nil
	}
	for _, bytes := range []int{8, 16 << 10, 4 << 20} {
		src, dst := b.src[:bytes], b.dst[:bytes]
		if err := b.measure(ctx, "pingpong", bytes, 0.5, func() error { return pingPong(ctx, b.comm, dst, src) }); err != nil {
			return err
		}
	}
	return nil
}

func pingPong[B ranks.Buffer](ctx context.Context, c *ranks.Comm, dst, src B) (err error) {
	switch c.Rank() {
	case 0:
		if err = ranks.Send(ctx, c, 1, 0, src); err == nil {
			_, err = ranks.Recv(ctx, c, 1, 0, dst)
		}
	case 1:
		if _, err = ranks.Recv(ctx, c, 0, 0, dst); err == nil {
			err = ranks.Send(ctx, c, 0, 0, src)
		}
	}
	return err
}

func (b *commBench) allReduces(ctx context.Context) error {
	for _, bytes := range []int{8, 16 << 10, 1 << 20} {
		if err := b.allReduce(ctx, bytes); err != nil {
			return err
		}
	}
	return nil
}

func (b *commBench) bigAllReduce(ctx context.Context) error {
	return b.allReduce(ctx, bigAllReduceBytes)
}

func (b *commBench) allReduce(ctx context.Context, bytes int) error {
	src, dst := elem.Slice[float32](b.src[:bytes]), elem.Slice[float32](b.dst[:bytes])
	err := b.measure(ctx, "allreduce", bytes, 1, func() error { return collectives.AllReduce(ctx, b.comm, dst, src, ranks.Sum) })
	if err != nil {
		return err
	}
	for i, sum := range dst {
		if sum != float32(b.comm.Size()) {
			return fmt.Errorf("element %d of an allreduce of ones is %v on %d ranks; report this as a bug", i, sum, b.comm.Size())
		}
	}
	return nil
}

// allToAlls reports the bytes that go to each rank.
func (b *commBench) allToAlls(ctx context.Context) error {
	for _, bytes := range []int{1 << 10, 1 << 20} {
		src, dst := b.src[:bytes*b.comm.Size()], b.dst[:bytes*b.comm.Size()]
		if err := b.measure(ctx, "alltoall", bytes, 1, func() error { return collectives.AllToAll(ctx, b.comm, dst, src) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *commBench) barrier(ctx context.Context) error {
	return b.measure(ctx, "barrier", 0, 1, func() error { return collectives.Barrier(ctx, b.comm) })
}

// otherCollectives reports the bytes of the longer buffer.
func (b *commBench) otherCollectives(ctx context.Context) error {
	for _, bytes := range []int{16 << 10, 1 << 20} {
		src, dst := elem.Slice[float32](b.src[:bytes]), elem.Slice[float32](b.dst[:bytes])
		c, one := b.comm, len(src)/b.comm.Size()
		all := one * c.Size()
		for _, timed := range []struct {
			name string
			op   func() error
		}{
			{"broadcast", func() error { return collectives.Broadcast(ctx, c, dst, 0) }},
			{"reduce", func() error { return collectives.Reduce(ctx, c, dst, src, ranks.Sum, 0) }},
			{"reducescatter", func() error { return collectives.ReduceScatter(ctx, c, dst[:one], src[:all], ranks.Sum) }},
			{"scan", func() error { return collectives.Scan(ctx, c, dst, src, ranks.Sum) }},
			{"gather", func() error { return collectives.Gather(ctx, c, dst[:all], src[:one], 0) }},
			{"scatter", func() error { return collectives.Scatter(ctx, c, dst[:one], src[:all], 0) }},
			{"allgather", func() error { return collectives.AllGather(ctx, c, dst[:all], src[:one]) }},
		} {
			if err := b.measure(ctx, timed.name, bytes, 1, timed.op); err != nil {
				return err
			}
		}
	}
	return nil
}
