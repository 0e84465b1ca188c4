package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// The limits of one call of Embed or Rerank.
const (
	MaxInputs      = 2048
	MaxInputTokens = 1 << 22 // of all its inputs together
)

// An InputError is a fault in an [EmbedRequest] or a [RerankRequest]. For an input that is too
// long, it wraps [ErrPromptTooLong].
type InputError struct {
	Field string // of the request
	Index int    // within that, or -1
	Err   error

	_ [0]func()
}

func (e *InputError) Unwrap() error { return e.Err }

func (e *InputError) Error() string {
	if e.Index < 0 {
		return e.Err.Error()
	}
	return fmt.Sprintf("input %d: %v", e.Index, e.Err)
}

func inputError(field, format string, args ...any) error {
	return &InputError{Field: field, Index: -1, Err: fmt.Errorf(format, args...)}
}

// An overlong input has no count of tokens if it was refused uncounted.
type overlong struct{ tokens, context int }

func (overlong) Unwrap() error { return ErrPromptTooLong }

func (e overlong) Error() string {
	if e.tokens == 0 {
		return fmt.Sprintf("it has far more than the %d tokens that the model takes; shorten it, or ask to truncate", e.context)
	}
	return fmt.Sprintf("it has %d tokens, but the model takes %d; shorten it, or ask to truncate", e.tokens, e.context)
}

// A textReader turns the inputs of one call into what an encoder reads.
type textReader struct {
	*nn.Encoding
	vocab         *tokenizer.Tokenizer
	rows, context int
	truncate      bool

	texts             []nn.Passage
	tokens, truncated int
}

func (m *Model) newReader(kind Kind, truncate bool) (*textReader, error) {
	if err := m.checkKind(kind); err != nil {
		return nil, err
	}
	blocks := m.held.Weights.Blocks
	return &textReader{Encoding: blocks.Encoding, vocab: m.vocab, rows: blocks.Vocab, context: m.Info().Context, truncate: truncate}, nil
}

