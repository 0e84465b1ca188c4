//go:build peers

package template

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/internal/testkit/need"
)

func plainChats() (chats []*Chat) {
	for _, texts := range [][]string{
		{"Hello"},
		{" Hello \n", "\n\nHi. ", "Zoë's 12\n\n  lines?", "Yes.", "Thanks"},
		{"Why?", "Let me see.\n</think>\n\nBecause.", "Sure?"},
		{"Why?", "<|channel>thought\nLet me see.\n<channel|>Because.", "Sure?"},
		{"Go on", "Once upon"},
		slices.Repeat([]string{"More"}, 401),
	} {
		for _, variable := range []string{"", `, "enable_thinking": true`, `, "enable_thinking": false`} {
			chat := conversation(texts...)
			chat.Variables = []byte(`{"add_generation_prompt": true` + variable + "}")
			instructed := *chat
			instructed.Messages = slices.Concat([]Message{{Role: "system", Content: " Be brief.\n"}}, chat.Messages)
			chats = append(chats, chat, &instructed)
		}
	}
	return chats
}

type reference struct {
	Dir, GGUF string
	Chats     [][]int32
}

// transformersPrompts has transformers build a tokenizer of each family, and encode chats.
func transformersPrompts(t *testing.T, chats []*Chat) (references map[string]reference) {
	type object = map[string]any
	templates := object{}
	for name := range newerTemplates {
		templates[name] = newerTemplate(t, name)
	}
	var asked []object
	texts := []string{"system user assistant model thought"}
	for _, chat := range chats {
		var messages []object
		for _, m := range chat.Messages {
			messages = append(messages, object{"role": m.Role, "content": m.Content})
			texts = append(texts, m.Content)
		}
		asked = append(asked, object{"messages": messages, "variables": json.RawMessage(chat.Variables)})
	}
	request, err := json.Marshal(object{"texts": texts, "templates": templates, "chats": asked})
	check(t, err)
	cmd := exec.CommandContext(t.Context(), need.Python(t, "transformers", "gguf"), "../tokenizer/testdata/families.py", t.TempDir())
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), os.Stderr
	out, err := cmd.Output()
	check(t, err)
	check(t, json.Unmarshal(out, &references))
	return references
}

func TestQwen35AndGemma4PromptsMatchTransformers(t *testing.T) {
	chats := plainChats()
	references := transformersPrompts(t, chats)
	for name := range newerTemplates {
		want := references[name]
		fromFolder, err := tokenizer.FromFolder(want.Dir)
		check(t, err)
		f, err := gguf.Open(want.GGUF)
		check(t, err)
		fromGGUF, err := tokenizer.FromGGUF(f)
		check(t, err)
		check(t, f.Close())
		for _, vocab := range []*tokenizer.Tokenizer{fromFolder, fromGGUF} {
			template, err := New(vocab, "")
			check(t, err)
			for i, chat := range chats {
				if got := promptOf(t, template, chat).Tokens(); !slices.Equal(got, want.Chats[i]) {
					t.Errorf("%s, chat %d:\n got %.300q\nwant %.300q", name, i, spelled(vocab, got), spelled(vocab, want.Chats[i]))
				}
			}
		}
	}
}
