package window

import (
	"bytes"
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/messaging/cacheline"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/internal/messaging/layout"
	"github.com/goclust/goclust/internal/sys/machine"
)

// A part that is not of integers has a lock, apart from the one that programs take (queue.go).
// Whoever holds it alone can combine with vector instructions, ten times as fast as with
// atomic ones, and elements may be wider than a word. Short updates of numbers share it and
// use atomic instructions, so that they do not take turns. The program's own memory has a
// lock too, since its edges share words with other variables.

// lock lies where all who map a part can reach it. A holder works through at most a
// batch's worth of elements, but may die or be frozen meanwhile, so no one waits blindly.
type lock struct {
	held   uint64      // by one alone, or by one who waits for the seats to empty
	wanted atomic.Bool // only a hint, since a waiter may give up or die
	_      [cacheline.Size - 12]byte
	seats  [16]seat
}

// seat counts some of those who share a lock. Each has a cache line, which its ranks keep.
type seat struct {
	sharers uint64
	_       [cacheline.Size - word]byte
}

// mostShared is the longest update that shares a lock.
const mostShared = 512

// seatFor returns where an update of so many bytes of a type shares p's lock, or nil if it cannot.
func (p *part) seatFor(to spot, size int, typ elem.Type) *seat {
	if size > mostShared || size == 0 || p.seat == nil || p.anyType && !p.isOneWord(to, size, typ) {
		return nil
	}
	return p.seat
}

// isOneWord reports whether an update is of numbers within one word. In a Mixed part
// others might straddle two, and are quicker alone unless many contend.
func (p *part) isOneWord(to spot, size int, typ elem.Type) bool {
	return to.shape == nil && typ.Number() && skew(p.memory, to.at)+size <= word && typ.Divides(skew(p.memory, to.at))
}

// looks, of a microsecond or two each, last about as long as a holder that is running does.
const looks = 4

// try takes l in a seat, or with nil alone. It waits for a few microseconds at most.
func (l *lock) try(s *seat) bool { return l.take(s) || l.await(s) }

func (l *lock) take(s *seat) bool {
	if s == nil {
		return l.takeAlone()
	}
	atomic.AddUint64(&s.sharers, 1)
	if atomic.LoadUint64(&l.held) == 0 {
		return true
	}
	l.unlock(s)
	return false
}

func (l *lock) takeAlone() bool {
	if !atomic.CompareAndSwapUint64(&l.held, 0, 1) {
		return false
	}
	for i := range l.seats {
		if s := &l.seats[i]; atomic.LoadUint64(&s.sharers) != 0 && !s.empties() {
			l.unlock(nil)
			return false
		}
	}
	return true
}

func (s *seat) empties() bool {
	for range looks {
		n := atomic.LoadUint64(&s.sharers)
		if n == 0 {
			return true
		}
		cacheline.AwaitChange(&s.sharers, n)
	}
	return false
}

func (l *lock) await(s *seat) bool {
	// Looking at once would pull the line from a holder that makes many short calls.
	var still uint64
	cacheline.AwaitChange(&still, 0)
	for range looks {
		l.wanted.Store(true)
		cacheline.AwaitChange(&l.held, 1)
		if l.take(s) {
			l.wanted.Store(false)
			return true
		}
	}
	return false
}

func (l *lock) unlock(s *seat) {
	if s == nil {
		atomic.StoreUint64(&l.held, 0)
	} else {
		atomic.AddUint64(&s.sharers, ^uint64(0))
	}
}

// giveWay is for one who has unlocked l and needs it again. Another core seldom wins
// a lock that is free for only a few instructions.
func (l *lock) giveWay() {
	if l.wanted.Load() {
		l.wanted.Store(false)
		cacheline.AwaitChange(&l.held, 0)
	}
}

// yields is how often a caller offers its core to the holder of a lock, before it takes naps.
const yields = 1000

// acquire waits for a lock until the Window fails. If ctx ends first, it does.
func (w *core) acquire(ctx context.Context, l *lock, s *seat) error {
	for turn := 0; !l.try(s); turn++ {
		switch {
		case w.group.Broken():
			return w.group.Err()
		case ctx.Err() != nil:
			return giveUp(ctx, w.group, ctx.Err())
		case turn < yields:
			runtime.Gosched()
			machine.YieldCore()
		default:
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

// shortRun is the length under which a call of a kernel costs more than gathering its operand.
const shortRun = 64

// combineAlone is part.combine for the elements of a shape in memory, which no one else
// updates meanwhile.
func (m *merger) combineAlone(memory []byte, shape *layout.Layout, skip int, src, found []byte) {
	if found != nil {
		_ = elem.Span{Bytes: memory, Layout: shape}.Pack(found, skip) // only a GPU can fail
	}
	if m.op == keep {
		return
	}
	if shape == nil {
		run := memory[skip:][:len(src)]
		m.kernel(run, run, src)
		return
	}
	for rows := range shape.Rows(skip, len(src)) {
		size := rows.Count * rows.Length
		switch {
		case !m.typ.Divides(rows.Length): // gaps within elements, which only a Mixed window has
			m.combineGathered(memory, shape, skip, src)
			return
		case rows.Length < shortRun && rows.Count > 4 && rows.Stride >= rows.Length:
			m.combineGathered(memory, shape, skip, src[:size])
		default:
			for i := range rows.Count {
				run := memory[rows.Offset+i*rows.Stride:][:rows.Length]
				m.kernel(run, run, src[i*rows.Length:][:rows.Length])
			}
		}
		skip, src = skip+size, src[size:]
	}
}

func (m *merger) combineGathered(memory []byte, shape *layout.Layout, skip int, src []byte) {
	room := borrowPiece(len(src))
	defer pieces.Put(room)
	shape.Pack(*room, memory, skip)
	m.kernel(*room, *room, src)
	shape.Unpack(memory, skip, *room)
}

// updateAlone carries out u on an element that no one else updates meanwhile.
func (e *elements) updateAlone(element []byte, u *update) {
	copy(u.found, element)
	switch {
	case u.how == addOne:
		delta := borrowPiece(len(element)) // since what a kernel is given escapes to the heap
		copy(*delta, u.operand)
		fold.For(u.typ, elem.Sum)(element, element, *delta)
		pieces.Put(delta)
	case e.same(element, u.expected):
		copy(element, u.operand)
	}
}

// same compares two elements, but for their padding.
func (e *elements) same(a, b []byte) bool {
	if e.mask == nil {
		return bytes.Equal(a, b)
	}
	for i, mask := range e.mask {
		if (a[i]^b[i])&mask != 0 {
			return false
		}
	}
	return true
}
