package p2p

import (
	"math/bits"

	"github.com/goclust/goclust/internal/messaging/frame"
)

// messagePool keeps messages for reuse, by the size of their buffers.
type messagePool struct {
	classes [bits.UintSize][]*message
	held    int
}

const maxPooled = 16 << 20

func sizeClass(n int) int { return bits.Len(uint(max(n, frame.Block) - 1)) }

func (pool *messagePool) get(size int) *message {
	class := sizeClass(size)
	spare := pool.classes[class]
	if len(spare) == 0 {
		return &message{data: make([]byte, size, 1<<class)}
	}
	m := spare[len(spare)-1]
	pool.classes[class] = spare[:len(spare)-1]
	pool.held -= cost(uint64(cap(m.data)))
	m.data, m.moved = m.data[:size], 0
	return m
}

func (pool *messagePool) put(m *message) {
	if held := pool.held + cost(uint64(cap(m.data))); held <= maxPooled {
		class := sizeClass(cap(m.data))
		pool.classes[class], pool.held = append(pool.classes[class], m), held
	}
}
