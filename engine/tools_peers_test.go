//go:build peers

package engine

import (
	"context"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/weights/hub"
	"github.com/goclust/goclust/internal/testkit/need"
)

// Its template shows no tools, so it gets the generic form.
func TestSmolLM2CallsAToolAndTakesItsResult(t *testing.T) {
	dir, err := hub.Resolve(t.Context(), "hf:HuggingFaceTB/SmolLM2-135M-Instruct", nil)
	if err != nil {
		need.Skip(t, "needs SmolLM2: %v", err)
	}
	onRanks(t, 1, dir, Options{}, func(ctx context.Context, m *Model) error {
		template, chat := must(m.Tokenizer().Template(""))(t), said("What is the weather in Paris?")
		chat.Tools = []Tool{{
			Name: "get_weather", Description: "Get the current weather in a city",
			Parameters: []byte(`{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}`),
		}}
		answer := func() (text string, call Call) {
			for token, err := range m.Generate(ctx, Request{Tokens: must(template.Encode(chat))(t), Grammar: must(template.Grammar(chat))(t), MaxTokens: 40}) {
				text += must(token, err)(t).Text
				for _, part := range token.Calls {
					call.Name, call.Arguments = call.Name+part.Name, call.Arguments+part.Arguments
				}
			}
			return text, call
		}
		chat.MustCall = true
		_, call := answer()
		chat.MustCall = false
		chat.Messages = append(chat.Messages, Message{Role: "assistant", Calls: []Call{call}}, Message{Role: "tool", Content: "18 degrees and sunny"})
		if text, _ := answer(); call.Arguments != `{"city": "Paris"}` || !strings.Contains(text, "18 degrees") || strings.Contains(text, "<tool") {
			t.Errorf("the call is %+v, and the answer %q", call, text)
		}
		return nil
	})
}
