package elem

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/layout"
)

// MaxCount is more elements than any memory holds, and cannot overflow as bytes.
// As an int, it also keeps goclust from building where those have 32 bits.
const MaxCount int = 1 << 42

// Span is a typed buffer seen as bytes.
type Span struct {
	Bytes []byte
	Type  Type

	// GPU is nil for the host's memory. Otherwise Bytes holds device addresses,
	// which may be sliced and compared but fault if they are read.
	GPU *GPU

	// Layout is nil if the elements fill Bytes. Otherwise it says where they lie in
	// Bytes, whose other parts belong to others and must not be touched.
	Layout *layout.Layout
}

// Slice returns the elements from start up to end. It panics if s lacks any.
func (s Span) Slice(start, end int) Span {
	if start < 0 || start > end || end > s.Len() {
		panic(fmt.Sprintf("slice bounds [%d:%d] are out of range for %d elements", start, end, s.Len()))
	}
	return s.Choose(layout.Selection{Start: start * s.Type.Size(), End: end * s.Type.Size()})
}

// Len returns the number of elements.
func (s Span) Len() int { return s.Type.Count(s.Size()) }

// Size returns the bytes of the elements, without any gaps.
func (s Span) Size() int { return s.Layout.SizeIn(s.Bytes) }

// SpanOf returns the memory of buf without allocating. B must satisfy
// ranks.Buffer: a slice of elements, or a struct that begins with a Span.
func SpanOf[B any](buf B) Span {
	bytes, typ, gpu, chosen := Parts(buf)
	return Span{bytes, typ, gpu, chosen}
}

// Parts is SpanOf for calls that take nanoseconds. A whole Span does not
// stay in registers, and each copy of it waits for the stores that made it.
func Parts[B any](buf B) ([]byte, Type, *GPU, *layout.Layout) {
	var typ Type
	switch any((*B)(nil)).(type) { // the commonest are spared the time of reflection
	case *[]uint8:
		typ = Uint8
	case *[]int32:
		typ = Int32
	case *[]int64, *[]int:
		typ = Int64
	case *[]float32:
		typ = Float32
	case *[]float64:
		typ = Float64
	default:
		t := reflect.TypeFor[B]()
		if t.Kind() == reflect.Struct {
			s := (*Span)(unsafe.Pointer(&buf))
			return s.Bytes, s.Type, s.GPU, s.Layout
		}
		typ = typeOf(t.Elem())
	}
	values := *(*[]byte)(unsafe.Pointer(&buf)) // its length still counts elements
	return unsafe.Slice(unsafe.SliceData(values), len(values)*typ.Size()), typ, nil, nil
}

// Slice returns the elements in b.
func Slice[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}

// Overlap reports whether a and b share any memory.
func Overlap(a, b []byte) bool {
	if len(a) == 0 || len(b) == 0 {
		return false
	}
	startA, startB := uintptr(unsafe.Pointer(&a[0])), uintptr(unsafe.Pointer(&b[0]))
	return startA < startB+uintptr(len(b)) && startB < startA+uintptr(len(a))
}
