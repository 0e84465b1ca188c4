package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/engine"
)

const messagesPath, responsesPath = "/v1/messages", "/v1/responses"

// A speaker gives every request one answer, and keeps the last request.
type speaker struct {
	scripted
	last *atomic.Pointer[engine.Request]
}

func saying(tokens ...engine.Token) speaker {
	last := new(atomic.Pointer[engine.Request])
	return speaker{last: last, scripted: scripted{tiny, func(_ context.Context, r engine.Request, yield func(engine.Token, error) bool) {
		last.Store(&r)
		for _, t := range tokens {
			if !yield(t, nil) {
				return
			}
		}
	}}}
}

func (s speaker) prompt() string { return tiny.Decode(s.last.Load().Tokens) }

// everything reasons, speaks, and calls a and then b.
var everything = []engine.Token{
	{InReasoning: true, Reused: 2}, {Reasoning: "Let me ", InReasoning: true}, {Reasoning: "see.", InReasoning: true}, {Text: "One "},
	{Text: "moment.", Calls: []engine.CallPart{{Name: "a"}, {Arguments: `{"z": 1, `}}},
	{Calls: []engine.CallPart{{Arguments: `"y": "é"}`}, {Index: 1, Name: "b"}}},
	{Calls: []engine.CallPart{{Index: 1, Arguments: "{}"}}, Finish: engine.FinishCalls},
}

func runThinking(t *testing.T, m Model) *running {
	t.Helper()
	return run(t, Config{Models: only(m, readTemplate(t, "thinks"))}, m)
}

// documents wants an answer, and returns it or its events.
func (s *running) documents(path, body string, headers ...string) (list []object) {
	s.t.Helper()
	status, _, text := s.do(path, body, headers...)
	if status != http.StatusOK {
		s.t.Fatalf("%s gives %d: %s", body, status, text)
	}
	for _, document := range events(text) {
		var members object
		check(s.t, json.Unmarshal([]byte(document), &members))
		list = append(list, members)
	}
	return list
}

// at follows a path such as "output.0.id", and returns nil where that leads nowhere.
func at(value any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		var index int
		list, isList := value.([]any)
		if _, err := fmt.Sscan(name, &index); isList && err == nil && index < len(list) {
			value = list[index]
		} else {
			members, _ := value.(object)
			value = members[name]
		}
	}
	return value
}

// wantMembers takes paths, and their values as fmt prints them.
func wantMembers(t *testing.T, document object, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := fmt.Sprint(at(document, path)); got != value {
			t.Errorf("%s is %s, want %s, in %v", path, got, value, document)
		}
	}
}

// joined returns what the events have at a path.
func joined(events []object, path, separator string) string {
	var texts []string
	for _, event := range events {
		if value := at(event, path); value != nil {
			texts = append(texts, fmt.Sprint(value))
		}
	}
	return strings.Join(texts, separator)
}

const (
	schemaOfA  = `{"type": "object", "properties": {"z": {"type": "integer"}, "y": {"type": "string"}}}`
	chatTools  = `"tools": [{"type": "function", "function": {"name": "a", "description": "Does A", "parameters": ` + schemaOfA + `}}, {"type": "function", "function": {"name": "b"}}]`
	claudeTool = `"tools": [{"name": "a", "description": "Does A", "input_schema": ` + schemaOfA + `}, {"type": "web_search_20250305", "name": "web_search"}, {"name": "b"}]`
	codexTools = `"tools": [{"type": "function", "name": "a", "description": "Does A", "parameters": ` + schemaOfA + `}, {"type": "web_search"}, {"type": "function", "name": "b"}]`
)

