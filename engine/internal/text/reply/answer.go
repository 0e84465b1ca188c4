package reply

import (
	"sync"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/grammar/schema"
)

// An Opening is where a prompt leaves the model.
type Opening uint8

// The openings.
const (
	MayReason     Opening = iota // the model decides
	OpenReasoning                // the prompt has begun the reasoning
	AmidReasoning                // and holds some of it
	ShutReasoning                // the prompt has ended the reasoning
	AmidText                     // the prompt holds some of the answer's text
)

// An Answer says what a model may write. Set its fields, and then call Prepare.
// From then on it is safe for concurrent use.
type Answer struct {
	Symbolise func(text string) string // the tokenizer's
	Opening   Opening
	Reasoning *Reasoning  // if the model reasons
	Calls     *CallFormat // if it is shown tools
	Tools     []Tool      // that it may call, from the set that NewToolset returns
	MustCall  bool
	OneCall   bool
	Schema    *g.Rule // that its text must satisfy

	layout    layout
	syntax    schema.Syntax
	forms     []*form
	arguments map[string]*schema.Arguments
	// rivals are the grammars of calls and of text, for answers that could be either.
	rivals func() (calls, text *g.Grammar)
}

// A Tool is a name, and the arguments that it takes.
type Tool struct {
	Name      string
	Arguments *schema.Arguments
}

// NewToolset returns the compiler of the tools' parameters.
func (a *Answer) NewToolset() *schema.Toolset {
	a.syntax = syntaxInSymbols(a.Calls.syntax, a.Symbolise)
	return schema.NewToolset(a.syntax, func(answer []byte) []byte {
		r := a.NewReader()
		r.read(answer, false)
		return r.argumentsSoFar()
	})
}

// Prepare returns the rule for the whole answer, or nil if it may be any text.
func (a *Answer) Prepare() *g.Rule {
	a.arguments = map[string]*schema.Arguments{}
	for _, tool := range a.Tools {
		a.arguments[tool.Name] = tool.Arguments
	}
	a.layOutReasoning()
	a.layOutCalls()
	a.rivals = sync.OnceValues(func() (calls, text *g.Grammar) {
		calls, _ = g.New(a.onlyCalls()) // neither is empty, where both have read a trigger
		text, _ = g.New(g.Sequence(space, a.Schema))
		return calls, text
	})
	switch {
	case a.MustCall || a.Schema != nil:
		return a.held()
	case a.forms == nil && (a.Calls == nil || !a.Reasoning.HasHeaders()): // or a header could name a withheld tool
		return nil
	}
	free := g.Choice(g.Run(search{layout: &a.layout, from: a.firstPart()}))
	for _, f := range a.forms {
		free.Add(g.Sequence(g.Run(search{layout: &a.layout, from: a.firstPart(), wanted: f}), a.afterTrigger(f)))
	}
	return free
}

func (a *Answer) firstPart() part {
	switch a.Opening {
	case OpenReasoning, AmidReasoning:
		return inReasoning
	case AmidText:
		return inText
	}
	return atStart
}

func (a *Answer) layOutReasoning() {
	r, l := a.Reasoning, &a.layout
	if r == nil {
		return
	}
	l.add(edge{marker: a.Symbolise(r.Open), to: inReasoning}, atStart)
	l.add(edge{marker: a.Symbolise(r.Close), to: afterReasoning}, atStart, inReasoning)
	for _, open := range r.textOpen {
		l.add(edge{marker: a.Symbolise(open), to: inText}, atStart, afterReasoning)
	}
	if a.Schema == nil { // whose strings may hold anything
		l.add(edge{marker: a.Symbolise(r.textClose), to: afterReasoning}, inText)
	}
	if r.HasHeaders() {
		l.headerOpen = a.Symbolise(r.headerOpen)
		l.add(edge{marker: a.Symbolise(r.Open), to: inReasoning}, afterReasoning)
		l.add(edge{marker: a.Symbolise(r.headerClose), to: inText}, inHeader)
	}
}

func (a *Answer) layOutCalls() {
	if a.Calls == nil || a.Schema != nil && (a.Tools == nil || a.Opening == AmidText) {
		return
	}
	for _, frame := range a.Calls.frames {
		if frame.atStart && a.Tools == nil {
			continue // what would begin a call is then ordinary text
		}
		from := []part{atStart, afterReasoning}
		if !frame.atStart && a.Schema == nil {
			from = append(from, inText)
		}
		f := frame.inSymbols(a.Symbolise)
		a.forms = append(a.forms, f)
		for _, trigger := range f.triggers {
			a.layout.add(edge{marker: trigger, to: inCalls, form: f}, from...)
		}
		if a.Tools != nil {
			a.layout.add(edge{marker: a.Symbolise(f.inReasoning), to: inCalls, form: f}, inReasoning)
		}
	}
}

// afterTrigger is the rest of an answer that has begun to call tools.
func (a *Answer) afterTrigger(f *form) *g.Rule {
	call, more := g.Choice(), g.Unbounded
	for _, tool := range a.Tools {
		call.Add(g.Sequence(g.Literal(tool.Name), f.middleRule, tool.Arguments.Rule))
	}
	if a.OneCall || a.Calls.oneCall {
		more = 0
	}
	return g.Sequence(f.openRule, call, g.Repeat(g.Sequence(f.betweenRule, call), 0, more), f.closeRule)
}

func (a *Answer) onlyCalls() *g.Rule {
	calls := g.Choice()
	for _, f := range a.forms {
		calls.Add(g.Sequence(f.triggerRule, a.afterTrigger(f)))
	}
	return g.Sequence(space, calls)
}

// held is an answer that, after any reasoning, is calls or satisfies the schema.
func (a *Answer) held() *g.Rule {
	if a.Opening == AmidText {
		return g.Sequence(space, a.Schema)
	}
	calls := a.onlyCalls()
	// SentencePiece models begin with a space.
	atOnce := g.Choice(calls, a.heldText(g.Optional(g.Literal(" "))))
	if a.Reasoning == nil {
		return atOnce
	}
	afterwards := g.Choice(calls, a.heldText(space))
	reasoning := g.Choice(g.Sequence(g.Run(search{layout: &a.layout, from: inReasoning, oneMarker: true}), afterwards))
	for _, f := range a.forms {
		if f.inReasoning != "" && a.Tools != nil {
			reasoning.Add(g.Sequence(g.Run(search{layout: &a.layout, from: inReasoning, wanted: f, oneMarker: true}), a.afterTrigger(f)))
		}
	}
	switch a.Opening {
	case OpenReasoning, AmidReasoning:
		return reasoning
	case ShutReasoning:
		return afterwards
	}
	return g.Choice(atOnce, g.Sequence(space, g.Literal(a.Symbolise(a.Reasoning.Open)), reasoning))
}

// heldText is text that satisfies the schema, after its marker or else after lead.
func (a *Answer) heldText(lead *g.Rule) *g.Rule {
	if a.Schema == nil || a.MustCall {
		return g.Choice()
	}
	opens := g.Choice()
	if !a.Reasoning.HasHeaders() {
		opens.Add(lead)
	}
	if a.Reasoning != nil {
		for _, open := range a.Reasoning.textOpen {
			opens.Add(g.Sequence(space, g.Literal(a.Symbolise(open)), space))
		}
	}
	return g.Sequence(opens, a.Schema)
}
