//go:build mpi

package mpi

import (
	"strings"
	"testing"
)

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
	fails(t, launch(t, 2, "--stall-timeout", "1s", program, "deadlock"), "deadlock", "MPI_Win_lock (the part of rank 0)", "window_faults.c:16", "take locks in one order")
	for _, wait := range []string{"lock", "loop"} {
		o := fails(t, launch(t, 2, program, wait))
		if _, text, _ := strings.Cut(o.stderr, "the wait ended: "); !strings.Contains(strings.Split(text, "\n")[0], "rank 1") {
			t.Errorf("a %s does not name the rank that was lost: %v", wait, o)
		}
	}
	fails(t, launch(t, 2, program, "stray"), "4 bytes at 0x", "not attached")
}
