//go:build mpi

package mpi

import "testing"

func TestRing(t *testing.T) { conforms(t, "ring.c", 2, 1, 5) }