// roundTrips are one conversation in each API's words.
var roundTrips = map[string]string{
	chatPath: `{` + chatTools + `, "messages": [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "Why?"},
		{"role": "assistant", "reasoning_content": "Let me see.", "content": "One moment.", "tool_calls": [
			{"id": "1", "function": {"name": "a", "arguments": "{\"z\": 1, \"y\": \"é\"}"}}, {"id": "2", "function": {"name": "b", "arguments": "{}"}}]},
		{"role": "tool", "tool_call_id": "1", "content": "First"}, {"role": "tool", "tool_call_id": "2", "content": "Second"}, {"role": "user", "content": "And?"}]}`,
	messagesPath: `{` + claudeTool + `, "thinking": {"type": "adaptive"}, "system": [{"type": "text", "text": "x-anthropic-billing-header: cch=1;"}, {"type": "text", "text": "Be brief."}],
		"messages": [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": [{"type": "thinking", "thinking": "Let me see.", "signature": ""},
			{"type": "redacted_thinking", "data": "a"}, {"type": "text", "text": "One moment."},
			{"type": "tool_use", "id": "1", "name": "a", "input": {"z": 1, "y": "é"}}, {"type": "tool_use", "id": "2", "name": "b", "input": {}}]},
		{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "First"},
			{"type": "tool_result", "tool_use_id": "2", "content": [{"type": "text", "text": "Second"}]},
			{"type": "document", "source": {"type": "text", "data": "And?"}}]}]}`,
	responsesPath: `{` + codexTools + `, "instructions": "Be brief.", "input": [{"role": "user", "content": [{"type": "input_text", "text": "Why?"}]},
		{"type": "reasoning", "summary": [], "encrypted_content": "goclust:TGV0IG1lIHNlZS4="},
		{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "One moment."}]},
		{"type": "function_call", "call_id": "1", "name": "a", "arguments": "{\"z\": 1, \"y\": \"é\"}"}, {"type": "function_call", "call_id": "2", "name": "b", "arguments": "{}"},
		{"type": "function_call_output", "call_id": "1", "output": "First"},
		{"type": "function_call_output", "call_id": "2", "output": [{"type": "input_text", "text": "Second"}]}, {"role": "user", "content": "And?"}]}`,
	"/api/chat": `{` + chatTools + `, "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?", "images": []},
		{"role": "assistant", "thinking": "Let me see.", "content": "One moment.", "tool_calls": [
			{"function": {"name": "a", "arguments": {"z": 1, "y": "é"}}}, {"function": {"name": "b", "arguments": {}}}]},
		{"role": "tool", "tool_name": "a", "content": "First"}, {"role": "tool", "content": "Second"}, {"role": "user", "content": "And?"}]}`,
}

func TestEveryAPIGivesTheModelOnePrompt(t *testing.T) {
	m := saying(everything...)
	s := runThinking(t, m)
	s.documents(chatPath, roundTrips[chatPath])
	want, rest := m.prompt(), m.prompt()
	for _, phrase := range []string{"Does A", "Be brief.", "Why?", "<think>Let me see.</think>", "One moment.", `{"z": 1, "y": "é"}`, "First", "Second", "And?"} {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("%q is out of place in %s", phrase, want)
		}
	}
	for path, body := range roundTrips {
		s.documents(path, body)
		if got := m.prompt(); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", path, got, want)
		}
	}
	count := map[string]string{"input_tokens": fmt.Sprint(len(m.last.Load().Tokens))}
	wantMembers(t, s.documents(messagesPath+"/count_tokens", roundTrips[messagesPath])[0], count)
	wantMembers(t, s.documents(responsesPath+"/input_tokens", roundTrips[responsesPath])[0], count)
}

func TestOtherSpellingsGiveOnePrompt(t *testing.T) {
	m := saying(everything...)
	s := runThinking(t, m)
	for _, c := range []struct{ path, written, usual, other string }{
		{chatPath, `"tools": [`, `"tools": [`, `"tools": [{"type": "web_search", "web_search": {}}, `},
		{chatPath, `"arguments": "{}"`, `"arguments": "{\"x\": 1}"`, `"arguments": {"x": 1}`},
		{chatPath, `"Second"`, `""`, `null`},
		{"/api/chat", `"system"`, `"system"`, `"System"`},
	} {
		s.documents(c.path, strings.Replace(roundTrips[c.path], c.written, c.usual, 1))
		want := m.prompt()
		status, _, text := s.do(c.path, strings.Replace(roundTrips[c.path], c.written, c.other, 1))
		if status != http.StatusOK || m.prompt() != want {
			t.Errorf("%s gives %d: %s with the prompt %s", c.other, status, text, m.prompt())
		}
	}
}

func TestALastAssistantMessageIsContinued(t *testing.T) {
	m := saying(engine.Token{Text: " time", Finish: engine.FinishStop})
	s := run(t, Config{}, m)
	const turns = `[{"role": "user", "content": "Tell."}, {"role": "assistant", "content": "Once upon a"}]`
	for _, c := range []struct {
		path, members string
		continued     bool
	}{
		{chatPath, `"messages": ` + turns, true}, {messagesPath, `"messages": ` + turns, true}, {"/api/chat", `"messages": ` + turns, true},
		{chatPath, `"continue_final_message": true, "add_generation_prompt": true, "messages": ` + turns, true},
		{chatPath, `"continue_final_message": false, "messages": ` + turns, false},
		{responsesPath, `"input": ` + turns, true},
		{responsesPath, `"input": ` + strings.Replace(turns, `"assistant"`, `"assistant", "status": "completed"`, 1), false},
	} {
		s.documents(c.path, "{"+c.members+"}")
		if got := m.prompt(); strings.HasSuffix(got, "Once upon a") != c.continued || !strings.Contains(got, "Once upon a") {
			t.Errorf("%s with %s gives %q", c.path, c.members, got)
		}
	}
}

