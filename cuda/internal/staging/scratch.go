package staging

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/goclust/goclust/internal/cuda/driver"
)

// Scratch memory is kept, up to a point, because freeing waits for the whole GPU.
const keptScratch, scratchGrain = 256 << 20, 1 << 20

type scratch struct {
	mu    sync.Mutex
	spare [][]byte // the shortest first
	bytes int
}

// Borrow lends n bytes of the GPU's memory.
func (m *Mover) Borrow(n int) (memory []byte, release func(), err error) {
	if memory = m.scratch.take(n); memory == nil {
		if memory, err = m.Allocate((n/scratchGrain + 1) * scratchGrain); err != nil {
			return nil, nil, fmt.Errorf("cannot allocate %d bytes of scratch memory on the GPU: %w", n, err)
		}
	}
	return memory[:n], func() {
		if !m.scratch.keep(memory) {
			_ = m.Free(memory) // it fails only if the context has
		}
	}, nil
}

// Allocate returns new memory, for which it gives up spare scratch if it must.
func (m *Mover) Allocate(n int) ([]byte, error) {
	var a driver.Address
	allocate := func() driver.Result { return m.MemAlloc(&a, uint64(n)) }
	err := m.Do(allocate)
	if errors.Is(err, driver.OutOfMemory) {
		m.dropScratch()
		err = m.Do(allocate)
	}
	if err != nil {
		return nil, err
	}
	return driver.Memory(a, n), nil
}

// Free undoes Allocate.
func (m *Mover) Free(memory []byte) error {
	return m.Do(func() driver.Result { return m.MemFree(driver.AddressOf(memory)) })
}

func (m *Mover) dropScratch() {
	for memory := m.scratch.take(0); memory != nil; memory = m.scratch.take(0) {
		_ = m.Free(memory)
	}
}

func (s *scratch) fitting(n int) int {
	i, _ := slices.BinarySearchFunc(s.spare, n, func(memory []byte, n int) int { return len(memory) - n })
	return i
}

func (s *scratch) take(n int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.fitting(n)
	if i == len(s.spare) {
		return nil
	}
	memory := s.spare[i]
	s.spare, s.bytes = slices.Delete(s.spare, i, i+1), s.bytes-len(memory)
	return memory
}

func (s *scratch) keep(memory []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bytes+len(memory) > keptScratch {
		return false
	}
	s.spare, s.bytes = slices.Insert(s.spare, s.fitting(len(memory)), memory), s.bytes+len(memory)
	return true
}
