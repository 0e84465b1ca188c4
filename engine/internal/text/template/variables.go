package template

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
	"github.com/goclust/goclust/engine/internal/text/reply"
	"github.com/goclust/goclust/engine/internal/text/template/jinja"
)

// variables are those that transformers gives a template.
func (t *Template) variables(chat *Chat, shortIDs bool) (map[string]any, error) {
	if len(chat.Messages) == 0 {
		return nil, &ChatError{Field: "Messages", Err: errors.New("the chat has no messages")}
	}
	var messages []any
	parser := new(orderedjson.Parser)
	for _, m := range chat.Messages {
		message, err := messageValue(parser, m, shortIDs)
		if err != nil {
			return nil, &ChatError{Field: "Messages", Err: err}
		}
		messages = append(messages, message)
	}
	files := t.vocab.Chat()
	variables := map[string]any{
		"messages": messages, "tools": nil, "documents": nil, "add_generation_prompt": true,
		"bos_token": jinja.Trusted(files.BOS), "eos_token": jinja.Trusted(files.EOS),
	}
	var tools []any
	for _, tool := range chat.Tools {
		parameters, err := parser.Parse([]byte(cmp.Or(string(tool.Parameters), `{"type": "object", "properties": {}}`)))
		if err != nil {
			return nil, &ChatError{Field: "Tools", Err: fmt.Errorf("the parameters of %.64s: %w", tool.Name, err)}
		}
		tools = append(tools, members("type", "function", "function", members("name", tool.Name, "description", tool.Description, "parameters", parameters)))
		variables["tools"] = tools
	}
	if chat.Variables == nil {
		return variables, nil
	}
	parsed, err := parser.Parse(chat.Variables)
	more, ok := parsed.(orderedjson.Object)
	if !ok {
		return nil, &ChatError{Field: "Variables", Err: cmp.Or(err, errors.New("the template's variables must be a JSON object"))}
	}
	for _, m := range more {
		if _, taken := variables[m.Key]; taken && m.Key != "add_generation_prompt" && m.Key != "documents" {
			return nil, &ChatError{Field: "Variables", Err: fmt.Errorf("the template's variable %s cannot be replaced", m.Key)}
		}
		variables[m.Key] = m.Value
	}
	return variables, nil
}

func members(keysAndValues ...any) (o orderedjson.Object) {
	for pair := range slices.Chunk(keysAndValues, 2) {
		o = append(o, orderedjson.Member{Key: pair[0].(string), Value: pair[1]})
	}
	return o
}

func messageValue(parser *orderedjson.Parser, m Message, shortIDs bool) (orderedjson.Object, error) {
	id := func(id string) string {
		if !shortIDs || len(id) == len(reply.ProbeID) {
			return id
		}
		sum := sha256.Sum256([]byte(id))
		return hex.EncodeToString(sum[:])[:len(reply.ProbeID)]
	}
	role := any(m.Role)
	if slices.Contains([]string{"system", "user", "assistant", "tool"}, m.Role) {
		role = jinja.Trusted(m.Role) // some templates build a special token from it
	}
	fields := []any{"role", role, "content", m.Content}
	if m.Name != "" {
		fields = append(fields, "name", m.Name)
	}
	if m.Reasoning != "" {
		fields = append(fields, "reasoning_content", m.Reasoning, "reasoning", m.Reasoning, "thinking", m.Reasoning)
	}
	if m.CallID != "" {
		fields = append(fields, "tool_call_id", id(m.CallID))
	}
	var calls []any
	for _, call := range m.Calls {
		arguments, err := parser.Parse([]byte(cmp.Or(call.Arguments, "{}")))
		if errors.Is(err, orderedjson.ErrTooLong) {
			return nil, fmt.Errorf("the arguments of the calls: %w", err)
		} else if err != nil {
			arguments = call.Arguments // cut short by the limit on tokens, perhaps
		}
		calls = append(calls, members("id", id(call.ID), "type", "function", "function", members("name", call.Name, "arguments", arguments)))
	}
	if calls != nil {
		fields = append(fields, "tool_calls", calls)
	}
	return members(fields...), nil
}
