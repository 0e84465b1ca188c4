package ranks

import (
	"fmt"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// Element is a type of real number that ranks can exchange. An int is an int64 to
// the other ranks and in errors, and a uint a uint64.
type Element interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 |
		Float16 | BFloat16 | float32 | float64
}

// Buffer is a slice of any [Element], of complex numbers or of bools, or a [View].
// For a slice of anything else, such as structs, see [ViewOf].
type Buffer interface {
	~[]int | ~[]int8 | ~[]int16 | ~[]int32 | ~[]int64 |
		~[]uint | ~[]uint8 | ~[]uint16 | ~[]uint32 | ~[]uint64 |
		~[]Float16 | ~[]BFloat16 | ~[]float32 | ~[]float64 |
		~[]complex64 | ~[]complex128 | ~[]bool | View
}

// ViewOf returns a View that shares the memory of s. T is a number or bool, named or
// not, or an array or struct of those, of up to 1 MiB. ViewOf panics for any other,
// such as a struct with a string, and names the field.
//
// Two ranks have the same type if its fields have the same names, order and kinds.
// A named number is the same as the number. Halves are known only by the names
// Float16 and BFloat16: a type declared as "type Weight Float16" is a uint16, and
// would be summed as one. Declare it as an alias, or as a struct that holds the half.
func ViewOf[T any](s []T) View {
	typ := mustTypeOf[T]("ViewOf")
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*typ.Size())
	return View{elem.Span{Bytes: bytes, Type: typ}}
}

// Records is [ViewAs] for elements whose size in bytes is known only at run time, and
// may be any from 1 on. Ranks check only that size. To reduce them, see [NewSliceOp].
func Records(v View, size int) View {
	if size < 1 || size > elem.MaxCount || v.span.Size()%size != 0 {
		panic(fmt.Sprintf("ranks.Records: %d bytes are not a whole number of records of %d", v.span.Size(), size))
	}
	v.span.Type = elem.Opaque(size)
	return v
}

// mustTypeOf is for calls that return no error. A wrong T is wrong at every run.
func mustTypeOf[T any](caller string) elem.Type {
	typ, err := elem.TypeOf[T]()
	if err != nil {
		panic("ranks." + caller + ": " + err.Error())
	}
	return typ
}
