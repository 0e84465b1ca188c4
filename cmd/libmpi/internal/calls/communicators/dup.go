package communicators

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiCommDup(call *object.Call, comm *object.Comm) (*object.Comm, error) {
	return mpiCommDupWithInfo(call, comm, nil)
}

func mpiCommDupWithInfo(call *object.Call, comm *object.Comm, info *object.Info) (*object.Comm, error) {
	all, err := comm.Ranks.Dup(call.Context())
	if err != nil {
		return nil, err
	}
	dup := comm.Derive(all)
	dup.Topology = comm.Topology
	setHints(dup, info)
	return dup, comm.Attributes.CopyTo(comm.Handle, &dup.Attributes, dup.Handle)
}

func mpiCommFree(_ *object.Call, comm *object.Comm) (*object.Comm, error) {
	if object.Predefined(comm.Handle) {
		return nil, object.Errorf(abi.ErrComm, "comm is predefined, and cannot be freed")
	}
	if err := comm.Attributes.DeleteAll(comm.Handle); err != nil {
		return nil, err
	}
	if !comm.Free() {
		return nil, object.Comms.Invalid("comm", comm.Handle)
	}
	return nil, nil
}
