package collective

import (
	"fmt"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

// mostElements is more than any memory holds, and cannot overflow if each rank has as many.
const mostElements = 1 << 42

func checkCount(name string, count int) error {
	if uint(count) > mostElements {
		return badCount(name, count)
	}
	return nil
}

func badCount(name string, count int) error {
	return object.Errorf(abi.ErrCount, "%s is %d; give a number of elements, from 0 to what a buffer can hold", name, count)
}

func checkCounts(name string, counts abi.Ints, n int) error {
	if counts.Address == 0 {
		return object.Null(name)
	}
	for i := range n {
		if count := counts.At(i); uint(count) > mostElements {
			return badCount(fmt.Sprintf("%s[%d]", name, i), count)
		}
	}
	return nil
}

func noDatatype(name string) error {
	return object.Errorf(abi.ErrType, "%s is the null datatype, or is none, or has been freed", name)
}

func misplaced(name string) error {
	return object.Errorf(abi.ErrBuffer, "%s is MPI_IN_PLACE, which this rank cannot pass there; give a buffer", name)
}

func aliased(name string) error {
	return object.Errorf(abi.ErrBuffer, "sendbuf and recvbuf give the same memory; pass MPI_IN_PLACE as %s", name)
}

// checkOwnBlock compares the two ends of what a rank sends itself. inPlace names the
// parameter that may be MPI_IN_PLACE.
func checkOwnBlock(send, recv buffer, inPlace string) error {
	if send == recv && recv.isAliasedBy(send.address) {
		return aliased(inPlace)
	}
	return checkOwnSize(send.bytes(), recv.bytes())
}

func checkOwnSize(sent, received int) error {
	if sent == received {
		return nil
	}
	class := abi.ErrCount
	if sent > received {
		class = abi.ErrTruncate
	}
	return object.Errorf(class, "this rank would send itself %d bytes but receive %d; make the counts and datatypes agree, "+
		"and give the count for one rank, not for all", sent, received)
}

// setRoot reports whether this rank is the root, or else one of those with which that
// exchanges data. The rest of the root's group in an intercommunicator are neither.
func (c *collective) setRoot(root int) (isRoot, isLeaf bool, err error) {
	c.root = root
	switch exists := uint(root) < uint(c.comm.Peers); {
	case c.comm.Local == nil && exists:
		return root == c.comm.Rank, root != c.comm.Rank, nil
	case c.comm.Local == nil:
		return false, false, object.Errorf(abi.ErrRoot, "root is %d; give a rank from 0 to %d", root, c.comm.Size-1)
	case exists || root == abi.Root || root == abi.ProcNull:
		return root == abi.Root, exists, nil
	}
	return false, false, object.Errorf(abi.ErrRoot, "root is %d; give MPI_ROOT, MPI_PROC_NULL, or a rank of the remote group from 0 to %d", root, c.comm.Peers-1)
}
