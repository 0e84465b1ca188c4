package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func (c *collective) reduce(sendbuf abi.Address, recv buffer, op *object.Op, root int) error {
	c.kind = reduce
	isRoot, isLeaf, err := c.setRoot(root)
	switch {
	case err != nil || !isRoot && !isLeaf:
		return err
	case isRoot && c.comm.Local == nil:
		return c.reduceHere(sendbuf, recv, op)
	}
	if err := c.setOp(op, recv.datatype); err != nil {
		return err
	}
	if isRoot {
		err = c.values(&c.dst, recv, &resultArgs)
	} else {
		err = c.values(&c.src, recv.at(sendbuf), &operandArgs)
	}
	return err
}

func (c *collective) allreduce(sendbuf abi.Address, recv buffer, op *object.Op) error {
	c.kind = allReduce
	return c.reduceHere(sendbuf, recv, op)
}

// reduceHere is for a rank that gets as many values as it gives.
func (c *collective) reduceHere(sendbuf abi.Address, recv buffer, op *object.Op) (err error) {
	if err := c.setOp(op, recv.datatype); err != nil {
		return err
	}
	if err := c.values(&c.dst, recv, &resultArgs); err != nil {
		return err
	}
	switch {
	case sendbuf == abi.InPlace && c.comm.Local == nil:
		c.src = c.dst
	case recv.isAliasedBy(sendbuf) && c.comm.Local == nil:
		return aliased("sendbuf")
	default:
		err = c.values(&c.src, recv.at(sendbuf), &operandArgs)
	}
	return err
}

func mpiReduce(call *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, root int,
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.reduce(sendbuf, buffer{recvbuf, count, datatype}, op, root))
}

func mpiIreduce(call *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, root int,
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.reduce(sendbuf, buffer{recvbuf, count, datatype}, op, root))
}

func mpiReduceInit(_ *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, root int,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.reduce(sendbuf, buffer{recvbuf, count, datatype}, op, root))
}

func mpiAllreduce(call *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, comm *object.Comm) error {
	if done, err := allreduceQuickly(call, sendbuf, buffer{recvbuf, count, datatype}, op, comm); done {
		return err
	}
	c := collective{comm: comm}
	return c.run(call, c.allreduce(sendbuf, buffer{recvbuf, count, datatype}, op))
}

func mpiIallreduce(call *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, comm *object.Comm) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.allreduce(sendbuf, buffer{recvbuf, count, datatype}, op))
}

func mpiAllreduceInit(_ *object.Call, sendbuf, recvbuf abi.Address, count int, datatype *object.Datatype, op *object.Op, comm *object.Comm, _ *object.Info) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.allreduce(sendbuf, buffer{recvbuf, count, datatype}, op))
}
