package gpu

import "github.com/goclust/goclust/cuda"

// The driver rounds an allocation up to whole granules, which can double the memory
// of a small model's matrices and pages. But a model has many of each size, so
// those share slabs that they fill almost exactly.
const (
	granule   = 2 << 20
	alignment = 256
	// At most one part in so many of a slab is left over. The planner allows for that.
	wasteParts = 32
)

// A slab is memory that is given out from its start, and never taken back.
type slab struct {
	at    address
	left  int
	given int // pieces, from it and those before it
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

// alloc returns zeros that last until Close.
func (p *processor) alloc(bytes int) address {
	if p.err != nil {
		return 0
	}
	bytes = max(bytes, 1)
	kind := max(bytes, granule/wasteParts) // smaller pieces fill a slab well in any mix
	s := p.slabs[kind]
	if s == nil {
		s = new(slab)
		p.slabs[kind] = s
	}
	if s.left < bytes {
		v, err := cuda.Alloc[byte](p.Device, p.slabSize(bytes, s.given))
		if p.fail(err); err != nil {
			return 0
		}
		p.owned = append(p.owned, v)
		s.at, s.left = address(cuda.Pointer(v)), v.Len()
	}
	at, step := s.at, roundUp(bytes, alignment)
	s.at, s.left, s.given = at+address(step), s.left-step, s.given+1
	return at
}
