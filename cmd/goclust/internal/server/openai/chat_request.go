package openai

import (
	"cmp"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

func readChat(x *dialect.Exchange) (*dialect.Job, error) {
	f := x.Fields
	r := dialect.ReadSampling(f, x.Model, dialect.Unfiltered)
	r.MaxTokens = dialect.ReadLimit(f, 0, 1, "n_predict", "max_tokens", "max_completion_tokens")
	r.Logprobs, r.TopLogprobs = f.Flag("logprobs", false), f.Integer("top_logprobs", 0, 0, 20)
	if r.TopLogprobs > 0 && !r.Logprobs {
		f.Invalid("top_logprobs", "this needs logprobs to be true")
	}
	chat := &engine.Chat{Messages: readMessages(f), Schema: readFormat(f)}
	chat.Variables = dialect.ReadVariables(f, dialect.ReadEffort(f), readContinuation(f)...)
	chat.Tools = readTools(f)
	dialect.ReadToolChoice(f, inside).Apply(f, chat)
	j := newJob(x, &chatShape{logprobs: r.Logprobs})

	// Labels, and hints on speed and price.
	f.Ignore("metadata", "prompt_cache_key", "prediction", "service_tier")
	f.Unsupported("modalities", "the model writes only text", `["text"]`)
	f.Unsupported("audio", "the model writes only text")
	f.Unsupported("web_search_options", "the model cannot search")
	f.Unsupported("moderation", "there is no moderation model")
	f.Unsupported("chat_template", "start the server with --chat-template")
	f.Unsupported("documents", "put it in chat_template_kwargs", "[]")
	f.Unsupported("functions", "use tools")
	f.Unsupported("function_call", "use tool_choice")
	return j, x.Converse(j, r, chat, "messages")
}

// readContinuation returns the template's variable for vLLM's two fields.
func readContinuation(f dialect.Fields) (members []string) {
	if !f.Has("continue_final_message") && !f.Has("add_generation_prompt") {
		return nil
	}
	// Clients that ask to continue often leave the other field at its default.
	continues := f.Flag("continue_final_message", false)
	if f.Flag("add_generation_prompt", true) && !continues {
		return []string{dialect.NewTurn}
	}
	return nil
}

// readMessages passes over fields that it does not know, since clients send
// answers back with notes of their own.
func readMessages(f dialect.Fields) (messages []engine.Message) {
	f.Require("messages")
	for _, item := range f.Objects("messages") {
		item.Require("role")
		m := engine.Message{Role: item.Choice("role", "system", "developer", "user", "assistant", "tool"), Name: item.Text("name")}
		if m.Role != "assistant" && m.Role != "tool" { // a tool may return nothing
			item.Require("content")
		}
		item.Fill(&m, "content", func(part dialect.Fields) string { return readPart(part, &m) })
		switch m.Role {
		case "developer":
			m.Role = "system"
		case "tool":
			item.Require("tool_call_id")
			m.CallID = item.Text("tool_call_id")
		case "assistant":
			m.Content += item.Text("refusal")
			m.Calls = readCalls(item)
			for _, name := range []string{"thinking", "reasoning", "reasoning_content"} {
				if item.Peek(name) == '"' {
					m.Reasoning = cmp.Or(item.Text(name), m.Reasoning)
				}
			}
			item.Unsupported("audio", "the model cannot hear")
			item.Unsupported("function_call", "use tool_calls")
		}
		messages = append(messages, m)
	}
	return messages
}

// readPart returns the text of a part, or adds its reasoning or image to the message.
func readPart(part dialect.Fields, m *engine.Message) string {
	part.Require("type")
	switch kind := part.Kind(); {
	case m.Role == "assistant" && (kind == "thinking" || kind == "reasoning"):
		m.Reasoning += cmp.Or(part.Content(kind, func(inner dialect.Fields) string { return inner.Text("text") }), part.Text("text"))
		return ""
	case kind == "image_url" && part.Peek(kind) == '"':
		return part.ReadImage(m, kind)
	case kind == "image_url":
		return part.Object(kind).ReadImage(m, "url")
	case m.Role == "tool" && kind != "text":
		return dialect.Unseen(part, kind)
	}
	kind := part.Choice("type", "text", "refusal")
	part.Require(kind)
	return part.Text(kind)
}

// inside returns the member that is named for an object's type.
func inside(f dialect.Fields, kind string) dialect.Fields {
	kind = cmp.Or(kind, "function")
	f.Require(kind)
	return f.Object(kind)
}

func function(f dialect.Fields) dialect.Fields { return inside(f, f.Choice("type", "function")) }

func readTools(f dialect.Fields) (tools []engine.Tool) {
	for _, item := range f.Objects("tools") {
		if kind := item.Kind(); item.Peek("type") == '"' && kind != "function" && kind != "custom" && !item.Has("function") {
			dialect.PassOverTool(f, kind)
			continue
		}
		tools = append(tools, dialect.ReadTool(function(item), "parameters"))
	}
	return tools
}

func readCalls(message dialect.Fields) (calls []engine.Call) {
	for _, item := range message.Objects("tool_calls") {
		item.Require("id")
		called := function(item)
		called.Require("name")
		calls = append(calls, engine.Call{ID: item.Text("id"), Name: called.Text("name"), Arguments: readArguments(called)})
	}
	return calls
}

// readArguments also takes the object that a client has parsed them into.
func readArguments(called dialect.Fields) string {
	if called.Peek("arguments") == '{' {
		return string(called.Document("arguments"))
	}
	return called.Text("arguments")
}

// readFormat takes the answer's schema, also as llama.cpp and vLLM are given it.
func readFormat(f dialect.Fields) (schema []byte) {
	give := func(from dialect.Fields, name string) {
		if given := from.Document(name); given != nil && schema != nil {
			from.Invalid(name, "the request has a schema already; give one")
		} else if given != nil {
			schema = given
		}
	}
	give(f, "json_schema")
	give(f, "guided_json")
	if !f.Has("response_format") {
		return schema
	}
	format, byDefault := f.Object("response_format"), `{"type": "object"}`
	defer format.PassOverUnread()
	format.Require("type")
	switch format.Choice("type", "text", "json_object", "json_schema") {
	case "text":
		return schema
	case "json_schema":
		if !format.Has("schema") {
			format.Require("json_schema")
		}
		described := format.Object("json_schema")
		defer described.PassOverUnread()
		described.Ignore("name", "description", "strict") // the schema is always enforced
		give(described, "schema")
		byDefault = "{}"
	}
	give(format, "schema")
	if schema == nil {
		return []byte(byDefault)
	}
	return schema
}
