package p2p

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/messaging/trace"
)

// recorder remembers a rank's last calls and its long waits. A call costs it
// one small copy: clocks and stacks are read only for a wait that has slept
// for probeAfter.
type recorder struct {
	calls  [8]recordedCall // by count
	count  uint64
	waits  []*longWait
	spare  []*longWait // so that a busy host makes no garbage
	lastID uint64

	attributed   [attributedKept]attributed // by attributions
	attributions uint64
}

type recordedCall struct {
	call    frame.Call
	peer    int // in the job, or Any
	sending bool
}

// longWait is a goroutine that sleeps in a call.
type longWait struct {
	id      uint64
	group   *Group
	request *Request // nil in a vote
	vote    string   // and then its name
	idle    bool
	stack   []uintptr
	caller  *trace.Caller // nil in a Go program

	moved int // the request's bytes when it was last looked at
	age   stopwatch
}

type idleKey struct{}

// Idle marks waits under ctx as expected.
func Idle(ctx context.Context) context.Context { return context.WithValue(ctx, idleKey{}, true) }

func (rec *recorder) note(g *Group, call *frame.Call, member int, sending bool) {
	slot := &rec.calls[rec.count%uint64(len(rec.calls))]
	rec.count++
	slot.call.Set(call)
	slot.peer, slot.sending = Any, sending
	if member != Any {
		slot.peer = g.members[member]
	}
}

// begin notes that the calling goroutine has waited long for r.
func (rec *recorder) begin(ctx context.Context, r *Request) *longWait {
	w := rec.enter(ctx, r.group)
	w.request, w.moved, w.age.elapsed = r, r.moved, probeAfter
	if r.whole {
		_, w.moved = r.group.collective.holdUp(r)
	}
	return w
}

func (rec *recorder) enter(ctx context.Context, g *Group) *longWait {
	rec.lastID++
	if len(rec.spare) == 0 {
		rec.spare = append(rec.spare, &longWait{stack: make([]uintptr, 24)})
	}
	w := rec.spare[len(rec.spare)-1]
	rec.spare = rec.spare[:len(rec.spare)-1]
	w.id, w.group, w.idle, w.age = rec.lastID, g, ctx.Value(idleKey{}) != nil, stopwatch{read: time.Now()}
	w.caller = trace.CallerOf(ctx)
	w.stack = w.stack[:runtime.Callers(2, w.stack[:cap(w.stack)])]
	rec.waits = append(rec.waits, w)
	return w
}

func (rec *recorder) end(w *longWait) {
	if w != nil {
		rec.waits = slices.DeleteFunc(rec.waits, func(other *longWait) bool { return other == w })
		*w = longWait{stack: w.stack}
		rec.spare = append(rec.spare, w)
	}
}

// EnterVote records that the calling goroutine waits for every member of g to
// call op, such as Shrink, until it calls leave.
func (g *Group) EnterVote(ctx context.Context, op string) (leave func()) {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	g.voting = true
	w := e.recorder.enter(ctx, g)
	w.vote = op
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		g.voting = false
		e.recorder.end(w)
	}
}

// Waits returns the calls that have slept for a while. The caller looks at
// least every period, and a longer gap counts as time spent suspended.
func (e *Engine) Waits(period time.Duration) []stall.Wait {
	e.mu.Lock()
	defer e.mu.Unlock()
	waits, _ := e.recorder.describeWaits(period)
	return waits
}

// describeWaits leaves out the Site of each wait that has a caller.
func (rec *recorder) describeWaits(period time.Duration) (waits []stall.Wait, callers []*trace.Caller) {
	for _, w := range rec.waits {
		wait := stall.Wait{ID: w.id, Group: w.group.id, Idle: w.idle, Call: w.vote, Seq: stall.ShrinkSeq, Peer: stall.AnyPeer}
		if r := w.request; r != nil {
			if r.done {
				continue
			}
			wait.Call, wait.Seq = r.operation(), r.call.Seq
			moved := r.moved
			if r.whole {
				r, moved = w.group.collective.holdUp(r)
			}
			if moved != w.moved {
				w.moved, w.age = moved, stopwatch{} // slow, but not stalled
			}
			wait.Matched = r.matched || r.moved > 0
			if r.member != Any {
				wait.Peer = w.group.members[r.member]
			}
			wait.OtherTag = r.otherTag()
			r.nameLock(&wait)
		}
		wait.Age = w.age.advance(2 * period)
		if w.caller == nil {
			wait.Site = trace.LineOf(w.stack)
		} else {
			wait.Call = rec.attribute(w, wait.Call, wait.Seq)
		}
		waits, callers = append(waits, wait), append(callers, w.caller)
	}
	return waits, callers
}

// otherTag returns that of a message which r would have taken but for its tag, or "".
func (r *Request) otherTag() string {
	if r.sending || r.matched || r.call.Collective != frame.None {
		return ""
	}
	for _, m := range r.group.messages.early.items() {
		if r.member == Any || r.member == int(m.header.Source) {
			return fmt.Sprint(m.header.Call.Tag)
		}
	}
	return ""
}

// Snapshot returns what this rank is doing. For period, see Waits.
func (e *Engine) Snapshot(period time.Duration) stall.Snapshot {
	e.mu.Lock()
	rec := &e.recorder
	s := stall.Snapshot{Entered: make(map[uint64]uint64), Callers: make(map[string]string)}
	for _, g := range e.groups {
		s.Entered[g.id] = g.collective.seq
		if g.voting {
			s.Entered[g.id] = stall.ShrinkSeq
		}
	}
	s.Locks = e.heldLocks()
	var waiters, recent []*trace.Caller
	s.Waits, waiters = rec.describeWaits(period)
	kept := uint64(len(rec.calls))
	for i := max(rec.count, kept) - kept; i < rec.count; i++ {
		if call := &rec.calls[i%kept].call; call.Collective == frame.Subset && call.Count == 1 {
			continue // it concerns no other rank
		}
		s.Recent = append(s.Recent, rec.calls[i%kept].String())
		recent = append(recent, rec.callerOf(func(a *attributed) bool { return a.count == i+1 && a.call == rec.calls[i%kept].call }))
	}
	failed := rec.inFailedGroups()
	e.mu.Unlock() // before lines are looked up

	for i, caller := range waiters {
		if caller != nil {
			s.Waits[i].Site = caller.Line()
		}
	}
	for i, caller := range recent {
		s.Recent[i] = located(s.Recent[i], caller)
	}
	for _, a := range failed {
		s.Callers[a.call.String()] = located(a.call.String(), a.caller)
	}
	return s
}

func (c *recordedCall) String() string {
	name := operation(&c.call, c.sending)
	switch {
	case c.call.Collective != frame.None:
		return name
	case c.sending:
		return fmt.Sprintf("%s to rank %d", name, c.peer)
	case c.peer == Any:
		return name + " from any rank"
	}
	return fmt.Sprintf("%s from rank %d", name, c.peer)
}
