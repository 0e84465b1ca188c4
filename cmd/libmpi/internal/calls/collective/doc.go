// Package collective covers MPI's collectives and operations.
//
// Each collective is one method of the type collective, which checks the arguments and
// says what is to be done. Its three forms differ only in whether they then run that,
// start it, or keep it for MPI_Start.
package collective
