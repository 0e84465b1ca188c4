package staging

import (
	"cmp"
	"unsafe"

	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/messaging/elem"
)

// sink lets the GPU take one slot while the link fills the next.
type sink struct {
	*Mover
	dst  elem.Span
	fold elem.Fold // none if dst has a Layout

	room *slot
	busy bool // the GPU may still be at work
	err  error
}

// Sink returns a Sink that fills dst.
func (m *Mover) Sink(dst []byte, fold elem.Fold) elem.Sink {
	return &sink{Mover: m, dst: elem.Span{Bytes: dst}, fold: fold}
}

// SinkOf returns a Sink that fills the packed bytes of dst.
func (m *Mover) SinkOf(dst elem.Span) elem.Sink { return &sink{Mover: m, dst: dst} }

// Received returns the bytes that have arrived from links, by their path.
func (m *Mover) Received() (direct, staged uint64) { return m.direct.Load(), m.staged.Load() }

func (s *sink) Room(n int) []byte {
	n = min(n, slotSize)
	s.room = <-s.transient
	if s.err = cmp.Or(s.err, s.settle(s.room)); s.err != nil {
		return make([]byte, n) // the link must be read all the same
	}
	return s.room.host[:n]
}

func (s *sink) Commit(at, n int) {
	s.staged.Add(uint64(n))
	s.commit(at, n)
}

func (s *sink) commit(at, n int) {
	room := s.room
	defer func() { s.transient <- room }()
	if n == 0 || s.err != nil {
		return
	}
	s.busy = true
	s.err = s.Do(
		func() driver.Result {
			if s.dst.Layout != nil {
				return s.scatter(s.dst, at, n, room.mapped)
			}
			dst := s.dst.Bytes[at:][:n]
			if s.fold.Op != 0 { // the kernel reads the slot across the bus, which saves a pass
				return s.launchFold(dst, s.foldAt(at), room.mapped)
			}
			return s.MemcpyHtoDAsync(driver.AddressOf(dst), unsafe.Pointer(&room.host[0]), uint64(n), s.up)
		},
		func() driver.Result { return s.EventRecord(room.used, s.up) })
}

func (s *sink) foldAt(at int) elem.Fold {
	fold := s.fold
	if fold.Op != 0 {
		fold.Local = fold.Local[at:]
	}
	return fold
}

func (s *sink) Take(at int, ticket []byte) int {
	lent := s.redeem(ticket)
	if len(lent) == 0 || len(lent) > s.dst.Size()-at || s.err != nil {
		return 0
	}
	if s.dst.Layout == nil {
		s.err = s.Combine(s.dst.Bytes[at:][:len(lent)], s.foldAt(at), lent)
	} else {
		s.err = s.Do(
			func() driver.Result { return s.scatter(s.dst, at, len(lent), driver.AddressOf(lent)) },
			func() driver.Result { return s.StreamSynchronize(s.up) })
	}
	s.direct.Add(uint64(len(lent)))
	return len(lent)
}

func (s *sink) Close() error {
	if s.busy {
		s.err = cmp.Or(s.err, s.Do(func() driver.Result { return s.StreamSynchronize(s.up) }))
	}
	return s.err
}
