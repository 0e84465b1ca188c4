package dtype

// The types whose weights are little more than a sign. Each comment lists the
// block's fields in order; a scale is a half.

// bitPair returns value i of those that lie four to a byte, in order.
func bitPair(b []byte, i int) int { return int(b[i/4]>>(i%4*2)) & 3 }

// trit returns value i of a run whose bytes are fractions in base 3: first
// come the leading digits of all the bytes, then the second ones, and so on.
func trit(b []byte, i int) int {
	return int(b[i%len(b)]*[...]byte{1, 3, 9, 27, 81}[i/len(b)]) * 3 >> 8
}

// Runs of 160, 80 and 16 trits, scale.
func decodeTQ1_0(dst []float32, b []byte) {
	scale := half(b[52:])
	for _, run := range [...]struct{ bytes, trits int }{{32, 160}, {16, 80}, {4, 16}} {
		for i := range run.trits {
			dst[i] = scale * float32(trit(b[:run.bytes], i)-1)
		}
		dst, b = dst[run.trits:], b[run.bytes:]
	}
}

// 256 two-bit values, scale.
func decodeTQ2_0(dst []float32, b []byte) {
	scale := half(b[64:])
	for i := range dst {
		dst[i] = scale * float32(twoBits(b, i)-1)
	}
}

// Scale, 128 bits that are set for the positive weights.
func decodeQ1_0(dst []float32, b []byte) {
	scale := half(b)
	for i := range dst {
		dst[i] = scale * float32(2*bit(b[2:], i)-1)
	}
}

// Scale, 64 two-bit values.
func decodeQ2_0(dst []float32, b []byte) {
	scale := half(b)
	for i := range dst {
		dst[i] = scale * float32(bitPair(b[2:], i)-1)
	}
}
