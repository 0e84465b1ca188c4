package collective

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
	"github.com/goclust/goclust/ranks"
)

// space is the memory for a collective whose blocks are not all alike. A nil one has no blocks.
type space struct{ in, out side }

// side says where the blocks of one direction lie in a View.
type side struct {
	counts, offsets []int // in bytes, by rank of Comm.Ranks

	staged []ranks.View // the program's blocks, if they are copied through memory
	memory []byte
	order  []int // for overlaps
}

var spareSpaces = sync.Pool{New: func() any { return new(space) }}

func (c *collective) needSpace() *space {
	if c.space == nil {
		c.space = spareSpaces.Get().(*space)
	}
	return c.space
}

func (s *space) recycle() {
	if s != nil {
		s.in.staged, s.out.staged = s.in.staged[:0], s.out.staged[:0]
		spareSpaces.Put(s)
	}
}

// pack copies the staged blocks that are to be sent.
func (s *space) pack(ctx context.Context) error {
	if s == nil {
		return nil
	}
	return s.out.eachStaged(func(block, packed ranks.View) error { return object.Copy(ctx, packed, block) })
}

// unpack delivers the staged blocks that have come.
func (s *space) unpack(ctx context.Context) error {
	if s == nil {
		return nil
	}
	return s.in.eachStaged(func(block, packed ranks.View) error { return object.Copy(ctx, block, packed) })
}

func (s *side) eachStaged(move func(block, packed ranks.View) error) error {
	rest := s.memory
	for _, block := range s.staged {
		if err := move(block, ranks.ViewOf(rest[:block.Len()])); err != nil {
			return err
		}
		rest = rest[block.Len():]
	}
	return nil
}

func (s *side) scratch(bytes int) ranks.View {
	s.memory = resized(s.memory, bytes)
	return ranks.ViewOf(s.memory)
}

// divert replaces v by memory that is copied to it in the end.
func (s *side) divert(v *ranks.View) {
	s.staged = append(s.staged, ranks.ViewAs[byte](*v))
	*v = s.scratch(bytesIn(*v))
}

func bytesIn(v ranks.View) int { return ranks.ViewAs[byte](v).Len() }

// resized returns n elements that may hold anything, in the memory of s if it has enough.
func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// reset makes every block empty, and returns the counts and offsets of the peers.
func (s *side) reset(comm *object.Comm) (counts, offsets []int) {
	s.counts, s.offsets = resized(s.counts, comm.Ranks.Size()), resized(s.offsets, comm.Ranks.Size())
	clear(s.counts)
	clear(s.offsets)
	return s.counts[comm.FirstPeer:][:comm.Peers], s.offsets[comm.FirstPeer:][:comm.Peers]
}

// spread gives each peer a block of so many bytes, which starts stride after the last.
func (s *side) spread(comm *object.Comm, bytes, stride int) {
	counts, offsets := s.reset(comm)
	for peer := range counts {
		counts[peer], offsets[peer] = bytes, peer*stride
	}
}

// place checks b, and returns a View that holds its blocks: the program's memory if that
// can serve as it is, and else staged memory.
func (s *side) place(comm *object.Comm, b *blocks, named *args) (ranks.View, error) {
	if err := b.check(named, comm.Peers); err != nil {
		return ranks.View{}, err
	}
	if view, ok := s.placeDirectly(comm, b); ok && (named.buf == "sendbuf" || !s.overlaps()) {
		return view, nil
	}
	return s.stage(comm, b, named)
}

// placeDirectly wants every block to be one run of bytes, and all in one kind of memory.
func (s *side) placeDirectly(comm *object.Comm, b *blocks) (view ranks.View, ok bool) {
	counts, offsets := s.reset(comm)
	low, high := ^abi.Address(0), abi.Address(0)
	for peer := range counts {
		block := b.block(peer)
		if block.bytes() == 0 {
			continue
		}
		start := block.address
		if !block.datatype.Dense() || b.mixed && !isOnHost(start) {
			return view, false
		}
		counts[peer], offsets[peer] = block.bytes(), int(start)
		low, high = min(low, start), max(high, start.Plus(block.bytes()))
	}
	if high == 0 {
		return view, true
	}
	for peer := range offsets {
		offsets[peer] = max(offsets[peer]-int(low), 0)
	}
	view, err := object.Memory[byte](low, int(high-low))
	return view, err == nil
}

func isOnHost(address abi.Address) bool {
	view, err := object.Memory[byte](address, 1)
	return err == nil && !object.OnGPU(view)
}

// overlaps reports whether two blocks share a byte. The standard forbids receiving into
// such, but programs do, and MPICH lets them.
func (s *side) overlaps() bool {
	s.order = s.order[:0]
	for rank, count := range s.counts {
		if count > 0 {
			s.order = append(s.order, rank)
		}
	}
	slices.SortFunc(s.order, func(a, b int) int { return cmp.Compare(s.offsets[a], s.offsets[b]) })
	for i := 1; i < len(s.order); i++ {
		if before := s.order[i-1]; s.offsets[before]+s.counts[before] > s.offsets[s.order[i]] {
			return true
		}
	}
	return false
}

// stage returns memory for the packed blocks of b, which has been checked.
func (s *side) stage(comm *object.Comm, b *blocks, named *args) (ranks.View, error) {
	counts, offsets := s.reset(comm)
	total := 0
	for peer := range counts {
		var view ranks.View
		if err := b.block(peer).view(&view, named, 1); err != nil {
			return view, err
		}
		if view.Len() > 0 {
			s.staged = append(s.staged, view)
		}
		counts[peer], offsets[peer] = view.Len(), total
		total += view.Len()
	}
	return s.scratch(total), nil
}
