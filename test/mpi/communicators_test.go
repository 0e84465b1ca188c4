//go:build mpi

package mpi

import "testing"

func TestGroups(t *testing.T) { conforms(t, "groups.c", 4) }

func TestCommunicators(t *testing.T) { conforms(t, "communicators.c", 2, 1, 5) }

func TestIntercommunicators(t *testing.T) { conforms(t, "intercommunicators.c", 2, 5) }

func TestTopologies(t *testing.T) { conforms(t, "topologies.c", 2, 7) }

func TestNeighborhoodCollectives(t *testing.T) { conforms(t, "neighbors.c", 2, 1, 3) }

func TestFreedCommunicatorsLeaveNothing(t *testing.T) {
	passes(t, 1, launch(t, 1, compile(t, "freeing.c")))
}

// MPICH as it is usually built cannot go on after a loss, so it does not run these.
func TestShrink(t *testing.T) {
	program := compile(t, "shrink.c")
	passes(t, 3, launch(t, 3, program))
	passes(t, 4, launch(t, 4, "--links", "tcp", program, "1"))
	passes(t, 5, launch(t, 5, program, "3", "0"))
}
