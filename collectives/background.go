package collectives

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// mostStrands is how many pieces of one plan run at once. Beside a computation on every
// core, Go gives the I/O a turn only every 10 or 20 ms, and this much keeps a link full
// meanwhile. Within a host there is no link to fill, and the caches count for more.
const mostStrands = 16

// continueIn leaves the rest of the run to the background. r is then no longer the caller's.
func (r *run) continueIn(request *p2p.Request) {
	if r.traced != nil {
		request.Trace(r.traced.Flight())
	}
	if r.gpu != nil || r.op.MayBlock() {
		r.turn.ContinueAlone(request, r.runAlone)
		return
	}
	strands := 1
	if r.then == nil && !r.home.oneHost && r.op <= elem.MaxLoc { // a user's is called once at a time
		strands = min(r.plan.Pieces(), mostStrands)
	}
	for len(r.strands) < strands {
		r.strands = append(r.strands, strand{run: r})
	}
	r.bind(r.out, r.in)
	r.nextPiece.Store(0)
	r.unfinished.Store(int32(strands))
	r.turn.Continue(request, r, strands)
}

// Advance makes a run a [p2p.Task]. A strand that has finished a piece takes the next.
func (r *run) Advance(index int, turn *p2p.Collective) bool {
	s := &r.strands[index]
	if len(s.late) > 0 && !s.survivesLate() {
		return false
	}
	for begun := false; ; {
		memory := r.buffers
		if index > 0 {
			s.sums.endLoans() // and so borrow returns the same memory in each round
			memory[schedule.Scratch] = s.sums.borrow(len(memory[schedule.Scratch]))
		}
		if s.steps, begun = s.beginRound(turn, s.steps, &memory, false); begun {
			return true
		}
		if piece := int(r.nextPiece.Add(1)) - 1; piece < r.plan.Pieces() {
			turn.EnterPiece(piece)
			s.steps = r.plan.Piece(piece)
			continue
		}
		if r.unfinished.Add(-1) > 0 {
			return false
		}
		if !r.conclude() {
			r.deliver()
			r.recycle()
			return false
		}
		r.nextPiece.Store(0)
		r.unfinished.Store(1)
	}
}

// survivesLate is applyLate for a goroutine whose caller has nothing to do with the run.
// A panic has then revoked the Comm, and goes no further.
func (s *strand) survivesLate() (survived bool) {
	defer func() { _ = recover() }()
	s.applyLate()
	return true
}

// runAlone has a goroutine to itself, from which a panic could reach no caller.
func (r *run) runAlone(ctx context.Context, turn *p2p.Collective) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its %v panicked: %v", r.name, cause)
		}
	}()
	if err = r.carryOut(ctx, turn); err == nil {
		r.recycle()
	}
	return err
}

func (r *run) recycle() {
	r.reset()
	r.home.spare.Put(r)
}
