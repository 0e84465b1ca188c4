package window

import (
	"bytes"
	"sync"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
)

// guard makes updates atomic with a lock, which only the process that owns the
// part takes. The program's own memory has one, since a word at its edge may
// hold other variables.
type guard struct {
	sum   fold.Kernel
	piece int // the bytes combined at one taking of the lock

	mu    sync.Mutex
	delta []byte // a copy, since what a kernel is given escapes to the heap
}

func newGuard(typ elem.Type) *guard {
	return &guard{sum: fold.For(typ, elem.Sum), piece: max(typ.Count(batchSize), 1) * typ.Size()}
}

// combine lets go of the lock between pieces: other ranks' orders wait for it,
// and with them all of this rank's messages.
func (g *guard) combine(place, src []byte, kernel fold.Kernel) {
	for len(src) > 0 {
		n := min(len(src), g.piece)
		g.mu.Lock()
		kernel(place[:n], place[:n], src[:n])
		g.mu.Unlock()
		place, src = place[n:], src[n:]
	}
}

func (g *guard) update(element []byte, u *update) {
	g.mu.Lock()
	defer g.mu.Unlock()
	copy(u.found, element)
	switch {
	case u.how == addOne:
		g.delta = append(g.delta[:0], u.operand...)
		g.sum(element, element, g.delta)
	case bytes.Equal(element, u.expected):
		copy(element, u.operand)
	}
}
