package engine

import (
	"context"
	"iter"
	"slices"
)

// A Token is one step of a continuation.
type Token struct {
	ID int32
	// Text is what can now be shown of the answer, in whole characters. It is empty while a
	// character is incomplete or a stop string may be beginning.
	Text string
	// Reasoning is like Text, for what the model thinks before it answers. It is
	// told from the answer under the Grammar of a Template that reasons.
	Reasoning string
	// InReasoning says that the token is part of the reasoning or of its markers.
	InReasoning bool
	// Calls are the parts of calls that the token adds, under a Grammar with tools.
	Calls []CallPart
	// Logprobs, if asked for, has this token and then the likeliest, best first.
	Logprobs []Logprob
	// Finish is set on the last token.
	Finish Finish
	// Stop is set with it, if one of the request's stop strings ended the text.
	Stop string
	// Reused is how many of the prompt's tokens were cached from other requests
	// with the same CacheSalt.
	Reused int

	_ [0]func()
}

// Finish says why a continuation ended.
type Finish string

// The reasons.
const (
	FinishStop    Finish = "stop"       // an end-of-text token or a stop string
	FinishCalls   Finish = "tool_calls" // as FinishStop, after calls of tools
	FinishLength  Finish = "length"     // MaxTokens
	FinishContext Finish = "context"    // the context is full
)

// Generate continues a text, a token at a time. An error is the last thing
// that it yields. It is for rank 0, where concurrent calls share their steps,
// and a prompt that begins like a recent text with the same CacheSalt is computed
// only from where it differs. Leaving the loop or ending ctx frees the sequence
// and leaves the model ready for others.
func (m *Model) Generate(ctx context.Context, r Request) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		if err := m.generate(ctx, &r, func(t Token) bool { return yield(t, nil) }); err != nil {
			yield(Token{}, err)
		}
	}
}

func (m *Model) generate(ctx context.Context, r *Request, yield func(Token) bool) error {
	if err := m.checkKind(Generation); err != nil {
		return err
	}
	p, err := newPicker(m.vocab, r)
	if err != nil {
		return err
	}
	history, err := checkLength(r.Tokens, m.Info().Context)
	if len(r.Tokens) == 0 {
		history, err = m.Tokenizer().EncodeWithin(r.Prompt, m.Info().Context)
	}
	if err != nil {
		return err
	}
	if err := m.checkTokens(history); err != nil {
		return err
	}
	images, see, err := m.showImages(ctx, r, history)
	if err != nil {
		return err
	}
	history = slices.Clone(history)
	keep := p.sampler.Candidates()
	if r.Logprobs {
		keep = 0
	}
	ticket, err := m.scheduler.Admission.Enter(ctx, 1)
	if err != nil {
		return err
	}
	defer ticket.Leave()
	predictor := m.scheduler.NewPredictor(ctx, keep, r.CacheSalt, m.howToGuess(r))
	defer predictor.End()
	if images != nil {
		predictor.Show(images, see)
	}
	use := m.held.BeginUse()
	defer use.End()
	free := func() {
		predictor.Free()
		p.free()
	}

	for {
		logits, err := predictor.After(history)
		if err != nil {
			return err
		}
		t, err := p.next(logits, history, len(history) >= m.Info().Context)
		if err != nil {
			return err
		}
		use.Token(len(history), predictor.Reused)
		t.Reused, history = predictor.Reused, append(history, t.ID)
		ticket.Pause(free)
		if !yield(t) || t.Finish != "" {
			return nil
		}
		if err := ticket.Resume(ctx); err != nil {
			return err
		}
	}
}
