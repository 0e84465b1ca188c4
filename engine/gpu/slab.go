package gpu

import (
	"slices"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/ranks"
)

// The driver rounds an allocation up to whole granules, which can double the memory
// of a small model's matrices and pages. But a model has many of each size, so
// those share slabs that they fill almost exactly.
const (
	granule   = 2 << 20
	alignment = 256
	// At most one part in so many of a slab is left over. The planner allows for that.
	wasteParts = 32
)

// A slab is memory that is given out from its start.
type slab struct {
	memory ranks.View
	next   address
	left   int
	pieces int              // given out
	spare  []backend.Buffer // pages that have come back
}

func (s *slab) holds(a address) bool {
	start := address(cuda.Pointer(s.memory))
	return start <= a && a < start+address(s.memory.Len())
}

// A shelf is the slabs for pieces of one size, the newest last.
type shelf struct {
	slabs []*slab
	given int // pieces
}

// slabSize returns the least memory that pieces of n bytes fill well. It holds no
// more than have been given so far, since the next may be the last.
func slabSize(n, given int) int {
	n = roundUp(n, alignment)
	best := roundUp(n, granule)
	for size := best; size/n <= given && best%n*wasteParts > best; size += granule {
		if float64(size%n)/float64(size) < float64(best%n)/float64(best) {
			best = size
		}
	}
	return best
}

func (p *processor) shelfFor(bytes int) *shelf {
	size := max(bytes, granule/wasteParts) // smaller pieces fill a slab well in any mix
	if p.shelves[size] == nil {
		p.shelves[size] = new(shelf)
	}
	return p.shelves[size]
}

// alloc returns zeros.
func (p *processor) alloc(bytes int) address {
	if p.err != nil {
		return 0
	}
	bytes = max(bytes, 1)
	shelf := p.shelfFor(bytes)
	if n := len(shelf.slabs); n == 0 || shelf.slabs[n-1].left < bytes {
		v, err := cuda.Alloc[byte](p.Device, p.slabSize(bytes, shelf.given))
		if err != nil {
			p.fail(err)
			return 0
		}
		shelf.slabs = append(shelf.slabs, &slab{memory: v, next: address(cuda.Pointer(v)), left: v.Len()})
	}
	s := shelf.slabs[len(shelf.slabs)-1]
	at, step := s.next, roundUp(bytes, alignment)
	s.next, s.left = at+address(step), s.left-step
	s.pieces++
	shelf.given++
	return at
}

// giveBack keeps a page for the next of its size, or frees a slab that is then unused.
func (p *processor) giveBack(b backend.Buffer) {
	shelf := p.shelfFor(b.Bytes)
	i := slices.IndexFunc(shelf.slabs, func(s *slab) bool { return s.holds(address(b.At)) })
	s := shelf.slabs[i]
	s.spare = append(s.spare, b)
	if len(s.spare) == s.pieces {
		shelf.slabs, shelf.given = slices.Delete(shelf.slabs, i, i+1), shelf.given-s.pieces
		p.fail(p.Device.Free(s.memory))
	}
}

// takeBack returns a page that has been given back, if there is one of this size.
func (p *processor) takeBack(bytes int) (backend.Buffer, bool) {
	for _, s := range p.shelfFor(bytes).slabs {
		if i := slices.IndexFunc(s.spare, func(b backend.Buffer) bool { return b.Bytes == bytes }); i >= 0 {
			b := s.spare[i]
			s.spare = slices.Delete(s.spare, i, i+1)
			return b, true
		}
	}
	return backend.Buffer{}, false
}
