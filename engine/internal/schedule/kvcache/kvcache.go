// Package kvcache holds the keys and values of sequences' past tokens, in pages
// that are allocated as they grow. Sequences that begin alike share pages.
package kvcache

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

// PageTokens is the number of positions in a page.
const PageTokens = 128

// Pages returns the number of pages that hold so many positions.
func Pages(positions int) int { return (positions + PageTokens - 1) / PageTokens }

// Shape describes what one rank caches of each token.
type Shape struct {
	Layers, Heads, HeadDim int
	Type                   dtype.Type // F32, F16 or Q8_0
}

// A Pool owns the pages of all sequences. With a zero Shape it only counts them.
type Pool struct {
	Shape
	headBytes int // of one head's keys, or values, in a page
	used      int
	spare     []*page
	memory    Memory
}

type page struct {
	data  []byte
	users int
}

// Memory is where a pool's pages lie.
type Memory interface {
	Alloc(n int) ([]byte, error)
	Clear(page []byte)
	Copy(dst, src []byte)
	Free()
}

type hostMemory struct{ offheap.Arena }

func (*hostMemory) Clear(page []byte)    { clear(page) }
func (*hostMemory) Copy(dst, src []byte) { copy(dst, src) }

// NewPool returns a pool that holds no memory yet.
func NewPool(s Shape) *Pool { return NewPoolIn(s, new(hostMemory)) }

// NewPoolIn is NewPool for other memory than the host's.
func NewPoolIn(s Shape, m Memory) *Pool {
	return &Pool{Shape: s, memory: m, headBytes: s.Type.RowBytes(PageTokens * s.HeadDim)}
}

// Used returns the number of pages that some sequence holds.
func (p *Pool) Used() int { return p.used }

// Close releases the memory of all the pool's sequences.
func (p *Pool) Close() { p.memory.Free() }

func (p *Pool) take() (*page, error) {
	if n := len(p.spare); n > 0 {
		reused := p.spare[n-1]
		// Attention gives unused positions no weight, but 0 times Inf is NaN.
		p.memory.Clear(reused.data)
		p.spare, p.used, reused.users = p.spare[:n-1], p.used+1, 1
		return reused, nil
	}
	data, err := p.memory.Alloc(p.Layers * p.Heads * 2 * p.headBytes)
	if err != nil {
		return nil, err
	}
	p.used++
	return &page{data, 1}, nil
}

func (p *Pool) drop(pages ...*page) {
	for _, page := range pages {
		if page.users--; page.users == 0 {
			p.spare, p.used = append(p.spare, page), p.used-1
		}
	}
}

// A Sequence is the cache of one text.
type Sequence struct {
	*Pool
	pages []*page
}

// NewSequence returns an empty cache.
func (p *Pool) NewSequence() *Sequence { return &Sequence{Pool: p} }

// Fork returns a cache that starts with the first n positions of s.
func (s *Sequence) Fork(n int) *Sequence {
	fork := &Sequence{s.Pool, slices.Clone(s.pages[:Pages(n)])}
	for _, page := range fork.pages {
		page.users++
	}
	return fork
}

// Cost returns by how much Prepare would raise the pool's Used.
func (s *Sequence) Cost(position, n int) int {
	cost := Pages(position+n) - position/PageTokens
	for _, page := range s.pages[position/PageTokens:] {
		if page.users == 1 {
			cost--
		}
	}
	return cost
}

// Prepare forgets everything from position on, and makes room for n positions
// there, in pages that no other sequence has.
func (s *Sequence) Prepare(position, n int) error {
	s.drop(s.pages[Pages(position):]...)
	s.pages = s.pages[:Pages(position)]
	if last := position / PageTokens; last < len(s.pages) && s.pages[last].users > 1 {
		own, err := s.take()
		if err != nil {
			return err
		}
		s.memory.Copy(own.data, s.pages[last].data)
		s.drop(s.pages[last])
		s.pages[last] = own
	}
	for len(s.pages) < Pages(position+n) {
		page, err := s.take()
		if err != nil {
			return err
		}
		s.pages = append(s.pages, page)
	}
	return nil
}

// Page returns one head's part of a page. The order within is the device's.
func (s *Sequence) Page(page, layer, head int) (keys, values []byte) {
	both := s.pages[page].data[(layer*s.Heads+head)*2*s.headBytes:]
	return both[:s.headBytes], both[s.headBytes : 2*s.headBytes]
}

// Free gives the sequence's pages back to the pool.
func (s *Sequence) Free() {
	s.drop(s.pages...)
	s.pages = nil
}
