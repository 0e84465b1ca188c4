package ollama

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

var usualSampling = engine.Request{Temperature: 0.8, TopK: 40, TopP: 0.9}

// readOptions takes the sampling, and refuses what neither endpoint can do.
func readOptions(x *dialect.Exchange) engine.Request {
	options := x.Object("options")
	r := dialect.ReadSampling(options, x.Model, usualSampling)
	r.MaxTokens = dialect.ReadLimit(options, 0, 0, "num_predict")
	r.Logprobs, r.TopLogprobs = x.Flag("logprobs", false), x.Integer("top_logprobs", 0, 0, 20)
	options.PassOverUnread()
	x.Unsupported("template", "start the server with --chat-template", `""`)
	return r
}

func readFormat(f dialect.Fields) (schema []byte) {
	if f.Peek("format") != '"' {
		return f.Document("format")
	}
	if f.Choice("format", "json", "") == "json" {
		return []byte(`{"type": "object"}`)
	}
	return nil
}

func newChat(f dialect.Fields, messages []engine.Message) *engine.Chat {
	return &engine.Chat{Messages: messages, Schema: readFormat(f), Variables: dialect.ReadVariables(f, dialect.ReadEffort(f))}
}

func readChat(x *dialect.Exchange) (*dialect.Job, error) {
	r, a := readOptions(x), newAnswer(x, chatMembers)
	x.Unsupported("images", "put them in a message", "[]")
	chat := newChat(x.Fields, readMessages(x.Fields))
	for _, item := range x.Objects("tools") {
		item.Require("function")
		chat.Tools = append(chat.Tools, dialect.ReadTool(item.Object("function"), "parameters"))
	}
	if chat.Messages == nil {
		return onlyLoad(x, a)
	}
	j := a.job()
	return j, x.Converse(j, r, chat, "messages")
}

// onlyLoad answers a request with no prompt, which asks for the model to be loaded, or unloaded.
func onlyLoad(x *dialect.Exchange, a *answer) (*dialect.Job, error) {
	if slices.Contains([]string{"0", `"0"`, `"0s"`, `"0m"`}, string(x.Raw("keep_alive"))) {
		x.Unsupported("keep_alive", "a model is unloaded only when another needs its memory")
	}
	return &dialect.Job{End: a.loaded}, x.Finish()
}

func readMessages(f dialect.Fields) (messages []engine.Message) {
	for _, item := range f.Objects("messages") {
		item.Require("role")
		m := engine.Message{
			Role: readRole(item), Content: item.Text("content"), Reasoning: item.Text("thinking"),
			Name: item.Text("tool_name"), CallID: item.Text("tool_call_id"),
		}
		for _, call := range item.Objects("tool_calls") {
			call.Require("function")
			called := call.Object("function")
			called.Require("name")
			m.Calls = append(m.Calls, engine.Call{ID: call.Text("id"), Name: called.Text("name"), Arguments: string(called.Document("arguments"))})
		}
		readImages(item, &m)
		messages = append(messages, m)
	}
	return messages
}

// readRole takes any case, as Ollama does.
func readRole(message dialect.Fields) string {
	roles := []string{"system", "user", "assistant", "tool"}
	if role := strings.ToLower(strings.Trim(string(message.Raw("role")), `"`)); slices.Contains(roles, role) {
		return role
	}
	return message.Choice("role", roles...)
}

// readImages puts them before a message's text, as Ollama does.
func readImages(f dialect.Fields, m *engine.Message) {
	images, _ := dialect.Read[[]string](f, "images", "an array of strings")
	if len(images) > dialect.MaxItems {
		f.Invalid("images", "these are %d, which is over the limit of %d", len(images), dialect.MaxItems)
		return
	}
	unseen := ""
	for i, image := range images {
		unseen = cmp.Or(f.AddImage(m, fmt.Sprintf("images[%d]", i), image), unseen)
	}
	if unseen != "" {
		m.Content += "\n" + unseen
	}
}
