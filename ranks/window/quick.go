package window

import (
	"context"
	"math"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/cacheline"
	"github.com/goclust/goclust/internal/messaging/elem"
)

// copyMapped is a put or a get in the plainest case, whose time is mostly overhead: a
// short buffer and a part in this process's memory, and nothing wrong. Otherwise it
// does nothing, and reports false.
func (w *core) copyMapped(ctx context.Context, target, offset int, buf []byte, typ elem.Type, put bool) bool {
	if uint(target) >= uint(len(w.parts)) || !w.takes(typ) || len(buf) > elem.CopyPiece || w.group.Trace != nil {
		return false
	}
	p := &w.parts[target]
	if p.remote != nil || uint(offset) >= uint(p.count) {
		return false
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	at := offset * w.typ.Size()
	if len(buf) > len(p.memory)-at {
		return false
	}
	place := p.memory[at:][:len(buf)]
	// The lines travel during the last checks.
	if ahead := place[:min(len(place), fetchAhead)]; put {
		cacheline.Claim(ahead)
	} else {
		cacheline.Prefetch(ahead)
	}
	if w.group.Broken() || ctx.Err() != nil {
		return false
	}
	if put {
		copy(place, buf)
	} else {
		copy(buf, place)
	}
	return true
}

// fetchAhead is how many bytes are asked for at once.
const fetchAhead = 2 << 10

// mergeMapped is likewise an Accumulate of one real number, by the commonest operations.
// It leaves what it found in dst, unless that is nil.
func (w *core) mergeMapped(ctx context.Context, target, offset int, dst, src []byte, typ elem.Type, op elem.Op) bool {
	if !typ.Number() || len(src) != typ.Size() || !w.takes(typ) || uint(target) >= uint(len(w.parts)) {
		return false
	}
	var how action
	switch op {
	case elem.Sum:
		how = addOne
	case replace:
		how = write
	case keep:
		how = read
	default:
		return false
	}
	found, ok := w.updateMapped(ctx, target, offset, typ, how, loadBits(src), 0)
	if ok {
		storeBits(dst, found)
	}
	return ok
}

// updateMapped is likewise updateWord, for a real number.
func (w *core) updateMapped(ctx context.Context, target, offset int, typ elem.Type, how action, operand, expected uint64) (found uint64, ok bool) {
	if uint(target) >= uint(len(w.parts)) || !typ.Number() || w.group.Trace != nil {
		return 0, false
	}
	p, width := &w.parts[target], typ.Size()
	if p.remote != nil || uint(offset) >= uint(p.count) {
		return 0, false
	}
	w.mapped.RLock()
	defer w.mapped.RUnlock()
	at := offset * w.typ.Size()
	switch {
	case width > len(p.memory)-at || w.group.Broken() || ctx.Err() != nil:
		return 0, false
	case p.lock == nil:
		return updateWord(p.memory, at, typ, how, operand, expected), true
	}
	seat := p.seatFor(spot{at: at}, width, typ)
	switch {
	case !p.lock.try(seat):
		return 0, false
	case seat != nil:
		found = updateWord(p.memory, at, typ, how, operand, expected)
		p.lock.unlock(seat)
		return found, true
	}
	element := p.memory[at:][:width]
	found = loadBits(element)
	if how == addOne {
		storeBits(element, sumBits(typ, found, operand))
	} else if how == write || how == swapOne && found == expected {
		storeBits(element, operand)
	}
	p.lock.unlock(nil)
	return found, true
}

// sumBits adds two numbers as a kernel does, in much less time.
func sumBits(typ elem.Type, a, b uint64) uint64 {
	switch typ {
	case elem.Float64:
		return math.Float64bits(math.Float64frombits(a) + math.Float64frombits(b))
	case elem.Float32:
		return uint64(math.Float32bits(math.Float32frombits(uint32(a)) + math.Float32frombits(uint32(b))))
	case elem.Float16:
		return uint64(elem.ToFloat16(elem.FromFloat16(uint16(a)) + elem.FromFloat16(uint16(b))))
	case elem.BFloat16:
		return uint64(elem.ToBFloat16(elem.FromBFloat16(uint16(a)) + elem.FromBFloat16(uint16(b))))
	default:
		return a + b
	}
}

// toBits is loadBits for a value of at most a word.
func toBits[T any](value *T) (bits uint64) {
	*(*T)(unsafe.Pointer(&bits)) = *value
	return bits
}

func fromBits[T any](bits uint64) T { return *(*T)(unsafe.Pointer(&bits)) }
