// Package elem describes the values that ranks exchange: their types, the
// operations that combine them, and a typed buffer seen as bytes.
package elem

import (
	"fmt"
	"math/bits"
)

// Type is the type of a buffer's elements: a scalar, or a record, which is an array
// or a struct. It is the same number in every process, and says all that ranks need
// to count, check and combine elements.
type Type uint64

// The real numbers. All these values are part of the wire format.
const (
	Uint8 Type = iota
	Uint16
	Uint32
	Uint64
	Int8
	Int16
	Int32
	Int64
	Float16
	BFloat16
	Float32
	Float64
	Types // how many there are
)

// The other scalars.
const (
	Complex64 = Types + iota
	Complex128
	Bool
	Mixed // the Scalar of a record that has several kinds, or padding
)

// A record's Type has these fields, from the lowest bit: its scalar, whether it is
// a value with its location, its size, and a checksum of its fields.
const (
	scalarMask    Type = 1<<4 - 1
	locatedBit    Type = 1 << 4
	sizeShift          = 5
	checksumShift      = 26

	// TypeBits is the width of a Type.
	TypeBits = 48

	// MaxSize is the most bytes in an element that is not opaque.
	MaxSize = 1 << 20

	// opaque marks a record of which only the size is known. That takes all the higher bits.
	opaque = Mixed | locatedBit
)

// Opaque returns the Type of records that have nothing but a size, from 1 to MaxCount.
func Opaque(size int) Type { return opaque | Type(size)<<sizeShift }

// IsOpaque reports whether t came from Opaque.
func (t Type) IsOpaque() bool { return t&opaque == opaque }

var scalars = [Mixed]struct {
	name string
	size int
}{
	{"uint8", 1}, {"uint16", 2}, {"uint32", 4}, {"uint64", 8},
	{"int8", 1}, {"int16", 2}, {"int32", 4}, {"int64", 8},
	{"Float16", 2}, {"BFloat16", 2}, {"float32", 4}, {"float64", 8},
	{"complex64", 8}, {"complex128", 16}, {"bool", 1},
}

// Valid reports whether t could be the type of some value.
func (t Type) Valid() bool {
	return t < Mixed || t>>TypeBits == 0 && t.Size() > 0 && (t.Size() <= MaxSize || t.IsOpaque())
}

// Number reports whether t is one of the real numbers.
func (t Type) Number() bool { return t < Types }

// Scalar returns what an element is made of: t itself, the one kind of a record's
// values, the Value of a Located one, or Mixed.
func (t Type) Scalar() Type { return t & scalarMask }

// Located reports whether t is a real number and then an int, as ranks.Located is.
func (t Type) Located() bool { return t&locatedBit != 0 && !t.IsOpaque() }

// Size returns the bytes in one element. That of a record need not be a power of two.
func (t Type) Size() int {
	if t < Mixed {
		return scalars[t].size
	}
	if t.IsOpaque() {
		return int(t >> sizeShift)
	}
	return int(t & (1<<checksumShift - 1) >> sizeShift)
}

// Count returns the whole elements in so many bytes.
func (t Type) Count(bytes int) int {
	if t < Mixed {
		return bytes >> bits.TrailingZeros(uint(scalars[t].size))
	}
	return bytes / t.Size()
}

// Divides reports whether so many bytes are whole elements.
func (t Type) Divides(bytes int) bool {
	if t < Mixed {
		return bytes&(scalars[t].size-1) == 0
	}
	return bytes%t.Size() == 0
}

func (t Type) String() string {
	if t < Mixed {
		return scalars[t].name
	}
	if t.IsOpaque() {
		return fmt.Sprintf("%d-byte records", t.Size())
	}
	name := "struct or array"
	if known, ok := recordNames.Load(t); ok {
		name = known.(string)
	} else if scalar := t.Scalar(); scalar != Mixed && !t.Located() { // another rank's, which this one has never used
		name = fmt.Sprintf("struct or array of %d %v", scalar.Count(t.Size()), scalar)
	}
	return fmt.Sprintf("%s (%d bytes, fields %06x)", name, t.Size(), uint64(t>>checksumShift))
}
