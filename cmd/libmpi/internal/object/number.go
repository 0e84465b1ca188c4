package object

import (
	"runtime"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// Number is what a value of a predefined datatype is to the predefined operations.
type Number int

// The kinds of number.
const (
	NoNumber Number = iota

	Int8
	Int16
	Int32
	Int64
	Int128
	Uint8
	Uint16
	Uint32
	Uint64

	Float16
	BFloat16
	Float32
	Float64
	LongDouble
	Float128

	Complex32
	Complex64
	Complex128
	LongDoubleComplex
	Complex256

	Byte // has only the bitwise operations

	Logical8 // these have only the logical ones
	Logical16
	Logical32
	Logical64
	Logical128

	ShortInt // these are a value and its index
	IntInt
	LongInt
	FloatInt
	DoubleInt
	LongDoubleInt
	FloatFloat
	DoubleDouble

	numbers
)

var datatypesByNumber = [numbers][]abi.Handle{
	Int8:   {abi.DatatypeSignedChar, abi.DatatypeInt8T, abi.DatatypeInteger1, abi.DatatypeCharacter},
	Int16:  {abi.DatatypeShort, abi.DatatypeInt16T, abi.DatatypeInteger2},
	Int32:  {abi.DatatypeInt, abi.DatatypeInt32T, abi.DatatypeInteger, abi.DatatypeInteger4},
	Int64:  {abi.DatatypeLong, abi.DatatypeLongLong, abi.DatatypeInt64T, abi.DatatypeInteger8, abi.DatatypeAint, abi.DatatypeOffset, abi.DatatypeCount},
	Int128: {abi.DatatypeInteger16},
	Uint8:  {abi.DatatypeUnsignedChar, abi.DatatypeUint8T},
	Uint16: {abi.DatatypeUnsignedShort, abi.DatatypeUint16T},
	Uint32: {abi.DatatypeUnsigned, abi.DatatypeUint32T},
	Uint64: {abi.DatatypeUnsignedLong, abi.DatatypeUnsignedLongLong, abi.DatatypeUint64T},

	Float16:    {abi.DatatypeCFloat16, abi.DatatypeReal2},
	BFloat16:   {abi.DatatypeBfloat16},
	Float32:    {abi.DatatypeFloat, abi.DatatypeReal, abi.DatatypeReal4},
	Float64:    {abi.DatatypeDouble, abi.DatatypeDoublePrecision, abi.DatatypeReal8},
	LongDouble: {abi.DatatypeLongDouble},
	Float128:   {abi.DatatypeReal16},

	Complex32:         {abi.DatatypeComplex4},
	Complex64:         {abi.DatatypeCFloatComplex, abi.DatatypeCxxFloatComplex, abi.DatatypeComplex, abi.DatatypeComplex8},
	Complex128:        {abi.DatatypeCDoubleComplex, abi.DatatypeCxxDoubleComplex, abi.DatatypeDoubleComplex, abi.DatatypeComplex16},
	LongDoubleComplex: {abi.DatatypeCLongDoubleComplex, abi.DatatypeCxxLongDoubleComplex},
	Complex256:        {abi.DatatypeComplex32},

	Byte: {abi.DatatypeByte},

	Logical8:   {abi.DatatypeCBool, abi.DatatypeCxxBool, abi.DatatypeLogical1},
	Logical16:  {abi.DatatypeLogical2},
	Logical32:  {abi.DatatypeLogical, abi.DatatypeLogical4},
	Logical64:  {abi.DatatypeLogical8},
	Logical128: {abi.DatatypeLogical16},

	ShortInt:      {abi.DatatypeShortInt},
	IntInt:        {abi.Datatype2int, abi.Datatype2integer},
	LongInt:       {abi.DatatypeLongInt},
	FloatInt:      {abi.DatatypeFloatInt},
	DoubleInt:     {abi.DatatypeDoubleInt},
	LongDoubleInt: {abi.DatatypeLongDoubleInt},
	FloatFloat:    {abi.Datatype2real},
	DoubleDouble:  {abi.Datatype2doublePrecision},
}

var numberByPlace = func() (table [256]Number) {
	for number, handles := range datatypesByNumber {
		for _, h := range handles {
			table[place(h)] = Number(number)
		}
	}
	table[place(abi.DatatypeChar)] = Int8
	if runtime.GOARCH == "arm64" { // where C's char is unsigned
		table[place(abi.DatatypeChar)] = Uint8
	}
	return table
}()

// numberOf is for the handle of a predefined datatype.
func numberOf(h abi.Handle) Number { return numberByPlace[place(h)] }

// String returns the name of a datatype that holds such a number.
func (n Number) String() string {
	if n == NoNumber {
		return "no number"
	}
	return abi.Names[datatypesByNumber[n][0]]
}
