// Package abi has the constants and the memory layouts of MPICH's ABI, in which the core
// works. It holds the library's pointers into the program's memory.
package abi

import "unsafe"

// Handle stands for an object.
type Handle uint32

// Address is a pointer of the program. It is an integer, since some special ones would
// crash Go as pointers.
type Address uintptr

// The special addresses.
const (
	Bottom          Address = 0
	InPlace                 = ^Address(0)
	BufferAutomatic         = ^Address(1)
	StatusIgnore    Address = 1
	Unweighted      Address = 10
	WeightsEmpty    Address = 11
)

// Plus returns the address so many bytes on, or back.
func (a Address) Plus(bytes int) Address { return a + Address(bytes) }

// At returns the value that a points to.
func At[T any](a Address) *T { return (*T)(unsafe.Add(nil, a)) }

// Slice returns n values from a on.
func Slice[T any](a Address, n int) []T {
	if n == 0 {
		return nil
	}
	return unsafe.Slice(At[T](a), n)
}

// Text returns a copy of the C string at a.
func (a Address) Text() string {
	n := 0
	for *At[byte](a.Plus(n)) != 0 {
		n++
	}
	return string(Slice[byte](a, n))
}

// SetText stores a C string of as much of text as fits in room bytes, and returns its length.
func (a Address) SetText(text string, room int) int {
	n := min(len(text), room-1)
	copy(Slice[byte](a, n), text)
	*At[byte](a.Plus(n)) = 0
	return n
}

// SetFlag stores a truth value in a C int.
func (a Address) SetFlag(flag bool) {
	var value int32
	if flag {
		value = 1
	}
	*At[int32](a) = value
}

// Array is a C array, whose length only the call knows.
type Array[T any] struct{ Address }

// First returns n elements.
func (a Array[T]) First(n int) []T { return Slice[T](a.Address, n) }

// Ints is a C array of integers, of 32 bits or in a large call perhaps of 64.
type Ints struct {
	Address
	wide bool
}

// Ints returns the integers at a.
func (a Address) Ints(wide bool) Ints { return Ints{a, wide} }

// At returns element i.
func (a Ints) At(i int) int {
	if a.wide {
		return *At[int](a.Plus(8 * i))
	}
	return int(*At[int32](a.Plus(4 * i)))
}

// Set stores element i, or as MPI has it Undefined if the value does not fit.
func (a Ints) Set(i, value int) {
	switch {
	case a.wide:
		*At[int](a.Plus(8 * i)) = value
	case value == int(int32(value)):
		*At[int32](a.Plus(4 * i)) = int32(value)
	default:
		*At[int32](a.Plus(4 * i)) = Undefined
	}
}

// Append appends the first n elements to values.
func (a Ints) Append(values []int, n int) []int {
	for i := range n {
		values = append(values, a.At(i))
	}
	return values
}

// Store sets the first elements.
func (a Ints) Store(values []int) {
	for i, value := range values {
		a.Set(i, value)
	}
}
