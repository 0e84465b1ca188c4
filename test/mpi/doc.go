// Package mpi tests the MPI library with programs in C, Fortran and Python. Run it with
// "make test-mpi", which builds the library first.
package mpi
