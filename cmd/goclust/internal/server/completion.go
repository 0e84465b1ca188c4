package server

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/goclust/goclust/engine"
)

func readCompletion(f fields, m *loaded) (*job, error) {
	s := readSampling(f, m)
	s.MaxTokens = readLimit(f, 16, 0, "n_predict", "max_tokens", "max_completion_tokens")
	s.Logprobs = f.has("logprobs")
	s.TopLogprobs = f.integer("logprobs", 0, 0, 5)
	shape := &textShape{logprobs: s.Logprobs}
	echo := f.flag("echo", false)
	if echo && s.Logprobs {
		f.fail("unsupported_parameter", "echo", "this is not supported together with logprobs")
	}
	f.unsupported("best_of", "use n", "1", strconv.Itoa(s.choices))
	f.unsupported("suffix", "the model only continues text", `""`)
	f.unsupported("tools", "use /v1/chat/completions", "[]")
	f.unsupported("add_special_tokens", "send the prompt as tokens", "true")
	schema := readFormat(f)
	if s.IgnoreEnd && schema != nil {
		f.invalid("ignore_eos", "this cannot be combined with response_format")
	}
	texts, prompts := readPrompts(f, m.Tokenizer(), m.Info().Context, maxChoices/s.choices)
	if err := f.finish(); err != nil {
		return nil, err
	}
	if schema != nil {
		var err error
		if s.Grammar, err = engine.JSONGrammar(schema); err != nil {
			return nil, err
		}
	}
	j := &job{shape: shape, promptOnly: s.MaxTokens == 0}
	for i, tokens := range prompts {
		if err := j.add(s, tokens, "prompt"); err != nil {
			return nil, err
		}
		state := textState{offset: utf8.RuneCountInString(texts[i])}
		if echo {
			state.echo = texts[i]
		}
		shape.choices = append(shape.choices, slices.Repeat([]textState{state}, s.choices)...)
	}
	return j, nil
}

// readPrompts takes a text, a list of tokens, or a list of either.
func readPrompts(f fields, vocab *engine.Tokenizer, context, most int) (texts []string, prompts [][]int32) {
	const what = "a string, an array of tokens, or an array of either"
	f.require("prompt")
	switch inside := bytes.TrimLeft(bytes.TrimPrefix(f.unread["prompt"], []byte("[")), " \t\r\n"); {
	case f.peek("prompt") != '[':
		texts = []string{f.text("prompt")}
	case inside[0] == '"':
		texts, _ = read[[]string](f, "prompt", what)
	case inside[0] == '[':
		prompts, _ = read[[][]int32](f, "prompt", what)
	default:
		tokens, _ := read[[]int32](f, "prompt", what)
		prompts = [][]int32{tokens}
	}
	if len(texts)+len(prompts) > most {
		f.invalid("prompt", "the prompts times n are over the limit of %d", maxChoices)
		return nil, nil
	}
	if texts != nil {
		for _, text := range texts {
			tokens, err := vocab.EncodeWithin(text, context)
			if err != nil {
				f.fail(contextExceeded, "prompt", "%v", err)
				return nil, nil
			}
			prompts = append(prompts, tokens)
		}
		return texts, prompts
	}
	for _, tokens := range prompts {
		if len(tokens) > context {
			f.fail(contextExceeded, "prompt", "the prompt has %d tokens, but the context holds %d; shorten it", len(tokens), context)
			return nil, nil
		}
		if len(tokens) == 0 || slices.Min(tokens) < 0 || int(slices.Max(tokens)) >= vocab.Size() {
			f.invalid("prompt", "give at least one token, each from 0 to %d", vocab.Size()-1)
		}
		texts = append(texts, vocab.Decode(tokens))
	}
	return texts, prompts
}

// textShape writes the choices of a text completion.
type textShape struct {
	logprobs bool
	choices  []textState
}

type textState struct {
	echo   string // the prompt, until it has been sent
	offset int    // of the next token, in characters from the start of the prompt
}

func (*textShape) names() (idPrefix, whole, chunk string) {
	return "cmpl-", "text_completion", "text_completion"
}

func (s *textShape) whole(index int, tokens []engine.Token) object {
	state := &s.choices[index]
	choice := object{"index": index, "text": state.echo + joinText(tokens), "logprobs": nil, "finish_reason": finishReason(tokens)}
	state.echo = ""
	if s.logprobs {
		choice["logprobs"] = state.probabilities(tokens)
	}
	return choice
}

func (s *textShape) chunks(index int, t engine.Token) []object {
	if t.Text == "" && t.Finish == "" && !s.logprobs {
		return nil
	}
	return []object{s.whole(index, []engine.Token{t})}
}

func (s *textState) probabilities(tokens []engine.Token) object {
	spellings, values, tops, offsets := []string{}, []float32{}, []map[string]float32{}, []int{}
	for _, t := range tokens {
		if t.Logprobs == nil || t.Logprobs[0].Special {
			continue
		}
		picked, top := t.Logprobs[0], map[string]float32{}
		for _, l := range t.Logprobs {
			if spelling := spell(l.Bytes, "bytes:"); top[spelling] == 0 { // two tokens may be spelled alike
				top[spelling] = l.Value
			}
		}
		spellings, values = append(spellings, spell(picked.Bytes, "bytes:")), append(values, picked.Value)
		tops, offsets = append(tops, top), append(offsets, s.offset)
		for _, b := range picked.Bytes {
			if utf8.RuneStart(b) {
				s.offset++
			}
		}
	}
	return object{"tokens": spellings, "token_logprobs": values, "top_logprobs": tops, "text_offset": offsets}
}
