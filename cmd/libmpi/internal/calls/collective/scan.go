package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

func (c *collective) scan(sendbuf abi.Address, recv buffer, op *object.Op) error {
	c.kind = scan
	if c.comm.Local != nil {
		return object.Errorf(abi.ErrComm, "comm is an intercommunicator, whose ranks have no one order; merge its groups first")
	}
	return c.reduceHere(sendbuf, recv, op)
}

func (c *collective) exscan(sendbuf abi.Address, recv buffer, op *object.Op) error {
	if c.comm.Rank == 0 && recv.address == 0 && sendbuf != abi.InPlace { // it gets no result, so it needs no room
		sendbuf, recv.address = abi.InPlace, sendbuf
	}
	err := c.scan(sendbuf, recv, op)
	c.kind = exclusiveScan
	if c.comm.Rank == 0 {
		c.dst = ranks.View{}
	}
	return err
}

func mpiScan(call *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, comm *object.Comm) error {
	c := collective{comm: comm}
	return c.run(call, c.scan(sendbuf, buffer{recvbuf, count, datatype}, op))
}

func mpiIscan(call *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.scan(sendbuf, buffer{recvbuf, count, datatype}, op))
}

func mpiScanInit(_ *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.scan(sendbuf, buffer{recvbuf, count, datatype}, op))
}

func mpiExscan(call *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, comm *object.Comm) error {
	c := collective{comm: comm}
	return c.run(call, c.exscan(sendbuf, buffer{recvbuf, count, datatype}, op))
}

func mpiIexscan(call *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.exscan(sendbuf, buffer{recvbuf, count, datatype}, op))
}

func mpiExscanInit(_ *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.exscan(sendbuf, buffer{recvbuf, count, datatype}, op))
}
