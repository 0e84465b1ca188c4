package object

import (
	"sync/atomic"
	"unsafe"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/typemap"
	"github.com/goclust/goclust/ranks"
)

const (
	// maxBuffer is the whole of the widest address space.
	maxBuffer = 1 << 56

	// firstAddress is the end of the page that is never mapped.
	firstAddress = 4096
)

// PlainSize returns the bytes of count elements if they are one run from buf, and View
// would find nothing wrong. Otherwise it returns -1.
func (t *Datatype) PlainSize(buf abi.Address, count int) int {
	if t != nil && uint64(count) < uint64(t.denseBelow.Load()) && int(buf) >= firstAddress {
		return count * t.Size
	}
	return -1
}

// View returns the packed bytes of count elements at buf, where they lie. It refuses a t
// that is nil or not committed, a negative count, and a null buffer.
func (t *Datatype) View(buf abi.Address, count int) (ranks.View, error) {
	if n := t.PlainSize(buf, count); n >= 0 && OnlyHost() {
		return ranks.ViewOfBytes(unsafe.Slice(abi.At[byte](buf), n)), nil
	}
	return t.anyView(buf, count)
}

// keptView is one of the first few that a type has made of the host's memory. A program
// that exchanges halos asks for the same again and again. None is replaced, as that allocates.
type keptView struct {
	buf   abi.Address
	count int
	view  ranks.View
}

func (t *Datatype) anyView(buf abi.Address, count int) (ranks.View, error) {
	if n := t.PlainSize(buf, count); n >= 0 {
		return Memory[byte](buf, n)
	}
	if t == nil || !OnlyHost() {
		return t.newView(buf, count)
	}
	for i := range t.kept {
		kept := t.kept[i].Load()
		if kept == nil {
			view, err := t.newView(buf, count)
			if err == nil {
				t.kept[i].Store(&keptView{buf, count, view})
			}
			return view, err
		}
		if kept.buf == buf && kept.count == count {
			return kept.view, nil
		}
	}
	return t.newView(buf, count)
}

func (t *Datatype) newView(buf abi.Address, count int) (ranks.View, error) {
	bytes, err := t.Pattern(count)
	if err != nil {
		return ranks.View{}, err
	}
	view, err := viewAt(buf, bytes)
	if err == nil && !OnlyHost() && !bytes.Contiguous() {
		err = checkOneMemory(buf, bytes, Piece{t, count, 0})
	}
	return view, err
}

// ViewAs is View for a t whose Basic type has the size of a T. It returns those values.
func ViewAs[T any](t *Datatype, buf abi.Address, count int) (ranks.View, error) {
	bytes, err := t.View(buf, count)
	if err != nil {
		return ranks.View{}, err
	}
	return ranks.ViewAs[T](bytes), nil
}

// Piece is Count elements, Offset bytes from the address of a buffer.
type Piece struct {
	Type          *Datatype
	Count, Offset int
}

// ViewOfPieces returns the packed bytes of each piece of buf in turn. It refuses what
// View does, but an empty piece may have any type.
func ViewOfPieces(buf abi.Address, pieces []Piece) (ranks.View, error) {
	parts := make([]ranks.Pattern, 0, len(pieces))
	for _, p := range pieces {
		if p.Count == 0 {
			continue
		}
		bytes, err := p.Type.Pattern(p.Count)
		if err != nil {
			return ranks.View{}, err
		}
		parts = append(parts, bytes.Shift(p.Offset))
	}
	all, err := ranks.JoinPatterns(parts...)
	if err != nil {
		return ranks.View{}, Errorf(abi.ErrArg, "the counts and displacements are out of range: %w", err)
	}
	view, err := viewAt(buf, all)
	if err == nil && !OnlyHost() && !all.Contiguous() {
		err = checkOneMemory(buf, all, pieces...)
	}
	return view, err
}

