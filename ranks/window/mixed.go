package window

import (
	"context"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/ranks"
)

// Mixed is the element of a Window that holds values of several types. Offsets, lengths
// and Places there count bytes, and each call takes the type of its buffer, at any
// offset. Updates are atomic with each other where they agree on the type of an element.
type Mixed struct{ Byte byte }

var mixedType, _ = elem.TypeOf[Mixed]()

// As returns the values that fit in some bytes of a part, which share its memory. T is
// any type that [ranks.ViewOf] takes.
func As[T any](part []Mixed) []T {
	ranks.ViewOf[T](nil) // which refuses pointers
	return elem.Slice[T](unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(part))), len(part)))
}

// CompareAndSwapAs is [CompareAndSwap] for a number in a Mixed window.
func CompareAndSwapAs[T ranks.Element](ctx context.Context, w *Window[Mixed], target, offset int, expected, replacement T) (T, error) {
	_, typ, _, _ := elem.Parts([]T(nil))
	if found, ok := w.core.updateMapped(ctx, target, offset, typ, swapOne, toBits(&replacement), toBits(&expected)); ok {
		return fromBits[T](found), nil
	}
	var found T
	err := w.core.update(ctx, target, offset, &update{swapOne, typ, bytesOf(&replacement), bytesOf(&expected), bytesOf(&found)})
	return found, w.core.explain("CompareAndSwapAs", err)
}
