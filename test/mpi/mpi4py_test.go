//go:build mpi

package mpi

import (
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

func TestMpi4py(t *testing.T) {
	python := need.Python(t, "mpi4py", "numpy")
	passes(t, 3, launch(t, 3, python, "testdata/with_mpi4py.py"))
	// Its own programs.
	succeeds(t, launch(t, 4, "--links", "tcp", python, "-m", "mpi4py.bench", "ringtest", "-n", "100000", "-l", "10"))
	if got := succeeds(t, launch(t, 3, python, "-m", "mpi4py.futures", "testdata/pool.py")); got != "[0, 1, 2, 3]\n" {
		t.Errorf("a pool of workers printed %q", got)
	}
	fails(t, launch(t, 2, python, "-m", "mpi4py", "-c", oneRankRaises), "ZeroDivisionError", "MPI_Abort")
}

const oneRankRaises = "from mpi4py import MPI\n1 / MPI.COMM_WORLD.rank\nMPI.COMM_WORLD.Barrier()"