func viewAt(buf abi.Address, bytes ranks.Pattern) (ranks.View, error) {
	if bytes.Len() == 0 {
		return ranks.View{}, nil
	}
	start, end := bytes.Bounds()
	first := buf.Plus(start)
	switch {
	case buf == abi.InPlace:
		return ranks.View{}, Errorf(abi.ErrBuffer, "MPI_IN_PLACE is not allowed for this buffer")
	case buf == abi.Bottom && start < firstAddress:
		return ranks.View{}, Errorf(abi.ErrBuffer, "the buffer is a null pointer; MPI_BOTTOM needs a datatype of absolute addresses")
	case int(first) < firstAddress || first > maxBuffer || end-start > maxBuffer:
		return ranks.View{}, Errorf(abi.ErrBuffer, "the buffer at %#x would reach from byte %d up to %d, where there is no memory; check its count and datatype", buf, start, end)
	}
	memory, err := Memory[byte](first, end-start)
	if err != nil || bytes.Contiguous() {
		return memory, err
	}
	return memory.Select(bytes.Shift(-start)), nil
}

// checkOneMemory refuses pieces, which make up all, if some are seen to be on a GPU and
// others elsewhere.
func checkOneMemory(buf abi.Address, all ranks.Pattern, pieces ...Piece) error {
	start, end := all.Bounds()
	first, err := Memory[byte](buf.Plus(start), 1)
	probe := func(offset int) {
		var there ranks.View
		switch {
		case err != nil:
		case OnGPU(first):
			_, err = Memory[byte](buf.Plus(start), offset-start+1) // which must end on that GPU
		default:
			there, err = Memory[byte](buf.Plus(offset), 1)
		}
		if OnGPU(there) {
			err = Errorf(abi.ErrBuffer, "the datatype has parts in the host's memory, and at %#x in a GPU's; send those apart", buf.Plus(offset))
		}
	}
	probe(end - 1)
	for _, p := range pieces {
		if p.Count == 0 || p.Type.Size == 0 {
			continue
		}
		lowest := p.Offset + p.Type.TrueLowerBound
		if buf == abi.Bottom {
			probe(lowest)
		}
		for _, island := range p.Type.Islands {
			probe(lowest + island)
		}
	}
	return err
}

// Check refuses a t that is nil or not committed, and a negative count.
func (t *Datatype) Check(count int) error {
	switch {
	case count < 0:
		return Errorf(abi.ErrCount, "the count is %d, and cannot be negative", count)
	case t == nil:
		return Errorf(abi.ErrType, "the datatype is null, or has been freed")
	case !t.Committed():
		return Errorf(abi.ErrType, "the datatype is not committed; call MPI_Type_commit first")
	}
	return nil
}

// Pattern returns where the bytes of count elements lie, from their address. It refuses
// what Check does. It returns the very same for a count that it was lately given, so that
// nothing is allocated, and a window does not send it again.
func (t *Datatype) Pattern(count int) (ranks.Pattern, error) {
	if err := t.Check(count); err != nil {
		return ranks.Pattern{}, err
	}
	if count == 1 {
		return t.Bytes, nil
	}
	if known := t.recent.find(count); known != nil {
		return known.bytes, nil
	}
	bytes, err := t.Bytes.Repeat(count, t.Extent)
	if err != nil {
		return ranks.Pattern{}, Errorf(abi.ErrCount, "the count is %d: %w", count, typemap.ErrTooLarge)
	}
	if !bytes.Contiguous() {
		t.recent.keep(&repetition{count, bytes})
	}
	return bytes, nil
}

type repetition struct {
	count int
	bytes ranks.Pattern
}

// recentPatterns has those of a Datatype for its last few counts.
type recentPatterns struct {
	kept [8]atomic.Pointer[repetition]
	next atomic.Uint32
}

func (r *recentPatterns) find(count int) *repetition {
	for i := range r.kept {
		if known := r.kept[i].Load(); known == nil || known.count == count {
			return known
		}
	}
	return nil
}

func (r *recentPatterns) keep(known *repetition) {
	r.kept[(r.next.Add(1)-1)%uint32(len(r.kept))].Store(known)
}
