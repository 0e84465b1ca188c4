package communicators

import (
	"context"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiCommDup(call *object.Call, comm *object.Comm) (*object.Comm, error) {
	return mpiCommDupWithInfo(call, comm, nil)
}

func mpiCommDupWithInfo(call *object.Call, comm *object.Comm, info *object.Info) (*object.Comm, error) {
	dup, err := duplicate(call.Context(), comm)
	if err != nil {
		return nil, err
	}
	if err := inherit(dup, comm, info); err != nil {
		discard(dup)
		return nil, err
	}
	return dup, nil
}

// duplicate returns a communicator with the groups of comm.
func duplicate(ctx context.Context, comm *object.Comm) (*object.Comm, error) {
	all, err := comm.Ranks.Dup(ctx)
	if err != nil {
		return nil, err
	}
	return deriveLike(ctx, comm, all)
}

func inherit(dup, from *object.Comm, info *object.Info) error {
	dup.Topology = from.Topology
	setHints(dup, info)
	return from.Attributes.CopyTo(from.Handle, &dup.Attributes, dup.Handle)
}

// discard frees a communicator that the program will never get.
func discard(comm *object.Comm) {
	_ = comm.Attributes.DeleteAll(comm.Handle) // the call fails for another reason
	comm.Free()
}

func mpiCommFree(_ *object.Call, comm *object.Comm) (*object.Comm, error) {
	if err := needFreeable(comm); err != nil {
		return nil, err
	}
	if err := comm.Attributes.DeleteAll(comm.Handle); err != nil {
		return nil, err
	}
	if !comm.Free() {
		return nil, object.Comms.Invalid("comm", comm.Handle)
	}
	return nil, nil
}

func needFreeable(comm *object.Comm) error {
	if object.Predefined(comm.Handle) {
		return object.Errorf(abi.ErrComm, "comm is predefined, and cannot be freed")
	}
	return nil
}
