package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func (c *collective) reduceScatterBlock(sendbuf abi.Address, recv buffer, op *object.Op) error {
	c.kind = reduceScatter
	if err := checkCount("recvcount", recv.count); err != nil {
		return err
	}
	return c.reduceAndScatter(sendbuf, recv.count*c.comm.Size, recv, op)
}

func (c *collective) reduceScatter(sendbuf, recvbuf abi.Address, recvcounts abi.Ints, datatype *object.Datatype, op *object.Op) error {
	c.kind = reduceScatterV
	if err := checkCounts("recvcounts", recvcounts, c.comm.Size); err != nil {
		return err
	}
	out, total := &c.needSpace().out, 0
	out.counts = recvcounts.Append(out.counts[:0], c.comm.Size)
	for _, count := range out.counts {
		total += count
	}
	if err := c.reduceAndScatter(sendbuf, total, buffer{recvbuf, out.counts[c.comm.Rank], datatype}, op); err != nil {
		return err
	}
	valuesInElement := c.src.Len() / max(total, 1)
	for rank := range out.counts {
		out.counts[rank] *= valuesInElement
	}
	return nil
}

func (c *collective) reduceAndScatter(sendbuf abi.Address, total int, recv buffer, op *object.Op) error {
	if err := c.setOp(op, recv.datatype); err != nil {
		return err
	}
	if err := c.values(&c.dst, recv, &resultArgs); err != nil {
		return err
	}
	send := buffer{sendbuf, total, recv.datatype}
	switch {
	case c.comm.Local != nil:
	case sendbuf == abi.InPlace:
		send.address = recv.address
		if c.comm.Rank > 0 { // or else its own block of the operands would be overwritten too
			c.needSpace().in.divert(&c.dst)
			c.setType(&c.dst)
		}
	case recv.isAliasedBy(sendbuf):
		return aliased("sendbuf")
	}
	return c.values(&c.src, send, &operandArgs)
}

func mpiReduceScatterBlock(call *object.Call, sendbuf, recvbuf abi.Address, recvcount int, datatype *object.Datatype, op *object.Op, comm *object.Comm) error {
	c := collective{comm: comm}
	return c.run(call, c.reduceScatterBlock(sendbuf, buffer{recvbuf, recvcount, datatype}, op))
}

func mpiIreduceScatterBlock(call *object.Call, sendbuf, recvbuf abi.Address, recvcount int, datatype *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.reduceScatterBlock(sendbuf, buffer{recvbuf, recvcount, datatype}, op))
}

func mpiReduceScatterBlockInit(_ *object.Call, sendbuf, recvbuf abi.Address, recvcount int, datatype *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.reduceScatterBlock(sendbuf, buffer{recvbuf, recvcount, datatype}, op))
}

func mpiReduceScatter(call *object.Call, sendbuf, recvbuf abi.Address, recvcounts abi.Ints, datatype *object.Datatype, op *object.Op, comm *object.Comm) error {
	c := collective{comm: comm}
	return c.run(call, c.reduceScatter(sendbuf, recvbuf, recvcounts, datatype, op))
}

func mpiIreduceScatter(call *object.Call, sendbuf, recvbuf abi.Address, recvcounts abi.Ints, datatype *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.reduceScatter(sendbuf, recvbuf, recvcounts, datatype, op))
}

func mpiReduceScatterInit(_ *object.Call, sendbuf, recvbuf abi.Address, recvcounts abi.Ints, datatype *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.reduceScatter(sendbuf, recvbuf, recvcounts, datatype, op))
}
