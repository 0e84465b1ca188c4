package layout

import "unsafe"

// Pack fills dst with the packed bytes of memory, from at on.
func (l *Layout) Pack(dst, memory []byte, at int) { l.checkedCopy(memory, dst, at, false) }

// Unpack makes src the packed bytes of memory, from at on.
func (l *Layout) Unpack(memory []byte, at int, src []byte) { l.checkedCopy(memory, src, at, true) }

// checkedCopy is the only check of bounds. Every run lies within the extent.
func (l *Layout) checkedCopy(memory, packed []byte, at int, unpack bool) {
	l.checkRange(at, len(packed))
	if len(memory) < l.extent {
		panic("layout: the memory is shorter than its layout")
	}
	if len(packed) > 0 {
		l.copy(unsafe.Pointer(&memory[0]), packed, at, unpack)
	}
}

// copy is walk again, without a call for each run.
func (l *Layout) copy(memory unsafe.Pointer, packed []byte, at int, unpack bool) {
	switch {
	case l == nil && unpack:
		copy(unsafe.Slice((*byte)(unsafe.Add(memory, at)), len(packed)), packed)
		return
	case l == nil:
		copy(packed, unsafe.Slice((*byte)(unsafe.Add(memory, at)), len(packed)))
		return
	case l.kind == nested:
		l.copyNested(memory, packed, at, unpack)
		return
	}
	for i, into := l.seek(at); len(packed) > 0; into = 0 {
		offset, length := l.part(i)
		if l.unit != nil && into == 0 && l.unit.runs <= columnRuns && len(packed) >= columnUnits*length && length <= columnBytes {
			count := min(len(packed), columnUnits*columnBytes) / length
			l.copyColumns(unsafe.Add(memory, offset), unsafe.Pointer(&packed[0]), count, unpack)
			i, packed = i+count, packed[count*length:]
			continue
		}
		if l.kind == listed && l.ends != nil && into == 0 && len(packed) >= length {
			count, n := copyUneven(memory, packed, l.offsets[i:], l.ends[i:], l.ends[i]-length, unpack)
			i, packed = i+count, packed[n:]
			continue
		}
		if l.unit != nil || l.ends != nil || into > 0 || len(packed) < length {
			length = min(length-into, len(packed))
			l.unitOf(i).copy(unsafe.Add(memory, offset), packed[:length], into, unpack)
			i, packed = i+1, packed[length:]
			continue
		}
		count, flat := len(packed)/length, unsafe.Pointer(&packed[0])
		switch {
		case l.kind == listed:
			copyListed(memory, flat, l.offsets[i:][:count], length, unpack)
		case unpack:
			copyRows(unsafe.Add(memory, offset), flat, l.stride, length, count, length)
		default:
			copyRows(flat, unsafe.Add(memory, offset), length, l.stride, count, length)
		}
		i, packed = i+count, packed[count*length:]
	}
}

// Many small units, such as the fields of an array's structs, are copied a run of each
// at a time. That is one loop for a run, over few enough units to stay in the cache.
const columnRuns, columnBytes, columnUnits = 16, 256, 16

func (l *Layout) copyColumns(memory, packed unsafe.Pointer, count int, unpack bool) {
	at := 0
	for offset, length := range l.unit.Runs(0, l.unitSize) {
		if unpack {
			copyRows(unsafe.Add(memory, offset), unsafe.Add(packed, at), l.stride, l.unitSize, count, length)
		} else {
			copyRows(unsafe.Add(packed, at), unsafe.Add(memory, offset), l.unitSize, l.stride, count, length)
		}
		at += length
	}
}

func (l *Layout) copyNested(memory unsafe.Pointer, packed []byte, at int, unpack bool) {
	l.outer.Layout.walk(l.outer.Start, at, len(packed), func(r Rows) bool {
		for i := range r.Count {
			l.inner.copy(memory, packed[:r.Length], r.Offset+i*r.Stride, unpack)
			packed = packed[r.Length:]
		}
		return true
	})
}

// Copy copies the packed bytes of src to those of dst, which are as many and share
// no memory with them. Either Layout may be nil.
func Copy(dst []byte, to *Layout, src []byte, from *Layout) {
	switch {
	case to == nil && from == nil:
		copy(dst, src)
	case to == nil:
		from.Pack(dst, src, 0)
	case from == nil:
		to.Unpack(dst, 0, src)
	case to.hasRowsOf(from):
		_, _ = dst[to.extent-1], src[from.extent-1] // the only check of bounds
		copyAlike(unsafe.Pointer(&dst[0]), to, unsafe.Pointer(&src[0]), from)
	case from.hasLongRuns():
		at := 0
		for offset, length := range from.Runs(0, from.size) {
			to.Unpack(dst, at, src[offset:][:length])
			at += length
		}
	default:
		copyInPieces(dst, to, src, from)
	}
}

// hasRowsOf reports whether l and other are regular, and differ only in their strides.
func (l *Layout) hasRowsOf(other *Layout) bool {
	if l == nil || other == nil {
		return l == other
	}
	return l.kind == repeated && other.kind == repeated && l.count == other.count && l.unitSize == other.unitSize &&
		l.unit.hasRowsOf(other.unit)
}

func copyAlike(dst unsafe.Pointer, to *Layout, src unsafe.Pointer, from *Layout) {
	dst, src = unsafe.Add(dst, to.first), unsafe.Add(src, from.first)
	if to.unit == nil {
		copyRows(dst, src, to.stride, from.stride, to.count, to.unitSize)
		return
	}
	for i := range to.count {
		copyAlike(unsafe.Add(dst, i*to.stride), to.unit, unsafe.Add(src, i*from.stride), from.unit)
	}
}

func copyInPieces(dst []byte, to *Layout, src []byte, from *Layout) {
	var between [4 << 10]byte // stays in the nearest cache
	for at := 0; at < from.size; at += len(between) {
		piece := between[:min(len(between), from.size-at)]
		from.Pack(piece, src, at)
		to.Unpack(dst, at, piece)
	}
}

// longRun is the length from which a call for each run costs little beside its copy.
const longRun = 1 << 10

func (l *Layout) hasLongRuns() bool { return l.size/l.runs >= longRun }
