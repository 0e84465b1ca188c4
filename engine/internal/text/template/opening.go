package template

import (
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
	"github.com/goclust/goclust/engine/internal/text/reply"
	"github.com/goclust/goclust/engine/internal/text/template/jinja"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
)

// Opening returns the Opening and Begun of a chat's [Prompt], at a fraction of its cost.
func (t *Template) Opening(chat *Chat) (_ reply.Opening, begun string, err error) {
	p, err := t.Prompt(chat.abridged())
	if err != nil {
		p, err = t.Prompt(chat) // whose error has the right number for a message
	}
	if err != nil {
		return 0, "", err
	}
	return p.Opening, p.Begun, nil
}

// abridged has one tool, and only the last round of calls. The other messages
// stay, since any may hold a switch such as /no_think.
func (c *Chat) abridged() *Chat {
	lastRound := 0
	for i, m := range c.Messages {
		if m.Calls != nil {
			lastRound = i
		}
	}
	short := &Chat{Tools: c.Tools[:min(1, len(c.Tools))], Variables: c.Variables}
	for i, m := range c.Messages {
		if i >= lastRound || m.Calls == nil && m.Role != "tool" {
			short.Messages = append(short.Messages, m)
		}
	}
	return short
}

// takeLastAnswer prepares a last turn from the assistant to be continued. If that
// begins with reasoning which a template would close, it takes the turn away, and
// returns what follows the reasoning's opening marker.
func (t *Template) takeLastAnswer(d *draft) (thought *string) {
	newTurn, _ := d.variables.Get("add_generation_prompt")
	if len(d.turns) == 0 || newTurn == true {
		return nil
	}
	last := d.turns[len(d.turns)-1]
	if last.role != "assistant" || last.calls != nil {
		return nil
	}
	d.variables = slices.DeleteFunc(d.variables, func(m orderedjson.Member) bool { return m.Key == "add_generation_prompt" })
	if r := t.reasoning; r != nil {
		// A message cannot spell a control token.
		rest, opens := strings.CutPrefix(strings.TrimLeft(last.content.String(), " \n"), r.Open)
		if opens && !strings.Contains(t.vocab.Symbolise(r.Open+r.Close), tokenizer.ControlMark) {
			thought = &rest
		} else if isBlank(last.content) && last.reasoning != "" {
			thought = new(r.Gap + last.reasoning)
		}
	}
	if thought == nil && !isBlank(last.content) {
		d.continued = true
		return nil
	}
	d.turns = d.turns[:len(d.turns)-1]
	return thought
}

// openAnswer finds where a prompt leaves the reasoning, and adds the thought so far.
func (t *Template) openAnswer(p *Prompt, reasoningIsOff bool, thought *string) {
	if endsWithOwn(p.text, ">>>") && strings.Contains(t.source, ">>>all") {
		p.add("all\n") // Functionary 3.2 would begin its text with this recipient
	}
	r := t.reasoning
	if r == nil {
		return
	}
	trimmed := p.text.Slice(0, len(strings.TrimRight(p.text.String(), " \n")))
	isOpen := endsWithOwn(trimmed, r.Open)
	switch {
	case thought != nil && isOpen:
		p.text = trimmed
		t.addThought(p, *thought)
	case thought != nil:
		p.add(r.Open)
		t.addThought(p, *thought)
	case isOpen && reasoningIsOff: // the template has no switch
		p.add(r.Gap + r.Close + r.Gap + r.Gap)
		p.Opening = reply.ShutReasoning
	case isOpen:
		p.Opening = reply.OpenReasoning
	case r.HasHeaders() && reasoningIsOff:
		p.add(r.Open + r.Close)
		p.Opening = reply.ShutReasoning
	case reasoningIsOff, !r.HasHeaders() && endsWithOwn(trimmed, r.Close):
		p.Opening = reply.ShutReasoning
	}
}

func (t *Template) addThought(p *Prompt, thought string) {
	closer := t.reasoning.Close
	reasoning, text, closed := strings.Cut(thought, closer)
	if !closed || strings.Contains(t.vocab.Symbolise(closer), tokenizer.ControlMark) {
		p.text, p.Opening = jinja.Concat(p.text, jinja.Foreign(thought)), reply.AmidReasoning
		if strings.TrimSpace(thought) == "" {
			p.Opening = reply.OpenReasoning
		}
		return
	}
	p.text = jinja.Concat(p.text, jinja.Foreign(reasoning), jinja.Trusted(closer), jinja.Foreign(text))
	p.Opening, p.Begun = reply.AmidText, strings.TrimLeft(text, " \n")
	if p.Begun == "" {
		p.Opening = reply.ShutReasoning
	}
}

func (p *Prompt) add(own string) { p.text = jinja.Concat(p.text, jinja.Trusted(own)) }

func endsWithOwn(text jinja.Text, marker string) bool {
	end := len(text.String())
	return strings.HasSuffix(text.String(), marker) && !text.Untrusted(end-len(marker), end)
}
