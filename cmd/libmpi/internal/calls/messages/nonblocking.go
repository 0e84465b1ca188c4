package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func (t *transfer) startSend() *object.Request {
	if t.trySend() {
		return object.Sent
	}
	r, part := object.NewSend(t.comm)
	part.StartSend(t.comm.Ranks, t.peer, t.tag, t.view)
	return r
}

func (t *transfer) startSendSync() *object.Request {
	r, part := object.NewSend(t.comm)
	part.StartSendSync(t.comm.Ranks, t.peer, t.tag, t.view)
	return r
}

func (t *transfer) startReceive() *object.Request {
	r, part := object.NewReceive(t.comm)
	part.StartRecv(t.comm.Ranks, t.peer, t.tag, t.view)
	return r
}

func mpiIsend(_ *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) (*object.Request, error) {
	var t transfer
	if err := t.outgoing(buf, count, datatype, dest, tag, comm); err != nil {
		return nil, err
	}
	return t.startSend(), nil
}

func mpiIrsend(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) (*object.Request, error) {
	return mpiIsend(call, buf, count, datatype, dest, tag, comm)
}

func mpiIssend(_ *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) (*object.Request, error) {
	var t transfer
	if err := t.outgoing(buf, count, datatype, dest, tag, comm); err != nil {
		return nil, err
	}
	return t.startSendSync(), nil
}

func mpiIrecv(_ *object.Call, buf abi.Address, count int, datatype *object.Datatype, source, tag int, comm *object.Comm) (*object.Request, error) {
	var t transfer
	if err := t.incoming(buf, count, datatype, source, tag, comm); err != nil {
		return nil, err
	}
	return t.startReceive(), nil
}
