package reply

import (
	"strings"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
)

// A Tool is a name, and the rule for its arguments.
type Tool struct {
	Name      string
	Arguments *g.Rule
}

var idCharacter = g.Choice(g.Range('0', '9'), g.Range('a', 'z'), g.Range('A', 'Z'))

// space is bounded, so that a model cannot run on in it.
var space = g.Repeat(g.Choice(g.Literal(" "), g.Literal("\n"), g.Literal("\t"), g.Literal("\r")), 0, 24)

func isPunctuation(b byte) bool { return strings.IndexByte("{}[]:,", b) >= 0 }

// fixed is a part of the format.
func (f *CallFormat) fixed(text string) *g.Rule {
	var sequence []*g.Rule
	for i := range len(text) {
		if f.anySpacing && (isPunctuation(text[i]) || i > 0 && isPunctuation(text[i-1])) {
			sequence = append(sequence, space)
		}
		if text[i] == idMark[0] {
			sequence = append(sequence, idCharacter)
		} else {
			sequence = append(sequence, g.Literal(text[i:i+1]))
		}
	}
	if f.anySpacing && strings.HasSuffix(text, ":") {
		sequence = append(sequence, space)
	}
	return g.Sequence(sequence...)
}

// afterTrigger is the rest of an answer that has begun to call tools.
func (f *CallFormat) afterTrigger(tools []Tool, several bool) *g.Rule {
	call, middle, more := g.Choice(), f.fixed(f.middle), 0
	for _, tool := range tools {
		call.Add(g.Sequence(g.Literal(tool.Name), middle, tool.Arguments))
	}
	if several && f.between != "" {
		more = g.Unbounded
	}
	return g.Sequence(f.fixed(f.open[len(f.trigger):]), call, g.Repeat(g.Sequence(f.fixed(f.between), call), 0, more), f.fixed(f.close))
}

// Calls is an answer that is nothing but calls.
func (f *CallFormat) Calls(tools []Tool, several bool) *g.Rule {
	trigger := f.fixed(f.trigger)
	if f.anySpacing {
		trigger = g.Choice(trigger, f.fixed(f.typedTrigger()))
	}
	return g.Sequence(g.Optional(g.Literal(" ")), trigger, f.afterTrigger(tools, several))
}

// TextOrCalls is any text, which may turn into calls of tools, if there are any.
func (f *CallFormat) TextOrCalls(tools []Tool, several bool) *g.Rule {
	return g.Choice(g.Run(search{f, false}), g.Sequence(g.Run(search{f, true}), f.afterTrigger(tools, several)))
}

// A search is a machine that reads text up to and including the first trigger,
// or, if it is not wanted, text that has none.
type search struct {
	*CallFormat
	wanted bool
}

func (s search) Read(state string, b byte) (string, bool) {
	if state == s.trigger {
		return "", false
	}
	next := s.seek(state, b)
	if s.wanted {
		return next, next != past
	}
	return next, next != s.trigger
}

func (s search) Finished(state string) bool { return !s.wanted || state == s.trigger }
