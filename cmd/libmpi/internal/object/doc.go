// Package object has what the packages of calls share: a call under way, its errors, and
// MPI's objects with their handles.
//
// A function such as mpiSend, in a package under calls, covers the call of that name. Its
// generated entry finds the objects, refuses null pointers and stores the results. After
// the Call, it takes the parameters in the table's order:
//
//	an integer or flag         int or bool
//	a handle                   the object; nil, if it is unchecked and null or invalid
//	a request                  abi.Handle, or a pointer to that if it may change
//	a result, of those kinds   nothing: it returns them, before its error. Unchecked, a pointer or abi.Ints
//	both read and a result     it is taken, and also returned
//	an array                   abi.Ints or abi.Array, whose Address is 0 if it is null or ignored
//	a status                   *abi.Status, which is nil if it is ignored
//	a text that is read        string
//	any other pointer          abi.Address or abi.Callback
//
// One that cannot fail returns no error. One that frees an object need not return its null handle.
package object
