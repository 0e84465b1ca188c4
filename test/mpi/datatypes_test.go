//go:build mpi

package mpi

import "testing"

func TestDatatypes(t *testing.T) { conforms(t, "datatypes.c", 1) }

func TestRandomDatatypes(t *testing.T) { conforms(t, "datatypes_random.c", 2) }

// MPICH lets these mistakes pass, or crashes, and cannot use the test driver.
func TestDatatypesBeyondMPICH(t *testing.T) {
	flags := append(driverFlags(t), "-I", mpich(t, "include"), "-L", mpich(t, "lib"), "-Wl,--allow-shlib-undefined", "-lmpi")
	passes(t, 1, launch(t, 1, compileC(t, "datatypes_beyond.c", flags...)))
}
