package collective

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

// The facts on which the two groups of an intercommunicator must agree.
const (
	factKind      = iota
	factRootGroup // the first rank of that
	factRoot
	factOp
	factNumber
	factBytes
	factRootIsThere
	facts
)

// silent is the claim of a rank that does not know a fact. Every other is more.
const silent = -1 << 62

var callNames = map[kind]string{
	broadcast: "MPI_Bcast", gatherAt: "MPI_Gather or MPI_Gatherv", scatterAt: "MPI_Scatter or MPI_Scatterv", reduce: "MPI_Reduce",
	allReduce: "MPI_Allreduce", reduceScatter: "MPI_Reduce_scatter_block", reduceScatterV: "MPI_Reduce_scatter",
}

// agree has both groups compare their calls, which no later step does, and returns the
// root's rank in on.Ranks, which some do not know. If they differ, all get one error.
func (c *collective) agree(ctx context.Context, on *object.Comm) (root int, err error) {
	// The greatest of each claim and of its negative give both ends of its range.
	ends := make([]ranks.Located[int], 2*facts)
	for fact, claim := range c.claims(on) {
		ends[2*fact] = ranks.Located[int]{Value: claim, Index: object.World.Rank}
		ends[2*fact+1] = ends[2*fact]
		if claim != silent {
			ends[2*fact+1].Value = -claim
		}
	}
	if err := collectives.AllReduce(ctx, on.Ranks, ranks.ViewOf(ends), ranks.ViewOf(ends), ranks.MaxLoc); err != nil {
		return 0, err
	}
	for fact := range facts {
		if most, least := ends[2*fact], ends[2*fact+1]; most.Value != silent && most.Value != -least.Value {
			return 0, object.Errorf(abi.ErrNotSame, "on this intercommunicator, rank %d of MPI_COMM_WORLD %s but rank %d %s; "+
				"every rank must make the same collective calls in the same order",
				least.Index, describe(on, fact, -least.Value), most.Index, describe(on, fact, most.Value))
		}
	}
	if c.hasRoot() && ends[2*factRootIsThere].Value == silent {
		return 0, object.Errorf(abi.ErrRoot, "no rank passed MPI_ROOT; on an intercommunicator, the root passes that and the rest of its group MPI_PROC_NULL")
	}
	return ends[2*factRoot].Value, nil
}

func (c *collective) hasRoot() bool {
	return c.kind == broadcast || c.kind == gatherAt || c.kind == scatterAt || c.kind == reduce
}

func (c *collective) claims(on *object.Comm) (claims [facts]int) {
	for fact := range claims {
		claims[fact] = silent
	}
	claims[factKind] = int(c.kind)
	switch ownGroup := on.FirstLocal(); {
	case !c.hasRoot():
	case c.root == abi.ProcNull:
		claims[factRootGroup] = ownGroup
		return claims
	case c.root == abi.Root:
		claims[factRootGroup], claims[factRoot], claims[factRootIsThere] = ownGroup, on.Ranks.Rank(), 1
	default:
		claims[factRootGroup], claims[factRoot] = on.FirstPeer, on.FirstPeer+c.root
	}
	if c.kind != gatherAt && c.kind != scatterAt {
		claims[factBytes] = max(bytesIn(c.dst), bytesIn(c.src))
	}
	switch {
	case c.reduction != nil:
		claims[factOp], claims[factNumber] = int(c.op.Handle), int(c.reduction.Number)
	case c.datatype != nil:
		claims[factOp], claims[factNumber] = 0, -c.datatype.Size
	}
	return claims
}

// describe says what a rank did that made a claim.
func describe(on *object.Comm, fact, claim int) string {
	switch {
	case fact == factKind:
		return "called " + callNames[kind(claim)]
	case fact == factRootGroup && claim == on.FirstPeer:
		return "gave a root that puts it in the remote group"
	case fact == factRootGroup:
		return "gave a root that puts it in this rank's group"
	case fact == factRoot:
		return fmt.Sprintf("took rank %d for the root", on.Ranks.Member(claim).Rank)
	case fact == factOp && claim == 0:
		return "gave an operation from MPI_Op_create"
	case fact == factOp:
		return "gave " + abi.Names[abi.Handle(claim)]
	case fact == factNumber && claim <= 0:
		return fmt.Sprintf("gave a datatype of %d bytes", -claim)
	case fact == factNumber:
		return fmt.Sprintf("gave a datatype like %v", object.Number(claim))
	}
	return fmt.Sprintf("gave %d bytes", claim)
}
