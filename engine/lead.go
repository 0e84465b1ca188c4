package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
)

const (
	// After a step, the next waits a little for the sequences that it answered,
	// so that they stay together: an eighth of a step, within these bounds.
	leastGather, mostGather = time.Millisecond, 50 * time.Millisecond
	// watchAfter is how long the leader is idle before it starts to listen for
	// lost ranks, and takes the caches of absent sequences that others wait for.
	watchAfter = 200 * time.Millisecond
)

// A leader is the goroutine on rank 0 that turns sequences' requests into steps.
type leader struct {
	*Model
	wake  chan struct{}
	abort context.CancelCauseFunc
	done  chan struct{}

	// The model's mutex guards these.
	table      batch.Table[*sequence]
	expected   int   // how many sequences have that mark
	refusal    error // why no request can run
	recovering bool
	closing    bool
	steps      int64
	polling    polling

	// These are the goroutine's own.
	flights     []*flight // one for each stage; the first underWay, oldest first
	underWay    int
	landed      time.Time // when the last step did
	gatherUntil time.Time
	timer       *time.Timer
	rewrite     rewriteWatch
}

// A flight is a step on its way through the stages.
type flight struct {
	batch.Step[*sequence]
	reply   stage.Reply
	started time.Time
}

func newLeader(m *Model) *leader {
	return &leader{Model: m, wake: make(chan struct{}, 1), done: make(chan struct{}), timer: time.NewTimer(0)}
}

func (l *leader) start(ctx context.Context) {
	ctx, l.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	l.turn <- struct{}{}
	go func() {
		defer close(l.done)
		defer l.endTurn()
		l.run(ctx, l.lead)
		l.refuse(cmp.Or(l.broken, errClosed))
	}()
}

// stop lets the step under way finish, unless ctx ends.
func (l *leader) stop(ctx context.Context) {
	l.update(nil, func() { l.closing = true })
	select {
	case <-l.done:
	case <-ctx.Done():
	}
	l.abort(context.Cause(ctx))
	<-l.done
}

// update makes a change for a sequence, if any, and has the goroutine look.
func (l *leader) update(s *sequence, change func()) {
	l.mu.Lock()
	change()
	if s != nil {
		l.unexpect(s)
	}
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *leader) unexpect(s *sequence) {
	if s.expected {
		s.expected, l.expected = false, l.expected-1
	}
}

// adopt starts on a new plan, with the mutex held. The sequences get their
// caches back by being computed again.
func (l *leader) adopt(p *plan.Plan) {
	l.table.Reset(p.CacheTokens, len(p.Stages))
	l.flights, l.recovering, l.refusal = nil, false, nil
	for range p.Stages {
		l.flights = append(l.flights, &flight{})
	}
	for _, entry := range slices.Clone(l.table.Running()) {
		if entry.Len() > p.Context {
			l.table.Remove(entry)
			l.unexpect(entry.Owner)
			entry.Owner.tell(l.outgrown(entry.Len()))
		}
	}
}

func (l *leader) outgrown(tokens int) error {
	return fmt.Errorf("%w: the text has %d tokens, and the ranks that are left hold %d", ErrNoRoom, tokens, l.info.Context)
}

// pause drops the steps under way, for a new plan.
func (l *leader) pause() {
	l.underWay, l.flights = 0, nil
	l.update(nil, func() { l.recovering, l.polling = true, polling{} })
}

// refuse fails every request until the next plan.
func (l *leader) refuse(err error) {
	l.update(nil, func() {
		l.refusal, l.recovering = cmp.Or(l.refusal, err), false
		for _, entry := range l.table.Running() {
			entry.Owner.tell(l.refusal)
		}
	})
}

// lead runs steps until the model is closed.
func (l *leader) lead(ctx context.Context) (err error) {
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
			return l.worker.Stop(ctx)
		case quiet < watchAfter:
			l.sleep(watchAfter - quiet)
		default:
			err = l.idle(ctx)
		}
	}
	return err
}

// gather returns how long to wait for the expected sequences, with the mutex
// held. One that comes too late delays only this step.
func (l *leader) gather() time.Duration {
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
func (l *leader) form(quiet time.Duration) bool {
	step := &l.flights[l.underWay].Step
	if l.table.Next(step) {
		return true
	}
	stuck := l.underWay == 0 && quiet >= watchAfter && l.table.Waiting()
	return stuck && l.table.EvictAbsent() && l.table.Next(step)
}

func (l *leader) sleep(most time.Duration) {
	l.timer.Reset(most)
	defer l.timer.Stop()
	select {
	case <-l.wake:
	case <-l.timer.C:
	}
}

func (l *leader) idle(ctx context.Context) error {
	var lookAgain <-chan time.Time
	if l.rewrite.tried != "" {
		if l.rewrite.rewritten(l.weights.CopyState()) {
			return fmt.Errorf("the model's file %w", transfer.ErrChanged)
		}
		lookAgain = time.After(settledAfter / 2)
	}
	watched, stop := stage.Watch(ctx, l.comm)
	defer stop()
	select {
	case <-lookAgain:
		return stage.Health(ctx, l.comm)
	case <-l.wake:
		return stage.Health(ctx, l.comm) // calls may come too often for the watch to see anything
	case <-watched.Done():
		return context.Cause(watched)
	}
}

func (l *leader) launch(ctx context.Context) error {
	f := l.flights[l.underWay]
	f.started = time.Now()
	l.underWay++
	return l.worker.Issue(ctx, f.Ops, f.Tokens, &f.reply)
}

// land hands out the logits of the oldest step.
func (l *leader) land(ctx context.Context) error {
	f := l.flights[0]
	if err := l.worker.Await(ctx, &f.reply); err != nil {
		return err
	}
	l.flights, l.underWay = append(slices.Delete(l.flights, 0, 1), f), l.underWay-1
	l.landed = time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	feeds, vocab := f.Feeds, l.file.Params.Vocab
	for _, op := range f.Ops {
		if op.Kind != batch.Feed {
			continue
		}
		d, s := feeds[0], feeds[0].To.Owner
		for i := range int(op.Outputs) {
			var row []float32
			if s.logits != nil {
				row = s.logits[(d.FirstRow+i)*vocab:][:vocab]
			}
			l.worker.NextRow(&f.reply, op.Keep, row)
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
