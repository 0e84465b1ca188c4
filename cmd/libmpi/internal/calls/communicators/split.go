package communicators

import (
	"context"
	"slices"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

func mpiCommSplit(call *object.Call, comm *object.Comm, color, key int) (*object.Comm, error) {
	if color != abi.Undefined {
		color = int(uint32(color)) // MPICH takes negative ones too
	}
	return split(call.Context(), comm, color, key)
}

// split returns nil for a negative color.
func split(ctx context.Context, comm *object.Comm, color, key int) (*object.Comm, error) {
	if comm.FirstLocal() > 0 {
		key += 1 << 32 // beyond any key of the other group
	}
	all, err := comm.Ranks.Split(ctx, color, key)
	if err != nil {
		return nil, err
	}
	return deriveLike(ctx, comm, all)
}

// hostResource is the only piece of hardware that ranks can be split by.
const hostResource = "goclust://host"

const resourceKey = "mpi_hw_resource_type"

func mpiGetHwResourceInfo(*object.Call) *object.Info {
	info := new(object.Info)
	info.Set(hostResource, "true")
	return info.Publish()
}

func mpiCommSplitType(call *object.Call, comm *object.Comm, kind, key int, info *object.Info) (*object.Comm, error) {
	byHost := false
	switch kind {
	case abi.Undefined:
	case abi.CommTypeShared:
		byHost = true
	case abi.CommTypeHwGuided, abi.CommTypeResourceGuided:
		resource, _ := info.Get(resourceKey)
		byHost = slices.Contains([]string{hostResource, "mpi_shared_memory", "machine", "hwloc://machine"}, strings.ToLower(resource))
	case abi.CommTypeHwUnguided: // the result must be smaller than comm
		byHost = spansHosts(comm.Ranks)
		if byHost && info != nil {
			info.Set(resourceKey, hostResource)
		}
	case abi.CommTypeNeighborhood:
		if _, asked := info.Get("nbhd_common_dirname"); asked {
			return nil, object.Errorf(abi.ErrUnsupportedOperation, "goclust cannot tell which ranks share a directory; split by MPI_COMM_TYPE_SHARED")
		}
	default:
		return nil, object.Errorf(abi.ErrArg, "split_type is %d; give one such as MPI_COMM_TYPE_SHARED, or MPI_UNDEFINED", kind)
	}
	color := abi.Undefined
	if byHost {
		color = firstOnHost(comm.Ranks)
	}
	part, err := split(call.Context(), comm, color, key)
	if part != nil {
		setHints(part, info)
	}
	return part, err
}

// firstOnHost returns the lowest rank of c on this one's host.
func firstOnHost(c *ranks.Comm) (first int) {
	for c.Member(first).Host != c.Member(c.Rank()).Host {
		first++
	}
	return first
}

func spansHosts(c *ranks.Comm) bool {
	for rank := range c.Size() {
		if c.Member(rank).Host != c.Member(0).Host {
			return true
		}
	}
	return false
}
