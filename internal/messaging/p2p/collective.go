package p2p

import (
	"context"
	"sync/atomic"

	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
)

// Collective is a turn at a collective: the caller's, from Begin to End, or a
// strand of one in the background (started.go). Its messages never meet those of
// Send and Recv, and need no tags: between two members they pair up in order.
type Collective struct {
	// Workspace is kept from one Begin of the group to the next.
	Workspace any

	group   *Group
	call    frame.Call
	pending []*Request
	strand
}

// sequence is the collectives of a group, which are numbered as they begin.
type sequence struct {
	group  *Group
	seq    uint64
	left   atomic.Uint64 // is seq, unless a caller is between Begin and End
	turn   Collective
	parts  mailbox        // of turn
	recent [64]frame.Call // by Seq

	unnumbered mailbox // of Subset, which only some members call

	// others holds, by Seq, those in the background and those that only other members
	// have begun. With a mailbox for each, matching costs the same however many there are.
	others map[uint64]*record
	spare  []*record

	started
}

// record is a collective other than the caller's.
type record struct {
	call   frame.Call // zero until it has begun here
	parts  mailbox
	probes []frame.Header // that came before then
	work
}

// mostSpareRecords bounds what a burst of collectives leaves behind.
const mostSpareRecords = 1024

func (s *sequence) record(seq uint64) *record {
	rec := s.others[seq]
	if rec != nil {
		return rec
	}
	if n := len(s.spare) - 1; n >= 0 {
		rec, s.spare = s.spare[n], s.spare[:n]
	} else {
		rec = new(record)
	}
	if s.others == nil {
		s.others = make(map[uint64]*record)
	}
	s.others[seq] = rec
	return rec
}

// forget drops a record whose mailbox is empty.
func (s *sequence) forget(seq uint64, rec *record) {
	delete(s.others, seq)
	if len(s.spare) < mostSpareRecords {
		*rec = record{parts: rec.parts, probes: rec.probes[:0]}
		s.spare = append(s.spare, rec)
	}
}

func (s *sequence) mailbox(seq uint64) *mailbox {
	switch seq {
	case 0:
		return &s.unnumbered
	case s.turn.call.Seq:
		return &s.parts
	}
	return &s.record(seq).parts
}

// Fold makes a receive combine what arrives with Local, straight from the
// link's memory, in place of copying it.
type Fold struct {
	Kernel func(dst, a, b []byte)
	Local  []byte
	// LocalFirst orders the operands. Two ranks that must get the same bits
	// from the same operands give it opposite values.
	LocalFirst bool
}

// Apply folds the bytes that arrived for dst[at:].
func (f *Fold) Apply(dst []byte, at int, arrived []byte) {
	end := at + len(arrived)
	if f.LocalFirst {
		f.Kernel(dst[at:end], f.Local[at:end], arrived)
	} else {
		f.Kernel(dst[at:end], arrived, f.Local[at:end])
	}
}

// Begin enters a collective, and numbers call. Unless it fails, the caller must call End.
func (g *Group) Begin(ctx context.Context, call *frame.Call) (*Collective, error) {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	s := &g.collective
	if g.err != nil {
		return nil, g.err
	}
	if s.left.Load() != s.seq {
		return nil, ErrBusy
	}
	s.seq++
	call.Seq = s.seq
	s.turn.call.Set(call)
	s.remembered(s.seq).Set(call)
	g.engine.recorder.noteCollective(ctx, g, call)
	if ctx.Err() != nil {
		g.revokeFor(interrupted(ctx, call.String())) // the others may have entered it
	}
	if len(s.others) > 0 {
		s.catchUp()
	}
	if g.err != nil {
		return nil, g.err
	}
	return &s.turn, nil
}

// catchUp gives the caller's turn what has come for it already.
func (s *sequence) catchUp() {
	rec := s.others[s.seq]
	if rec == nil {
		return
	}
	s.parts, rec.parts = rec.parts, s.parts
	for _, m := range s.parts.early.items() {
		if !s.agree(&m.header, &s.turn.call) {
			return
		}
	}
	for i := range rec.probes {
		s.agree(&rec.probes[i], &s.turn.call)
	}
	s.forget(s.seq, rec)
}

// Call returns that of this collective.
func (c *Collective) Call() *frame.Call { return &c.call }

// Seq returns the number of this collective in its group.
func (c *Collective) Seq() uint64 { return c.call.Seq }

// End leaves the collective, after its last Wait.
func (c *Collective) End() { c.group.collective.left.Store(c.call.Seq) }

// Send starts to send buf to a member.
func (c *Collective) Send(to int, buf []byte) {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if c.group.sendShort(to, &c.call, buf) {
		return
	}
	if r := c.newRequest(); r != nil {
		c.group.send(r, to, buf)
	}
}

// Recv starts to receive exactly buf from a member.
func (c *Collective) Recv(from int, buf []byte, fold Fold) {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := c.newRequest(); r != nil {
		r.fold, r.limit = fold, len(buf)
		c.group.receive(r, from, buf)
	}
}

// RecvUpTo is Recv for a message that may be shorter than buf.
func (c *Collective) RecvUpTo(from int, buf []byte) {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := c.newRequest(); r != nil {
		r.roomy, r.limit = true, len(buf)
		c.group.receive(r, from, buf)
	}
}

// newRequest returns nil if the group has failed, which Wait then reports.
func (c *Collective) newRequest() *Request {
	if c.group.err != nil {
		return nil
	}
	r := c.group.engine.newRequest()
	r.call = c.call
	if c.record != nil {
		c.adopt(r)
	}
	c.pending = append(c.pending, r)
	return r
}

// Uses reports whether an unfinished Send or Recv still needs any of buf.
func (c *Collective) Uses(buf []byte) bool {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range c.pending {
		if elem.Overlap(r.buf, buf) && !r.reclaim() {
			return true
		}
	}
	return false
}

// Wait waits for every Send and Recv so far.
func (c *Collective) Wait(ctx context.Context) error {
	g := c.group
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	skipped := g.err
	e.await(ctx, c.pending)
	if err := c.collect(); err != nil {
		return err
	}
	return skipped
}

// collect follows the end of every Send and Recv so far.
func (c *Collective) collect() error {
	err := c.group.engine.collect(c.pending)
	c.pending = c.pending[:0]
	if fault, ok := err.(*Fault); ok { //nolint:errorlint // requests never wrap theirs
		c.group.revoke(fault)
	}
	return err
}
