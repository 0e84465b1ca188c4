package staging

import (
	"github.com/goclust/goclust/internal/cuda/driver"
	"github.com/goclust/goclust/internal/messaging/elem"
)

// source fetches one piece ahead of the link.
type source struct {
	*Mover
	src elem.Span
	end int // of the packed bytes that are wanted

	current, ahead   *slot
	aheadAt, aheadTo int    // the bytes on their way to ahead
	spare            []byte // for when other sources hold every slot
}

// Source returns a Source of src.
func (m *Mover) Source(src []byte) elem.Source { return m.SourceOf(elem.Span{Bytes: src}) }

// SourceOf returns a Source of the packed bytes of src.
func (m *Mover) SourceOf(src elem.Span) elem.Source {
	return &source{Mover: m, src: src, end: src.Size()}
}

func (s *source) Fetch(at, n int) ([]byte, error) {
	s.giveBack(&s.current)
	if s.aheadAt != at || s.aheadTo < at+n {
		s.giveBack(&s.ahead)
	}
	if s.ahead == nil {
		if err := s.fetchAhead(at, n); err != nil {
			return nil, err
		}
	}
	if s.ahead == nil {
		return s.fetchUnpinned(at, n)
	}
	s.current, s.ahead = s.ahead, nil
	if err := s.fetchAhead(at+n, min(n, s.end-at-n)); err != nil {
		return nil, err
	}
	return s.current.host[:n], s.settle(s.current)
}

// fetchAhead does nothing if no slot is free. Waiting for one could deadlock.
func (s *source) fetchAhead(at, n int) error {
	if n == 0 {
		return nil
	}
	select {
	case s.ahead = <-s.held:
		s.aheadAt, s.aheadTo = at, at+n
		return s.fetch(s.ahead, s.src, at, n)
	default:
		return nil
	}
}

func (s *source) fetchUnpinned(at, n int) ([]byte, error) {
	through := <-s.transient
	defer func() { s.transient <- through }()
	err := s.settle(through)
	if err == nil {
		err = s.fetch(through, s.src, at, n)
	}
	if err == nil {
		err = s.settle(through)
	}
	if err != nil {
		return nil, err
	}
	s.spare = append(s.spare[:0], through.host[:n]...)
	return s.spare, nil
}

func (s *source) giveBack(held **slot) {
	if *held != nil {
		s.held <- *held
		*held = nil
	}
}

func (s *source) Close() {
	if s.ahead != nil {
		_ = s.settle(s.ahead) // it reads the caller's buffer, unless the context has failed
	}
	s.giveBack(&s.ahead)
	s.giveBack(&s.current)
}

func (s *source) Lend(at int) (ticket []byte, release func()) {
	offset, ok := s.reserve()
	if !ok {
		return nil, nil
	}
	outbox := s.lender.outbox
	release = func() { outbox.free <- offset }
	n := min(s.end-at, loanSize)
	err := s.Do(
		func() driver.Result {
			return s.gather(&s.gathering.down, outbox.base+driver.Address(offset), s.src, at, n)
		},
		func() driver.Result { return s.StreamSynchronize(s.down) })
	if err != nil { // Fetch will meet it too, and can report it
		release()
		return nil, nil
	}
	return outbox.ticket(offset, n), release
}
