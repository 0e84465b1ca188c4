// Package onesided covers MPI's windows.
package onesided
