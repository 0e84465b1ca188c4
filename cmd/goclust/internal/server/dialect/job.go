package dialect

import (
	"context"
	"errors"
	"time"

	"github.com/goclust/goclust/engine"
)

// An Exchange is a request to a model, and the way to its answer.
type Exchange struct {
	Fields
	Model  *Model
	Client string // stands for its key
	User   string // whom a dialect's own field names, so that users share no cache
	Out    *Stream
	Used   Usage // which the server keeps up to date

	// Recall takes room for images that come from a stored conversation, and not with the body.
	Recall func(bytes int) error
}

// Usage is what a request has taken so far.
type Usage struct {
	Prompt, Reused       int // tokens, of which the second were cached
	Generated, Reasoning int // tokens, of which the second came before the answer
	// The request arrived, had its model, and had its first token.
	Arrived, Loaded, Began time.Time
}

// A Job is what a request asks of the model, and how its answer is written.
type Job struct {
	Requests   []engine.Request // one for each choice
	Choices    int              // for each prompt
	PromptOnly bool             // it wants no tokens, and gets a last one with no text
	Caches     bool             // its prompts are computed even if it wants no tokens

	// Token takes the next one of a choice.
	Token func(choice int, t engine.Token)
	// End ends the stream, or else returns the whole answer.
	End func() Object

	// Encode, if set, stands for all else, and returns the whole answer.
	Encode func(context.Context, Encoder) (any, error)
	// Wait, if set, writes events for a stream that has been silent.
	Wait func()
	// Fail, if set, ends a stream that has begun.
	Fail func(*Error)
	// Scored, if set, is given the probabilities of a choice's prompt, before its tokens.
	Scored func(choice int, prompt [][]engine.Logprob)
}

// Reply is a job whose answer is known already.
func Reply(answer Object) *Job { return &Job{End: func() Object { return answer }} }

// Add gives a job the choices for one prompt.
func (x *Exchange) Add(j *Job, r engine.Request, prompt []int32, param string) error {
	if len(prompt) == 0 {
		return BadField("invalid_value", param, "the prompt is empty, and this model has no start token; give it some text")
	}
	x.Used.Prompt += len(prompt)
	r.Tokens, j.Choices = prompt, max(1, j.Choices)
	for range j.Choices {
		j.Requests = append(j.Requests, r)
		if r.Seed != 0 {
			r.Seed += 0x9e3779b97f4a7c15 // far from the seeds that clients pick
		}
	}
	return nil
}

// Converse finishes reading, and gives a job the choices that answer a chat.
func (x *Exchange) Converse(j *Job, r engine.Request, chat *engine.Chat, param string) error {
	if r.IgnoreEnd && (chat.Schema != nil || chat.Tools != nil) {
		x.Invalid("ignore_eos", "this cannot be combined with tools or a schema")
	}
	template, err := x.finishChat(param)
	if err != nil {
		return err
	}
	if r.Grammar, err = template.Grammar(chat); err != nil { // first, since it holds the tools to their limits
		return err
	}
	for _, keyword := range r.Grammar.Relaxed() {
		x.Notice("a tool's schema is not fully enforced", keyword)
	}
	prompt, err := template.EncodeWithin(chat, x.Model.Context)
	if err != nil {
		return promptError(err, param)
	}
	if r.Images, err = template.Images(chat); err != nil {
		return err
	}
	return x.Add(j, r, prompt, param)
}

// Count finishes reading, and returns the tokens of a chat's prompt, even if they would not fit.
func (x *Exchange) Count(chat *engine.Chat, param string) (int, error) {
	template, err := x.finishChat(param)
	if err != nil {
		return 0, err
	}
	prompt, err := template.Encode(chat)
	return len(prompt), err
}

func (x *Exchange) finishChat(param string) (*engine.Template, error) {
	if err := x.Finish(); err != nil {
		return nil, err
	}
	if x.Model.Template == nil {
		return nil, BadField("no_chat_template", param, "the model has no chat template; use /v1/completions, or start the server with --chat-template FILE")
	}
	return x.Model.Template, nil
}

// FinishText finishes reading a request to continue text, and holds that to its schema, if any.
func (x *Exchange) FinishText(r *engine.Request, schema []byte) (err error) {
	if err = x.Finish(); err == nil && schema != nil {
		r.Grammar, err = engine.JSONGrammar(schema)
	}
	return err
}

// Encode returns the prompt that continues a text, or with a suffix fills the gap before that.
func (x *Exchange) Encode(text, suffix, param string) (prompt []int32, err error) {
	if suffix == "" {
		prompt, err = x.Model.Tokenizer.EncodeWithin(text, x.Model.Context)
	} else {
		prompt, err = x.Model.Tokenizer.EncodeGap(&engine.Gap{Before: text, After: suffix}, x.Model.Context)
	}
	return prompt, GapError(err, param, "suffix")
}

// promptError gives the engine's refusal of a prompt the code by which clients know it.
func promptError(err error, param string) error {
	if errors.Is(err, engine.ErrPromptTooLong) {
		return BadField(ContextExceeded, param, "%v", err)
	}
	return err
}

// GapError blames the engine's refusal of a gap on the field of the text before it, or after it.
func GapError(err error, before, after string) error {
	if errors.Is(err, engine.ErrNoInfill) {
		return BadField("unsupported_parameter", after, "%v", err)
	}
	return promptError(err, before)
}
