package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
	"github.com/goclust/goclust/engine/internal/text/template/jinja"
)

func (t *Template) render(d *draft) (jinja.Text, error) {
	var aside []jinja.Text
	if d.splicesText {
		d, aside = d.withTextAside()
	}
	template := t.plain
	if d.toolValues != nil {
		template = t.forTools
	}
	text, err := template.Render(t.variables(d), time.Now())
	if raised, ok := errors.AsType[*jinja.Raised](err); ok {
		return text, &ChatError{Field: "Messages", Err: fmt.Errorf("the chat template refuses the messages: %w", raised)}
	} else if err != nil {
		return text, &ChatError{Field: "Messages", Err: fmt.Errorf("the chat template failed: %w", err)}
	}
	if aside != nil {
		text = t.splice(text, aside)
	}
	return text, nil
}

// variables are those that transformers gives a template.
func (t *Template) variables(d *draft) map[string]any {
	var messages []any
	for _, m := range d.turns {
		messages = append(messages, t.messageValue(d, m))
	}
	files := t.vocab.Chat()
	variables := map[string]any{
		"messages": messages, "tools": t.noTools, "documents": nil, "add_generation_prompt": !d.continued,
		"bos_token": jinja.Trusted(files.BOS), "eos_token": jinja.Trusted(files.EOS),
	}
	if d.toolValues != nil {
		variables["tools"] = d.toolValues
	}
	if on, ok := d.variables.Get("enable_thinking"); ok && !strings.Contains(t.source, "enable_thinking") {
		variables["thinking"] = on // as Granite and DeepSeek name it
	}
	for _, m := range d.variables {
		variables[m.Key] = m.Value
	}
	return variables
}

func members(keysAndValues ...any) (o orderedjson.Object) {
	for pair := range slices.Chunk(keysAndValues, 2) {
		o = append(o, orderedjson.Member{Key: pair[0].(string), Value: pair[1]})
	}
	return o
}

func (t *Template) messageValue(d *draft, m turn) orderedjson.Object {
	role := any(m.role)
	if slices.Contains([]string{"system", "user", "assistant", "tool"}, m.role) {
		role = jinja.Trusted(m.role) // some templates build a special token from it
	}
	fields := []any{"role", role, "content", t.contentValue(d, m)}
	if m.reasoning != "" && t.reasoningInChunks {
		fields[3] = []any{members("type", "thinking", "thinking", m.reasoning), members("type", "text", "text", m.content)}
	} else if m.reasoning != "" {
		fields = append(fields, "reasoning_content", m.reasoning, "reasoning", m.reasoning, "thinking", m.reasoning)
	}
	if m.name != "" {
		fields = append(fields, "name", m.name)
	}
	if m.callID != "" {
		fields = append(fields, "tool_call_id", m.callID)
	}
	var calls []any
	for _, c := range m.calls {
		arguments := c.value
		if d.support.argumentsAsText {
			arguments = c.Arguments
		}
		calls = append(calls, members("id", c.ID, "type", "function", "function", members("name", c.Name, "arguments", arguments)))
	}
	if calls != nil {
		fields = append(fields, "tool_calls", calls)
	}
	return members(fields...)
}
