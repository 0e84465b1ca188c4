package engine

import (
	"errors"
	"fmt"

	"github.com/goclust/goclust/engine/internal/text/sample"
)

// A Request asks for a text to be continued. With only a prompt, it takes the
// likeliest token each time until the model ends the text or the context is
// full.
type Request struct {
	// Prompt is raw text. It gets a start token if the model wants one, and
	// the spellings of special tokens in it are read as those tokens.
	Prompt string
	// Tokens, if set, are the whole prompt, in place of Prompt.
	Tokens []int32
	// Images are those whose tokens the prompt has, in order, as [Template.Images] gives them.
	Images []Image

	MaxTokens int      // the most to generate, or 0 for no limit
	Stop      []string // the text ends before the first of these; the reasoning does not
	IgnoreEnd bool     // go on past the model's end-of-text tokens

	// These apply in this order; 0 turns one off.
	LogitBias        map[int32]float32 // added to the logits of these tokens
	RepeatPenalty    float32           // above 1 discourages the last 64 tokens
	PresencePenalty  float32           // taken once from the logit of each token generated
	FrequencyPenalty float32           // taken for each time that it was
	TopK             int               // keep this many tokens
	TopP             float32           // keep the fewest that hold this much probability
	MinP             float32           // keep those at least this likely, relative to the best
	Temperature      float32           // 0 is greedy

	Seed uint64 // 0 draws one at random

	// CacheSalt keeps users apart: a prompt reuses only what was computed for
	// requests with the same salt. Give each user their own, or Token.Reused and
	// the time to the first token tell them how far their prompt matches another's.
	CacheSalt string

	Grammar *Grammar // if set, the form that the continuation must have

	Logprobs    bool // report each token's probability
	TopLogprobs int  // and that of this many of the likeliest in its place

	_ [0]func()
}

// Check returns what any model would find wrong with the request, so that a
// program can say so before a long load. Generate checks it too.
func (r *Request) Check() error {
	_, err := r.sampler()
	return err
}

func (r *Request) sampler() (*sample.Sampler, error) {
	switch {
	case len(r.Tokens) > 0 && r.Prompt != "":
		return nil, errors.New("the request has both Prompt and Tokens; set one")
	case r.MaxTokens < 0:
		return nil, fmt.Errorf("cannot generate %d tokens; give a positive number, or 0 for no limit", r.MaxTokens)
	case r.TopLogprobs < 0:
		return nil, fmt.Errorf("TopLogprobs is %d; give a count of tokens", r.TopLogprobs)
	case r.IgnoreEnd && r.Grammar.constrains():
		return nil, errors.New("the request has both IgnoreEnd and a Grammar with tools or a schema; set one")
	}
	return sample.New(sample.Params{
		Temperature: r.Temperature, TopK: r.TopK, TopP: r.TopP, MinP: r.MinP, Seed: r.Seed, Bias: r.LogitBias,
		RepeatPenalty: r.RepeatPenalty, PresencePenalty: r.PresencePenalty, FrequencyPenalty: r.FrequencyPenalty,
	})
}
