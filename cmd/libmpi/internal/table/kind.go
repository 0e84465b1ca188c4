package table

import (
	"slices"
	"strings"
)

// Kind says what a parameter or constant means. One that begins with a capital and is
// not listed here is C's type of that name, after "MPI_".
type Kind string

// Class is a set of kinds that are passed in one way.
type Class int

// The classes.
const (
	Opaque   Class = iota // a type that no covered call takes
	Integer               // a number, a flag or a member of an enumeration
	Handle                // an object of the library
	Status                // an MPI_Status
	Address               // a buffer, a text or another pointer
	Callback              // a function of the program
)

// integers has the C type of each in the plain form of a call, and in the large form.
var integers = map[Kind][2]string{
	"count":  {"int", "MPI_Count"},
	"displ":  {"int", "MPI_Aint"},
	"bytes":  {"MPI_Aint", "MPI_Count"},
	"Aint":   {"MPI_Aint", "MPI_Aint"},
	"Count":  {"MPI_Count", "MPI_Count"},
	"Offset": {"MPI_Offset", "MPI_Offset"},
	"Fint":   {"MPI_Fint", "MPI_Fint"},
}

// Enumerations are the kinds of int that have special values, which differ between ABIs.
var Enumerations = []Kind{
	"rank", "tag", "ErrorCode", "ThreadLevel", "Comparison", "Order", "Distribution", "Darg", "Combiner",
	"Typeclass", "Topology", "SplitType", "LockType", "Keyval", "Flavor", "Model",
}

// Handles are the kinds of object.
var Handles = []Kind{"Comm", "Datatype", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Session", "Win"}

var (
	plainInts = []Kind{"int", "bool", "weight", "triplet"}

	// A buffer is of any type, and so is memory, which the library keeps. A call stores a pointer
	// in an address or a detached one,
	// which only Fortran tells apart, as it does attributes and states of 32 bits.
	untyped = []Kind{"buffer", "memory", "pointer", "address", "detached", "attribute", "attribute32", "state", "state32"}

	// The texts are one, a list of them, a list of such lists, and a pointer to a list.
	texts = []Kind{"string", "strings", "stringses", "argv"}
)

// Class returns how k is passed.
func (k Kind) Class() Class {
	_, integer := integers[k]
	switch {
	case integer || slices.Contains(plainInts, k) || slices.Contains(Enumerations, k):
		return Integer
	case slices.Contains(Handles, k):
		return Handle
	case k == "Status":
		return Status
	case slices.Contains(untyped, k) || slices.Contains(texts, k):
		return Address
	case strings.Contains(string(k), "_function"):
		return Callback
	}
	return Opaque
}

// CType returns the C type of one value of k, or of what an Address points to.
func (k Kind) CType(wide bool) string {
	types, integer := integers[k]
	switch {
	case integer && wide:
		return types[1]
	case integer:
		return types[0]
	case k.Class() == Integer:
		return "int"
	case slices.Contains(untyped, k):
		return "void"
	case slices.Contains(texts, k):
		return "char"
	case strings.HasPrefix(string(k), "MPIX_"):
		return string(k)
	case wide && (k == "User_function" || k == "Datarep_conversion_function"):
		return "MPI_" + string(k) + "_c"
	}
	return "MPI_" + string(k)
}
