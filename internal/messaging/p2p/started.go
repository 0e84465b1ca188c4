package p2p

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/messaging/trace"
)

// A collective in the background begins as any other does, which gives it its number.
// In place of End, its caller hands the rest over. That goes on in strands, each a
// series of rounds. Whichever goroutine does the I/O also starts the next round, so a
// collective needs no goroutine and no hand-off of its own.
//
// Only so many strands run at once, the oldest first. That cannot deadlock: the oldest
// collective that is unfinished anywhere runs on every member that has begun it.

const (
	// mostLoad is how many strands of one group run at once.
	mostLoad = 64

	// aloneLoad is how many a goroutine counts as. Those hold the most scratch memory.
	aloneLoad = 16
)

// Task is the rest of a collective.
type Task interface {
	// Advance starts a strand's next round on turn, or reports that it has no more. The
	// round before is over. It runs without the mutex, and must not wait. Once the group
	// has failed it is not called again.
	Advance(strand int, turn *Collective) (more bool)
}

// work is the part of a record that is for a collective in the background.
type work struct {
	request *Request
	task    Task
	alone   func(context.Context, *Collective) error // at most one of these two is set

	strands, begun, ended int
	err                   error
}

// strand is the part of a Collective that is for one in the background.
type strand struct {
	record     *record
	index      int
	unfinished int // of pending, and one more while the round is being started
	ticks      int // of the prober, in this round
}

// started is the part of a sequence that is for collectives in the background.
type started struct {
	queued     queue[*record] // with strands that have not begun
	active     []*Collective  // oldest first
	load       int
	spareTurns []*Collective
	moves      int // grows whenever a strand moves on

	prober  *time.Timer
	probing bool
}

// Trace has r, which has not begun, land a flight when it is over.
func (r *Request) Trace(flight *trace.Flight) { r.flight = flight }

// Refuse ends r, a zero Request, with the explained error of a collective that did
// not begin.
func (g *Group) Refuse(r *Request, err error) {
	r.group, r.whole, r.done, r.err = g, true, true, err
	if r.flight != nil {
		r.flight.Land()
	}
}

// Detach is End for a turn whose sends and receives so far are all that it has. They
// go on in the background, and r, a zero Request, is over once they all are.
func (c *Collective) Detach(r *Request) {
	e, s := c.group.engine, &c.group.collective
	e.mu.Lock()
	defer e.mu.Unlock()
	turn := s.newStrand(s.detach(work{request: r, strands: 1}))
	turn.pending, c.pending = c.pending, turn.pending
	for _, part := range turn.pending {
		if !part.done {
			turn.adopt(part)
		}
	}
	turn.countDown()
	e.advanceStrands()
}

// Continue is End for a turn that has sent and received nothing. task does that in the
// background, in one or more strands, and r, a zero Request, is over once they all are.
func (c *Collective) Continue(r *Request, task Task, strands int) {
	e, s := c.group.engine, &c.group.collective
	e.mu.Lock()
	defer e.mu.Unlock()
	s.queued.push(s.detach(work{request: r, task: task, strands: strands}))
	s.admit()
	e.advanceStrands()
	if !r.done && (strands > 1 || e.strands == 1 && e.mayRest()) {
		e.topUp()
		e.handOver()
	}
}

// ContinueAlone is Continue for work that blocks or may be slow, and so gets a goroutine.
// It is called even if the group has failed, and its error revokes the group.
func (c *Collective) ContinueAlone(r *Request, run func(context.Context, *Collective) error) {
	e, s := c.group.engine, &c.group.collective
	e.mu.Lock()
	defer e.mu.Unlock()
	s.queued.push(s.detach(work{request: r, alone: run, strands: 1}))
	s.admit()
}

// EnterPiece has the sends and receives that follow pair up only with those of the same
// piece, so that ranks may take the pieces of a collective in any order, or several at
// once. A turn begins in piece 0. The call must have no root.
func (c *Collective) EnterPiece(piece int) {
	if piece > 0 {
		c.setTag(Any - int32(piece))
	}
}

// setTag does not expect the mutex.
func (c *Collective) setTag(tag int32) {
	e := c.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	c.call.Tag = tag
}

// detach moves the caller's turn into a record.
func (s *sequence) detach(w work) *record {
	g, rec := s.group, s.record(s.seq)
	rec.call, rec.work = s.turn.call, w
	s.parts, rec.parts = rec.parts, s.parts
	s.turn.End()
	s.turn.call.Seq = 0

	r := w.request
	r.group, r.call, r.member, r.whole, r.matched = g, rec.call, Any, true, true
	g.engine.background.adopt(r)
	s.keepProbing()
	return rec
}

// admit begins the strands that there is room for. In a failed group that is all of
// them, so that they end.
func (s *sequence) admit() {
	for len(s.queued.items()) > 0 && (s.load < mostLoad || s.group.err != nil) {
		rec := s.queued.items()[0]
		turn := s.newStrand(rec)
		if rec.begun == rec.strands {
			s.queued.remove(0)
		}
		if rec.alone != nil {
			go turn.runAlone()
		} else {
			turn.countDown()
		}
	}
}

func (w *work) load() int {
	switch {
	case w.alone != nil:
		return aloneLoad
	case w.task != nil:
		return 1
	}
	return 0 // Detach skips the queue, so it must take no room from the older ones there
}

