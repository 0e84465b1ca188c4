package anthropic

import (
	"slices"
	"strings"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// billingLabel begins a block of Claude Code's system text. It differs from request
// to request, and so would keep all that follows it out of the cache.
const billingLabel = "x-anthropic-billing-header:"

func readMessages(f dialect.Fields) (messages []engine.Message) {
	system := f.Content("system", func(block dialect.Fields) string {
		text := readText(block)
		if strings.HasPrefix(text, billingLabel) {
			_, text, _ = strings.Cut(text, "\n")
		}
		return text
	})
	if system != "" {
		messages = append(messages, engine.Message{Role: "system", Content: system})
	}
	f.Require("messages")
	for _, item := range f.Objects("messages") {
		item.Require("role", "content")
		messages = append(messages, readMessage(item)...)
	}
	if len(messages) > 2*dialect.MaxItems {
		f.Invalid("messages", "with the tools' results they are %d, which is over the limit of %d", len(messages), 2*dialect.MaxItems)
	}
	return messages
}

// readMessage returns a message for each result of a tool, and then one for the rest.
func readMessage(item dialect.Fields) (messages []engine.Message) {
	m := engine.Message{Role: item.Choice("role", "user", "assistant", "system")}
	var reasoning []string
	item.Fill(&m, "content", func(block dialect.Fields) string {
		switch block.Kind() {
		case "thinking":
			reasoning = append(reasoning, block.Text("thinking"))
		case "redacted_thinking": // only its maker can read it
		case "tool_use":
			block.Require("id", "name")
			m.Calls = append(m.Calls, engine.Call{ID: block.Text("id"), Name: block.Text("name"), Arguments: string(block.Document("input"))})
		case "image":
			return block.Object("source").ReadImage(&m, "data")
		case "tool_result":
			messages = append(messages, readResult(block))
		default:
			return readText(block)
		}
		return ""
	})
	m.Reasoning = strings.Join(reasoning, "\n")
	if m.Calls != nil && m.Role != "assistant" {
		item.Invalid("content", "only the assistant's messages may have tool_use")
	}
	if messages != nil && m.Content == "" && m.Calls == nil && m.Images == nil {
		return messages
	}
	return append(messages, m)
}

func readResult(result dialect.Fields) engine.Message {
	result.Require("tool_use_id")
	m := engine.Message{Role: "tool", CallID: result.Text("tool_use_id")}
	result.Fill(&m, "content", func(block dialect.Fields) string {
		switch kind := block.Kind(); kind {
		case "image":
			return block.Object("source").ReadImage(&m, "data")
		case "tool_reference":
			return block.Text("tool_name")
		case "document":
			return readDocument(block, func(dialect.Fields) string { return dialect.Unseen(block, kind) })
		case "text", "search_result":
			return readText(block)
		default:
			return dialect.Unseen(block, kind)
		}
	})
	if result.Flag("is_error", false) {
		const label = "Error: " // templates have no place for the flag
		m.Content = label + m.Content
		for i := range m.Images {
			m.Images[i].At += len(label)
		}
	}
	return m
}

// readText takes any block that is text.
func readText(block dialect.Fields) string {
	switch block.Kind() {
	case "document":
		return readDocument(block, func(source dialect.Fields) string { return source.Choice("type", "text", "content") })
	case "search_result":
		return lines(block.Text("title"), block.Text("source"), block.Content("content", readPlainText))
	}
	return readPlainText(block)
}

func readPlainText(block dialect.Fields) string {
	block.Require("type")
	block.Choice("type", "text")
	block.Require("text")
	return block.Text("text")
}

// readDocument leaves a source that is not text to other.
func readDocument(block dialect.Fields, other func(source dialect.Fields) string) string {
	block.Require("source")
	var text string
	switch source := block.Object("source"); source.Kind() {
	case "text":
		text = source.Text("data")
	case "content":
		text = source.Content("content", readPlainText)
	default:
		source.Require("type")
		text = other(source)
	}
	return lines(block.Text("title"), block.Text("context"), text)
}

func lines(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}
