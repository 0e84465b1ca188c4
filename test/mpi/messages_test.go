//go:build mpi

package mpi

import (
	"strings"
	"testing"
)

func TestMessages(t *testing.T) { conforms(t, "messages.c", 2, 1, 3) }

func TestRequests(t *testing.T) { conforms(t, "requests.c", 2, 1, 3) }

func TestGosSchedulerStaysOutOfTheWay(t *testing.T) {
	program := compile(t, "scheduler.c")
	passes(t, 1, launch(t, 1, program))

	// Thirteen threads live at once, and those that have ended count no more.
	o := run(t, launch(t, 1, "-x", "GOMAXPROCS=1", "-x", "GODEBUG=schedtrace=10", program))
	if !strings.Contains(o.stderr, "gomaxprocs=16 ") || strings.Contains(o.stderr, "gomaxprocs=32 ") {
		t.Errorf("the threads have not got 16 places: %v", o)
	}
}

func TestADeadlockInWaitanyIsNamed(t *testing.T) {
	fails(t, launch(t, 3, "--stall-timeout", "300ms", compile(t, "stuck.c")), "deadlock", "MPI_Waitany", "stuck.c:9")
}