func TestOnlyAToolsResultMayHoldAPictureThatCannotBeShown(t *testing.T) {
	m := saying(everything...)
	s := run(t, Config{}, m)
	for path, picture := range map[string]string{messagesPath: `{"type": "image", "source": {}}`, responsesPath: `{"type": "input_image"}`} {
		s.documents(path, strings.Replace(roundTrips[path], `"text": "Second"}`, `"text": "Second"}, `+picture, 1))
		if !strings.Contains(m.prompt(), "Second\n[This part of the result is not text") {
			t.Errorf("%s gives %s", path, m.prompt())
		}
		asked := `[{"role": "user", "content": [` + picture + `]}]`
		s.refuses(path, `{"input": `+asked+`, "messages": `+asked+`}`, http.StatusBadRequest, "fetches no URLs")
	}
	s.documents("/api/chat", strings.Replace(roundTrips["/api/chat"], `"Second"`, `"Second", "images": ["a"]`, 1))
	if !strings.Contains(m.prompt(), "Second\n[This part of the result is not text") {
		t.Errorf("/api/chat gives %s", m.prompt())
	}
	s.refuses("/api/chat", `{"messages": [{"role": "user", "images": ["a"]}]}`, http.StatusBadRequest, "messages[0].images")
}

func TestChatsHaveReasoningInItsOwnField(t *testing.T) {
	s := runThinking(t, saying(everything...))
	got, _ := s.both(chatPath, hello+", "+chatTools)
	if want := `[{"One moment." "tool_calls" "Let me see." ["a{\"z\": 1, \"y\": \"é\"}" "b{}"] []}]`; fmt.Sprintf("%q", got) != want {
		t.Errorf("got %q", got)
	}
	wantMembers(t, s.documents(chatPath, "{"+hello+"}")[0], map[string]string{"usage.completion_tokens_details.reasoning_tokens": "3"})
}

var streams = map[string]string{
	chatPath: hello, textPath: `"prompt": "a"`, messagesPath: hello, responsesPath: `"input": "a"`, "/api/chat": hello, "/api/generate": `"prompt": "a"`,
}

func TestSilentStreamsStayAliveAndTellOfFailure(t *testing.T) {
	for path, members := range streams {
		heard := make(chan struct{})
		s := run(t, Config{KeepAlive: time.Millisecond}, scripted{tiny, func(_ context.Context, _ engine.Request, yield func(engine.Token, error) bool) {
			<-heard
			yield(engine.Token{}, errors.New("broken"))
		}})
		conn := s.openAt(path, `{"stream": true, `+members+`}`, 0)
		signOfLife := map[string]string{messagesPath: "event: ping", responsesPath: "event: response.in_progress", chatPath: ": waiting", textPath: ": waiting"}[path]
		awaitPhrase(t, conn, "\r\n\r\n", cmp.Or(signOfLife, "  "))
		close(heard)
		last := map[string]string{messagesPath: "event: error\n", responsesPath: "event: response.failed\n"}[path]
		wantRest(t, conn, last, `"error":`, "broken")
	}
}

func TestSamplingComesFromTheRequestTheOperatorTheModelOrTheAPI(t *testing.T) {
	m := saying(engine.Token{Finish: engine.FinishStop})
	s := run(t, Config{Sampling: func(r *engine.Request) { r.MinP, r.TopP = 0.2, 0.3 }}, recommending{m})
	for _, c := range []struct{ path, members, want string }{
		{chatPath, `"min_p": 0.1`, "1 0 0.3 0.1 1.5"}, {messagesPath, `"temperature": 0`, "0 0 0.3 0.2 1.5"},
		{"/api/chat", `"options": {"repeat_penalty": 1}`, "0.8 40 0.3 0.2 1"},
	} {
		s.documents(c.path, "{"+hello+", "+c.members+"}")
		r := m.last.Load()
		if got := fmt.Sprint(r.Temperature, r.TopK, r.TopP, r.MinP, r.RepeatPenalty); got != c.want {
			t.Errorf("%s with %s gives %s", c.path, c.members, got)
		}
	}
}

type recommending struct{ speaker }

func (recommending) Recommend(r *engine.Request) { r.TopP, r.RepeatPenalty = 0.4, 1.5 }

// spelled joins the tokens of the events' logprobs.
func spelled(events []object) (text string) {
	for _, event := range events {
		logprobs, _ := event["logprobs"].([]any)
		for _, l := range logprobs {
			text += fmt.Sprint(at(l, "token"))
		}
	}
	return text
}
