package messages

import (
	"errors"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// exchange is a send and a receive that go on at once.
type exchange struct{ out, in transfer }

func (x *exchange) describe(sendbuf abi.Address, sendcount int, sendtype *object.Datatype, dest, sendtag int,
	recvbuf abi.Address, recvcount int, recvtype *object.Datatype, source, recvtag int, comm *object.Comm,
) error {
	if err := x.out.outgoing(sendbuf, sendcount, sendtype, dest, sendtag, comm); err != nil {
		return err
	}
	return x.in.incoming(recvbuf, recvcount, recvtype, source, recvtag, comm)
}

// separate lets the receive overwrite what is to be sent.
func (x *exchange) separate(call *object.Call) error {
	if x.in.peer == ranks.Nobody {
		return nil
	}
	if x.out.trySend() {
		x.out.peer = ranks.Nobody
	}
	return x.out.sendFromCopy(call)
}

func (x *exchange) run(call *object.Call, status *abi.Status) error {
	comm := x.in.comm
	got, err := ranks.SendRecv(call.Context(), comm.Ranks, x.out.peer, x.out.tag, x.out.view, x.in.peer, x.in.tag, x.in.view)
	comm.Received(status, got, err)
	return err
}

func (x *exchange) start() *object.Request {
	comm := x.in.comm
	r, part := object.NewReceive(comm, ranks.StartSend(comm.Ranks, x.out.peer, x.out.tag, x.out.view))
	part.StartRecv(comm.Ranks, x.in.peer, x.in.tag, x.in.view)
	return r
}

func mpiSendrecv(call *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, dest, sendtag int,
	recvbuf abi.Address, recvcount int, recvtype *object.Datatype, source, recvtag int, comm *object.Comm, status *abi.Status,
) error {
	var x exchange
	if err := x.describe(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source, recvtag, comm); err != nil {
		return err
	}
	if err := x.run(call, status); err == nil || !errors.Is(err, ranks.ErrOverlap) {
		return err
	}
	// The standard forbids that, but MPICH does not check, and so programs do it.
	if err := x.separate(call); err != nil {
		return err
	}
	return x.run(call, status)
}

func mpiSendrecvReplace(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, sendtag, source, recvtag int,
	comm *object.Comm, status *abi.Status,
) error {
	var x exchange
	if err := x.describe(buf, count, datatype, dest, sendtag, buf, count, datatype, source, recvtag, comm); err != nil {
		return err
	}
	if err := x.separate(call); err != nil {
		return err
	}
	return x.run(call, status)
}

func mpiIsendrecv(_ *object.Call, sendbuf abi.Address, sendcount int, sendtype *object.Datatype, dest, sendtag int,
	recvbuf abi.Address, recvcount int, recvtype *object.Datatype, source, recvtag int, comm *object.Comm,
) (*object.Request, error) {
	var x exchange
	if err := x.describe(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source, recvtag, comm); err != nil {
		return nil, err
	}
	return x.start(), nil
}

func mpiIsendrecvReplace(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, sendtag, source, recvtag int,
	comm *object.Comm,
) (*object.Request, error) {
	var x exchange
	if err := x.describe(buf, count, datatype, dest, sendtag, buf, count, datatype, source, recvtag, comm); err != nil {
		return nil, err
	}
	if err := x.separate(call); err != nil {
		return nil, err
	}
	return x.start(), nil
}
