package server

import (
	"errors"
	"strings"

	"github.com/goclust/goclust/engine"
)

func readChat(f fields, m *loaded) (*job, error) {
	s := readSampling(f, m)
	s.MaxTokens = readLimit(f, 0, 1, "n_predict", "max_tokens", "max_completion_tokens")
	s.Logprobs, s.TopLogprobs = f.flag("logprobs", false), f.integer("top_logprobs", 0, 0, 20)
	if s.TopLogprobs > 0 && !s.Logprobs {
		f.invalid("top_logprobs", "this needs logprobs to be true")
	}
	chat := &engine.Chat{Messages: readMessages(f), Schema: readFormat(f), Variables: readVariables(f)}
	readTools(f, chat)
	if s.IgnoreEnd && (chat.Schema != nil || chat.Tools != nil) {
		f.invalid("ignore_eos", "this cannot be combined with tools or response_format")
	}

	// Labels, and hints on speed and price.
	f.ignore("metadata", "prompt_cache_key", "prediction", "service_tier")
	f.unsupported("modalities", "the model writes only text", `["text"]`)
	f.unsupported("audio", "the model writes only text")
	f.unsupported("web_search_options", "the model cannot search")
	f.unsupported("moderation", "there is no moderation model")
	f.unsupported("continue_final_message", "use /v1/completions", "false")
	f.unsupported("chat_template", "start the server with --chat-template")
	for _, name := range []string{"add_generation_prompt", "documents"} {
		f.unsupported(name, "put it in chat_template_kwargs", "true", "[]")
	}
	f.unsupported("functions", "use tools")
	f.unsupported("function_call", "use tool_choice")
	if err := f.finish(); err != nil {
		return nil, err
	}
	if m.template == nil {
		return nil, badField("no_chat_template", "messages", "the model has no chat template; use /v1/completions, or start the server with --chat-template FILE")
	}
	var err error
	if s.Grammar, err = m.template.Grammar(chat); err != nil { // first, since it holds the tools to their limits
		return nil, err
	}
	for _, keyword := range s.Grammar.Relaxed() {
		m.notices.once("a tool's schema is not fully enforced", keyword)
	}
	tokens, err := m.template.EncodeWithin(chat, m.Info().Context)
	if errors.Is(err, engine.ErrPromptTooLong) {
		return nil, badField(contextExceeded, "messages", "%v", err)
	} else if err != nil {
		return nil, err
	}
	j := &job{shape: &chatShape{logprobs: s.Logprobs}}
	return j, j.add(s, tokens, "messages")
}

// readMessages passes over fields that it does not know, since clients send
// answers back with notes of their own.
func readMessages(f fields) (messages []engine.Message) {
	f.require("messages")
	for _, item := range f.objects("messages") {
		item.require("role")
		m := engine.Message{Role: item.choice("role", "system", "developer", "user", "assistant", "tool"), Name: item.text("name")}
		if m.Role != "assistant" {
			item.require("content")
		}
		m.Content = readContent(item)
		switch m.Role {
		case "developer":
			m.Role = "system"
		case "tool":
			item.require("tool_call_id")
			m.CallID = item.text("tool_call_id")
		case "assistant":
			m.Content += item.text("refusal")
			m.Calls = readCalls(item)
			item.unsupported("audio", "the model reads only text")
			item.unsupported("function_call", "use tool_calls")
		}
		messages = append(messages, m)
	}
	return messages
}

func readContent(message fields) string {
	if message.peek("content") != '[' {
		return message.text("content")
	}
	var texts []string
	for _, part := range message.objects("content") {
		part.require("type")
		kind := part.choice("type", "text", "refusal")
		part.require(kind)
		texts = append(texts, part.text(kind))
	}
	return strings.Join(texts, "\n")
}

// function returns the part of a tool, a call or a choice that names a function.
func function(f fields) fields {
	f.choice("type", "function")
	f.require("function")
	inner := f.object("function")
	inner.require("name")
	return inner
}

func readCalls(message fields) (calls []engine.Call) {
	for _, item := range message.objects("tool_calls") {
		item.require("id")
		called := function(item)
		calls = append(calls, engine.Call{ID: item.text("id"), Name: called.text("name"), Arguments: called.text("arguments")})
	}
	return calls
}

// readFormat takes the answer's schema, also as llama.cpp and vLLM are given it.
func readFormat(f fields) (schema []byte) {
	give := func(from fields, name string) {
		if given := from.document(name); given != nil && schema != nil {
			from.invalid(name, "the request has a schema already; give one")
		} else if given != nil {
			schema = given
		}
	}
	give(f, "json_schema")
	give(f, "guided_json")
	if !f.has("response_format") {
		return schema
	}
	format, byDefault := f.object("response_format"), `{"type": "object"}`
	defer format.passOverUnread()
	format.require("type")
	switch format.choice("type", "text", "json_object", "json_schema") {
	case "text":
		return schema
	case "json_schema":
		if !format.has("schema") {
			format.require("json_schema")
		}
		described := format.object("json_schema")
		defer described.passOverUnread()
		described.ignore("name", "description", "strict") // the schema is always enforced
		give(described, "schema")
		byDefault = "{}"
	}
	give(format, "schema")
	if schema == nil {
		return []byte(byDefault)
	}
	return schema
}

func readTools(f fields, chat *engine.Chat) {
	for _, item := range f.objects("tools") {
		tool := function(item)
		chat.Tools = append(chat.Tools, engine.Tool{
			Name: tool.text("name"), Description: tool.text("description"), Parameters: tool.document("parameters"), Strict: tool.flag("strict", false),
		})
		tool.passOverUnread()
	}
	chat.OneCall = !f.flag("parallel_tool_calls", true)
	mode, only := readToolChoice(f)
	chosen := map[string]bool{}
	for _, tool := range chat.Tools {
		chosen[tool.Name] = only == nil && mode != "none"
	}
	for _, name := range only {
		if _, known := chosen[name]; !known {
			f.invalid("tool_choice", "%.80q is not among the tools", name)
		}
		chosen[name] = true
	}
	chat.MustCall, chat.OneCall = mode == "required" || mode == "function", chat.OneCall || mode == "function"
	for i, tool := range chat.Tools {
		chat.Tools[i].Withheld = !chosen[tool.Name]
	}
}

// readToolChoice returns nil for only if the choice names no tools.
func readToolChoice(f fields) (mode string, only []string) {
	if f.peek("tool_choice") != '{' {
		return f.choice("tool_choice", "none", "auto", "required"), nil
	}
	choice := f.object("tool_choice")
	if choice.choice("type", "function", "allowed_tools") != "allowed_tools" {
		return "function", []string{function(choice).text("name")}
	}
	allowed := choice.object("allowed_tools")
	allowed.require("mode", "tools")
	only = []string{}
	for _, item := range allowed.objects("tools") {
		only = append(only, function(item).text("name"))
	}
	return allowed.choice("mode", "auto", "required"), only
}
