package stage

import (
	"context"
	"errors"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/nn/state"
	"github.com/goclust/goclust/ranks"
)

// A tentative step rests on guesses that earlier steps have yet to check. If one was wrong,
// rank 0 tells the head of each later stage at once. A stage then skips the step, or the
// rest of it, and passes on only its ops. The next step needs no word of that, since a feed
// forgets whatever lies beyond its position.

var (
	errWithdrawn = errors.New("the step is withdrawn")
	errStranded  = errors.New("a step goes on from tokens that were skipped; this is a bug in goclust, so please report it")
)

// MostUnderWay returns how many steps of a plan may be.
func MostUnderWay(p *plan.Plan) int {
	if later := LaterStages(p); later > 0 {
		return 2*later + 6
	}
	return 1
}

// LaterStages returns the number of those that rank 0 is not in.
func LaterStages(p *plan.Plan) int {
	if p.Stages[0][0] == 0 {
		return len(p.Stages) - 1
	}
	return len(p.Stages)
}

// Interruptible reports whether every stage of a plan on CPUs can drop a step between two blocks.
func Interruptible(p *plan.Plan) bool {
	for _, stage := range p.Stages {
		if len(stage) > 1 {
			return false
		}
	}
	return !p.State.Has[state.Recurrent]
}

// interruptible is false for a team, whose ranks would have to agree, and for a recurrent
// state, which takes in earlier tokens as it goes.
func (w *Worker) interruptible() bool {
	return w.sums.alone && w.team.accelerator == nil && !w.plan.State.Has[state.Recurrent]
}

// withdrawals are what a head has heard from rank 0.
type withdrawals struct {
	notice  *ranks.Request
	arrived <-chan struct{}
	word    [1]int32
	serials []int32 // the latest, by their remainder
}

// Withdraw tells the later stages that a tentative step is not needed. It is for rank 0.
func (w *Worker) Withdraw(ctx context.Context, r *Reply) error {
	w.withdrawals.word[0] = r.serial
	for _, stage := range w.plan.Stages {
		if stage[0] == 0 {
			continue
		}
		if err := ranks.Send(ctx, w.comm, stage[0], withdrawTag, w.withdrawals.word[:]); err != nil {
			return err
		}
	}
	return nil
}

// checkWanted returns errWithdrawn if the worker's message is. It is for a head, and never waits.
func (w *Worker) checkWanted(ctx context.Context) error {
	if w.comm.Rank() == 0 {
		wanted, err := w.wanted(ctx)
		if err == nil && !wanted {
			err = errWithdrawn
		}
		return err
	}
	h := &w.withdrawals
	if h.notice == nil {
		h.serials = make([]int32, MostUnderWay(w.plan))
		w.awaitNotice()
	}
	slot := func(serial int32) *int32 { return &h.serials[uint32(serial)%uint32(len(h.serials))] }
	for IsClosed(h.arrived) {
		if _, err := h.notice.Wait(ctx); err != nil {
			return err
		}
		*slot(h.word[0]) = h.word[0]
		w.awaitNotice()
	}
	if serial := w.message.serial(); *slot(serial) == serial {
		return errWithdrawn
	}
	return nil
}

func (w *Worker) awaitNotice() {
	h := &w.withdrawals
	h.notice = ranks.StartRecv(w.comm, 0, withdrawTag, h.word[:])
	h.arrived = h.notice.Done()
}

// betweenBlocks takes the place of a sum in a stage of one rank. It makes no call that would
// keep the links from being served in the background.
func (w *Worker) betweenBlocks(ctx context.Context, _ task) error {
	// Survivors of a loss must turn to it at once, not after a long step.
	if w.team.job != nil && w.alarm == nil {
		w.alarm = ranks.StartRecv(w.team.job, ranks.AnySource, neverTag, []byte(nil))
	}
	if w.alarm != nil && IsClosed(w.alarm.Done()) {
		_, err := w.alarm.Wait(ctx)
		return err
	}
	if w.message.kind() == tentative && w.interruptible() {
		if err := w.checkWanted(ctx); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
