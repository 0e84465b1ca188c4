package collective

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/collectives"
)

func mpiBarrier(call *object.Call, comm *object.Comm) error {
	return collectives.Barrier(call.Context(), comm.Ranks)
}
