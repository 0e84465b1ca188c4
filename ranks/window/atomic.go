package window

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
)

// Every atomic update, whoever asked for it, is the processor's own instruction
// on the aligned word that holds the element. So they exclude each other across
// processes, and a rank that dies in the middle leaves no lock behind.

const word = 8

// wordsAt returns n words from the one that holds memory[at]. The last may pass
// the end of memory, though never the end of its page.
func wordsAt(memory []byte, at, n int) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(&memory[at&^(word-1)])), n)
}

// scratch holds words before and after a kernel. It is short, so that few of
// them change between the two.
type scratch struct{ before, after [64]uint64 }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) bytes() (before, after []byte) {
	return elem.SpanOf(s.before[:]).Bytes, elem.SpanOf(s.after[:]).Bytes
}

// combine applies kernel to memory[at:] and src. It computes many words at once,
// and then again each one that has changed meanwhile.
func combine(memory []byte, at int, src []byte, kernel fold.Kernel) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	before, after := s.bytes()
	for len(src) > 0 {
		start := at % word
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
		at, src = at+end-start, src[end-start:]
	}
}

// updateOne carries out addOne or swapOne on the element at memory[at], and
// returns the bits that it found.
func updateOne(memory []byte, at int, typ elem.Type, how action, operands [2]uint64) uint64 {
	place := &wordsAt(memory, at, 1)[0]
	if how == addOne && (typ == elem.Int64 || typ == elem.Uint64) {
		return atomic.AddUint64(place, operands[0]) - operands[0]
	}
	shift, mask := at%word*8, ^uint64(0)>>(64-8*typ.Size())
	for {
		whole := atomic.LoadUint64(place)
		found, next := whole>>shift&mask, operands[1]
		if how == addOne {
			next = sum(typ, found, operands[0])
		} else if found != operands[0] {
			return found
		}
		if atomic.CompareAndSwapUint64(place, whole, whole&^(mask<<shift)|next&mask<<shift) {
			return found
		}
	}
}

// sum adds the bits of two elements, as Accumulate would.
func sum(typ elem.Type, a, b uint64) uint64 {
	if typ < elem.Float16 {
		return a + b
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.before[0], s.after[0] = a, b
	x, y := s.bytes()
	n := typ.Size()
	fold.For(typ, elem.Sum)(y[:n], x[:n], y[:n])
	return binary.LittleEndian.Uint64(y)
}
