package stage

import (
	"math"
	"time"
	"unsafe"

	"github.com/goclust/goclust/engine/internal/backend/offheap"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// The kinds of message.
const (
	step int32 = iota
	report
	stop
	tentative // a step that rank 0 may withdraw
	skipped   // one that it has, which keeps only its ops
)

// A message is a header, ops, and a vector for each token.
type message struct {
	words []int32
	width int
}

// The words of a header.
const (
	kindWord = iota
	opsWord
	serialWord // of a step
	laterWord  // the microseconds that it has taken in stages without rank 0
	headerWords
)

const opWords = int(unsafe.Sizeof(state.Op{})) / 4

func newMessage(tokens, width int) message {
	return message{make([]int32, headerWords, headerWords+state.MaxOps*opWords+tokens*width), width}
}

func (m *message) room() []int32 { return m.words[:cap(m.words)] }

func (m *message) set(kind int32, ops []state.Op, tokens int) {
	m.words = m.words[:headerWords+len(ops)*opWords+tokens*m.width]
	m.words[kindWord], m.words[opsWord], m.words[serialWord], m.words[laterWord] = kind, int32(len(ops)), 0, 0
	copy(m.ops(), ops)
}

func (m *message) kind() int32 { return m.words[kindWord] }

func (m *message) serial() int32 { return m.words[serialWord] }

func (m *message) skip() {
	m.words[kindWord] = skipped
	m.words = m.words[:headerWords+len(m.ops())*opWords]
}

func (m *message) addTime(d time.Duration) {
	m.words[laterWord] = int32(min(math.MaxInt32, int64(m.words[laterWord])+d.Microseconds()))
}

func (m *message) ops() []state.Op {
	return unsafe.Slice((*state.Op)(unsafe.Pointer(&m.room()[headerWords])), m.words[opsWord])
}

func (m *message) vectors() []float32 {
	return offheap.As[float32](m.words[headerWords+int(m.words[opsWord])*opWords:])
}
