// Package datatypes covers MPI's datatypes and packing.
package datatypes
