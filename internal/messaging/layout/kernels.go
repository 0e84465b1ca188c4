package layout

import "unsafe"

// A call of copy takes several times as long as a short run does. So a run of up to
// 64 bytes is one, two or four words, which may overlap, in a loop made for that word.

type word interface {
	[1]byte | [2]byte | [4]byte | [8]byte | [16]byte
}

func move[W word](dst, src unsafe.Pointer, to, from int) {
	*(*W)(unsafe.Add(dst, to)) = *(*W)(unsafe.Add(src, from))
}

// moveFour copies from 33 to 64 bytes.
func moveFour(dst, src unsafe.Pointer, length int) {
	*(*[16]byte)(dst) = *(*[16]byte)(src)
	*(*[16]byte)(unsafe.Add(dst, 16)) = *(*[16]byte)(unsafe.Add(src, 16))
	*(*[16]byte)(unsafe.Add(dst, length-32)) = *(*[16]byte)(unsafe.Add(src, length-32))
	*(*[16]byte)(unsafe.Add(dst, length-16)) = *(*[16]byte)(unsafe.Add(src, length-16))
}

func moveAny(dst, src unsafe.Pointer, length int) {
	copy(unsafe.Slice((*byte)(dst), length), unsafe.Slice((*byte)(src), length))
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
		for i := range count {
			moveFour(unsafe.Add(dst, i*dstStride), unsafe.Add(src, i*srcStride), length)
		}
	default:
		for i := range count {
			moveAny(unsafe.Add(dst, i*dstStride), unsafe.Add(src, i*srcStride), length)
		}
	}
}

// rowsOf takes as few instructions as it can for each run, since those limit how many
// misses of the cache are under way at once. No pointer ever passes the last run.
func rowsOf[W word](dst, src unsafe.Pointer, dstStride, srcStride, count, length int) {
	var w W
	last := length - len(w)
	for ; last == 0 && count > 4; count -= 4 {
		move[W](dst, src, 0, 0)
		move[W](dst, src, dstStride, srcStride)
		dst, src = unsafe.Add(dst, 2*dstStride), unsafe.Add(src, 2*srcStride)
		move[W](dst, src, 0, 0)
		move[W](dst, src, dstStride, srcStride)
		dst, src = unsafe.Add(dst, 2*dstStride), unsafe.Add(src, 2*srcStride)
	}
	for ; count > 1; count-- {
		move[W](dst, src, 0, 0)
		move[W](dst, src, last, last)
		dst, src = unsafe.Add(dst, dstStride), unsafe.Add(src, srcStride)
	}
	move[W](dst, src, 0, 0)
	move[W](dst, src, last, last)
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
	default:
		for i, offset := range offsets {
			dst, src := unsafe.Add(packed, i*length), unsafe.Add(memory, offset)
			if unpack {
				dst, src = src, dst
			}
			if length <= 64 {
				moveFour(dst, src, length)
			} else {
				moveAny(dst, src, length)
			}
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

// copyUneven copies as many runs as packed holds whole, and returns their number and bytes.
// Their ends count from first, where packed begins.
func copyUneven(memory unsafe.Pointer, packed []byte, offsets, ends []int, first int, unpack bool) (count, n int) {
	flat := unsafe.Pointer(&packed[0])
	ends = ends[:len(offsets)]
	for i, offset := range offsets {
		end := ends[i] - first
		if end > len(packed) {
			return i, n
		}
		dst, src, length := unsafe.Add(flat, n), unsafe.Add(memory, offset), end-n
		if unpack {
			dst, src = src, dst
		}
		switch {
		case length > 64 || length < 4:
			moveAny(dst, src, length)
		case length > 32:
			moveFour(dst, src, length)
		case length >= 16:
			move[[16]byte](dst, src, 0, 0)
			move[[16]byte](dst, src, length-16, length-16)
		case length >= 8:
			move[[8]byte](dst, src, 0, 0)
			move[[8]byte](dst, src, length-8, length-8)
		default:
			move[[4]byte](dst, src, 0, 0)
			move[[4]byte](dst, src, length-4, length-4)
		}
		n = end
	}
	return len(offsets), n
}
