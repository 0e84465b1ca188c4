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
	matcher *grammar.Matcher // if the request has a grammar that constrains
	reader  *reply.Reader    // if it has any grammar
	raw     []float32        // the logits before the sampler changed them
	made    int

	text, reasoning *reply.TextStream
}

func newPicker(vocab *tokenizer.Tokenizer, r *Request) (*picker, error) {
	sampler, err := r.sampler()
	if err != nil {
		return nil, err
	}
	sampler.Suppress(vocab.Suppressed())
	p := &picker{request: r, vocab: vocab, sampler: sampler, text: reply.NewTextStream(r.Stop), reasoning: reply.NewTextStream(nil)}
	if r.Grammar != nil && r.Grammar.answer != nil {
		p.reader = r.Grammar.answer.NewReader()
	}
	if r.Grammar.constrains() {
		p.matcher = r.Grammar.grammar.Start()
		p.matcher.Read([]byte(r.Grammar.begun))
		sampler.Constrain(constraint{p.matcher, vocab})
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
	t, ended := Token{ID: id}, p.vocab.IsEnd(id) && !r.IgnoreEnd
	if r.Logprobs {
		t.Logprobs = listLogprobs(p.vocab, p.raw, id, p.sampler.Likeliest(p.raw, r.TopLogprobs))
	}
	delta := p.split(id, ended)
	t.InReasoning = delta.InReasoning
	stopped := p.add(&t, delta)
	p.made++
	complete := ended || p.matcher != nil && p.matcher.Exhausted()
	switch {
	case stopped:
	case complete:
		t.Finish = FinishStop
	case p.made == r.MaxTokens:
		t.Finish = FinishLength
	case full:
		t.Finish = FinishContext
	default:
		return t, nil
	}
	if p.reader != nil && !stopped {
		stopped = p.add(&t, p.reader.Flush())
		if complete && p.reader.Called() {
			t.Finish = FinishCalls
		}
	}
	t.Text += p.text.Flush()
	t.Reasoning += p.reasoning.Flush()
	if stopped {
		t.Finish, t.Stop = FinishStop, p.text.Stop()
	}
	return t, nil
}

// free drops the memory that next needs only while it runs.
func (p *picker) free() {
	p.raw = nil
	p.sampler.Free()
}

// split returns what a token adds to the reasoning, the text and the calls.
func (p *picker) split(id int32, ends bool) reply.Delta {
	switch {
	case ends:
		return reply.Delta{InReasoning: p.reader != nil && p.reader.InReasoning()}
	case p.reader == nil:
		return reply.Delta{Text: p.vocab.Piece(id)}
	}
	return p.reader.Push(p.vocab.Symbols(id))
}

// add gives a token what can be shown of a delta, and reports whether a stop string came.
func (p *picker) add(t *Token, delta reply.Delta) bool {
	reasoning, _ := p.reasoning.Push(delta.Reasoning)
	text, stopped := p.text.Push(delta.Text)
	t.Reasoning += reasoning
	t.Text += text
	if stopped {
		return true
	}
	for _, part := range delta.Calls {
		t.Calls = append(t.Calls, CallPart{Index: part.Index, Name: part.Name, Arguments: part.Arguments})
	}
	return false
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
