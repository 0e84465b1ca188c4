// Package schedule is rank 0's part in running a model: it turns the requests of
// sequences into steps, and hands out their logits.
package schedule

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
	"github.com/goclust/goclust/engine/internal/schedule/pace"
)

// A Scheduler is the [group.Leader] of a model, so the group's goroutine issues its
// steps. Its other exported methods are safe for concurrent use.
type Scheduler struct {
	Admission Admission
	// Replanned, if set before the first plan, is called for each. It must not wait.
	Replanned func()

	model *group.Model
	vocab int // the length of a row of logits
	wake  chan struct{}

	mu             sync.Mutex // guards the following, and the sequences
	table          batch.Table[*Sequence]
	context        int
	expected       int   // how many sequences have that mark
	refusal        error // why no request can run
	recovering     bool
	answers        int // that the plan has room for
	rows           rowPool
	learnt         pace.Learnt
	steps, skipped int64
	gatherUntil    time.Time
	polling        polling
	heads          headQueue

	// These are for the group's goroutine.
	underWay             []*flight // oldest first
	spare                []*flight
	stages, mostUnderWay int
	replyWords           int // that all of them may hold
	wanted               stage.Wanted
	landed               time.Time // when the last step did
	timer                *time.Timer
}

// New makes itself the leader of a model that is open, and not yet arranged.
func New(m *group.Model) *Scheduler {
	sc := &Scheduler{model: m, vocab: m.Weights.Blocks.Outputs(), wake: make(chan struct{}, 1), timer: time.NewTimer(0)}
	m.Leader, sc.wanted = sc, sc.checkNewest
	sc.table.TellOfLack = (*Sequence).tell
	return sc
}

// update makes a change for a sequence, if any, and has the goroutine look.
func (sc *Scheduler) update(s *Sequence, change func()) {
	sc.mu.Lock()
	change()
	if s != nil {
		sc.unexpect(s)
	}
	sc.mu.Unlock()
	sc.model.Wake()
	sc.nudge()
}

// nudge ends a wait within Run.
func (sc *Scheduler) nudge() {
	select {
	case sc.wake <- struct{}{}:
	default:
	}
}

// expect has the next step wait a while for a sequence, with the mutex held.
func (sc *Scheduler) expect(s *Sequence, wait time.Duration) {
	if !s.expected {
		s.expected, sc.expected = true, sc.expected+1
	}
	sc.gatherUntil = sc.landed.Add(wait)
}

// expectLater is for one that will be guessing for some seconds. A step that left without
// it would read the weights once more, and on the cores that it guesses with.
func (sc *Scheduler) expectLater(s *Sequence, seconds float64) {
	until := time.Now().Add(leastGather + min(mostGather, time.Duration(2*seconds*float64(time.Second))))
	if s.expected && until.After(sc.gatherUntil) {
		sc.gatherUntil = until
	}
}

func (sc *Scheduler) unexpect(s *Sequence) {
	if s.expected {
		s.expected, sc.expected = false, sc.expected-1
	}
}

// Adopt starts on a new plan. The sequences get their
// caches back by being computed again.
func (sc *Scheduler) Adopt(p *plan.Plan) {
	if sc.Replanned != nil {
		sc.Replanned()
	}
	sc.Admission.setLimit(p.Answers)
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.setRoom(p)
	sc.table.ForHead = 0
	if head := sc.model.Head(); head != nil {
		sc.table.ForHead = head.OfPrompt
	}
	sc.table.Reset(p.State, p.Budget, len(p.Stages))
	sc.table.Pace = p.Pace
	sc.stages, sc.mostUnderWay, sc.recovering, sc.refusal = len(p.Stages), stage.MostUnderWay(p), false, nil
	onGPU := slices.ContainsFunc(sc.model.Status().Members, func(m group.Member) bool { return m.Accelerator != "" })
	sc.learnt.Steps = pace.Costs{Later: stage.LaterStages(p), Interruptible: stage.Interruptible(p) && !onGPU}
	sc.dropOutgrown()
}

func (sc *Scheduler) setRoom(p *plan.Plan) {
	sc.context, sc.answers, sc.replyWords = p.Context, p.Answers, plan.StepRows(p.Answers)*sc.vocab
}

// Context returns the most tokens in a sequence.
func (sc *Scheduler) Context() int {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return sc.context
}

func (sc *Scheduler) reusable(tokens []int32, salt string) int {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return sc.table.Reusable(tokens, salt)
}

// Resize moves to a plan that differs only in its room for sequences.
func (sc *Scheduler) Resize(ctx context.Context, p *plan.Plan) error {
	sc.Admission.setLimit(p.Answers)
	sc.mu.Lock()
	sc.setRoom(p)
	sc.dropOutgrown()
	f := sc.nextFlight()
	f.tentative = false
	sc.table.Resize(p.Budget, &f.Step)
	sc.mu.Unlock()
	if err := sc.launch(ctx); err != nil {
		return err
	}
	return sc.land(ctx)
}

// Longest returns the tokens in the longest open text.
func (sc *Scheduler) Longest() (tokens int) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	for _, entry := range sc.table.Running() {
		tokens = max(tokens, entry.Len())
	}
	return tokens
}

func (sc *Scheduler) dropOutgrown() {
	for _, entry := range slices.Clone(sc.table.Running()) {
		switch {
		case entry.Len() <= sc.context:
		case entry.Owner.fitsWithout(entry.Len(), entry.Tentative()):
			entry.Owner.dropGuesses()
		default:
			sc.table.Remove(entry)
			sc.unexpect(entry.Owner)
			entry.Owner.fail(sc.outgrown(entry.Len()))
		}
	}
}

func (sc *Scheduler) outgrown(tokens int) error {
	return fmt.Errorf("%w: the text has %d tokens, and the ranks now have room for %d", plan.ErrNoRoom, tokens, sc.context)
}

// Pause drops the steps under way, for a new plan.
func (sc *Scheduler) Pause() {
	sc.underWay, sc.spare = nil, nil
	sc.update(nil, func() {
		sc.recovering, sc.polling = true, polling{}
		sc.heads.drop()
	})
}

// Refuse fails every request until the next plan.
func (sc *Scheduler) Refuse(err error) {
	sc.update(nil, func() {
		sc.refusal, sc.recovering = err, false
		sc.heads.drop()
		for _, entry := range sc.table.Running() {
			entry.Owner.fail(sc.refusal)
		}
	})
}
