//go:build mpi

package mpi

import "testing"

func TestWindows(t *testing.T) { conforms(t, "windows.c", 2, 1, 5) }

func TestWindowsRefuseWrongCalls(t *testing.T) { conforms(t, "window_errors.c", 2) }

// MPICH would never finish this.
func TestAccessesAndLocksNeedNoCallOfTheirTarget(t *testing.T) {
	program := compile(t, "window_progress.c")
	passes(t, 12, launch(t, 12, program))
	passes(t, 4, launch(t, 4, "--links", "tcp", program))
}

func TestFaultsOnWindowsAreExplained(t *testing.T) {
	program := compile(t, "window_faults.c")
	fails(t, launch(t, 2, "--stall-timeout", "1s", program, "deadlock"), "deadlock", "MPI_Win_lock (the part of rank 0)", "window_faults.c:17", "take locks in one order")
	fails(t, launch(t, 2, program, "death"), "rank 1")
	fails(t, launch(t, 2, program, "stray"), "MPI_Win_", "4 bytes at 0x", "not attached")
}
