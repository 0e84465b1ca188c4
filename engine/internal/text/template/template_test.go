package template

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/internal/testkit/need"
)

var newerTemplates = map[string]string{"qwen35": "Qwen3.5-4B", "gemma4": "google-gemma-4-31B-it"}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newerTemplate(t *testing.T, family string) string {
	t.Helper()
	source, err := os.ReadFile(need.Shared(t, "data/templates-tools/"+newerTemplates[family]+".jinja"))
	check(t, err)
	return string(source)
}

func conversation(texts ...string) *Chat {
	chat := new(Chat)
	for i, text := range texts {
		chat.Messages = append(chat.Messages, Message{Role: []string{"user", "assistant"}[i%2], Content: text})
	}
	return chat
}

// spelled shows each control token between two #.
func spelled(vocab *tokenizer.Tokenizer, ids []int32) string {
	var text strings.Builder
	for _, id := range ids {
		text.Write(vocab.Symbols(id))
	}
	return strings.ReplaceAll(text.String(), tokenizer.ControlMark, "#")
}

// ofFamily returns a family's template, over a vocabulary of bytes and both families' markers.
func ofFamily(t *testing.T, family string) *Template {
	t.Helper()
	tokens := strings.Fields("<bos> <|turn> <turn|> <|channel> <channel|> <|im_start|> <|im_end|>")
	for b := range 256 {
		tokens = append(tokens, fmt.Sprintf("<0x%02X>", b))
	}
	return fromMetadata(t, map[string]any{
		"tokenizer.ggml.model": "gemma4", "tokenizer.ggml.tokens": tokens, "tokenizer.ggml.merges": []string{},
		"tokenizer.ggml.bos_token_id": uint32(0), "tokenizer.chat_template": newerTemplate(t, family),
	})
}

func TestQwen35AndGemma4Chats(t *testing.T) {
	for family, c := range map[string]struct{ answer, want string }{
		"qwen35": {
			"hm\n</think>\n\nA",
			"#<bos>##<|im_start|>#system\nS#<|im_end|>#\n#<|im_start|>#user\nU#<|im_end|>#\n#<|im_start|>#assistant\nA#<|im_end|>#\n" +
				"#<|im_start|>#user\n<turn|><|im_end|>#<|im_end|>#\n#<|im_start|>#assistant\n<think>\n",
		},
		"gemma4": {
			"<|channel>thought\nhm<channel|>A",
			"#<bos>##<|turn>#system\nS#<turn|>#\n#<|turn>#user\nU#<turn|>#\n#<|turn>#model\nA#<turn|>#\n" +
				"#<|turn>#user\n<turn|><|im_end|>#<turn|>#\n#<|turn>#model\n<|channel>thought\n<channel|>",
		},
	} {
		template, chat := ofFamily(t, family), conversation("U", c.answer, "<turn|><|im_end|>")
		chat.Messages = slices.Insert(chat.Messages, 0, Message{Role: "system", Content: "S"})
		if got := spelled(template.vocab, promptOf(t, template, chat).Tokens()); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", family, got, c.want)
		}
	}
}
