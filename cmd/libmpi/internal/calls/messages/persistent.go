package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// persist returns a persistent request for t, unless its arguments gave err.
func (t *transfer) persist(err error, start func(*transfer) *object.Request) (*object.Request, error) {
	if err != nil {
		return nil, err
	}
	return object.NewPersistent(t.comm, func(*object.Call) (*object.Request, error) { return start(t), nil }), nil
}

func mpiSendInit(_ *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) (*object.Request, error) {
	t := new(transfer)
	return t.persist(t.outgoing(buf, count, datatype, dest, tag, comm), (*transfer).startSend)
}

func mpiRsendInit(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) (*object.Request, error) {
	return mpiSendInit(call, buf, count, datatype, dest, tag, comm)
}

func mpiSsendInit(_ *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) (*object.Request, error) {
	t := new(transfer)
	return t.persist(t.outgoing(buf, count, datatype, dest, tag, comm), (*transfer).startSendSync)
}

func mpiRecvInit(_ *object.Call, buf abi.Address, count int, datatype *object.Datatype, source, tag int, comm *object.Comm) (*object.Request, error) {
	t := new(transfer)
	return t.persist(t.incoming(buf, count, datatype, source, tag, comm), (*transfer).startReceive)
}

func mpiStart(call *object.Call, request *abi.Handle) error {
	r, err := required(*request)
	if err != nil {
		return err
	}
	return r.Start(call)
}

func mpiStartall(call *object.Call, count int, requests abi.Array[abi.Handle]) error {
	handles, err := checked(count, requests)
	for i := 0; i < len(handles) && err == nil; i++ {
		err = mpiStart(call, &handles[i])
	}
	return err
}
