package schedule

import (
	"context"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/nn/state"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
)

const (
	// After a step, the next waits a little for the sequences that it answered,
	// so that they stay together: an eighth of a step, within these bounds.
	leastGather, mostGather = time.Millisecond, 50 * time.Millisecond
	// watchAfter is how long the scheduler is idle before it starts to listen for
	// lost ranks, and takes the caches of absent sequences that others wait for.
	watchAfter = 200 * time.Millisecond
)

// A flight is a step on its way through the stages.
type flight struct {
	batch.Step[*Sequence]
	reply   stage.Reply
	started time.Time
}

// lead runs steps until the model is closed.
func (l *Scheduler) lead(ctx context.Context) (err error) {
	for err == nil {
		if l.underWay > 0 && (l.underWay == len(l.flights) || l.flights[0].reply.Ready()) {
			err = l.land(ctx)
			continue
		}
		quiet := time.Since(l.landed)
		l.mu.Lock()
		closing, poll, gather := l.closing, l.polling.wanted, l.gather()
		formed := !closing && !poll && gather <= 0 && l.refusal == nil && l.form(quiet)
		l.mu.Unlock()
		switch {
		case formed:
			err = l.launch(ctx)
		case poll:
			err = l.poll(ctx)
		case gather > 0 && !closing:
			l.sleep(gather)
		case l.underWay > 0:
			err = l.land(ctx)
		case closing:
			return l.model.Worker().Stop(ctx)
		case quiet < watchAfter:
			l.sleep(watchAfter - quiet)
		default:
			err = l.model.Idle(ctx, l.wake)
		}
	}
	return err
}

// gather returns how long to wait for the expected sequences, with the mutex
// held. One that comes too late delays only this step.
func (l *Scheduler) gather() time.Duration {
	if l.expected == 0 {
		return 0
	}
	if left := time.Until(l.gatherUntil); left > 0 {
		return left
	}
	for _, entry := range l.table.Running() {
		l.unexpect(entry.Owner)
	}
	return 0
}

// form makes the next step, if there is one, with the mutex held.
func (l *Scheduler) form(quiet time.Duration) bool {
	step := &l.flights[l.underWay].Step
	if l.table.Next(step) {
		return true
	}
	stuck := l.underWay == 0 && quiet >= watchAfter && l.table.Waiting()
	return stuck && l.table.EvictAbsent() && l.table.Next(step)
}

func (l *Scheduler) sleep(most time.Duration) {
	l.timer.Reset(most)
	defer l.timer.Stop()
	select {
	case <-l.wake:
	case <-l.timer.C:
	}
}

func (l *Scheduler) launch(ctx context.Context) error {
	f := l.flights[l.underWay]
	f.started = time.Now()
	l.underWay++
	return l.model.Worker().Issue(ctx, f.Ops, f.Tokens, &f.reply)
}

// land hands out the logits of the oldest step.
func (l *Scheduler) land(ctx context.Context) error {
	f := l.flights[0]
	if err := l.model.Worker().Await(ctx, &f.reply); err != nil {
		return err
	}
	l.flights, l.underWay = append(slices.Delete(l.flights, 0, 1), f), l.underWay-1
	l.landed = time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	feeds, vocab := f.Feeds, l.vocab
	for _, op := range f.Ops {
		if op.Kind != state.Feed {
			continue
		}
		d, s := feeds[0], feeds[0].To.Owner
		for i := range int(op.Outputs) {
			var row []float32
			if s.logits != nil {
				row = s.logits[(d.FirstRow+i)*vocab:][:vocab]
			}
			l.model.Worker().NextRow(&f.reply, op.Keep, row)
		}
		feeds = feeds[1:]
		if d.Last && d.To.Answer() {
			s.expected, l.expected = true, l.expected+1
			l.gatherUntil = l.landed.Add(min(mostGather, max(leastGather, l.landed.Sub(f.started)/8)))
			s.logits = nil // its caller may let go of them
			s.tell(nil)
		}
	}
	if len(f.Feeds) > 0 {
		l.steps++
	}
	return nil
}
