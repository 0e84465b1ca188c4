package schedule

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/nn/state"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
)

// A flight is a step on its way through the stages.
type flight struct {
	batch.Step[*Sequence]
	reply   stage.Reply
	started time.Time
	own     time.Duration // that rank 0 spent on it

	tentative bool // it rests on guesses that an earlier one checks
	withdrawn bool // the later stages know that it is stale
	alone     bool // it waits for no other step, nor its logits for rank 0
}

var errSkipped = errors.New("the ranks skipped a step that is needed; this is a bug in goclust, so please report it")

// nextFlight returns the one to form. It is the last that landed, so that only as many
// hold memory as are under way at once.
func (sc *Scheduler) nextFlight() *flight {
	if len(sc.spare) == 0 {
		sc.spare = append(sc.spare, &flight{})
	}
	return sc.spare[len(sc.spare)-1]
}

// launch issues the flight that has been formed.
func (sc *Scheduler) launch(ctx context.Context) error {
	if err := sc.model.TakeRanks(ctx); err != nil {
		return err
	}
	f := sc.nextFlight()
	f.started, f.withdrawn, f.alone = time.Now(), false, len(sc.underWay) == 0
	for _, earlier := range sc.underWay {
		earlier.alone = earlier.alone && f.tentative && sc.learnt.Steps.Interruptible
	}
	sc.spare, sc.underWay = sc.spare[:len(sc.spare)-1], append(sc.underWay, f)
	var wanted stage.Wanted
	if f.tentative {
		wanted = sc.wanted
	}
	err := sc.model.Worker().Issue(ctx, f.Ops, f.Text, &f.reply, wanted)
	f.own = time.Since(f.started)
	if sc.learnt.Steps.Later == 0 {
		return err
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	for _, d := range f.Feeds {
		if s := d.To.Owner; s.leaving && d.Last() {
			s.leaving = false
			s.tell()
		}
	}
	return err
}

// checkNewest is called while rank 0 computes a tentative step. It lands the earlier ones,
// whose logits may show that this one is not wanted.
func (sc *Scheduler) checkNewest(ctx context.Context) (wanted bool, _ error) {
	for len(sc.underWay) > 1 && sc.underWay[0].reply.Ready() {
		if err := sc.land(ctx); err != nil {
			return false, err
		}
		runtime.Gosched() // to the sampler
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return !sc.underWay[len(sc.underWay)-1].Feeds[0].Stale(), nil
}

// withdrawStale spares the later stages the tentative steps that have turned out wrong.
func (sc *Scheduler) withdrawStale(ctx context.Context) error {
	for _, f := range sc.underWay {
		if !f.tentative || f.withdrawn {
			continue
		}
		sc.mu.Lock()
		f.withdrawn = f.Feeds[0].Stale()
		sc.mu.Unlock()
		if !f.withdrawn {
			continue
		}
		if err := sc.model.Worker().Withdraw(ctx, &f.reply); err != nil {
			return err
		}
	}
	return nil
}

// land hands out the logits of the oldest step.
func (sc *Scheduler) land(ctx context.Context) error {
	f := sc.underWay[0]
	if err := sc.model.Worker().Await(ctx, &f.reply); err != nil {
		return err
	}
	sc.underWay, sc.spare = slices.Delete(sc.underWay, 0, 1), append(sc.spare, f)
	defer sc.trimReplies()
	sc.landed = time.Now()
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if f.reply.Skipped {
		if !f.Feeds[0].Stale() {
			return errSkipped
		}
		sc.skipped++
		return nil
	}
	feeds, decodes := f.Feeds, len(f.Feeds) > 0
	for _, op := range f.Ops {
		switch op.Kind {
		case state.Guess:
			sc.landGuess(f)
		case state.Feed:
			sc.deliver(f, op, feeds[0])
			feeds, decodes = feeds[1:], decodes && op.Outputs == op.Count && op.Count <= 1+MostGuesses
		}
	}
	if len(f.Feeds) > 0 {
		sc.steps++
	}
	if decodes {
		sc.learnCost(f)
	}
	return nil
}

func (sc *Scheduler) deliver(f *flight, op state.Op, d batch.Delivery[*Sequence]) {
	w, s := sc.model.Worker(), d.To.Owner
	for position := d.End - int(op.Outputs); position < d.End; position++ {
		switch {
		case d.Stale():
			w.NextRow(&f.reply, op.Keep, nil)
		case s.rows == nil:
			s.likeliest.Token, s.likeliest.Confidence = w.NextGuess(&f.reply)
		default:
			w.NextRow(&f.reply, op.Keep, *s.rows.at(position))
		}
	}
	if d.Last() {
		sc.expect(s, min(mostGather, max(leastGather, sc.landed.Sub(f.started)/8)))
	}
	if d.Last() || op.Outputs > 0 && !d.Stale() {
		s.tell()
	}
	d.Land()
}

func (sc *Scheduler) learnCost(f *flight) {
	unpacking, trip := time.Since(sc.landed), time.Duration(0)
	if f.alone {
		trip = sc.landed.Sub(f.started) + unpacking
	}
	sc.learnt.Steps.Observe(len(f.Tokens), (f.own + unpacking).Seconds(), f.reply.Later.Seconds(), trip.Seconds())
}

// trimReplies keeps the memory for logits to what the plan has room for.
func (sc *Scheduler) trimReplies() {
	words := 0
	for _, f := range sc.underWay {
		words += f.reply.Words()
	}
	for _, f := range slices.Backward(sc.spare) {
		if words > 0 && words+f.reply.Words() > sc.replyWords {
			f.reply = stage.Reply{}
		}
		words += f.reply.Words()
	}
}
