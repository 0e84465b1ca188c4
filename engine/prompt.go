package engine

import (
	"errors"
	"fmt"

	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// ErrPromptTooLong says that a prompt has more tokens than the context holds.
var ErrPromptTooLong = errors.New("the prompt is too long")

// A lengthError has no count of tokens if the prompt was refused uncounted.
type lengthError struct{ tokens, context int }

func (e lengthError) Unwrap() error { return ErrPromptTooLong }

func (e lengthError) Error() string {
	if e.tokens == 0 {
		return fmt.Sprintf("the prompt has over %d tokens, but the context holds %d; shorten it", 2*e.context, e.context)
	}
	return fmt.Sprintf("the prompt has %d tokens, but the context holds %d; shorten it", e.tokens, e.context)
}

func checkLength(tokens []int32, context int) ([]int32, error) {
	if len(tokens) > context {
		return nil, lengthError{len(tokens), context}
	}
	return tokens, nil
}

// EncodeWithin is Encode with the defaults, for a prompt of at most so many
// tokens. It refuses a longer one with [ErrPromptTooLong], without encoding all of it.
func (t *Tokenizer) EncodeWithin(text string, context int) ([]int32, error) {
	if farTooLong(t.vocab, text, context) {
		return nil, lengthError{context: context}
	}
	return checkLength(t.Encode(text, nil), context)
}

// EncodeWithin is to Encode what [Tokenizer.EncodeWithin] is.
func (t *Template) EncodeWithin(chat *Chat, context int) ([]int32, error) {
	prompt, err := t.prompt(chat)
	if err != nil {
		return nil, err
	}
	if farTooLong(t.vocab, prompt.String(), context) {
		return nil, lengthError{context: context}
	}
	return checkLength(prompt.Tokens(), context)
}

// countedBytes is how much of a text farTooLong encodes at a time.
const countedBytes = 64 << 10

// farTooLong counts a text's tokens in parts, and stops at twice the context: a
// cut adds a few tokens, and a part has hundreds at least.
func farTooLong(vocab *tokenizer.Tokenizer, text string, context int) bool {
	if len(text) <= countedBytes || len(text)/8 <= context {
		return false // as for nearly every text that fits, which is then encoded only once
	}
	for tokens := 0; text != ""; {
		n := min(len(text), countedBytes)
		tokens += len(vocab.Encode(text[:n], tokenizer.Options{Special: true}))
		if tokens > 2*context {
			return true
		}
		text = text[n:]
	}
	return false
}
