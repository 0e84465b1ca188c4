package collective

import (
	"context"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// hasSeveralSteps reports whether c is on an intercommunicator, and is more than one
// collective of both groups together.
func (c *collective) hasSeveralSteps() bool {
	return c.comm.Local != nil && c.kind != barrier && c.kind != allToAllAt
}

// crossing is such a collective under way. Rank 0 of a group speaks for it.
type crossing struct {
	*collective
	on   *object.Comm
	op   ranks.Op
	tag  ranks.Tag
	root int // in on.Ranks
}

func (c *collective) cross(ctx context.Context, on *object.Comm, op ranks.Op) (err error) {
	x := crossing{collective: c, on: on, op: op, tag: on.NextTag()}
	if x.root, err = c.agree(ctx, on); err != nil {
		return err
	}
	switch c.kind {
	case gatherAt, scatterAt:
		return c.step(ctx, on.Ranks, op, x.root)
	case broadcast:
		err = x.broadcast(ctx)
	case reduce:
		err = x.reduce(ctx)
	default:
		err = x.reduceBothWays(ctx)
	}
	if err != nil { // the others would wait for this rank
		on.Local.Revoke(err)
		on.Private().Revoke(err)
	}
	return err
}

func (x *crossing) broadcast(ctx context.Context) error {
	switch {
	case x.collective.root == abi.ProcNull:
		return nil
	case x.collective.root == abi.Root:
		return ranks.Send(ctx, x.on.Private(), x.on.FirstPeer, x.tag, x.dst)
	case x.on.Rank == 0:
		if _, err := ranks.Recv(ctx, x.on.Private(), x.root, x.tag, x.dst); err != nil {
			return err
		}
	}
	return collectives.Broadcast(ctx, x.on.Local, x.dst, 0)
}

func (x *crossing) reduce(ctx context.Context) error {
	switch x.collective.root {
	case abi.ProcNull:
		return nil
	case abi.Root:
		_, err := ranks.Recv(ctx, x.on.Private(), x.on.FirstPeer, x.tag, x.dst)
		return err
	}
	ours, err := x.reduceGroup(ctx)
	if err != nil || x.on.Rank != 0 {
		return err
	}
	return ranks.Send(ctx, x.on.Private(), x.root, x.tag, ours)
}

// reduceBothWays gives each group the other's result, whole or in blocks.
func (x *crossing) reduceBothWays(ctx context.Context) error {
	ours, err := x.reduceGroup(ctx)
	if err != nil {
		return err
	}
	theirs := x.dst
	if x.kind != allReduce {
		theirs = x.roomAtLeader()
	}
	if x.on.Rank == 0 {
		if _, err := ranks.SendRecv(ctx, x.on.Private(), x.on.FirstPeer, x.tag, ours, x.on.FirstPeer, x.tag, theirs); err != nil {
			return err
		}
	}
	switch x.kind {
	case reduceScatter:
		return collectives.Scatter(ctx, x.on.Local, x.dst, theirs, 0)
	case reduceScatterV:
		return collectives.ScatterV(ctx, x.on.Local, x.dst, theirs, x.space.out.counts, 0)
	default:
		return collectives.Broadcast(ctx, x.on.Local, x.dst, 0)
	}
}

// reduceGroup returns the local group's result, on its rank 0.
func (x *crossing) reduceGroup(ctx context.Context) (ranks.View, error) {
	result := x.roomAtLeader()
	return result, collectives.Reduce(ctx, x.on.Local, result, x.src, x.op, 0)
}

// roomAtLeader returns memory like src on rank 0, and none elsewhere.
func (x *crossing) roomAtLeader() ranks.View {
	if x.on.Rank != 0 {
		return ranks.View{}
	}
	room := ranks.ViewOf(make([]byte, bytesIn(x.src)))
	x.setType(&room)
	return room
}
