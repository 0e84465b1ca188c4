package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func (c *collective) scatter(send, recv buffer, root int) error {
	c.kind = scatter
	if c.comm.Local != nil {
		c.kind = scatterAt
		c.needSpace()
	}
	isRoot, isLeaf, err := c.setRoot(root)
	switch {
	case err != nil:
		return err
	case isRoot:
		return c.scatterFromHere(send, recv)
	case isLeaf:
		err = recv.view(&c.dst, &recvArgs, 1)
	}
	return err
}

func (c *collective) scatterFromHere(send, recv buffer) error {
	if err := send.view(&c.src, &sendArgs, c.comm.Peers); err != nil {
		return err
	}
	switch each := send.bytes(); {
	case c.comm.Local != nil:
		c.space.out.spread(c.comm, each, each)
	case recv.address != abi.InPlace:
		if err := recv.view(&c.dst, &recvArgs, 1); err != nil {
			return err
		}
		return checkOwnBlock(send.block(c.comm.Rank), recv, "recvbuf")
	case each == 0 || send.datatype.Dense():
		c.dst = c.src.Slice(c.comm.Rank*each, (c.comm.Rank+1)*each)
	default: // the root's block would be unpacked into sendbuf, which must not be written
		c.dst = c.needSpace().in.scratch(each)
	}
	return nil
}

func (c *collective) scatterv(send *blocks, recv buffer, root int) error {
	c.kind = scatterAt
	c.needSpace()
	isRoot, isLeaf, err := c.setRoot(root)
	switch {
	case err != nil:
		return err
	case isRoot:
		return c.scattervFromHere(send, recv)
	case isLeaf:
		err = recv.view(&c.dst, &recvArgs, 1)
	}
	return err
}

func (c *collective) scattervFromHere(send *blocks, recv buffer) (err error) {
	out, rank := &c.space.out, c.comm.Rank
	if c.src, err = out.place(c.comm, send, &sendVArgs); err != nil || c.comm.Local != nil {
		return err
	}
	if recv.address == abi.InPlace {
		c.dst = c.src.Slice(out.offsets[rank], out.offsets[rank]+out.counts[rank])
		return nil
	}
	if err := recv.view(&c.dst, &recvArgs, 1); err != nil {
		return err
	}
	if out.counts[rank] < recv.bytes() {
		c.dst = c.dst.Slice(0, out.counts[rank])
		return nil
	}
	return checkOwnBlock(send.block(rank), recv, "recvbuf")
}

func mpiScatter(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype, root int,
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.scatter(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}, root))
}

func mpiIscatter(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype, root int,
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.scatter(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}, root))
}

func mpiScatterInit(_ *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype, root int,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.scatter(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}, root))
}

func mpiScatterv(call *object.Call, sendbuf abi.Address, sendcounts, displs abi.Ints, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype, root int,
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.scatterv(&blocks{address: sendbuf, counts: sendcounts, displs: displs, datatype: sendtype}, buffer{recvbuf, recvcount, recvtype}, root))
}

func mpiIscatterv(call *object.Call, sendbuf abi.Address, sendcounts, displs abi.Ints, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype, root int,
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.scatterv(&blocks{address: sendbuf, counts: sendcounts, displs: displs, datatype: sendtype}, buffer{recvbuf, recvcount, recvtype}, root))
}

func mpiScattervInit(_ *object.Call, sendbuf abi.Address, sendcounts, displs abi.Ints, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype, root int,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.scatterv(&blocks{address: sendbuf, counts: sendcounts, displs: displs, datatype: sendtype}, buffer{recvbuf, recvcount, recvtype}, root))
}
