package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func (c *collective) gather(send, recv buffer, root int) error {
	c.kind = gather
	if c.comm.Local != nil {
		c.kind = gatherAt
		c.needSpace()
	}
	isRoot, isLeaf, err := c.setRoot(root)
	switch {
	case err != nil:
		return err
	case isRoot:
		return c.gatherHere(send, recv)
	case isLeaf:
		err = send.view(&c.src, &sendArgs, 1)
	}
	return err
}

// gatherHere is for a rank that receives as much from each peer.
func (c *collective) gatherHere(send, recv buffer) error {
	if err := recv.view(&c.dst, &recvArgs, c.comm.Peers); err != nil {
		return err
	}
	each := recv.bytes()
	if c.comm.Local != nil {
		c.needSpace().in.spread(c.comm, each, each)
		return nil
	}
	if send.address == abi.InPlace {
		c.src = c.dst.Slice(c.comm.Rank*each, (c.comm.Rank+1)*each)
		return nil
	}
	if err := send.view(&c.src, &sendArgs, 1); err != nil {
		return err
	}
	return checkOwnBlock(send, recv.block(c.comm.Rank), "sendbuf")
}

func (c *collective) gatherv(send buffer, recv *blocks, root int) error {
	c.kind = gatherAt
	c.needSpace()
	isRoot, isLeaf, err := c.setRoot(root)
	switch {
	case err != nil:
		return err
	case isRoot:
		return c.gathervHere(send, recv)
	case isLeaf:
		err = send.view(&c.src, &sendArgs, 1)
	}
	return err
}

// gathervHere is for a rank that receives a block from each peer.
func (c *collective) gathervHere(send buffer, recv *blocks) (err error) {
	if c.dst, err = c.needSpace().in.place(c.comm, recv, &recvVArgs); err != nil || c.comm.Local != nil {
		return err
	}
	own := recv.block(c.comm.Rank)
	if send.address == abi.InPlace {
		return own.view(&c.src, &recvVArgs, 1)
	}
	if err := send.view(&c.src, &sendArgs, 1); err != nil {
		return err
	}
	if in := &c.space.in; c.kind == gatherAt && len(in.staged) == 0 && send.bytes() < own.bytes() {
		in.counts[c.comm.Rank] = send.bytes()
		return nil
	}
	return checkOwnBlock(send, own, "sendbuf")
}

func mpiGather(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype, root int,
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.gather(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}, root))
}

func mpiIgather(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype, root int,
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.gather(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}, root))
}

func mpiGatherInit(_ *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype, root int,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.gather(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}, root))
}

func mpiGatherv(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcounts, displs abi.Ints, recvtype *object.Datatype, root int,
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.gatherv(buffer{sendbuf, sendcount, sendtype}, &blocks{address: recvbuf, counts: recvcounts, displs: displs, datatype: recvtype}, root))
}

func mpiIgatherv(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcounts, displs abi.Ints, recvtype *object.Datatype, root int,
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.gatherv(buffer{sendbuf, sendcount, sendtype}, &blocks{address: recvbuf, counts: recvcounts, displs: displs, datatype: recvtype}, root))
}

func mpiGathervInit(_ *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcounts, displs abi.Ints, recvtype *object.Datatype, root int,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.gatherv(buffer{sendbuf, sendcount, sendtype}, &blocks{address: recvbuf, counts: recvcounts, displs: displs, datatype: recvtype}, root))
}
