package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/schedule"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

var errNotFirst = errors.New("only rank 0 uses the model; the other ranks call Follow")

// A Model is one rank's share of a language model or an encoder. Its methods are safe
// to call from many goroutines.
type Model struct {
	_    [0]func() // so that a later release may add any field
	held *group.Model

	// These are set on rank 0 only.
	scheduler   *schedule.Scheduler
	encoder     *schedule.Encoder // or nil, for a model that generates
	vocab       *tokenizer.Tokenizer
	seer        *seer // or nil
	blind       error // why it is
	draft       *Model
	speculation schedule.Speculation
	headGuesses int // the most in a step, while the plan has a draft head
}

// Info describes a loaded model as one rank has it.
type Info struct {
	Name        string // as the model's files give it, which may be empty
	Layers      int
	Context     int   // the most tokens in one sequence, which in a Group follows the other models
	WeightBytes int64 // of this rank's share
	Threads     int   // of this rank
	Sees        bool  // it takes images; only rank 0 knows

	_ [0]func()
}

// Info describes the model.
func (m *Model) Info() Info {
	s, w := m.held.Status(), m.held.Weights
	return Info{Name: w.Checkpoint.Name, Layers: len(w.Blocks.Layers), Context: s.Plan.Context, WeightBytes: s.WeightBytes, Threads: s.Settings.Threads, Sees: m.seer != nil}
}

// Kernels names the instruction set that models use on this CPU, such as
// "AVX2", or "Go" where there is no assembly for it.
func Kernels() string { return cpu.Kernels() }

// Tokenizer returns the model's tokenizer on rank 0. The other ranks do not
// load one, and get nil.
func (m *Model) Tokenizer() *Tokenizer {
	if m.vocab == nil {
		return nil
	}
	t := &Tokenizer{vocab: m.vocab, blind: m.blind}
	if m.seer != nil {
		t.sight = m.seer
	}
	return t
}

// Encode returns the tokens of a raw prompt, as Generate would read it. It
// panics on any rank but 0.
func (m *Model) Encode(text string) []int32 { return m.mustTokenize().Encode(text, nil) }

// Decode returns the text of tokens. It panics on any rank but 0.
func (m *Model) Decode(tokens []int32) string { return m.mustTokenize().Decode(tokens) }

func (m *Model) mustTokenize() *Tokenizer {
	if m.vocab == nil {
		panic(errNotFirst)
	}
	return m.Tokenizer()
}

// Follow does this rank's part of whatever rank 0 asks of the model, and
// returns nil once rank 0 has closed it. It is for all ranks but 0.
func (m *Model) Follow(ctx context.Context) error {
	if m.scheduler != nil {
		return errors.New("rank 0 leads the model; only the other ranks call Follow")
	}
	return m.held.Group().Follow(ctx, nil)
}

// Close frees the model, and fails the calls that are under way. For a model from [Load],
// every rank calls it, and rank 0's call makes the others' Follow return. For one from
// [Group.Load], rank 0's call frees it on every rank.
func (m *Model) Close(ctx context.Context) error { return m.held.Close(ctx) }

// logitCount is the length of a row of logits, which may exceed the tokenizer's size.
func (m *Model) logitCount() int { return m.held.Weights.Blocks.Vocab }

// checkTokens is for those that a sequence will start with.
func (m *Model) checkTokens(tokens []int32) error {
	if err := m.checkKind(Generation); err != nil {
		return err
	}
	switch {
	case len(tokens) == 0:
		return errors.New("the prompt is empty, and this model has no start token; give it some text")
	case len(tokens) > m.Info().Context:
		return lengthError{len(tokens), m.Info().Context}
	}
	for _, id := range tokens {
		if id < 0 || int(id) >= m.logitCount() {
			return fmt.Errorf("token %d is not among the model's %d; use the tokenizer that came with it", id, m.logitCount())
		}
	}
	return nil
}
