// Package messages covers MPI's messages and requests.
package messages
