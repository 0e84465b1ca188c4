package panel

import "unsafe"

// RowBytes returns the size of a row of whole blocks as the file has them.
func (f *Format) RowBytes(blocks int) int { return f.Type.RowBytes(blocks * f.columns) }

// Pack turns 16 rows, each RowBytes(blocks) long, into a panel.
func (f *Format) Pack(dst, rows []byte, blocks int) {
	rowBytes, srcBytes, dstBytes := f.RowBytes(blocks), f.RowBytes(1), f.BlockBytes()
	dst, rows = dst[:blocks*dstBytes], rows[:Rows*rowBytes]
	var rewritten [Rows * 256]byte
	for b := range blocks {
		src, stride := rows[b*srcBytes:], rowBytes
		if f.Rewrite != nil {
			// The block's place in dst is scratch until it is filled below.
			scratch := dst[b*dstBytes:][:dstBytes/Rows]
			for r := range Rows {
				f.Rewrite(scratch, src[r*rowBytes:][:srcBytes])
				copy(rewritten[r*len(scratch):], scratch)
			}
			src, stride = rewritten[:], len(scratch)
		}
		from, to := unsafe.Pointer(&src[0]), unsafe.Pointer(&dst[b*dstBytes])
		for w := range f.Words {
			gather((*[Rows]uint32)(unsafe.Add(to, f.WordOffset(w))), unsafe.Add(from, f.WordsAt+4*w), stride)
		}
		for h, at := range f.HalvesAt {
			gather((*[Rows]uint16)(unsafe.Add(to, f.HalfOffset(h))), unsafe.Add(from, at), stride)
		}
		for i, at := range f.BytesAt {
			gather((*[Rows]uint8)(unsafe.Add(to, f.ByteOffset(i))), unsafe.Add(from, at), stride)
		}
		for _, s := range f.Swaps {
			s.apply((*wordRun)(unsafe.Add(to, f.WordOffset(s.a))), (*wordRun)(unsafe.Add(to, f.WordOffset(s.b))))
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
