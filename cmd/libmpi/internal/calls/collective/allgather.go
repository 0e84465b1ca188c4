package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func (c *collective) allgather(send, recv buffer) error {
	c.kind = allGather
	if err := c.gatherHere(send, recv); err != nil {
		return err
	}
	return c.sendAcross(send)
}

func (c *collective) allgatherv(send buffer, recv *blocks) error {
	c.kind = allGatherAt
	if err := c.gathervHere(send, recv); err != nil {
		return err
	}
	return c.sendAcross(send)
}

// sendAcross has one block go to every rank of the remote group, if there is one.
func (c *collective) sendAcross(send buffer) error {
	if c.comm.Local == nil {
		return nil
	}
	c.kind = allToAllAt
	if err := send.view(&c.src, &sendArgs, 1); err != nil {
		return err
	}
	c.space.out.spread(c.comm, send.bytes(), 0)
	return nil
}

func mpiAllgather(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype,
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.allgather(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}))
}

func mpiIallgather(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype,
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.allgather(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}))
}

func mpiAllgatherInit(_ *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.allgather(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}))
}

func mpiAllgatherv(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcounts, displs abi.Ints, recvtype *object.Datatype,
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.allgatherv(buffer{sendbuf, sendcount, sendtype}, &blocks{address: recvbuf, counts: recvcounts, displs: displs, datatype: recvtype}))
}

func mpiIallgatherv(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcounts, displs abi.Ints, recvtype *object.Datatype,
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.allgatherv(buffer{sendbuf, sendcount, sendtype}, &blocks{address: recvbuf, counts: recvcounts, displs: displs, datatype: recvtype}))
}

func mpiAllgathervInit(_ *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcounts, displs abi.Ints, recvtype *object.Datatype,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.allgatherv(buffer{sendbuf, sendcount, sendtype}, &blocks{address: recvbuf, counts: recvcounts, displs: displs, datatype: recvtype}))
}
