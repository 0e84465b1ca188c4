package schedule

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/nn"
)

// An Encoder is the group.Leader of a model that gives a vector for each text. While the
// plan is of copies it deals the texts out. Under a split, each is a sequence of a Scheduler.
type Encoder struct {
	scheduler *Scheduler
	dealer    dealer

	mu         sync.Mutex // guards the following
	copied     bool
	recovering bool
	// era ends when the texts that are waiting must go the other way, or be refused.
	era    context.Context
	endEra context.CancelCauseFunc
}

var errOtherWay = errors.New("the model is now shared out in another way")

// NewEncoder takes the place of a model's scheduler as its leader.
func NewEncoder(sc *Scheduler) *Encoder {
	e := &Encoder{scheduler: sc, dealer: dealer{model: sc.model, wake: make(chan struct{}, 1)}}
	e.era, e.endEra = context.WithCancelCause(context.Background())
	sc.model.Leader = e
	return e
}

// Encode returns the vectors of some texts, none of which is empty. Concurrent calls share their steps.
func (e *Encoder) Encode(ctx context.Context, texts []nn.Passage) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for {
		switch err := e.encodeInEra(ctx, texts, vectors); {
		case err == nil:
			return vectors, nil
		case !errors.Is(err, errOtherWay):
			return nil, err
		}
	}
}

func (e *Encoder) encodeInEra(ctx context.Context, texts []nn.Passage, vectors [][]float32) error {
	e.mu.Lock()
	era, copied := e.era, e.copied
	e.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(era, func() { cancel(context.Cause(era)) })()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case era.Err() != nil:
		return context.Cause(era)
	case copied:
		return e.dealer.encode(ctx, texts, vectors)
	}
	sequences, ctx := errgroup.WithContext(ctx)
	sequences.SetLimit(max(1, e.scheduler.Admission.Limit()))
	for i, text := range texts {
		if vectors[i] == nil {
			sequences.Go(func() (err error) {
				vectors[i], err = e.encodeAsSequence(ctx, text)
				return err
			})
		}
	}
	return sequences.Wait()
}

func (e *Encoder) encodeAsSequence(ctx context.Context, text nn.Passage) ([]float32, error) {
	ticket, err := e.scheduler.Admission.Enter(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer ticket.Leave()
	s, vector := e.scheduler.Begin(ctx), make([]float32, e.scheduler.vocab)
	defer s.End()
	if err := s.Extend(text.Tokens, vector); err != nil {
		return nil, err
	}
	return vector, nil
}

func (e *Encoder) isCopied() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.copied
}

// Run implements group.Leader.
func (e *Encoder) Run(ctx context.Context) error {
	if e.isCopied() {
		return e.dealer.Run(ctx)
	}
	return e.scheduler.Run(ctx)
}

// Pause implements group.Leader.
func (e *Encoder) Pause() {
	e.scheduler.Pause()
	e.dealer.Pause()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recovering = true
}

// Adopt implements group.Leader.
func (e *Encoder) Adopt(p *plan.Plan) {
	if p.Copies {
		e.dealer.Adopt(p)
	} else {
		e.scheduler.Adopt(p)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.copied != p.Copies || e.era.Err() != nil {
		e.endEra(errOtherWay)
		e.era, e.endEra = context.WithCancelCause(context.Background())
	}
	e.copied, e.recovering = p.Copies, false
}

// Resize implements group.Leader. Copies have no room that could change.
func (e *Encoder) Resize(ctx context.Context, p *plan.Plan) error {
	if p.Copies {
		return nil
	}
	return e.scheduler.Resize(ctx, p)
}

// Refuse implements group.Leader.
func (e *Encoder) Refuse(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.endEra(err)
	e.era, e.endEra = context.WithCancelCause(context.Background())
	e.endEra(err)
	e.recovering = false
}

// Longest implements group.Leader.
func (e *Encoder) Longest() int {
	tokens, d := e.scheduler.Longest(), &e.dealer
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.calls {
		tokens = max(tokens, c.longest())
	}
	return tokens
}

// Stats has what copies said with their last vectors, and so waits for no rank.
func (e *Encoder) Stats(ctx context.Context) (s Stats) {
	e.mu.Lock()
	copied, recovering, refusal := e.copied, e.recovering, context.Cause(e.era)
	e.mu.Unlock()
	if d := &e.dealer; copied {
		d.mu.Lock()
		defer d.mu.Unlock()
		s.Steps = d.steps
		for _, c := range d.calls {
			s.Sequences += c.left
		}
		for _, c := range d.copies {
			s.Ranks = append(s.Ranks, c.report)
		}
	} else if refusal == nil {
		s = e.scheduler.Stats(ctx)
	}
	s.Recovering, s.Refusal = recovering, refusal
	return s
}
