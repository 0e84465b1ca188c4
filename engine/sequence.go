package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/engine/internal/schedule/batch"
)

// A sequence is rank 0's handle on one text, whose cache is on every rank. Its
// context ends a wait for a step, but never reaches the step itself.
type sequence struct {
	ctx    context.Context
	leader *leader
	keep   int // how many of the largest logits matter, or 0 for all
	length int
	answer chan error

	// The model's mutex guards these.
	entry    batch.Sequence[*sequence]
	logits   []float32
	expected bool // it has just been answered, and should ask again soon
}

// begin checks the tokens that a sequence will start with.
func (m *Model) begin(ctx context.Context, tokens []int32) (*sequence, error) {
	switch {
	case m.leader == nil:
		return nil, errNotFirst
	case len(tokens) == 0:
		return nil, errors.New("the prompt is empty, and this model has no start token; give it some text")
	case len(tokens) > m.Info().Context:
		return nil, lengthError{len(tokens), m.Info().Context}
	}
	for _, id := range tokens {
		if vocab := m.file.Params.Vocab; id < 0 || int(id) >= vocab {
			return nil, fmt.Errorf("token %d is not among the model's %d; use the tokenizer that came with it", id, vocab)
		}
	}
	s := &sequence{ctx: ctx, leader: m.leader, answer: make(chan error, 1)}
	s.entry.Owner = s
	m.leader.update(s, func() { m.leader.table.Add(&s.entry) })
	return s, nil
}

// share lets it use the caches of the sequences with the same salt, and them its own.
func (s *sequence) share(salt string) {
	s.leader.update(nil, func() { s.entry.Shares, s.entry.Salt = true, salt })
}

// extend appends tokens, and fills logits with a row for each of the last of
// them, as many as it has room for. After an error, logits may still be written.
func (s *sequence) extend(tokens []int32, logits []float32) error {
	return s.rewrite(s.length, tokens, logits)
}

// rewrite is extend, after dropping the tokens from index first on.
func (s *sequence) rewrite(first int, tokens []int32, logits []float32) error {
	err, l := context.Cause(s.ctx), s.leader
	l.update(s, func() {
		switch s.length = first + len(tokens); {
		case err != nil:
		case l.refusal != nil:
			err = l.refusal
		case s.length > l.info.Context:
			err = l.outgrown(s.length)
		default:
			s.logits = logits
			s.entry.Ask(first, tokens, len(logits)/l.file.Params.Vocab, s.keep)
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

// end frees the sequence's place on every rank.
func (s *sequence) end() {
	s.leader.update(s, func() {
		s.logits = nil
		s.leader.table.Remove(&s.entry)
	})
}

// tell never waits: the caller may have left.
func (s *sequence) tell(err error) {
	select {
	case s.answer <- err:
	default:
	}
}
