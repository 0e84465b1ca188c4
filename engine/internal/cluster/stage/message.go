package stage

import (
	"unsafe"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// The kinds of message.
const (
	step int32 = iota
	report
	stop
)

// A message is its kind, the number of ops, the ops, and a vector for each token.
type message struct {
	words []int32
	width int
}

const headerWords, opWords = 2, int(unsafe.Sizeof(state.Op{})) / 4

func newMessage(width int) message {
	return message{make([]int32, headerWords, headerWords+state.MaxOps*opWords+backend.MaxBatch*width), width}
}

func (m *message) room() []int32 { return m.words[:cap(m.words)] }

func (m *message) set(kind int32, ops []state.Op, tokens int) {
	m.words = m.words[:headerWords+len(ops)*opWords+tokens*m.width]
	m.words[0], m.words[1] = kind, int32(len(ops))
	copy(m.ops(), ops)
}

func (m *message) kind() int32 { return m.words[0] }

func (m *message) ops() []state.Op {
	return unsafe.Slice((*state.Op)(unsafe.Pointer(&m.room()[headerWords])), m.words[1])
}

func (m *message) vectors() []float32 {
	return offheap.As[float32](m.words[headerWords+int(m.words[1])*opWords:])
}
