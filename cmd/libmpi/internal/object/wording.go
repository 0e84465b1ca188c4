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

var goPhrases = strings.NewReplacer(
	ranks.ErrBusy.Error(), "another thread is in a collective on this communicator; give each thread one of its own, from MPI_Comm_dup",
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