func (r *textReader) readAll(ctx context.Context, field string, n int, read func(i int) (nn.Passage, error)) error {
	if n > MaxInputs {
		return inputError(field, "%d inputs are over the limit of %d; send them in parts", n, MaxInputs)
	}
	for i := range n {
		text, err := read(i)
		r.texts, r.tokens = append(r.texts, text), r.tokens+len(text.Tokens)
		switch {
		case err != nil:
			return &InputError{Field: field, Index: i, Err: err}
		case len(text.Tokens) == 0:
			return &InputError{Field: field, Index: i, Err: errors.New("it has no tokens; give some text")}
		case r.tokens > MaxInputTokens:
			return inputError(field, "the inputs have over %d tokens together; send them in parts", MaxInputTokens)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
	}
	return nil
}

// start returns a text's tokens, or only the first ones of a text that has far too many.
func (r *textReader) start(text string, special bool) (tokens []int32, whole bool) {
	const margin = 1024 // a cut changes only the last few
	if r.Lowercase {
		text = strings.ToLower(text)
	}
	for n := max(countedBytes, 8*r.context); ; n *= 4 {
		tokens = r.vocab.Encode(text[:min(n, len(text))], tokenizer.Options{Special: special})
		if n >= len(text) || len(tokens) > r.context+margin {
			return tokens, n >= len(text)
		}
	}
}

// room returns how many of some tokens to keep beside others, which are never cut.
func (r *textReader) room(tokens, beside int, whole bool) (int, error) {
	switch {
	case tokens+beside <= r.context:
		return tokens, nil
	case r.truncate && beside < r.context:
		r.truncated++
		return r.context - beside, nil
	case r.truncate:
		return 0, fmt.Errorf("%w: what comes with it leaves no room in the %d tokens that the model takes; shorten that, or raise the context", ErrPromptTooLong, r.context)
	case whole:
		return 0, overlong{tokens + beside, r.context}
	}
	return 0, overlong{context: r.context}
}

// frame returns the tokens that the model has before a text, and after it.
func (r *textReader) frame() (before, after []int32) {
	const text = -1
	all, _ := r.vocab.Frame([]int32{text}, nil)
	if at := slices.Index(all, text); at >= 0 {
		before, after = all[:at], all[at+1:]
	}
	if end := r.vocab.Encode(r.End, tokenizer.Options{Special: true}); len(after) == 0 && len(end) == 1 {
		after = end
	}
	return before, after
}

func (r *textReader) between(before, tokens, after []int32, whole bool) (nn.Passage, error) {
	n, err := r.room(len(tokens), len(before)+len(after), whole)
	return nn.Passage{Tokens: slices.Concat(before, tokens[:n], after)}, err
}

func (r *textReader) single(text string) (nn.Passage, error) {
	before, after := r.frame()
	tokens, whole := r.start(text, true)
	return r.between(before, tokens, after, whole)
}

// given keeps the model's own end, if the tokens have it.
func (r *textReader) given(tokens []int32) (nn.Passage, error) {
	if i := slices.IndexFunc(tokens, func(id int32) bool { return id < 0 || int(id) >= r.rows }); i >= 0 {
		return nn.Passage{}, fmt.Errorf("token %d is not among the model's %d; use the tokenizer that came with it, or send text", tokens[i], r.rows)
	}
	_, after := r.frame()
	if n := len(tokens) - len(after); n >= 0 && slices.Equal(tokens[n:], after) {
		return r.between(nil, tokens[:n], after, true)
	}
	return r.between(nil, tokens, nil, true)
}

// query returns what pairs a query with a document.
func (r *textReader) query(query, instruction string) (func(document string) (nn.Passage, error), error) {
	switch {
	case instruction != "" && !strings.Contains(r.Template, "{instruction}"):
		return nil, inputError("Instruction", "this model takes no instruction")
	case r.Template != "":
		return r.question(query, cmp.Or(instruction, r.Instruction))
	}
	first, firstWhole := r.start(query, true)
	frame, _ := r.vocab.Frame(nil, []int32{})
	return func(document string) (nn.Passage, error) {
		second, whole := r.start(document, true)
		n, err := r.room(len(first)+len(second), len(frame), firstWhole && whole)
		if err != nil {
			return nn.Passage{}, err
		}
		kept := keptOfFirst(len(first), len(second), n)
		ids, types := r.vocab.Frame(first[:kept], append([]int32{}, second[:n-kept]...))
		text := nn.Passage{Tokens: ids}
		if i := slices.Index(types, 1); i >= 0 {
			text.Second = len(types) - i
		}
		return text, nil
	}, nil
}

// keptOfFirst cuts two texts to so many tokens together as transformers does: the longer one first.
func keptOfFirst(first, second, together int) int {
	if first <= second {
		return min(first, together/2)
	}
	return together - min(second, together/2)
}

// question is query for a model that is asked in words. Only the document is cut, and neither
// text can spell a special token.
func (r *textReader) question(query, instruction string) (func(document string) (nn.Passage, error), error) {
	opening, closing, _ := strings.Cut(r.Template, "{document}")
	own := strings.LastIndex(opening[:strings.Index(opening+"{", "{")], "\n") + 1 // no token spans a line's start
	special := tokenizer.Options{Special: true}
	before, after := r.vocab.Encode(opening[:own], special), r.vocab.Encode(closing, special)
	asked := strings.NewReplacer("{instruction}", instruction, "{query}", query).Replace(opening[own:])
	if tokens, _ := r.start(asked, false); len(before)+len(tokens)+len(after) > r.context {
		return nil, inputError("Query", "%w: the query leaves no room for a document in the %d tokens that the model takes; shorten it", ErrPromptTooLong, r.context)
	}
	return func(document string) (nn.Passage, error) {
		tokens, whole := r.start(asked+document, false)
		return r.between(before, tokens, after, whole)
	}, nil
}
