package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine"
)

func TestOllamasChatStreamsByDefault(t *testing.T) {
	s := runThinking(t, saying(everything...))
	wantMembers(t, s.documents("/api/chat", "{"+hello+", "+chatTools+`, "stream": false}`)[0], map[string]string{
		"message.thinking": "Let me see.", "message.content": "One moment.", "message.tool_calls.0.function.arguments": "map[y:é z:1]",
		"message.tool_calls.1.function.index": "1", "done": "true", "done_reason": "stop", "eval_count": "7",
	})
	stream := s.documents("/api/chat", "{"+hello+", "+chatTools+"}")
	for path, want := range map[string]string{
		"message.thinking": "Let me |see.", "message.content": "||One |moment.|||", "message.tool_calls.0.function.name": "a|b", "done_reason": "stop",
	} {
		if got := joined(stream, path, "|"); got != want {
			t.Errorf("the lines have %s as %s", got, path)
		}
	}
	cut := run(t, Config{}, saying(everything[4], engine.Token{Finish: engine.FinishLength}))
	wantMembers(t, cut.documents("/api/chat", "{"+hello+`, "stream": false}`)[0], map[string]string{"message.tool_calls": "<nil>", "done_reason": "length"})
}

func TestOllamasGenerate(t *testing.T) {
	m := saying(engine.Token{ID: firstByte + 'z', Text: "z", Finish: engine.FinishStop})
	s := run(t, Config{}, m)
	first := s.documents("/api/generate", `{"prompt": "Why?", "system": "Be brief.", "stream": false, "options": {"num_ctx": 8, "seed": -1}}`)[0]
	before := m.prompt()
	if first["response"] != "z" || !strings.Contains(before, "system\nBe brief.") || !strings.Contains(before, "user\nWhy?") || m.last.Load().Seed != 0 {
		t.Errorf("the prompt %q gives %v", before, first)
	}
	context, err := json.Marshal(first["context"])
	check(t, err)
	s.documents("/api/generate", `{"prompt": "And?", "context": `+string(context)+`}`)
	if tokens := m.last.Load().Tokens; !strings.HasPrefix(m.prompt(), before+"z") || !strings.Contains(m.prompt(), "And?") || slices.Contains(tokens[1:], tokens[0]) {
		t.Errorf("with a context, the prompt is %q", m.prompt())
	}
	s.documents("/api/generate", `{"prompt": "Raw", "raw": true}`)
	if m.prompt() != "Raw" {
		t.Errorf("the raw prompt is %q", m.prompt())
	}
	for _, path := range []string{"/api/generate", "/api/chat"} {
		wantMembers(t, s.documents(path, `{"model": "any"}`)[0], map[string]string{"done": "true", "done_reason": "load"})
		s.refuses(path, `{"keep_alive": 0}`, http.StatusBadRequest, "keep_alive")
		answer := run(t, Config{}, tiny).documents(path, "{"+hello+`, "prompt": "a", "format": {"const": [12]}, "logprobs": true}`)
		if text := joined(answer, "response", "") + joined(answer, "message.content", ""); strings.TrimSpace(text) != "[12]" || spelled(answer) != text {
			t.Errorf("%s gives %v", path, answer)
		}
	}
	s.refuses("/api/generate", `{"prompt": "a", "context": [99999]}`, http.StatusBadRequest, "context")
	s.refuses("/api/generate", `{"prompt": "a", "suffix": "b"}`, http.StatusBadRequest, "cannot fill in")
}

func TestOllamasLists(t *testing.T) {
	s := runThinking(t, tiny)
	wantMembers(t, s.documents("/api/tags", "")[0], map[string]string{"models.0.name": tinyName, "models.0.details.family": "llama", "models.0.details.format": "gguf"})
	wantMembers(t, s.documents("/api/ps", "")[0], map[string]string{"models.0.model": tinyName, "models.0.context_length": "1024", "models.0.size_vram": "0"})
	shown := s.documents("/api/show", `{"model": "owner/tiny:latest"}`)[0]
	if fmt.Sprint(shown["capabilities"]) != "[completion tools thinking]" || shown["model_info"].(object)["llama.context_length"] != 1024.0 {
		t.Errorf("got %v", shown)
	}
}