func (s *sequence) newStrand(rec *record) (turn *Collective) {
	if n := len(s.spareTurns) - 1; n >= 0 {
		turn, s.spareTurns = s.spareTurns[n], s.spareTurns[:n]
	} else {
		turn = &Collective{group: s.group}
	}
	turn.call, turn.strand = rec.call, strand{record: rec, index: rec.begun, unfinished: 1}
	rec.begun++
	s.active = append(s.active, turn)
	s.load += rec.load()
	s.group.engine.strands++
	return turn
}

// adopt makes r a part of the strand's round.
func (c *Collective) adopt(r *Request) {
	r.strand = c
	c.unfinished++
	c.ticks = 0
	c.group.collective.moves++
}

// countDown follows the end of a part of a round, or of starting them.
func (c *Collective) countDown() {
	c.unfinished--
	e := c.group.engine
	switch {
	case c.unfinished > 0:
	case c.group.err != nil:
		c.end(c.group.err)
	default:
		e.due.push(c)
		e.background.interrupt() // or else it naps briefly, or a caller drives
	}
}

// advanceStrands starts the next round of those that are due, and reports whether any
// was. It releases the mutex meanwhile.
func (e *Engine) advanceStrands() (moved bool) {
	// The bound lets a caller see that its own request is over.
	for n := 4 * len(e.due.items()); n > 0 && len(e.due.items()) > 0; n-- {
		e.due.remove(0).advance()
		moved = true
	}
	return moved
}

func (c *Collective) advance() {
	g := c.group
	c.unfinished = 1
	g.collective.moves++
	err := c.collect()
	if task := c.record.task; err == nil && task != nil {
		g.engine.mu.Unlock()
		more := task.Advance(c.index, c)
		g.engine.mu.Lock()
		if more {
			c.countDown()
			return
		}
	}
	c.end(err)
	g.collective.admit()
}

var errExited = errors.New("its operation ended the goroutine")

// runAlone does not expect the mutex.
func (c *Collective) runAlone() {
	err := errExited
	defer func() {
		g := c.group
		g.engine.mu.Lock()
		defer g.engine.mu.Unlock()
		c.end(err)
		g.collective.admit()
	}()
	err = c.record.alone(WithoutSpin(context.Background()), c)
}

// end ends a strand that has nothing under way.
func (c *Collective) end(err error) {
	g, s, rec := c.group, &c.group.collective, c.record
	if err != nil {
		g.revokeFor(err) // the others cannot finish
		rec.err = cmp.Or(rec.err, g.err)
	}
	i := slices.Index(s.active, c)
	s.active = slices.Delete(s.active, i, i+1)
	s.load -= rec.load()
	g.engine.strands--
	rec.ended++
	if rec.ended == rec.strands {
		rec.request.finish(g.Explain(rec.call.Collective.String(), rec.err))
	}
	if g.err != nil {
		return // nothing is used again
	}
	c.strand = strand{}
	s.spareTurns = append(s.spareTurns, c)
	if rec.ended == rec.strands {
		*s.remembered(rec.call.Seq) = rec.call
		s.forget(rec.call.Seq, rec)
	}
}

// abandon follows the failure of the group.
func (s *sequence) abandon() {
	g := s.group
	s.parts.abandon(g.err)
	s.unnumbered.abandon(g.err)
	for _, rec := range s.others {
		rec.err = g.err // a goroutine may end only after release has replaced it
		rec.parts.abandon(g.err)
	}
	s.others, s.spare = nil, nil
	for _, c := range g.engine.due.drain() {
		if c.group == g {
			c.end(g.err)
		} else {
			g.engine.due.push(c)
		}
	}
	s.admit()
	if s.prober != nil {
		s.prober.Stop()
	}
}

// awaitStarted waits for the collectives in the background. It does not expect the mutex.
func (s *sequence) awaitStarted(ctx context.Context) {
	e := s.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(s.active) > 0 && s.group.err == nil {
		// Its owner may start it again as soon as it is over, so it cannot be waited on itself.
		oldest, c := s.active[0].record.request, e.background.newChoice()
		c.among = append(c.among, oldest)
		if e.choose(ctx, c) != nil {
			oldest.cancel(ctx)
		}
	}
}

// holdUp returns a send or receive that keeps a whole collective waiting, or else whole.
// progress changes whenever any collective in the background moves on.
func (s *sequence) holdUp(whole *Request) (part *Request, progress int) {
	part, own := whole, false
	for _, c := range s.active {
		if c.record.alone != nil && len(c.pending) == 0 {
			s.moves++ // a GPU or a user's operation is at work, which is no wait
		}
		for _, r := range c.pending {
			progress += r.moved
			if !r.done && !own && (part == whole || c.record.request == whole) {
				part, own = r, c.record.request == whole
			}
		}
	}
	return part, progress + s.moves
}

func (s *sequence) keepProbing() {
	switch {
	case s.probing || s.group.err != nil:
	case s.prober == nil:
		s.prober = time.AfterFunc(probeAfter, s.probeStarted)
	default:
		s.prober.Reset(probeAfter)
	}
	s.probing = true
}

// probeStarted probes for each round that has lasted from one tick to the next, since
// there may be no caller that waits for it. It does not expect the mutex.
func (s *sequence) probeStarted() {
	e := s.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	s.probing = false
	for i := 0; i < len(s.active) && s.group.err == nil; i++ {
		c := s.active[i]
		c.ticks++
		if c.ticks == 2 {
			for _, r := range c.pending {
				r.probe()
			}
		}
	}
	if len(s.active) > 0 {
		s.keepProbing()
	}
}
