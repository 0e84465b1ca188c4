package communicators

import (
	"errors"
	"slices"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiCommRevoke(_ *object.Call, comm *object.Comm) {
	object.Recovering.Store(true)
	cause := errors.New("it called MPIX_Comm_revoke")
	comm.Ranks.Revoke(cause)
	if comm.Local != nil {
		comm.Local.Revoke(cause)
	}
}

func mpiCommShrink(call *object.Call, comm *object.Comm) (*object.Comm, error) {
	object.Recovering.Store(true)
	all, err := comm.Ranks.Survivors(call.Context())
	if err != nil {
		return nil, err
	}
	return deriveLike(call.Context(), comm, all)
}

// failures returns the processes of comm that are known to be lost, and how many of them
// are acknowledged. Later lists begin with earlier ones.
func failures(comm *object.Comm, acknowledge bool) (known []int, acknowledged int) {
	var lost []int
	for _, rank := range comm.Ranks.Lost() {
		lost = append(lost, comm.Ranks.Member(rank).Rank)
	}
	f := &comm.Failures
	f.Lock()
	defer f.Unlock()
	f.Known = append(f.Known, without(lost, f.Known)...)
	if acknowledge {
		f.Acknowledged = len(f.Known)
	}
	return f.Known, f.Acknowledged
}

func mpiCommGetFailed(_ *object.Call, comm *object.Comm) *object.Group {
	known, _ := failures(comm, false)
	return object.NewGroup(known)
}

func mpiCommFailureAck(_ *object.Call, comm *object.Comm) {
	failures(comm, true)
}

func mpiCommFailureGetAcked(_ *object.Call, comm *object.Comm) *object.Group {
	known, acknowledged := failures(comm, false)
	return object.NewGroup(known[:acknowledged])
}

const flagBits = 32

// mpiCommAgree sets flag even when it reports a failure, which it then does on all ranks.
func mpiCommAgree(call *object.Call, comm *object.Comm, flag abi.Ints) error {
	if flag.Address == 0 {
		return object.Null("flag")
	}
	object.Recovering.Store(true)
	// The ranks agree on the bits of each group's flag, and on who is acknowledged as lost.
	flags := slices.Repeat([]bool{true}, 2*flagBits)
	ours, theirs := min(comm.FirstLocal(), 1)*flagBits, min(comm.FirstPeer, 1)*flagBits
	for bit := range flagBits {
		flags[ours+bit] = flag.At(0)>>bit&1 != 0
	}
	known, acknowledged := failures(comm, false)
	for rank := range comm.Ranks.Size() {
		flags = append(flags, slices.Contains(known[:acknowledged], comm.Ranks.Member(rank).Rank))
	}
	absent, err := comm.Ranks.Agree(call.Context(), flags)
	if err != nil {
		return err
	}
	var agreed int32
	for bit := range flagBits {
		if flags[theirs+bit] {
			agreed |= 1 << bit
		}
	}
	flag.Set(0, int(agreed))
	for _, rank := range absent {
		if !flags[2*flagBits+rank] {
			return object.Errorf(abi.ErrProcFailed, "%v took no part, and not every rank has called MPIX_Comm_failure_ack since it was lost", comm.Ranks.Member(rank))
		}
	}
	return nil
}
