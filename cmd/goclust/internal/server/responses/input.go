package responses

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// maxConversation bounds the items of a request together with those that it names.
const maxConversation = 16 << 20

// readInput reports whether the last item is an answer that was finished. Any other
// of the assistant's is continued.
func (c *conversation) readInput(x *dialect.Exchange, stored *store) (finished bool) {
	f, client := x.Fields, x.Client
	if id := f.Text("previous_response_id"); id != "" {
		c.previous = stored.find(client, id)
		if c.previous == nil {
			f.Fail("previous_response_not_found", "previous_response_id", whyGone, id)
		}
	} else {
		f.Require("input")
	}
	if f.Peek("input") == '"' {
		c.input = []json.RawMessage{encode(object{"role": "user", "content": f.Text("input")})}
	} else {
		c.input, _ = dialect.Read[[]json.RawMessage](f, "input", "a string or an array")
	}
	earlier := c.previous.conversation()
	if len(earlier)+len(c.input) > dialect.MaxItems {
		f.Invalid("input", "the conversation's %d items are over the limit of %d", len(earlier)+len(c.input), dialect.MaxItems)
		return false
	}
	t := transcript{conversation: c}
	if instructions := f.Text("instructions"); instructions != "" {
		t.add(engine.Message{Role: "system", Content: instructions})
	}
	size, text := 0, 0
	for i, raw := range slices.Concat(earlier, c.input) {
		own := i - len(earlier)
		item := f.Inline(fmt.Sprintf("input[%d]", own), raw)
		if isReference(item) {
			id := item.Text("id")
			if raw = stored.item(client, id); raw == nil {
				item.Fail("item_not_found", "id", whyGone, id)
				return false
			}
			c.input[own], item = raw, f.Inline(fmt.Sprintf("input[%d]", own), raw)
		}
		ownText := dialect.BesideImages(raw)
		size, text = size+len(raw), text+ownText
		if size > dialect.MaxWithImages || text > maxConversation {
			f.Fail(dialect.ContextExceeded, "input", "the conversation is over the limit of %d MiB, or %d with images; shorten it", maxConversation>>20, dialect.MaxWithImages>>20)
			return false
		}
		if own < 0 {
			if err := x.Recall(len(raw) - ownText); err != nil {
				f.Refuse(err)
				return false
			}
		}
		finished = string(item.Raw("status")) == `"completed"` || item.Has("id") && !item.Has("status")
		t.readItem(item)
	}
	t.endAnswer()
	last := len(c.chat.Messages) - 1
	return finished && last >= 0 && c.chat.Messages[last].Role == "assistant"
}

func isReference(item dialect.Fields) bool {
	return item.Kind() == "item_reference" || !item.Has("type") && !item.Has("role") && item.Has("id")
}

// A transcript makes messages of items. Reasoning, text and calls are items of their
// own, but those of one answer are one message.
type transcript struct {
	*conversation
	reasoning, texts []string
	calls            []engine.Call
}

func (t *transcript) endAnswer() {
	if t.reasoning != nil || t.texts != nil || t.calls != nil {
		answer := engine.Message{Role: "assistant", Reasoning: strings.Join(t.reasoning, "\n"), Content: strings.Join(t.texts, "\n"), Calls: t.calls}
		t.chat.Messages = append(t.chat.Messages, answer)
	}
	t.reasoning, t.texts, t.calls = nil, nil, nil
}

func (t *transcript) add(m engine.Message) {
	t.endAnswer()
	t.chat.Messages = append(t.chat.Messages, m)
}

func (t *transcript) readItem(item dialect.Fields) {
	switch kind := item.Choice("type", "message", "reasoning", "function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output", "additional_tools"); kind {
	case "reasoning":
		if text := readReasoning(item); text != "" {
			t.reasoning = append(t.reasoning, text)
		}
	case "function_call", "custom_tool_call":
		item.Require("call_id", "name")
		call := engine.Call{ID: item.Text("call_id"), Name: dialect.Qualify(item.Text("namespace"), item.Text("name")), Arguments: item.Text("arguments")}
		if kind == "custom_tool_call" {
			call.Arguments = string(encode(customInput{item.Text("input")}))
		}
		t.calls = append(t.calls, call)
	case "function_call_output", "custom_tool_call_output":
		m := engine.Message{Role: "tool", CallID: item.Text("call_id")}
		readContent(item, "output", &m)
		t.add(m)
	case "additional_tools":
		t.readTools(item, "")
	default:
		t.readMessage(item)
	}
}

func (t *transcript) readMessage(item dialect.Fields) {
	item.Require("role", "content")
	m := engine.Message{Role: item.Choice("role", "system", "developer", "user", "assistant")}
	switch m.Role {
	case "assistant":
		t.texts = append(t.texts, item.Content("content", readPart))
		return
	case "developer":
		m.Role = "system"
	}
	readContent(item, "content", &m)
	t.add(m)
}

var textParts = []string{"input_text", "output_text", "text", "refusal"}

func readPart(part dialect.Fields) string {
	part.Require("type")
	name := "text"
	if part.Choice("type", textParts...) == "refusal" {
		name = "refusal"
	}
	part.Require(name)
	return part.Text(name)
}

func readContent(item dialect.Fields, name string, m *engine.Message) {
	item.Fill(m, name, func(part dialect.Fields) string {
		switch kind := part.Kind(); {
		case kind == "input_image":
			return part.ReadImage(m, "image_url")
		case m.Role == "tool" && !slices.Contains(textParts, kind):
			return dialect.Unseen(part, kind)
		default:
			return readPart(part)
		}
	})
}

// sealMark tells this server's encrypted_content from OpenAI's. It hides nothing,
// since the client is shown the reasoning too.
const sealMark = "goclust:"

func seal(reasoning string) string {
	return sealMark + base64.StdEncoding.EncodeToString([]byte(reasoning))
}

// readReasoning takes whichever form the client has kept.
func readReasoning(item dialect.Fields) string {
	var unsealed []byte
	if sealed, ours := strings.CutPrefix(item.Text("encrypted_content"), sealMark); ours {
		var err error
		if unsealed, err = base64.StdEncoding.DecodeString(sealed); err != nil || !utf8.Valid(unsealed) {
			item.Invalid("encrypted_content", "this is damaged; send it as it came, or leave it out")
		}
	}
	text := func(part dialect.Fields) string { return part.Text("text") }
	return cmp.Or(item.Content("content", text), string(unsealed), item.Content("summary", text))
}
