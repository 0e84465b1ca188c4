package window

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
)

// Unless it holds a lock alone, an atomic update is the processor's own instruction
// on the aligned word that holds the element. So they exclude each other across
// processes.

const word = 8

// skew returns how far into its word memory[at] lies.
func skew(memory []byte, at int) int { return int(uintptr(unsafe.Pointer(&memory[at])) % word) }

// wordsAt returns n words from the one that holds memory[at]. They may pass the
// ends of memory, though never the ends of its pages.
func wordsAt(memory []byte, at, n int) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Add(unsafe.Pointer(&memory[at]), -skew(memory, at))), n)
}

// scratch holds words before and after a kernel. It is short, so that few of
// them change between the two.
type scratch struct{ before, after [64]uint64 }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) bytes() (before, after []byte) {
	return bytesOf(&s.before), bytesOf(&s.after)
}

// combine merges src into the elements at a spot, after the first skip bytes of those. It
// leaves what they held in found, unless that is nil. The caller holds the part's lock,
// if it has one, in the seat or else alone.
func (p *part) combine(to spot, skip int, src, found []byte, m *merger, in *seat) {
	memory := p.memory
	if p.lock != nil && in == nil {
		m.combineAlone(memory[to.at:], to.shape, skip, src, found)
		return
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	if to.shape == nil {
		s.combine(memory, to.at+skip, src, found, m.kernel)
		return
	}
	for offset, length := range to.shape.Runs(skip, len(src)) {
		found = s.combine(memory, to.at+offset, src[:length], found, m.kernel)
		src = src[length:]
	}
}

// combine applies kernel to memory[at:] and src, and returns the rest of found. It computes
// many words at once, and then again each one that has changed meanwhile.
func (s *scratch) combine(memory []byte, at int, src, found []byte, kernel fold.Kernel) []byte {
	before, after := s.bytes()
	for len(src) > 0 {
		start := skew(memory, at)
		end := min(start+len(src), len(before))
		words := wordsAt(memory, at, (end+word-1)/word)
		last := len(words) - 1
		copy(s.before[:], words) // a torn word only fails its swap
		s.after[0], s.after[last] = s.before[0], s.before[last]
		kernel(after[start:end], before[start:end], src[:end-start])
		for i := range words {
			for !atomic.CompareAndSwapUint64(&words[i], s.before[i], s.after[i]) {
				s.before[i] = atomic.LoadUint64(&words[i])
				s.after[i] = s.before[i]
				lo, hi := max(i*word, start), min((i+1)*word, end)
				kernel(after[lo:hi], before[lo:hi], src[lo-start:hi-start])
			}
		}
		found = found[copy(found, before[start:end]):]
		at, src = at+end-start, src[end-start:]
	}
	return found
}

// update is a FetchAdd or a CompareAndSwap. Each slice is one element.
type update struct {
	how      action
	typ      elem.Type
	operand  []byte // the delta, or the replacement
	expected []byte // of swapOne
	found    []byte // the result
}

// update carries out u on the element at a byte of the part. The caller holds the
// part's lock, if it has one, in the seat or else alone.
func (p *part) update(at int, e *elements, u *update, in *seat) {
	if p.lock != nil && in == nil {
		e.updateAlone(p.memory[at:][:len(u.found)], u)
	} else {
		storeBits(u.found, updateWord(p.memory, at, u.typ, u.how, loadBits(u.operand), loadBits(u.expected)))
	}
}

// loadBits puts an element in the low end of a word. Like the links, it takes
// every rank to be little-endian.
func loadBits(element []byte) (bits uint64) {
	switch len(element) {
	case 8:
		return binary.LittleEndian.Uint64(element)
	case 4:
		return uint64(binary.LittleEndian.Uint32(element))
	}
	for i, b := range element {
		bits |= uint64(b) << (8 * uint(i))
	}
	return bits
}

func storeBits(element []byte, bits uint64) {
	switch len(element) {
	case 8:
		binary.LittleEndian.PutUint64(element, bits)
	case 4:
		binary.LittleEndian.PutUint32(element, uint32(bits))
	default:
		for i := range element {
			element[i] = byte(bits >> (8 * uint(i)))
		}
	}
}

// updateWord returns the bits that it found. Beside addOne and swapOne, it takes write and read.
func updateWord(memory []byte, at int, typ elem.Type, how action, operand, expected uint64) uint64 {
	place := &wordsAt(memory, at, 1)[0]
	width := typ.Size()
	if how == addOne && width == word && typ != elem.Float64 {
		return atomic.AddUint64(place, operand) - operand
	}
	shift, mask := skew(memory, at)*8, ^uint64(0)>>(64-8*width)
	for {
		whole := atomic.LoadUint64(place)
		found, next := whole>>shift&mask, operand
		if how == addOne {
			next = sumBits(typ, found, operand)
		} else if how == read || how == swapOne && found != expected {
			return found
		}
		if atomic.CompareAndSwapUint64(place, whole, whole&^(mask<<shift)|next&mask<<shift) {
			return found
		}
	}
}
