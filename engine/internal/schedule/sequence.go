package schedule

import (
	"context"

	"github.com/goclust/goclust/engine/internal/schedule/batch"
)

// A Sequence is rank 0's handle on one text, whose state is on every rank. Its
// context ends a wait for a step, but never reaches the step itself.
type Sequence struct {
	// Keep is how many of the largest logits matter, or 0 for all.
	Keep int

	ctx       context.Context
	scheduler *Scheduler
	length    int
	answer    chan error

	// The scheduler's mutex guards these.
	entry    batch.Sequence[*Sequence]
	logits   []float32
	expected bool // it has just been answered, and should ask again soon
}

// Begin returns an empty sequence. All its tokens must be rows of the embedding.
func (sc *Scheduler) Begin(ctx context.Context) *Sequence {
	s := &Sequence{ctx: ctx, scheduler: sc, answer: make(chan error, 1)}
	s.entry.Owner = s
	sc.update(s, func() { sc.table.Add(&s.entry) })
	return s
}

// share lets it use the caches of the sequences with the same salt, and them its own.
func (s *Sequence) share(salt string) {
	s.scheduler.update(nil, func() { s.entry.Shares, s.entry.Salt = true, salt })
}

// Extend appends tokens, and fills logits with a row for each of the last of
// them, as many as it has room for. After an error, logits may still be written.
func (s *Sequence) Extend(tokens []int32, logits []float32) error {
	return s.rewrite(s.length, tokens, 0, logits)
}

// rewrite is Extend, after dropping the tokens from index first on. So many of the
// text's last tokens are tentative, and may be dropped by a later call.
func (s *Sequence) rewrite(first int, tokens []int32, tentative int, logits []float32) error {
	err, sc := context.Cause(s.ctx), s.scheduler
	sc.update(s, func() {
		s.length = first + len(tokens)
		switch {
		case err != nil:
		case sc.refusal != nil:
			err = sc.refusal
		case s.length > sc.context:
			err = sc.outgrown(s.length)
		default:
			s.logits = logits
			s.entry.Ask(batch.Request{First: first, Tokens: tokens, Outputs: len(logits) / sc.vocab, Keep: s.Keep, Tentative: tentative})
		}
	})
	if err != nil {
		return err
	}
	select {
	case err := <-s.answer:
		return err
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

// End frees the sequence's place on every rank.
func (s *Sequence) End() {
	s.scheduler.update(s, func() {
		s.logits = nil
		s.scheduler.table.Remove(&s.entry)
	})
}

// tell never waits: the caller may have left.
func (s *Sequence) tell(err error) {
	select {
	case s.answer <- err:
	default:
	}
}
