package communicators

import (
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func mpiCommRank(_ *object.Call, comm *object.Comm) (int, error) { return comm.Rank, nil }

func mpiCommSize(_ *object.Call, comm *object.Comm) (int, error) { return comm.Size, nil }

func mpiCommGroup(_ *object.Call, comm *object.Comm) (*object.Group, error) {
	return object.NewGroup(comm.Group().Members), nil
}

func mpiCommTestInter(_ *object.Call, comm *object.Comm) (bool, error) { return comm.Local != nil, nil }

// No call that makes a communicator of threads is covered.
func mpiCommTestThreadcomm(*object.Call, *object.Comm) (bool, error) { return false, nil }

// No process is spawned.
func mpiCommGetParent(*object.Call) (*object.Comm, error) { return nil, nil }

// mpiCommRemoteSize takes an intracommunicator too, as in MPICH.
func mpiCommRemoteSize(_ *object.Call, comm *object.Comm) (int, error) { return comm.Peers, nil }

func mpiCommRemoteGroup(_ *object.Call, comm *object.Comm) (*object.Group, error) {
	if err := needInter("comm", comm); err != nil {
		return nil, err
	}
	return object.NewGroup(comm.PeerGroup().Members), nil
}

func mpiCommCompare(_ *object.Call, a, b *object.Comm) (int, error) {
	switch {
	case a == b:
		return abi.Ident, nil
	case (a.Local == nil) != (b.Local == nil):
		return abi.Unequal, nil
	}
	// The results are numbered from the most alike to the least.
	return max(abi.Congruent, compare(a.Group(), b.Group()), compare(a.PeerGroup(), b.PeerGroup())), nil
}

func mpiCommSetName(_ *object.Call, comm *object.Comm, name string) error {
	comm.Name.Store(new(strings.TrimRight(name, " ")))
	return nil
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
