package dialect

import (
	"encoding/json"
	"strings"

	"github.com/goclust/goclust/engine"
)

// A Kind is what a part of an answer holds.
type Kind uint8

// The kinds.
const (
	Reasoning Kind = iota
	Text
	Call
)

// A Part is a stretch of an answer that is all of one kind.
type Part struct {
	Kind    Kind
	Index   int    // in the answer
	Name    string // of the tool that it calls
	content strings.Builder
}

// Content is its text so far, or a call's arguments.
func (p *Part) Content() string { return p.content.String() }

// Arguments returns those of a call, unless a limit has cut them short.
func (p *Part) Arguments() (_ json.RawMessage, whole bool) {
	arguments := []byte(p.Content())
	return arguments, json.Valid(arguments)
}

// Parts cuts the tokens of an answer into parts, and tells of each as it comes.
type Parts struct {
	Begin, End func(*Part)
	Grow       func(p *Part, more string)
	Last       engine.Token // which is known by the time that the last part ends

	open  *Part
	count int
}

// Add takes the next token.
func (ps *Parts) Add(t engine.Token) {
	ps.grow(Reasoning, t.Reasoning)
	ps.grow(Text, t.Text)
	for _, call := range t.Calls {
		if call.Name != "" {
			ps.begin(Call, call.Name)
		}
		ps.grow(Call, call.Arguments)
	}
	if t.Finish != "" {
		ps.Last = t
		ps.end()
	}
}

func (ps *Parts) grow(kind Kind, more string) {
	if more == "" {
		return
	}
	if ps.open == nil || ps.open.Kind != kind {
		ps.begin(kind, "")
	}
	ps.open.content.WriteString(more)
	ps.Grow(ps.open, more)
}

func (ps *Parts) begin(kind Kind, name string) {
	ps.end()
	ps.open = &Part{Kind: kind, Index: ps.count, Name: name}
	ps.count++
	ps.Begin(ps.open)
}

func (ps *Parts) end() {
	if ps.open != nil {
		ps.End(ps.open)
		ps.open = nil
	}
}

// CutShort reports whether a limit, and not the model, ended an answer.
func CutShort(finish engine.Finish) bool {
	return finish == engine.FinishLength || finish == engine.FinishContext
}
