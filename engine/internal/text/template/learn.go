package template

import (
	"strings"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
	"github.com/goclust/goclust/engine/internal/text/reply"
)

// A toolSupport is how a model calls tools, and how much of that its template does.
type toolSupport struct {
	format                             *reply.CallFormat
	listsTools, writesCalls, writesIDs bool
	argumentsAsText                    bool // it takes them as JSON text
}

const probeText = "probe_answer"

// probe renders a question and an answer. A failure leaves nothing to learn from.
func (t *Template) probe(d draft, answer turn) string {
	answer.role = "assistant"
	d.turns, d.continued = []turn{says("user", "Hello"), answer}, true
	text, _ := t.render(&d)
	return text.String()
}

func (t *Template) learnReasoning() {
	t.reasoning = reply.FindReasoning(t.source)
	if t.reasoning == nil {
		return
	}
	answer := says("assistant", "Yes")
	answer.reasoning = probeText
	if !strings.Contains(t.probe(draft{}, answer), probeText) {
		t.reasoningInChunks = true
		t.reasoningInChunks = strings.Contains(t.probe(draft{}, answer), t.reasoning.Open+probeText)
	}
}

const probeDescription = "probe_description"

func probeTools(description string) []any {
	return []any{toolValue(reply.ProbeName, description, members("type", "object", "properties", members()))}
}

// writtenCalls returns what the template puts in the place of an answer's text, for calls.
func (t *Template) writtenCalls(s *toolSupport, calls ...Call) string {
	d := draft{support: s, toolValues: probeTools(probeDescription)}
	before, after, _ := strings.Cut(t.probe(d, says("assistant", probeText)), probeText)
	var answer turn
	for _, c := range calls {
		value, _ := orderedjson.Parse([]byte(c.Arguments))
		answer.calls = append(answer.calls, call{c, value})
	}
	text := t.probe(d, answer)
	return t.onlyCalls(strings.TrimSuffix(text[len(reply.SharedStart(before, text)):], after))
}

func (t *Template) learnTools() *toolSupport {
	s := new(toolSupport)
	s.listsTools = strings.Contains(t.probe(draft{toolValues: probeTools(probeDescription)}, says("assistant", probeText)), probeDescription)
	written := func(calls ...Call) string { return t.writtenCalls(s, calls...) }
	known := reply.KnownCalls(t.source)
	for _, s.argumentsAsText = range []bool{false, true} {
		one := written(Call{ID: reply.ProbeID, Name: reply.ProbeName, Arguments: reply.ProbeArguments})
		s.writesCalls, s.writesIDs, s.format = reply.HasProbeArguments(one), strings.Contains(one, reply.ProbeID), known
		if known == nil {
			s.format = reply.LearnCalls(written)
		}
		if s.writesCalls && s.format != nil {
			return s
		}
	}
	if known == nil { // whatever the template says of tools would ask for another format
		return &toolSupport{format: reply.GenericCalls}
	}
	return &toolSupport{format: known, listsTools: s.listsTools}
}

// onlyCalls strips empty reasoning from the start of an answer, and the end of the turn.
func (t *Template) onlyCalls(answer string) string {
	answer = strings.TrimSpace(t.vocab.BeforeEnd(answer))
	if r := t.reasoning; r != nil {
		for _, marker := range []string{r.Open, r.Close} {
			answer = strings.TrimSpace(strings.TrimPrefix(answer, marker))
		}
	}
	return answer
}
