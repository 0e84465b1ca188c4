package server

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine"
)

func TestMessagesHaveABlockForEachPart(t *testing.T) {
	m := saying(everything...)
	s := runThinking(t, m)
	members := hello + ", " + claudeTool + `, "thinking": {"type": "enabled", "budget_tokens": 1024}`
	whole := s.documents(messagesPath, "{"+members+"}")[0]
	wantMembers(t, whole, map[string]string{
		"content.0.thinking": "Let me see.", "content.1.text": "One moment.", "content.2.name": "a", "content.2.input": "map[y:é z:1]", "content.3.input": "map[]",
		"stop_reason": "tool_use", "usage.output_tokens": "7", "usage.cache_read_input_tokens": "2", "usage.input_tokens": fmt.Sprint(len(m.last.Load().Tokens) - 2),
	})
	stream := s.documents(messagesPath, `{"stream": true, `+members+"}")
	got := strings.NewReplacer("content_block_", "", "message_", "message.").Replace(joined(stream, "type", " "))
	if want := "message.start start delta delta delta stop start delta delta stop start delta delta stop start delta stop message.delta message.stop"; got != want {
		t.Errorf("got the events %s", got)
	}
	for path, want := range map[string]string{
		"index": "0000011112222333", "delta.thinking": "Let me see.", "delta.text": "One moment.", "delta.partial_json": `{"z": 1, "y": "é"}{}`,
		"content_block.name": "ab", "delta.stop_reason": "tool_use", "message.content": "[]", "delta.signature": fmt.Sprint(at(whole, "content.0.signature")),
	} {
		if got := joined(stream, path, ""); got != want {
			t.Errorf("the events have %s as %s", got, path)
		}
	}
	// A model that reasons all the same is not shown to a client that said no.
	wantMembers(t, s.documents(messagesPath, "{"+hello+`, "thinking": {"type": "disabled"}}`)[0], map[string]string{"content.0.type": "text"})
	s.documents(messagesPath, "{"+hello+"}")
	if !strings.HasSuffix(strings.TrimSpace(m.prompt()), "<think></think>") {
		t.Errorf("with no field thinking, the prompt is %q", m.prompt())
	}
}

func TestMessagesOfTheRandomModel(t *testing.T) {
	s := run(t, Config{}, tiny)
	letter := fmt.Sprintf(`"logit_bias": {"%d": 100}, `, firstByte+'x')
	const constant = `{"type": "object", "properties": {"k": {"const": 1}}, "required": ["k"], "additionalProperties": false}`
	for members, want := range map[string]map[string]string{
		letter + `"max_tokens": 2`:                                 {"stop_reason": "max_tokens", "content.0.text": "xx"},
		letter + `"max_tokens": 9, "stop_sequences": ["y", "xxx"]`: {"stop_reason": "stop_sequence", "stop_sequence": "xxx", "content": "[]"},
		`"max_tokens": 0`:                                          {"stop_reason": "max_tokens", "usage.output_tokens": "0"},
		`"tools": [{"name": "a"}, {"name": "b", "input_schema": ` + constant + `}], "tool_choice": {"type": "tool", "name": "b"}`: {"stop_reason": "tool_use", "content.0.input.k": "1"},
		`"tools": [{"name": "a"}], "tool_choice": {"type": "any", "disable_parallel_tool_use": true}`:                             {"content.0.name": "a", "content.1": "<nil>"},
	} {
		wantMembers(t, s.documents(messagesPath, "{"+hello+", "+members+"}")[0], want)
	}
	answer := s.documents(messagesPath, "{"+hello+`, "output_config": {"format": {"type": "json_schema", "schema": {"const": [12]}}}}`)[0]
	if strings.TrimSpace(fmt.Sprint(at(answer, "content.0.text"))) != "[12]" {
		t.Errorf("got %v", answer)
	}
	user := rand.Text()
	for _, c := range []struct {
		user   string
		cached bool
	}{{user, false}, {user, true}, {rand.Text(), false}} {
		answer := s.documents(messagesPath, "{"+hello+`, "max_tokens": 1, "metadata": {"user_id": "`+c.user+`"}}`)[0]
		if (at(answer, "usage.cache_read_input_tokens") != 0.0) != c.cached {
			t.Errorf("got %v", answer)
		}
	}
}

func TestRefusalsHaveTheirAPIsForm(t *testing.T) {
	s := run(t, Config{Keys: []string{"key"}}, saying(engine.Token{Finish: engine.FinishStop}))
	long := `{"messages": [{"role": "user", "content": "` + strings.Repeat("a", 2000) + `"}]}`
	for _, c := range []struct {
		path, body, key string
		status          int
		start           string
	}{
		{messagesPath, "{}", "", http.StatusUnauthorized, `{"error":{"message":"the API key`},
		{messagesPath, long, "key", http.StatusBadRequest, `{"error":{"message":"prompt is too long: `},
		{messagesPath + "/batches", "{}", "key", http.StatusNotFound, `{"error":{"message":"there is nothing`},
		{"/api/chat", long, "key", http.StatusBadRequest, `{"error":"messages: the prompt has`},
		{"/api/pull", "{}", "key", http.StatusNotFound, `{"error":"there is nothing`},
	} {
		status, _, text := s.do(c.path, c.body, "X-Api-Key", c.key, "Anthropic-Version", "2023-06-01")
		if status != c.status || !strings.HasPrefix(text, c.start) || strings.HasPrefix(c.path, messagesPath) != strings.HasSuffix(text, `_error"},"type":"error"}`+"\n") {
			t.Errorf("%s gives %d: %s", c.path, status, text)
		}
	}
	headers := []string{"X-Api-Key", "key", "Anthropic-Version", "2023-06-01"}
	if count := at(s.documents(messagesPath+"/count_tokens", long, headers...)[0], "input_tokens"); count.(float64) < 2000 {
		t.Errorf("a prompt that does not fit counts as %v", count)
	}
	wantMembers(t, s.documents("/v1/models", "", headers...)[0], map[string]string{"data.0.type": "model", "first_id": tinyName, "has_more": "false"})
}

func TestNoTokensFillTheCache(t *testing.T) {
	s := run(t, Config{}, tiny)
	members := `"messages": [{"role": "user", "content": "` + strings.Repeat("a", 200) + `"}], "metadata": {"user_id": "` + rand.Text() + `"}`
	for _, cached := range []bool{false, true} {
		answer := s.documents(messagesPath, `{"max_tokens": 0, `+members+"}")[0]
		wantMembers(t, answer, map[string]string{"content": "[]", "stop_reason": "max_tokens", "usage.output_tokens": "0"})
		if (at(answer, "usage.cache_read_input_tokens").(float64) >= 100) != cached {
			t.Errorf("got %v", answer)
		}
	}
}
