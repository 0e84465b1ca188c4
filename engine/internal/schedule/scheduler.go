// Package schedule is rank 0's part in running a model: it turns the requests of
// sequences into steps, and hands out their logits.
package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
)

// A Scheduler has one goroutine, which issues the steps. Its exported methods are
// safe for concurrent use.
type Scheduler struct {
	Admission Admission

	model *group.Model
	vocab int // the length of a row of logits
	wake  chan struct{}
	abort context.CancelCauseFunc
	done  <-chan struct{}

	mu         sync.Mutex // guards the following, and the sequences
	table      batch.Table[*Sequence]
	context    int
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
}

// New makes itself the leader of a model that is open, and not yet arranged.
func New(m *group.Model) *Scheduler {
	l := &Scheduler{model: m, vocab: m.Weights.Blocks.Vocab, wake: make(chan struct{}, 1), timer: time.NewTimer(0)}
	m.Leader = l
	return l
}

// Start runs steps until Stop.
func (l *Scheduler) Start(ctx context.Context) {
	ctx, l.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	l.done = l.model.Lead(ctx, l.lead)
}

// Stop lets the step under way finish, unless ctx ends.
func (l *Scheduler) Stop(ctx context.Context) {
	l.update(nil, func() { l.closing = true })
	select {
	case <-l.done:
	case <-ctx.Done():
	}
	l.abort(context.Cause(ctx))
	<-l.done
}

// update makes a change for a sequence, if any, and has the goroutine look.
func (l *Scheduler) update(s *Sequence, change func()) {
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

func (l *Scheduler) unexpect(s *Sequence) {
	if s.expected {
		s.expected, l.expected = false, l.expected-1
	}
}

// Adopt starts on a new plan. The sequences get their
// caches back by being computed again.
func (l *Scheduler) Adopt(p *plan.Plan) {
	l.Admission.setLimit(p.Answers)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.context = p.Context
	l.table.Reset(p.State, p.Budget, len(p.Stages))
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

func (l *Scheduler) outgrown(tokens int) error {
	return fmt.Errorf("%w: the text has %d tokens, and the ranks that are left hold %d", plan.ErrNoRoom, tokens, l.context)
}

// Pause drops the steps under way, for a new plan.
func (l *Scheduler) Pause() {
	l.underWay, l.flights = 0, nil
	l.update(nil, func() { l.recovering, l.polling = true, polling{} })
}

// Refuse fails every request until the next plan.
func (l *Scheduler) Refuse(err error) {
	l.update(nil, func() {
		l.refusal, l.recovering = cmp.Or(l.refusal, err), false
		for _, entry := range l.table.Running() {
			entry.Owner.tell(l.refusal)
		}
	})
}
