package anthropic

import (
	"cmp"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

func readRequest(x *dialect.Exchange) (*dialect.Job, error) {
	f := x.Fields
	r := dialect.ReadSampling(f, x.Model, dialect.Unfiltered)
	r.Stop = dialect.ReadStops(f, "stop_sequences", r.Stop)
	onlyCaches := string(f.Raw("max_tokens")) == "0"
	r.MaxTokens = dialect.ReadLimit(f, 0, 0, "max_tokens")
	x.User = string(f.Object("metadata").Raw("user_id"))
	chat, declinesReasoning := readChat(f)
	j := newJob(x, declinesReasoning)
	j.PromptOnly, j.Caches = onlyCaches, onlyCaches
	return j, x.Converse(j, r, chat, "messages")
}

func countTokens(x *dialect.Exchange) (*dialect.Job, error) {
	chat, _ := readChat(x.Fields)
	count, err := x.Count(chat, "messages")
	return dialect.Reply(object{"input_tokens": count}), err
}

func readChat(f dialect.Fields) (_ *engine.Chat, declinesReasoning bool) {
	chat := &engine.Chat{Messages: readMessages(f)}
	config := f.Object("output_config")
	chat.Schema = readFormat(config, "format")
	if chat.Schema == nil {
		chat.Schema = readFormat(f, "output_format")
	}
	// This API reasons only when it is asked to.
	effort := dialect.ReadEffort(f, dialect.ReadLevel(config, "effort"))
	chat.Variables = dialect.ReadVariables(f, cmp.Or(effort, dialect.NoEffort))
	config.PassOverUnread()
	readTools(f, chat)

	f.Ignore("cache_control", "service_tier") // every prompt is cached, at one price
	f.Unsupported("container", "the server runs no code")
	f.Unsupported("mcp_servers", "send their tools in tools", "[]")
	return chat, effort == dialect.NoEffort
}

func readFormat(f dialect.Fields, name string) (schema []byte) {
	if !f.Has(name) {
		return nil
	}
	format := f.Object(name)
	format.Choice("type", "json_schema")
	format.Require("schema")
	return format.Document("schema")
}

func readTools(f dialect.Fields, chat *engine.Chat) {
	for _, item := range f.Objects("tools") {
		if kind := item.Text("type"); kind != "" && kind != "custom" {
			dialect.PassOverTool(f, kind)
			continue
		}
		item.Ignore("cache_control", "eager_input_streaming")
		chat.Tools = append(chat.Tools, dialect.ReadTool(item, "input_schema"))
	}
	given := f.Object("tool_choice")
	choice := dialect.ToolChoice{Mode: given.Choice("type", "auto", "any", "tool", "none"), One: given.Flag("disable_parallel_tool_use", false)}
	switch choice.Mode {
	case "any":
		choice.Mode = "required"
	case "tool":
		given.Require("name")
		choice = dialect.ToolChoice{Mode: "required", Only: []string{given.Text("name")}, One: true}
	}
	choice.Apply(f, chat)
}
