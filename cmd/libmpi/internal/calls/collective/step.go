package collective

import (
	"context"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// kind names a function of package collectives.
type kind int

const (
	barrier kind = iota
	broadcast
	gather
	gatherAt
	scatter
	scatterAt
	allGather
	allGatherAt
	allToAll
	allToAllAt
	reduce
	allReduce
	reduceScatter
	reduceScatterV
	scan
	exclusiveScan
)

// step calls the function of c's kind.
func (c *collective) step(ctx context.Context, on *ranks.Comm, op ranks.Op, root int) error {
	switch s := c.space; c.kind {
	case broadcast:
		return collectives.Broadcast(ctx, on, c.dst, root)
	case gather:
		return collectives.Gather(ctx, on, c.dst, c.src, root)
	case gatherAt:
		if len(s.in.staged) > 0 { // whole blocks are copied on
			return collectives.GatherAt(ctx, on, c.dst, c.src, s.in.counts, s.in.offsets, root)
		}
		return collectives.GatherUpTo(ctx, on, c.dst, c.src, s.in.counts, s.in.offsets, root)
	case scatter:
		return collectives.Scatter(ctx, on, c.dst, c.src, root)
	case scatterAt:
		return collectives.ScatterUpTo(ctx, on, c.dst, c.src, s.out.counts, s.out.offsets, root)
	case allGather:
		return collectives.AllGather(ctx, on, c.dst, c.src)
	case allGatherAt:
		return collectives.AllGatherAt(ctx, on, c.dst, c.src, s.in.counts, s.in.offsets)
	case allToAll:
		return collectives.AllToAll(ctx, on, c.dst, c.src)
	case allToAllAt:
		return collectives.AllToAllAt(ctx, on, c.dst, c.src, s.in.counts, s.in.offsets, s.out.counts, s.out.offsets)
	case reduce:
		return collectives.Reduce(ctx, on, c.dst, c.src, op, root)
	case allReduce:
		return collectives.AllReduce(ctx, on, c.dst, c.src, op)
	case reduceScatter:
		return collectives.ReduceScatter(ctx, on, c.dst, c.src, op)
	case reduceScatterV:
		return collectives.ReduceScatterV(ctx, on, c.dst, c.src, s.out.counts, op)
	case scan:
		return collectives.Scan(ctx, on, c.dst, c.src, op)
	case exclusiveScan:
		return collectives.ExclusiveScan(ctx, on, c.dst, c.src, op)
	default:
		return collectives.Barrier(ctx, on)
	}
}

// startStep calls its Start form.
func (c *collective) startStep(on *ranks.Comm, op ranks.Op) *ranks.Request {
	switch s := c.space; c.kind {
	case broadcast:
		return collectives.StartBroadcast(on, c.dst, c.root)
	case gather:
		return collectives.StartGather(on, c.dst, c.src, c.root)
	case gatherAt:
		if len(s.in.staged) > 0 {
			return collectives.StartGatherAt(on, c.dst, c.src, s.in.counts, s.in.offsets, c.root)
		}
		return collectives.StartGatherUpTo(on, c.dst, c.src, s.in.counts, s.in.offsets, c.root)
	case scatter:
		return collectives.StartScatter(on, c.dst, c.src, c.root)
	case scatterAt:
		return collectives.StartScatterUpTo(on, c.dst, c.src, s.out.counts, s.out.offsets, c.root)
	case allGather:
		return collectives.StartAllGather(on, c.dst, c.src)
	case allGatherAt:
		return collectives.StartAllGatherAt(on, c.dst, c.src, s.in.counts, s.in.offsets)
	case allToAll:
		return collectives.StartAllToAll(on, c.dst, c.src)
	case allToAllAt:
		return collectives.StartAllToAllAt(on, c.dst, c.src, s.in.counts, s.in.offsets, s.out.counts, s.out.offsets)
	case reduce:
		return collectives.StartReduce(on, c.dst, c.src, op, c.root)
	case allReduce:
		return collectives.StartAllReduce(on, c.dst, c.src, op)
	case reduceScatter:
		return collectives.StartReduceScatter(on, c.dst, c.src, op)
	case reduceScatterV:
		return collectives.StartReduceScatterV(on, c.dst, c.src, s.out.counts, op)
	case scan:
		return collectives.StartScan(on, c.dst, c.src, op)
	case exclusiveScan:
		return collectives.StartExclusiveScan(on, c.dst, c.src, op)
	default:
		return collectives.StartBarrier(on)
	}
}
