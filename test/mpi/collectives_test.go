//go:build mpi

package mpi

import "testing"

func TestCollectives(t *testing.T) { conforms(t, "collectives.c", 2, 1, 9, 5) }

func TestReductions(t *testing.T) { conforms(t, "reductions.c", 2, 1, 7, 4) }

func TestPredefinedOperations(t *testing.T) { conforms(t, "operations.c", 2, 3) }

func TestCollectivesRefuseBadArguments(t *testing.T) { conforms(t, "collective_errors.c", 2, 3) }

func TestCollectivesReportDisagreement(t *testing.T) {
	program := compile(t, "collective_errors.c")
	for how, phrases := range map[string][]string{
		"count":   {"MPI_Bcast"},
		"block":   {"MPI_Gatherv"},
		"root":    {"MPI_Bcast", "root 0", "root 1"},
		"op":      {"MPI_Allreduce"},
		"commute": {"MPI_Allreduce", "commutative", "MPI_Op_create"},
		"call":    {"Scan", "Barrier"},
	} {
		t.Log(fails(t, launch(t, 2, program, how), phrases...).stderr)
	}
}
