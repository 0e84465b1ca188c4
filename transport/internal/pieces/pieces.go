// Package pieces treats the slices given to one Write as one run of bytes.
package pieces

// Len returns their total length.
func Len(bufs [][]byte) (n int) {
	for _, b := range bufs {
		n += len(b)
	}
	return n
}

// Gather fills dst from bufs, less their first skip bytes.
func Gather(dst []byte, bufs [][]byte, skip int) {
	for _, b := range bufs {
		n := min(skip, len(b))
		dst, skip = dst[copy(dst, b[n:]):], skip-n
	}
}
