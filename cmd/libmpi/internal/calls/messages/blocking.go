package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

func mpiSend(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) error {
	var t transfer
	if err := t.outgoing(buf, count, datatype, dest, tag, comm); err != nil {
		return err
	}
	return ranks.Send(call.Context(), comm.Ranks, t.peer, t.tag, t.view)
}

// A ready send gains nothing from knowing that its receive is posted.
func mpiRsend(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) error {
	return mpiSend(call, buf, count, datatype, dest, tag, comm)
}

func mpiSsend(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) error {
	var t transfer
	if err := t.outgoing(buf, count, datatype, dest, tag, comm); err != nil {
		return err
	}
	return ranks.SendSync(call.Context(), comm.Ranks, t.peer, t.tag, t.view)
}

func mpiRecv(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, source, tag int, comm *object.Comm, status *abi.Status) error {
	var t transfer
	if err := t.incoming(buf, count, datatype, source, tag, comm); err != nil {
		return err
	}
	got, err := ranks.Recv(call.Context(), comm.Ranks, t.peer, t.tag, t.view)
	comm.Received(status, got, err)
	return err
}
