package ranks

import "github.com/goclust/goclust/internal/messaging/elem"

// Bytes returns a View of the same memory, whose elements are the bytes of v's.
func (v View) Bytes() View {
	v.span.Type = elem.Uint8
	return v
}
