// Package environment covers MPI's start, end and errors.
package environment
