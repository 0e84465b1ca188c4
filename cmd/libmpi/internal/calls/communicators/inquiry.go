package communicators

import (
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiCommRank(_ *object.Call, comm *object.Comm) int { return comm.Rank }

func mpiCommSize(_ *object.Call, comm *object.Comm) int { return comm.Size }

func mpiCommGroup(_ *object.Call, comm *object.Comm) *object.Group {
	return object.NewGroup(comm.Group().Members)
}

func mpiCommTestInter(_ *object.Call, comm *object.Comm) bool { return comm.Local != nil }

// No call that makes a communicator of threads is covered.
func mpiCommTestThreadcomm(*object.Call, *object.Comm) bool { return false }

// No process is spawned.
func mpiCommGetParent(*object.Call) *object.Comm { return nil }

// mpiCommRemoteSize takes an intracommunicator too, as in MPICH.
func mpiCommRemoteSize(_ *object.Call, comm *object.Comm) int { return comm.Peers }

func mpiCommRemoteGroup(_ *object.Call, comm *object.Comm) (*object.Group, error) {
	if err := needInter("comm", comm); err != nil {
		return nil, err
	}
	return object.NewGroup(comm.PeerGroup().Members), nil
}

func mpiCommCompare(_ *object.Call, a, b *object.Comm) int {
	switch {
	case a == b:
		return abi.Ident
	case (a.Local == nil) != (b.Local == nil):
		return abi.Unequal
	}
	// The results are numbered from the most alike to the least.
	return max(abi.Congruent, compare(a.Group(), b.Group()), compare(a.PeerGroup(), b.PeerGroup()))
}

func mpiCommSetName(_ *object.Call, comm *object.Comm, name string) {
	comm.Name.Store(new(strings.TrimRight(name, " ")))
}

func mpiCommGetName(call *object.Call, comm *object.Comm, to abi.Address) (int, error) {
	name := ""
	switch handle := call.Handle(0); {
	case handle == abi.CommNull:
		name = "MPI_COMM_NULL"
	case comm == nil:
		return 0, object.Comms.Invalid("comm", handle)
	case comm.Name.Load() != nil:
		name = *comm.Name.Load()
	}
	return to.SetText(name, abi.MaxObjectName), nil
}
