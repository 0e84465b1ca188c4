// Package attributes covers MPI's attributes and info objects.
package attributes
