package ranks

import "github.com/goclust/goclust/internal/messaging/elem"

// Element is a type of value that ranks can exchange. An int is an int64 to the
// other ranks and in errors, and a uint a uint64.
type Element interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 |
		Float16 | BFloat16 | float32 | float64
}

// Buffer is a slice of any [Element], or a [View] of one. To send anything else,
// such as a struct, encode it into bytes; see the example of [RecvNew].
type Buffer interface {
	~[]int | ~[]int8 | ~[]int16 | ~[]int32 | ~[]int64 |
		~[]uint | ~[]uint8 | ~[]uint16 | ~[]uint32 | ~[]uint64 |
		~[]Float16 | ~[]BFloat16 | ~[]float32 | ~[]float64 | View
}

// ViewOf returns a View that shares the memory of s.
func ViewOf[T Element](s []T) View { return View{elem.SpanOf(s)} }
