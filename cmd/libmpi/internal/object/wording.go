package object

import (
	"errors"
	"strings"

	"github.com/goclust/goclust/ranks"
)

// inMPIsWords returns the text of err without the names that only a Go program knows.
func inMPIsWords(err error) string {
	text := err.Error()
	if op, ok := errors.AsType[*ranks.OpError](err); ok {
		text = strings.Replace(text, op.Error(), op.Err.Error(), 1)
	}
	return goPhrases.Replace(text)
}

const repeatedTarget = "the target's datatype and count name a byte twice; check the type's displacements and extent"

var goPhrases = strings.NewReplacer(
	ranks.ErrBusy.Error(), "another thread is in a collective on this communicator; give each thread one of its own, from MPI_Comm_dup",
	"the View that is to be written names an element twice, which cannot hold both values; choose each element once",
	"the datatype and count of the buffer that is to be written name a byte twice; check the type's displacements and extent",
	"the Place names an element twice, which cannot hold both values; choose each element once, or use AccumulateTo", repeatedTarget,
	"the Place names an element twice, which only AccumulateTo allows, and not in a Mixed window; choose each element once", repeatedTarget,
	"dst overlaps part of src; pass the same buffer or separate ones", "recvbuf overlaps part of sendbuf; give separate buffers, or pass MPI_IN_PLACE",
	"ended without closing: it exited before Close,", "has ended: it exited before MPI_Finalize,",
)

// collectiveNames has the usual call of MPI for each collective that Go names otherwise.
var collectiveNames = map[string]string{
	"AllGather": "MPI_Allgather", "AllGatherAt": "MPI_Allgatherv", "AllGatherV": "MPI_Allgatherv",
	"AllToAll": "MPI_Alltoall", "AllToAllAt": "MPI_Alltoallv", "AllToAllV": "MPI_Alltoallv",
	"Gather": "MPI_Gather", "GatherAt": "MPI_Gatherv", "GatherV": "MPI_Gatherv",
	"Scatter": "MPI_Scatter", "ScatterAt": "MPI_Scatterv", "ScatterV": "MPI_Scatterv",
	"Reduce": "MPI_Reduce", "AllReduce": "MPI_Allreduce", "Scan": "MPI_Scan", "ExclusiveScan": "MPI_Exscan",
	"ReduceScatter": "MPI_Reduce_scatter_block", "ReduceScatterV": "MPI_Reduce_scatter",
	"Barrier": "MPI_Barrier", "Broadcast": "MPI_Bcast", "Fence": "MPI_Win_fence",
	"Dup": "MPI_Comm_dup", "Split": "MPI_Comm_split", "SplitByHost": "MPI_Comm_split_type", "Close": "MPI_Finalize",
}

// nameCollectives rewords those in a mismatch whose true callers are not known.
func nameCollectives(text string) string {
	if !strings.Contains(text, " #") {
		return text
	}
	for name, call := range collectiveNames {
		text = strings.ReplaceAll(text, "called "+name+" #", "called "+call+" #")
	}
	return text
}
