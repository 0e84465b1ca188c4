package openai

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

// maxScores bounds the probabilities of a request's prompts, each of which takes about 250 bytes.
const maxScores = 1 << 21

func readCompletion(x *dialect.Exchange) (*dialect.Job, error) {
	f := x.Fields
	r := dialect.ReadSampling(f, x.Model, dialect.Unfiltered)
	r.MaxTokens = dialect.ReadLimit(f, 16, 0, "n_predict", "max_tokens", "max_completion_tokens")
	r.Logprobs = f.Has("logprobs")
	r.TopLogprobs = f.Integer("logprobs", 0, 0, 20)
	shape := &textShape{logprobs: r.Logprobs, echo: f.Flag("echo", false)}
	j := newJob(x, shape)
	j.PromptOnly = r.MaxTokens == 0
	if shape.echo && shape.logprobs {
		j.Scored = shape.scored
	}
	f.Unsupported("best_of", "use n", "1", strconv.Itoa(j.Choices))
	f.Unsupported("tools", "use /v1/chat/completions", "[]")
	f.Unsupported("add_special_tokens", "send the prompt as tokens", "true")
	schema, suffix := readFormat(f), f.Text("suffix")
	texts, prompts := readPrompts(x, maxChoices/j.Choices)
	switch {
	case r.IgnoreEnd && schema != nil:
		f.Invalid("ignore_eos", "this cannot be combined with response_format")
	case suffix != "" && (prompts != nil || j.Scored != nil):
		f.Invalid("suffix", "this needs a prompt of text, and cannot be combined with both echo and logprobs")
	}
	if err := x.FinishText(&r, schema); err != nil {
		return nil, err
	}
	for i, text := range texts {
		if i == len(prompts) {
			prompt, err := x.Encode(text, suffix, "prompt")
			if err != nil {
				return nil, err
			}
			prompts = append(prompts, prompt)
		}
		if err := x.Add(j, r, prompts[i], "prompt"); err != nil {
			return nil, err
		}
		shape.choices = append(shape.choices, slices.Repeat([]textState{shape.begin(text)}, j.Choices)...)
	}
	if scores := x.Used.Prompt * j.Choices * (1 + r.TopLogprobs); j.Scored != nil && scores > maxScores {
		return nil, dialect.BadField("invalid_value", "logprobs", "with echo this asks for %d probabilities, over the limit of %d; lower it or n, or send fewer prompts", scores, maxScores)
	}
	return j, nil
}

// readPrompts takes a text, a list of tokens, or a list of either. It returns
// the text of each, and tokens only if it was given those.
func readPrompts(x *dialect.Exchange, most int) (texts []string, prompts [][]int32) {
	const what = "a string, an array of tokens, or an array of either"
	f := x.Fields
	f.Require("prompt")
	switch inside := bytes.TrimLeft(bytes.TrimPrefix(f.Raw("prompt"), []byte("[")), " \t\r\n"); {
	case f.Peek("prompt") != '[':
		texts = []string{f.Text("prompt")}
	case inside[0] == '"':
		texts = f.Texts("prompt")
	case inside[0] == '[':
		prompts = dialect.ReadTokens[[][]int32](f, "prompt", what)
	default:
		tokens := dialect.ReadTokens[[]int32](f, "prompt", what)
		prompts = [][]int32{tokens}
	}
	if len(texts)+len(prompts) > most {
		f.Invalid("prompt", "the prompts times n are over the limit of %d", maxChoices)
		return nil, nil
	}
	for _, tokens := range prompts {
		if len(tokens) > x.Model.Context {
			f.Fail(dialect.ContextExceeded, "prompt", "the prompt has %d tokens, but the context holds %d; shorten it", len(tokens), x.Model.Context)
			return nil, nil
		}
		if len(tokens) == 0 {
			f.Invalid("prompt", "give at least one token")
		}
		x.CheckTokens("prompt", tokens)
		texts = append(texts, x.Model.Tokenizer.Decode(tokens))
	}
	return texts, prompts
}
