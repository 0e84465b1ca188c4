//go:build linux

package rdma

import (
	"errors"

	"github.com/goclust/goclust/internal/link/rdmalink"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/transport/internal/pieces"
	"github.com/goclust/goclust/transport/rdma/internal/verbs"
)

// Each end has a ring that the other fills with WRITEs. A message takes only
// the blocks that it needs, and is read where it lies. Every WRITE carries a
// notice, and uses up one of the receives that the reader has posted. The writer
// needs credit for both the room and the receive.

const (
	// maxChunk is the most in one WRITE, so that copying overlaps with sending.
	maxChunk = 64 << 10

	// roomUnit is the step in which room is handed back.
	roomUnit = 1 << 10
)

// notice is the immediate value of a WRITE.
type notice struct {
	written  int // bytes that came with it
	freed    int // bytes of room handed back
	receives int // handed back
}

func (n notice) pack() uint32 {
	return uint32(n.written/frame.Block<<20 | n.freed/roomUnit<<8 | n.receives)
}

func unpack(bits uint32) notice {
	return notice{written: int(bits>>20) * frame.Block, freed: int(bits>>8&0xfff) * roomUnit, receives: int(bits & 0xff)}
}

// stream counts bytes since the start.
type stream struct {
	out         area // mirrors the other end's ring, so room there is room here
	remote      rdmalink.Place
	sent, freed uint64
	credits     int // receives that the other end has for us

	in                    area
	arrived, read, repaid uint64
	spent, owed           int // receives to post again; those posted, unknown to the other end
}

func (s *stream) step() int { return len(s.in.bytes) / 4 }

// room returns how much the next WRITE may hold. The last credit is for repay.
func (l *link) room() int {
	s := &l.stream
	if !l.mayPost() || s.credits <= 1 {
		return 0
	}
	return len(s.out.span(s.sent, min(len(s.out.bytes)-int(s.sent-s.freed), s.step(), maxChunk)))
}

func (l *link) Write(bufs [][]byte) (int, error) {
	n, _, err := l.write(bufs, false)
	return n, err
}

// Lend implements rdmalink.Link.
func (l *link) Lend(bufs [][]byte) (n int, ticket uint64, err error) { return l.write(bufs, true) }

// loan is the part of a write, from start to end, that the card reads in place.
type loan struct {
	bytes      []byte
	start, end int
	key        uint32
}

func (l *link) write(bufs [][]byte, lend bool) (n int, ticket uint64, err error) {
	var total int
	var lent loan
	for _, b := range bufs {
		if lend && lent.bytes == nil {
			if key, ok := l.local(b); ok {
				lent = loan{b, total, total + len(b), key}
			}
		}
		total += len(b)
	}
	for total-n >= frame.Block {
		if l.room() == 0 {
			l.poll()
		}
		size := min(l.room(), total-n) &^ (frame.Block - 1)
		if size == 0 {
			break
		}
		if l.sendChunk(bufs, n, n+size, &lent) {
			ticket = l.posted
		}
		n += size
	}
	return n, ticket, l.err
}

// sendChunk sends the bytes of bufs from start to end, and reports whether any
// is on loan.
func (l *link) sendChunk(bufs [][]byte, start, end int, lent *loan) bool {
	s := &l.stream
	mirror := s.out.span(s.sent, end-start)
	segments := make([]verbs.Segment, 0, verbs.MaxSegments)
	stage := func(from, to int) {
		if b := mirror[from-start : to-start]; len(b) > 0 {
			pieces.Gather(b, bufs, from)
			l.copiedOut += uint64(len(b))
			segments = append(segments, segment(b, s.out.LocalKey))
		}
	}
	var flags uint32
	from, to := max(start, lent.start), min(end, lent.end)
	if from < to {
		stage(start, from)
		segments = append(segments, segment(lent.bytes[from-lent.start:to-lent.start], lent.key))
		stage(to, end)
		flags = verbs.Signaled
	} else {
		stage(start, end)
		if len(mirror) <= l.queue.MaxInline {
			flags = verbs.Inline
		}
	}
	l.announce(len(mirror), flags, segments)
	return from < to
}

// announce writes to the other end's ring, and hands back all that is owed.
func (l *link) announce(size int, flags uint32, segments []verbs.Segment) {
	s := &l.stream
	n := notice{written: size, freed: int(s.read-s.repaid) &^ (roomUnit - 1), receives: s.owed}
	to := s.remote.Plus(int(s.sent) & (len(s.out.bytes) - 1))
	s.sent, s.repaid, s.owed, s.credits = s.sent+uint64(size), s.repaid+uint64(n.freed), 0, s.credits-1
	l.post(&verbs.Work{Opcode: verbs.WriteImmediate, Flags: flags, Immediate: n.pack(), Address: to.Address, Key: to.Key}, segments)
}

// repay sends a notice alone, if much is owed that no data has carried. The last
// credit goes only to hand back receives, so both ends cannot be left with none.
func (l *link) repay() {
	s := &l.stream
	due := s.owed >= depth/2 && s.credits > 0 || int(s.read-s.repaid) >= s.step() && s.credits > 1
	if due && l.mayPost() {
		l.announce(0, 0, nil)
	}
}

var errCredit = errors.New("the other end wrote beyond its credit")

func (l *link) arrive(immediate uint32) {
	s, n := &l.stream, unpack(immediate)
	if s.arrived+uint64(n.written)-s.repaid > uint64(len(s.in.bytes)) || s.freed+uint64(n.freed) > s.sent || s.credits+n.receives > depth {
		l.fail(errCredit)
		return
	}
	s.arrived, s.freed, s.credits = s.arrived+uint64(n.written), s.freed+uint64(n.freed), s.credits+n.receives
	s.spent++
	if s.spent == verbs.ReceiveBatch {
		l.fail(l.queue.PostReceives())
		s.spent, s.owed = 0, s.owed+verbs.ReceiveBatch
	}
}

func (l *link) Peek(int) ([]byte, error) {
	s := &l.stream
	if s.arrived == s.read {
		l.poll()
	}
	if s.arrived == s.read && l.watched {
		l.listen()
	}
	if s.arrived == s.read {
		return nil, l.err
	}
	// Some is held back, so that the writer refills one part while another is read.
	return s.in.span(s.read, min(int(s.arrived-s.read), s.step())), nil
}

func (l *link) Discard(n int) {
	l.stream.read += uint64(n)
	l.repay()
}

func (l *link) Read(p []byte) (int, error) {
	arrived, err := l.Peek(len(p))
	n := copy(p, arrived)
	l.copiedIn += uint64(n)
	l.Discard(n)
	return n, err
}
