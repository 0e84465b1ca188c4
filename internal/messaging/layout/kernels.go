package layout

import "unsafe"

// A call of copy takes several times as long as a short run does. So a run of up
// to 64 bytes is one word, or two that overlap, in a loop made for that word.

type word interface {
	[1]byte | [2]byte | [4]byte | [8]byte | [16]byte | [32]byte
}

func move[W word](dst, src unsafe.Pointer, to, from int) {
	w := *(*W)(unsafe.Add(src, from)) // or the compiler would call memmove, in case they overlap
	*(*W)(unsafe.Add(dst, to)) = w
}

// copyRows copies count runs of length bytes, at even steps on both sides.
func copyRows(dst, src unsafe.Pointer, dstStride, srcStride, count, length int) {
	switch {
	case length < 2:
		rowsOf[[1]byte](dst, src, dstStride, srcStride, count, length)
	case length < 4:
		rowsOf[[2]byte](dst, src, dstStride, srcStride, count, length)
	case length < 8:
		rowsOf[[4]byte](dst, src, dstStride, srcStride, count, length)
	case length < 16:
		rowsOf[[8]byte](dst, src, dstStride, srcStride, count, length)
	case length <= 32:
		rowsOf[[16]byte](dst, src, dstStride, srcStride, count, length)
	case length <= 64:
		rowsOf[[32]byte](dst, src, dstStride, srcStride, count, length)
	default:
		for i := range count {
			copy(unsafe.Slice((*byte)(unsafe.Add(dst, i*dstStride)), length), unsafe.Slice((*byte)(unsafe.Add(src, i*srcStride)), length))
		}
	}
}

func rowsOf[W word](dst, src unsafe.Pointer, dstStride, srcStride, count, length int) {
	var w W
	last := length - len(w)
	if last == 0 {
		for to, from := 0, 0; count > 0; to, from, count = to+dstStride, from+srcStride, count-1 {
			move[W](dst, src, to, from)
		}
		return
	}
	for to, from := 0, 0; count > 0; to, from, count = to+dstStride, from+srcStride, count-1 {
		move[W](dst, src, to, from)
		move[W](dst, src, to+last, from+last)
	}
}

// copyListed copies a run of length bytes at each offset of memory.
func copyListed(memory, packed unsafe.Pointer, offsets []int, length int, unpack bool) {
	switch {
	case length < 2:
		listedOf[[1]byte](memory, packed, offsets, length, unpack)
	case length < 4:
		listedOf[[2]byte](memory, packed, offsets, length, unpack)
	case length < 8:
		listedOf[[4]byte](memory, packed, offsets, length, unpack)
	case length < 16:
		listedOf[[8]byte](memory, packed, offsets, length, unpack)
	case length <= 32:
		listedOf[[16]byte](memory, packed, offsets, length, unpack)
	case length <= 64:
		listedOf[[32]byte](memory, packed, offsets, length, unpack)
	default:
		for i, offset := range offsets {
			dst, src := unsafe.Add(packed, i*length), unsafe.Add(memory, offset)
			if unpack {
				dst, src = src, dst
			}
			copy(unsafe.Slice((*byte)(dst), length), unsafe.Slice((*byte)(src), length))
		}
	}
}

func listedOf[W word](memory, packed unsafe.Pointer, offsets []int, length int, unpack bool) {
	var w W
	last := length - len(w)
	if unpack {
		for i, offset := range offsets {
			move[W](memory, packed, offset, i*length)
			if last > 0 {
				move[W](memory, packed, offset+last, i*length+last)
			}
		}
		return
	}
	for i, offset := range offsets {
		move[W](packed, memory, i*length, offset)
		if last > 0 {
			move[W](packed, memory, i*length+last, offset+last)
		}
	}
}
