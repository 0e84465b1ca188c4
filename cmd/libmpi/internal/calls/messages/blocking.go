package messages

import (
	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

func mpiSend(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, dest, tag int, comm *object.Comm) error {
	view, err := datatype.View(buf, count)
	if err != nil {
		return err
	}
	return ranks.Send(call.Context(), comm.Ranks, dest, ranks.Tag(tag), view)
}

func mpiRecv(call *object.Call, buf abi.Address, count int, datatype *object.Datatype, source, tag int, comm *object.Comm, status *abi.Status) error {
	view, err := datatype.View(buf, count)
	if err != nil {
		return err
	}
	got, err := ranks.Recv(call.Context(), comm.Ranks, source, ranks.Tag(tag), view)
	status.Describe(got.Source, int(got.Tag), got.Count)
	return err
}
