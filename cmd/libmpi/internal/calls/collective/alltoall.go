package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func (c *collective) alltoall(send, recv buffer) error {
	c.kind = allToAll
	if err := recv.view(&c.dst, &recvArgs, c.comm.Peers); err != nil {
		return err
	}
	if send.address == abi.InPlace && c.comm.Local == nil {
		c.src = c.dst
		return nil
	}
	if err := send.view(&c.src, &sendArgs, c.comm.Peers); err != nil {
		return err
	}
	if c.comm.Local == nil {
		return checkOwnBlock(send, recv, "sendbuf")
	}
	c.kind = allToAllAt
	c.needSpace().in.spread(c.comm, recv.bytes(), recv.bytes())
	c.space.out.spread(c.comm, send.bytes(), send.bytes())
	return nil
}

// alltoallv serves the w form too.
func (c *collective) alltoallv(send, recv *blocks) (err error) {
	c.kind = allToAllAt
	s, isIntra := c.needSpace(), c.comm.Local == nil
	if c.dst, err = s.in.place(c.comm, recv, &recvAllArgs); err != nil {
		return err
	}
	if send.address == abi.InPlace && isIntra {
		c.src, err = s.out.stage(c.comm, recv, &recvAllArgs)
		return err
	}
	if c.src, err = s.out.place(c.comm, send, &sendAllArgs); err != nil || !isIntra {
		return err
	}
	if send.address == recv.address && send.counts == recv.counts && send.displs == recv.displs && c.src.Len() > 0 &&
		send.datatype == recv.datatype && send.types == recv.types {
		return aliased("sendbuf")
	}
	return checkOwnSize(s.out.counts[c.comm.Rank], s.in.counts[c.comm.Rank])
}

func mpiAlltoall(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype,
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.alltoall(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}))
}

func mpiIalltoall(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype,
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.alltoall(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}))
}

func mpiAlltoallInit(_ *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, recvbuf abi.Address, recvcount int, recvtype *object.Datatype,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.alltoall(buffer{sendbuf, sendcount, sendtype}, buffer{recvbuf, recvcount, recvtype}))
}

func mpiAlltoallv(call *object.Call, sendbuf abi.Address, sendcounts, sdispls abi.Ints, sendtype *object.Datatype,
	recvbuf abi.Address, recvcounts, rdispls abi.Ints, recvtype *object.Datatype,
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.alltoallv(
		&blocks{address: sendbuf, counts: sendcounts, displs: sdispls, datatype: sendtype},
		&blocks{address: recvbuf, counts: recvcounts, displs: rdispls, datatype: recvtype}))
}

func mpiIalltoallv(call *object.Call, sendbuf abi.Address, sendcounts, sdispls abi.Ints, sendtype *object.Datatype,
	recvbuf abi.Address, recvcounts, rdispls abi.Ints, recvtype *object.Datatype,
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.alltoallv(
		&blocks{address: sendbuf, counts: sendcounts, displs: sdispls, datatype: sendtype},
		&blocks{address: recvbuf, counts: recvcounts, displs: rdispls, datatype: recvtype}))
}

func mpiAlltoallvInit(_ *object.Call, sendbuf abi.Address, sendcounts, sdispls abi.Ints, sendtype *object.Datatype,
	recvbuf abi.Address, recvcounts, rdispls abi.Ints, recvtype *object.Datatype,
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.alltoallv(
		&blocks{address: sendbuf, counts: sendcounts, displs: sdispls, datatype: sendtype},
		&blocks{address: recvbuf, counts: recvcounts, displs: rdispls, datatype: recvtype}))
}

func mpiAlltoallw(call *object.Call, sendbuf abi.Address, sendcounts, sdispls abi.Ints, sendtypes abi.Array[abi.Handle],
	recvbuf abi.Address, recvcounts, rdispls abi.Ints, recvtypes abi.Array[abi.Handle],
	comm *object.Comm,
) error {
	c := collective{comm: comm}
	return c.run(call, c.alltoallv(
		&blocks{address: sendbuf, counts: sendcounts, displs: sdispls, types: sendtypes, mixed: true},
		&blocks{address: recvbuf, counts: recvcounts, displs: rdispls, types: recvtypes, mixed: true}))
}

func mpiIalltoallw(call *object.Call, sendbuf abi.Address, sendcounts, sdispls abi.Ints, sendtypes abi.Array[abi.Handle],
	recvbuf abi.Address, recvcounts, rdispls abi.Ints, recvtypes abi.Array[abi.Handle],
	comm *object.Comm,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.start(call, c.alltoallv(
		&blocks{address: sendbuf, counts: sendcounts, displs: sdispls, types: sendtypes, mixed: true},
		&blocks{address: recvbuf, counts: recvcounts, displs: rdispls, types: recvtypes, mixed: true}))
}

func mpiAlltoallwInit(_ *object.Call, sendbuf abi.Address, sendcounts, sdispls abi.Ints, sendtypes abi.Array[abi.Handle],
	recvbuf abi.Address, recvcounts, rdispls abi.Ints, recvtypes abi.Array[abi.Handle],
	comm *object.Comm, _ *object.Info,
) (*object.Request, error) {
	c := collective{comm: comm}
	return c.persist(c.alltoallv(
		&blocks{address: sendbuf, counts: sendcounts, displs: sdispls, types: sendtypes, mixed: true},
		&blocks{address: recvbuf, counts: recvcounts, displs: rdispls, types: recvtypes, mixed: true}))
}
