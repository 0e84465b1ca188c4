package codec

import (
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/huff0"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// Plane i holds every eighth byte from byte i on. That parts exponents from
// mantissas for elements of 2, 4 and 8 bytes alike, so the type need not be known.
//
// A packed plane is its length in planeHeader bytes, and then the plane itself
// if that is its full length, its one value if that is 1, or else a huff0 block.
const (
	planeCount  = 8
	planeHeader = 2
)

func (s *scratch) encodePlanes(dst, record []byte) int {
	size := len(record) / planeCount
	split(s.planes[:len(record)], record)
	dst = dst[:0]
	for i := range planeCount {
		plane := s.planes[i*size:][:size]
		s.huffman.Reuse, s.huffman.WantLogLess = huff0.ReusePolicyNone, 5
		packed, _, err := huff0.Compress4X(plane, &s.huffman)
		switch {
		case errors.Is(err, huff0.ErrUseRLE):
			packed = plane[:1]
		case err != nil || len(packed) >= size:
			packed = plane
		}
		dst = append(binary.LittleEndian.AppendUint16(dst, uint16(len(packed))), packed...)
	}
	return len(dst)
}

func (s *scratch) decodePlanes(record, packed []byte) error {
	size := len(record) / planeCount
	for i := range planeCount {
		if len(packed) < planeHeader {
			return errLength
		}
		end := planeHeader + int(binary.LittleEndian.Uint16(packed))
		if end > len(packed) {
			return errLength
		}
		if err := s.decodePlane(s.planes[i*size:][:size:size], packed[planeHeader:end]); err != nil {
			return err
		}
		packed = packed[end:]
	}
	if len(packed) > 0 {
		return errLength
	}
	merge(record, s.planes[:len(record)])
	return nil
}

func (s *scratch) decodePlane(plane, packed []byte) error {
	switch len(packed) {
	case len(plane):
		copy(plane, packed)
		return nil
	case 1:
		for n := copy(plane, packed); n < len(plane); {
			n += copy(plane[n:], plane[:n])
		}
		return nil
	}
	_, streams, err := huff0.ReadTable(packed, &s.huffman)
	if err != nil {
		return err
	}
	decoded, err := s.huffman.Decoder().Decompress4X(plane[:0], streams) // to the capacity, and no further
	if err == nil && len(decoded) != len(plane) {
		return errLength
	}
	return err
}

// split and merge treat each block as a square of 8 words of 8 bytes. Its
// transpose has one word for each plane.
func split(planes, record []byte) {
	for at := 0; at < len(record); at += frame.Block {
		transpose(planes[at/planeCount:], len(record)/planeCount, record[at:], 8)
	}
}

func merge(record, planes []byte) {
	for at := 0; at < len(record); at += frame.Block {
		transpose(record[at:], 8, planes[at/planeCount:], len(record)/planeCount)
	}
}

// transpose moves a square of bytes whose rows start a step apart.
func transpose(dst []byte, dstStep int, src []byte, srcStep int) {
	le := binary.LittleEndian
	a, b, c, d := le.Uint64(src), le.Uint64(src[srcStep:]), le.Uint64(src[2*srcStep:]), le.Uint64(src[3*srcStep:])
	e, f, g, h := le.Uint64(src[4*srcStep:]), le.Uint64(src[5*srcStep:]), le.Uint64(src[6*srcStep:]), le.Uint64(src[7*srcStep:])
	const bytes, pairs, halves = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff
	a, b = swap(a, b, 8, bytes)
	c, d = swap(c, d, 8, bytes)
	e, f = swap(e, f, 8, bytes)
	g, h = swap(g, h, 8, bytes)
	a, c = swap(a, c, 16, pairs)
	b, d = swap(b, d, 16, pairs)
	e, g = swap(e, g, 16, pairs)
	f, h = swap(f, h, 16, pairs)
	a, e = swap(a, e, 32, halves)
	b, f = swap(b, f, 32, halves)
	c, g = swap(c, g, 32, halves)
	d, h = swap(d, h, 32, halves)
	le.PutUint64(dst, a)
	le.PutUint64(dst[dstStep:], b)
	le.PutUint64(dst[2*dstStep:], c)
	le.PutUint64(dst[3*dstStep:], d)
	le.PutUint64(dst[4*dstStep:], e)
	le.PutUint64(dst[5*dstStep:], f)
	le.PutUint64(dst[6*dstStep:], g)
	le.PutUint64(dst[7*dstStep:], h)
}

// swap exchanges the bits of y under mask with those of x a shift above it.
func swap(x, y uint64, shift uint, mask uint64) (uint64, uint64) {
	differ := (x>>shift ^ y) & mask
	return x ^ differ<<shift, y ^ differ
}
