//go:build mpi

package mpi

import "testing"

func TestAttributesAndInfo(t *testing.T) { conforms(t, "attributes.c", 2) }
