package template

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
	"github.com/goclust/goclust/engine/internal/text/template/jinja"
)

// A draft is a chat on its way to a template, with its JSON read once. Drafts
// share their slices, so each change makes new ones.
type draft struct {
	turns      []turn
	toolValues []any
	variables  orderedjson.Object
	support    *toolSupport // if the chat has tools, calls or results
	images     []Image

	continued     bool // the prompt ends with the last turn's text
	splicesText   bool // text beside calls is put into the rendering, and not given to the template
	imagesAsParts bool
}

// A turn is a message, or several that were joined.
type turn struct {
	role                    string
	content                 jinja.Text
	name, reasoning, callID string
	calls                   []call

	number    int  // of the message in the chat, from 1
	instructs bool // it holds the system's words
	answers   int  // the number, from 1, of its call among those of the last turn that has any
}

// A call's value is its arguments as a template takes them: their text, if that is not JSON.
type call struct {
	Call
	value any
}

func says(role, text string) turn { return turn{role: role, content: jinja.Trusted(text)} }

func isBlank(text jinja.Text) bool { return strings.TrimSpace(text.String()) == "" }

func (t *Template) newDraft(chat *Chat) (*draft, error) {
	d, parser := new(draft), new(orderedjson.Parser)
	usesTools := len(chat.Tools) > 0
	for i, m := range chat.Messages {
		content, err := d.contentOf(m, i+1)
		if err != nil {
			return nil, err
		}
		next := turn{role: m.Role, content: content, name: m.Name, callID: m.CallID, number: i + 1, instructs: m.Role == "system"}
		if m.Role == "assistant" {
			next.reasoning = m.Reasoning
		}
		for _, c := range m.Calls {
			c.Arguments = cmp.Or(c.Arguments, "{}")
			value, err := parser.Parse([]byte(c.Arguments))
			if errors.Is(err, orderedjson.ErrTooLong) {
				return nil, &ChatError{Field: "Messages", Err: fmt.Errorf("the arguments of the calls: %w", err)}
			} else if err != nil {
				value = c.Arguments // cut short by the limit on tokens, perhaps
			}
			next.calls = append(next.calls, call{c, value})
		}
		d.turns = append(d.turns, next)
		usesTools = usesTools || next.calls != nil || m.Role == "tool"
	}
	d.imagesAsParts = d.images != nil && t.writesImages(chat.Marks.Token)
	for _, tool := range chat.Tools {
		parameters, err := parser.Parse([]byte(cmp.Or(string(tool.Parameters), `{"type": "object", "properties": {}}`)))
		if err != nil {
			return nil, &ChatError{Field: "Tools", Err: fmt.Errorf("the parameters of %.128s: %w", tool.Name, err)}
		}
		d.toolValues = append(d.toolValues, toolValue(tool.Name, tool.Description, parameters))
	}
	if usesTools {
		d.support = t.toolSupport()
		d.pairResults()
	}
	if err := d.readVariables(parser, chat.Variables); err != nil {
		return nil, &ChatError{Field: "Variables", Err: err}
	}
	t.fitEffort(d)
	return d, nil
}

func toolValue(name, description string, parameters any) any {
	return members("type", "function", "function", members("name", name, "description", description, "parameters", parameters))
}

func (d *draft) readVariables(parser *orderedjson.Parser, text []byte) error {
	if text == nil {
		return nil
	}
	parsed, err := parser.Parse(text)
	variables, ok := parsed.(orderedjson.Object)
	if !ok {
		return cmp.Or(err, errors.New("the template's variables must be a JSON object"))
	}
	for _, m := range variables {
		if slices.Contains([]string{"messages", "tools", "bos_token", "eos_token"}, m.Key) {
			return fmt.Errorf("the template's variable %s cannot be replaced", m.Key)
		}
	}
	d.variables = variables
	return nil
}

func (d *draft) reasoningIsOff() bool {
	on, _ := d.variables.Get("enable_thinking")
	return on == false
}

// join makes one turn of several, with the role of the last, and a blank line between their texts.
func join(turns ...turn) turn {
	joined := turns[len(turns)-1]
	if len(turns) == 1 {
		return joined
	}
	var texts []jinja.Text
	var thoughts []string
	joined.calls = nil
	for _, m := range turns {
		if !isBlank(m.content) {
			texts = append(texts, jinja.Trusted("\n\n"), m.content)
		}
		if m.reasoning != "" {
			thoughts = append(thoughts, m.reasoning)
		}
		joined.calls = append(joined.calls, m.calls...)
		joined.instructs = joined.instructs || m.instructs
	}
	joined.content, joined.reasoning = jinja.Concat(texts[min(1, len(texts)):]...), strings.Join(thoughts, "\n\n")
	return joined
}

// joinRuns joins each turn to the one after it, where that is wanted, and reports whether it did.
func (d *draft) joinRuns(wanted func(m, next turn) bool) bool {
	turns, start := d.turns, 0
	d.turns = nil
	for i := range turns {
		if i+1 == len(turns) || !wanted(turns[i], turns[i+1]) {
			d.turns, start = append(d.turns, join(turns[start:i+1]...)), i+1
		}
	}
	return len(d.turns) < len(turns)
}

// edit gives change a copy of each turn, and reports whether it changed any.
func (d *draft) edit(change func(i int, m *turn) bool) (changed bool) {
	d.turns = slices.Clone(d.turns)
	for i := range d.turns {
		changed = change(i, &d.turns[i]) || changed
	}
	return changed
}
