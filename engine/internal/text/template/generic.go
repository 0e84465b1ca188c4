package template

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
	"github.com/goclust/goclust/engine/internal/text/reply"
	"github.com/goclust/goclust/engine/internal/text/template/jinja"
)

// What a template does not show of tools goes into the text of plain turns.
const (
	beforeTools   = "You can call these tools:\n\n"
	beforeExample = "\nTo call a tool, answer in exactly this form, and wait for its result:\n\n"
	afterExample  = "\n\nIf no tool is needed, or once you have the result, answer in plain words."
	// A small model hardly ever makes a call until it has seen itself make one.
	rehearsal = "Show me how you call a tool."

	resultOpen, resultClose = "<tool_response>\n", "\n</tool_response>"
	// Without a question, a small model only repeats the result.
	afterResults = "\n\nUnless you need another tool, what does this result tell you about my request?"
)

// listTools puts them at the end of the first system message.
func (d *draft) listTools() bool {
	if d.toolValues == nil {
		return false
	}
	var list []byte
	for _, tool := range d.toolValues {
		function, _ := tool.(orderedjson.Object).Get("function")
		list = append(orderedjson.Append(list, function), '\n')
	}
	listing := turn{role: "system", instructs: true, content: jinja.Concat(
		jinja.Trusted(beforeTools), jinja.Foreign(string(list)), jinja.Trusted(beforeExample+d.support.format.Example+afterExample))}
	rest := d.turns
	if rest[0].role == "system" {
		listing, rest = join(rest[0], listing), rest[1:]
	}
	d.turns, d.toolValues = slices.Concat([]turn{listing}, rest), nil
	first := slices.IndexFunc(d.turns, func(m turn) bool { return m.role != "system" })
	if format := d.support.format; format == reply.GenericCalls && first > 0 && d.turns[first].role == "user" {
		d.turns = slices.Insert(d.turns, first, says("user", rehearsal), says("assistant", format.Example))
	}
	return true
}

func (d *draft) quoteCalls() bool {
	return d.edit(func(_ int, m *turn) bool {
		if m.calls == nil {
			return false
		}
		texts := []jinja.Text{m.content}
		if !isBlank(m.content) {
			texts = append(texts, jinja.Trusted("\n"))
		}
		var calls []Call
		for _, c := range m.calls {
			calls = append(calls, c.Call)
		}
		d.support.format.Write(calls,
			func(marker string) { texts = append(texts, jinja.Trusted(marker)) },
			func(data string) { texts = append(texts, jinja.Foreign(data)) })
		m.content, m.calls = jinja.Concat(texts...), nil
		return true
	})
}

// quoteResults quotes the calls too, since a template would await their results.
func (d *draft) quoteResults() bool {
	quotedCalls := d.quoteCalls()
	return d.resultsAsUser(afterResults, func(turn) bool { return true }) || quotedCalls
}

// quoteStrayResults is for those whose call is not in the turn before them.
func (d *draft) quoteStrayResults() bool {
	awaited := false
	return d.resultsAsUser("", func(m turn) bool {
		awaited = m.calls != nil || awaited && m.answers > 0
		return !awaited
	})
}

// resultsAsUser asks wanted about every turn, in order.
func (d *draft) resultsAsUser(ending string, wanted func(turn) bool) bool {
	const quoted = "result as user"
	changed := d.edit(func(_ int, m *turn) bool {
		if !wanted(*m) || m.role != "tool" {
			return false
		}
		*m = turn{role: quoted, number: m.number, content: jinja.Concat(jinja.Trusted(resultOpen), m.content, jinja.Trusted(resultClose))}
		return true
	})
	d.joinRuns(func(m, next turn) bool { return m.role == quoted && next.role == quoted })
	for i := range d.turns {
		if m := &d.turns[i]; m.role == quoted {
			m.role, m.content = "user", jinja.Concat(m.content, jinja.Trusted(ending))
		}
	}
	return changed
}
