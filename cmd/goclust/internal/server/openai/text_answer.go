package openai

import (
	"unicode/utf8"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// textShape writes the choices of a text completion.
type textShape struct {
	logprobs, echo bool
	choices        []textState
}

type textState struct {
	// These wait to be echoed.
	prompt string
	scores [][]engine.Logprob

	offset int // of the next token, in characters from the start of the prompt
}

func (s *textShape) begin(prompt string) textState {
	state := textState{offset: utf8.RuneCountInString(prompt)}
	if s.echo {
		state.prompt = prompt
	}
	return state
}

func (s *textShape) scored(index int, prompt [][]engine.Logprob) { s.choices[index].scores = prompt }

func (*textShape) names() (idPrefix, whole, chunk string) {
	return "cmpl-", "text_completion", "text_completion"
}

func (s *textShape) whole(index int, tokens []engine.Token) object {
	state := &s.choices[index]
	choice := object{"index": index, "text": state.prompt + joinText(tokens), "logprobs": nil, "finish_reason": finishReason(tokens)}
	if s.logprobs {
		choice["logprobs"] = s.probabilities(state, tokens)
	}
	state.prompt, state.scores = "", nil
	return choice
}

func (s *textShape) chunks(index int, t engine.Token) []object {
	if t.Text == "" && t.Finish == "" && !s.logprobs {
		return nil
	}
	return []object{s.whole(index, []engine.Token{t})}
}

func (s *textShape) probabilities(state *textState, tokens []engine.Token) *textLogprobs {
	list := &textLogprobs{[]string{}, []*float32{}, []map[string]float32{}, []int{}}
	// Offsets are counted from the prompt's end, since its first token may add a space that it lacks.
	for _, row := range state.scores {
		state.offset -= characters(row[0])
	}
	for _, row := range state.scores {
		state.offset = list.add(row, state.offset)
	}
	if state.scores != nil {
		list.Values[0], list.Tops[0] = nil, nil // nothing came before it
	}
	for _, t := range tokens {
		// Harnesses that echo find the prompt's tokens by their place, so none may be missing.
		if t.Logprobs != nil && (s.echo || !t.Logprobs[0].Special) {
			state.offset = list.add(t.Logprobs, state.offset)
		}
	}
	return list
}

type textLogprobs struct {
	Tokens  []string             `json:"tokens"`
	Values  []*float32           `json:"token_logprobs"`
	Tops    []map[string]float32 `json:"top_logprobs"`
	Offsets []int                `json:"text_offset"`
}

// add takes a token and the likeliest in its place, and returns the offset of the next.
func (l *textLogprobs) add(row []engine.Logprob, offset int) int {
	top := map[string]float32{}
	for _, token := range row {
		spelling := dialect.Spell(token.Bytes, "bytes:")
		if other, twin := top[spelling]; !twin || token.Value > other { // two tokens may be spelled alike
			top[spelling] = token.Value
		}
	}
	l.Tokens = append(l.Tokens, dialect.Spell(row[0].Bytes, "bytes:"))
	l.Values = append(l.Values, &row[0].Value)
	l.Tops = append(l.Tops, top)
	l.Offsets = append(l.Offsets, max(0, offset))
	return offset + characters(row[0])
}

// characters counts those that begin in a token.
func characters(token engine.Logprob) (n int) {
	for _, b := range token.Bytes {
		if !token.Special && utf8.RuneStart(b) {
			n++
		}
	}
	return n
}
