//go:build mpi

package mpi

import "testing"

func TestCollectives(t *testing.T) { conforms(t, "collectives.c", 2, 1, 9, 5) }

func TestReductions(t *testing.T) { conforms(t, "reductions.c", 2, 1, 7, 4) }

func TestPredefinedOperations(t *testing.T) { conforms(t, "operations.c", 2, 3) }

func TestLibertiesThatMPICHAllows(t *testing.T) { conforms(t, "liberties.c", 2, 1, 5) }

func TestCollectivesRefuseBadArguments(t *testing.T) { conforms(t, "collective_errors.c", 2, 3) }

func TestCollectivesReportDisagreement(t *testing.T) {
	program := compile(t, "collective_errors.c")
	for how, phrases := range map[string][]string{
		"count":   {"called MPI_Bcast #1 (4 uint8", "called MPI_Bcast #1 (8 uint8"},
		"block":   {"called MPI_Gatherv", "to send 8", "to receive 4"},
		"gaps":    {"called MPI_Gatherv", "to send 4", "to receive 8"},
		"root":    {"called MPI_Bcast", "root 0", "root 1"},
		"op":      {"called MPI_Allreduce", "Max of 1 int32", "Sum of 1 int32"},
		"commute": {`(commutative operation "from MPI_Op_create"`, `(operation "from MPI_Op_create"`},
		"sign":    {"called MPI_Allreduce", "Max of 1 int32", "Max of 1 uint32"},
		"repeat":  {"MPI_Bcast", "the datatype and count of the buffer that is to be written name a byte twice"},
		"call":    {"called MPI_Scan", "called MPI_Barrier"},
	} {
		fails(t, launch(t, 2, program, how), phrases...)
	}
}
