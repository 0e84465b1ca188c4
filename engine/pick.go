package engine

import (
	"github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/reply"
	"github.com/goclust/goclust/engine/internal/text/sample"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// A picker turns the rows of logits of one continuation into its tokens.
type picker struct {
	request *Request
	vocab   *tokenizer.Tokenizer
	sampler *sample.Sampler
	text    *reply.TextStream
	matcher *grammar.Matcher  // if the request has a grammar
	calls   *reply.CallParser // if that has tools
	raw     []float32         // the logits before the sampler changed them
	made    int

	thought     *reply.TextStream
	inReasoning bool
}

func newPicker(vocab *tokenizer.Tokenizer, r *Request) (*picker, error) {
	sampler, err := r.sampler()
	if err != nil {
		return nil, err
	}
	sampler.Suppress(vocab.Suppressed())
	p := &picker{request: r, vocab: vocab, sampler: sampler, text: reply.NewTextStream(r.Stop)}
	if r.Grammar != nil && r.Grammar.reasons {
		p.thought = reply.NewTextStream([]string{"</think>"})
		p.inReasoning = r.Grammar.inReasoning
	}
	if r.Grammar != nil && r.Grammar.grammar != nil {
		p.matcher = r.Grammar.grammar.Start()
		sampler.Constrain(constraint{p.matcher, vocab})
		if r.Grammar.calls != nil {
			p.calls = r.Grammar.calls.NewParser()
		}
	}
	return p, nil
}

// next picks the token that follows history, and may overwrite logits. If full
// is set, the context has no room for another.
func (p *picker) next(logits []float32, history []int32, full bool) (Token, error) {
	r := p.request
	logits = logits[:min(len(logits), p.vocab.Size())] // a model's rows may be padded
	if r.Logprobs {
		p.raw = append(p.raw[:0], logits...)
	}
	id, err := p.sampler.Next(logits, history)
	if err != nil {
		return Token{}, err
	}
	t, ended, stopped := Token{ID: id}, p.vocab.IsEnd(id) && !r.IgnoreEnd, false
	if r.Logprobs {
		t.Logprobs = listLogprobs(p.vocab, p.raw, id, p.sampler.Likeliest(p.raw, r.TopLogprobs))
	}
	if !ended {
		t.Text, stopped = p.text.Push(p.split(&t))
	}
	p.made++
	switch {
	case stopped:
		t.Finish, t.Stop = FinishStop, p.text.Stop()
	case ended, p.matcher != nil && p.matcher.Exhausted():
		t.Finish = FinishStop
		if p.calls != nil && p.calls.Called() {
			t.Finish = FinishCalls
		}
	case p.made == r.MaxTokens:
		t.Finish = FinishLength
	case full:
		t.Finish = FinishContext
	default:
		return t, nil
	}
	if p.calls != nil {
		held, _ := p.text.Push(p.calls.Flush())
		t.Text += held
	}
	t.Text += p.text.Flush()
	return t, nil
}

// free drops the memory that next needs only while it runs.
func (p *picker) free() {
	p.raw = nil
	p.sampler.Free()
}

// split gives a token its parts of calls, and returns the bytes of its text.
func (p *picker) split(t *Token) []byte {
	if p.thought != nil && p.made == 0 && string(p.vocab.Piece(t.ID)) == "<think>" {
		p.inReasoning, t.InReasoning = true, true
		return nil
	}
	if p.inReasoning {
		var closed bool
		t.Reasoning, closed = p.thought.Push(p.vocab.Piece(t.ID))
		p.inReasoning, t.InReasoning = !closed, true
		return nil
	}
	if p.calls == nil {
		return p.vocab.Piece(t.ID)
	}
	text, deltas := p.calls.Push(p.vocab.Symbols(t.ID))
	for _, d := range deltas {
		t.Calls = append(t.Calls, CallPart{Index: d.Index, Name: d.Name, Arguments: d.Arguments})
	}
	return text
}

// A constraint is a grammar as the sampler sees it.
type constraint struct {
	matcher *grammar.Matcher
	vocab   *tokenizer.Tokenizer
}

func (c constraint) Take(id int32) bool { return c.matcher.Take(c.vocab, id) }

func (c constraint) Mask(logits []float32) error {
	c.matcher.Mask(c.vocab, logits)
	if err := c.matcher.Err(); err != nil {
		return &ChatError{Field: "Schema", Err: err}
	}
	return nil
}
