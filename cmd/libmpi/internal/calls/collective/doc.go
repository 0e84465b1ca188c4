// Package collective covers MPI's collectives and operations.
package collective
