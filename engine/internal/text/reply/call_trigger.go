package reply

import (
	"strings"

	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// The states of a search for a bare trigger that are not part of one.
const (
	past      = idMark          // other text has begun
	inControl = idMark + idMark // within a control token, such as Llama's <|python_tag|>, which may come first
)

// seek returns how much of the trigger a text ends with, given how much it did
// before b.
func (f *CallFormat) seek(state string, b byte) string {
	switch {
	case state == past:
		return past
	case state == inControl && b == tokenizer.ControlMark[0]:
		return ""
	case state == inControl:
		return inControl
	case f.anySpacing && (state != "" || b != tokenizer.ControlMark[0]):
		return f.seekJSON(state, b)
	case b == f.trigger[len(state)]:
		return f.trigger[:len(state)+1]
	case f.Bare && state == "" && b == tokenizer.ControlMark[0]:
		return inControl
	case f.Bare && (state != "" || !isSpace(b)):
		return past
	case state == "":
		return ""
	}
	text := state[1:] + string([]byte{b})
	for !strings.HasPrefix(f.trigger, text) {
		text = text[1:]
	}
	return text
}

// typedTrigger is the trigger as Llama 3.3 writes it, though its template does not.
func (f *CallFormat) typedTrigger() string {
	return strings.Replace(f.trigger, `{"name"`, `{"type":"function","name"`, 1)
}

// seekJSON is seek for a format with any spacing.
func (f *CallFormat) seekJSON(state string, b byte) string {
	inString := strings.Count(state, `"`)%2 == 1
	if isSpace(b) && !inString {
		return state
	}
	switch next, typed := state+string([]byte{b}), f.typedTrigger(); {
	case next == typed:
		return f.trigger
	case strings.HasPrefix(f.trigger, next) || strings.HasPrefix(typed, next):
		return next
	}
	return past
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }
