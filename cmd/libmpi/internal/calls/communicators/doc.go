// Package communicators covers MPI's groups, communicators and topologies.
package communicators
