package communicators

import (
	"context"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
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

func mpiCommIdup(call *object.Call, comm *object.Comm) (*object.Comm, *object.Request, error) {
	return mpiCommIdupWithInfo(call, comm, nil)
}

func mpiCommIdupWithInfo(_ *object.Call, comm *object.Comm, info *object.Info) (*object.Comm, *object.Request, error) {
	all, started := comm.Ranks.StartDup()
	parts := []*ranks.Request{started}
	var dup *object.Comm
	if comm.Local == nil {
		dup = comm.Derive(all)
	} else {
		local, started := comm.Local.StartDup()
		dup, parts = comm.DeriveInter(all, local), append(parts, started)
	}
	if err := inherit(dup, comm, info); err != nil {
		discard(dup)
		return nil, nil, err
	}
	return dup, object.NewRequestOfAll(comm, parts, func(err error) error {
		if err != nil {
			all.Revoke(err) // others may have got through
		}
		return err
	}), nil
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

func mpiCommFree(_ *object.Call, comm *object.Comm) error {
	if object.Predefined(comm.Handle) {
		return object.Errorf(abi.ErrComm, "comm is predefined, and cannot be freed")
	}
	if err := comm.Attributes.DeleteAll(comm.Handle); err != nil {
		return err
	}
	if !comm.Free() {
		return object.Comms.Invalid("comm", comm.Handle)
	}
	return nil
}

// mpiCommDisconnect is a free that waits for the other members. No process is ever connected
// from outside the job, so there is no more to it.
func mpiCommDisconnect(call *object.Call, comm *object.Comm) error {
	if !object.Predefined(comm.Handle) {
		if err := collectives.Barrier(call.Context(), comm.Ranks); err != nil {
			return err
		}
	}
	return mpiCommFree(call, comm)
}
