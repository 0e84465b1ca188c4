package panel

import (
	"sync"
	"unsafe"
)

// A scratch holds one rewritten block of each row.
type scratch [Rows * 256]byte

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// RowBytes returns the size of a row of whole blocks as the file has them.
func (f *Format) RowBytes(blocks int) int { return f.Type.RowBytes(blocks * f.columns) }

// Pack turns 16 rows, each RowBytes(blocks) long, into a panel.
func (f *Format) Pack(dst, rows []byte, blocks int) {
	rowBytes, srcBytes, dstBytes := f.RowBytes(blocks), f.RowBytes(1), f.BlockBytes()
	dst, rows = dst[:blocks*dstBytes], rows[:Rows*rowBytes]
	var rewritten []byte
	if f.Rewrite != nil {
		scratch := scratches.Get().(*scratch)
		defer scratches.Put(scratch)
		rewritten = scratch[:]
	}
	for b := range blocks {
		src, stride := rows[b*srcBytes:], rowBytes
		if f.Rewrite != nil {
			stride = dstBytes / Rows
			for r := range Rows {
				f.Rewrite(rewritten[r*stride:][:stride], src[r*rowBytes:][:srcBytes])
			}
			src = rewritten
		}
		from, to := unsafe.Pointer(&src[0]), unsafe.Pointer(&dst[b*dstBytes])
		moveWords(f, to, unsafe.Add(from, f.WordsAt), stride)
		for h, at := range f.HalvesAt {
			gather((*[Rows]uint16)(unsafe.Add(to, f.HalfOffset(h))), unsafe.Add(from, at), stride)
		}
		for i, at := range f.BytesAt {
			gather((*[Rows]uint8)(unsafe.Add(to, f.ByteOffset(i))), unsafe.Add(from, at), stride)
		}
	}
}

// moveWordsGo transposes a block's words, and makes the swaps.
func moveWordsGo(f *Format, dst, src unsafe.Pointer, stride int) {
	for w := range f.Words {
		gather((*[Rows]uint32)(unsafe.Add(dst, f.WordOffset(w))), unsafe.Add(src, 4*w), stride)
	}
	for _, s := range f.placedSwaps {
		a, b := (*[Rows]uint32)(unsafe.Add(dst, s.a)), (*[Rows]uint32)(unsafe.Add(dst, s.b))
		for r := range Rows {
			differ := (a[r]>>s.width ^ b[r]) & uint32(s.mask)
			a[r], b[r] = a[r]^differ<<s.width, b[r]^differ
		}
	}
}

// gather copies one value from each row. Every weight of a model passes
// through here, so it is unrolled and free of bounds checks.
func gather[T uint8 | uint16 | uint32](dst *[Rows]T, src unsafe.Pointer, stride int) {
	for r := 0; r <= Rows-4; r += 4 {
		p := unsafe.Add(src, r*stride)
		dst[r] = *(*T)(p)
		dst[r+1] = *(*T)(unsafe.Add(p, stride))
		dst[r+2] = *(*T)(unsafe.Add(p, 2*stride))
		dst[r+3] = *(*T)(unsafe.Add(p, 3*stride))
	}
}
