package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/engine"
)

func TestResponsesHaveAnItemForEachPart(t *testing.T) {
	s := runThinking(t, saying(everything...))
	want := map[string]string{
		"status": "completed", "output.0.content.0.text": "Let me see.", "output.1.content.0.text": "One moment.", "output.2.arguments": `{"z": 1, "y": "é"}`,
		"output.3.name": "b", "usage.output_tokens_details.reasoning_tokens": "3", "usage.input_tokens_details.cached_tokens": "2", "tools.0.name": "a",
	}
	wantMembers(t, s.documents(responsesPath, `{"input": "a", `+codexTools+`}`)[0], want)
	stream := s.documents(responsesPath, `{"input": "a", "stream": true, `+codexTools+`}`)
	wantMembers(t, stream[len(stream)-1]["response"].(object), want)
	wantEvents := `created in_progress
		output_item.added content_part.added reasoning_text.delta reasoning_text.delta reasoning_text.done content_part.done output_item.done
		output_item.added content_part.added output_text.delta output_text.delta output_text.done content_part.done output_item.done
		output_item.added function_call_arguments.delta function_call_arguments.delta function_call_arguments.done output_item.done
		output_item.added function_call_arguments.delta function_call_arguments.done output_item.done completed`
	if got := strings.ReplaceAll(joined(stream, "type", " "), "response.", ""); got != strings.Join(strings.Fields(wantEvents), " ") {
		t.Errorf("got the events %s", got)
	}
	for i, event := range stream {
		wantMembers(t, event, map[string]string{"sequence_number": fmt.Sprint(i)})
	}
	if got := joined(stream, "delta", ""); got != `Let me see.One moment.{"z": 1, "y": "é"}{}` {
		t.Errorf("got the deltas %s", got)
	}
	stream = s.documents(responsesPath, `{"input": "a", "stream": true, "reasoning": {"summary": "auto"}, `+codexTools+`}`)
	wantMembers(t, stream[4], map[string]string{"type": "response.reasoning_summary_text.delta", "summary_index": "0"})
	wantMembers(t, stream[len(stream)-1], map[string]string{"response.output.0.summary.0.text": "Let me see.", "response.output.0.content": "[]"})
}

func TestAnyWayToGoOnGivesOnePrompt(t *testing.T) {
	m := saying(everything...)
	s := runThinking(t, m)
	s.documents(responsesPath, roundTrips[responsesPath])
	want := m.prompt()
	first := s.documents(responsesPath, `{`+codexTools+`, "instructions": "Forgotten.", "input": "Why?"}`)[0]
	results := fmt.Sprintf(`{"type": "function_call_output", "call_id": %q, "output": "First"}, {"type": "function_call_output", "call_id": %q, "output": "Second"},
		{"role": "user", "content": "And?"}`, at(first, "output.2.call_id"), at(first, "output.3.call_id"))
	question := `{"role": "user", "content": "Why?"}, `
	copies, references := question, question
	for _, item := range first["output"].([]any) {
		text, err := json.Marshal(item)
		check(t, err)
		copies += string(text) + ", "
		references += fmt.Sprintf(`{"type": "item_reference", "id": %q}, `, at(item, "id"))
	}
	for _, members := range []string{fmt.Sprintf(`"previous_response_id": %q, "input": [`, first["id"]), `"input": [` + copies, `"input": [` + references} {
		second := s.documents(responsesPath, `{`+codexTools+`, "instructions": "Be brief.", `+members+results+`]}`)[0]
		if got := m.prompt(); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", members, got, want)
		}
		s.documents(responsesPath, fmt.Sprintf(`{"previous_response_id": %q, "input": "Last"}`, second["id"]))
		if got := m.prompt(); strings.Count(got, "One moment.") != 2 || !strings.Contains(got, "Why?") || strings.Contains(got, "Be brief.") {
			t.Errorf("after %s, the prompt is %s", members, got)
		}
	}
}

func TestResponsesAreStoredForOneKey(t *testing.T) {
	s := run(t, Config{}, saying(engine.Token{Text: "a", Finish: engine.FinishLength}))
	stored := s.documents(responsesPath, `{"input": "a"}`, "X-Api-Key", "own")[0]
	unstored := s.documents(responsesPath, `{"input": "a", "store": false}`)[0]
	path := fmt.Sprint(responsesPath, "/", stored["id"])
	wantMembers(t, s.documents(path, "", "X-Api-Key", "own")[0], map[string]string{
		"output.0.content.0.text": "a", "status": "incomplete", "output.0.status": "incomplete", "incomplete_details.reason": "max_output_tokens",
	})
	s.refuses(path, "", http.StatusNotFound)
	for _, r := range []object{stored, unstored} {
		s.refuses(responsesPath, fmt.Sprintf(`{"input": "a", "previous_response_id": %q}`, r["id"]), http.StatusBadRequest, "previous_response_not_found")
		s.refuses(responsesPath, fmt.Sprintf(`{"input": [{"id": %q}]}`, at(r, "output.0.id")), http.StatusBadRequest, "input[0].id")
	}
	for _, c := range []struct {
		key  string
		want int
	}{{"other", http.StatusNotFound}, {"own", http.StatusOK}, {"own", http.StatusNotFound}} {
		if status, _, text := s.call(http.MethodDelete, path, "", "X-Api-Key", c.key); status != c.want {
			t.Errorf("deleting as %s gives %d: %s", c.key, status, text)
		}
	}
}

func TestReferencesCannotMultiplyARequest(t *testing.T) {
	s := run(t, Config{}, saying(engine.Token{Text: strings.Repeat("a", 1<<20), Finish: engine.FinishStop}))
	reference := fmt.Sprintf(`{"id": %q}`, at(s.documents(responsesPath, `{"input": "a"}`)[0], "output.0.id"))
	s.refuses(responsesPath, `{"input": [`+strings.Repeat(reference+",", 8000)+reference+`]}`, http.StatusBadRequest, "16 MiB")
}

func TestCustomToolsAndNamespaces(t *testing.T) {
	s := run(t, Config{}, tiny)
	const tools = `"tools": [{"type": "namespace", "name": "files", "description": "", "tools": [
		{"type": "custom", "name": "patch", "format": {"type": "grammar", "syntax": "regex", "definition": "a\"|a\""}}]}]`
	stream := s.documents(responsesPath, `{"input": "a", "stream": true, "tool_choice": "required", "parallel_tool_calls": false, `+tools+`}`)
	wantMembers(t, stream[len(stream)-2], map[string]string{"item.type": "custom_tool_call", "item.name": "patch", "item.namespace": "files", "item.input": `a"`})

	m := saying(engine.Token{Finish: engine.FinishStop})
	run(t, Config{}, m).documents(responsesPath, `{`+tools+`, "input": [{"role": "user", "content": "a"},
		{"type": "custom_tool_call", "call_id": "1", "namespace": "files", "name": "patch", "input": "a\""}, {"type": "custom_tool_call_output", "call_id": "1", "output": "done"}]}`)
	if !strings.Contains(m.prompt(), `{"name": "files__patch", "arguments": {"input": "a\""}}`) {
		t.Errorf("the prompt is %s", m.prompt())
	}
}

func TestResponsesOfTheRandomModel(t *testing.T) {
	s := run(t, Config{}, tiny)
	stream := s.documents(responsesPath, `{"input": "a", "stream": true, "top_logprobs": 1, "text": {"format": {"type": "json_schema", "name": "n", "schema": {"const": [12]}}}}`)
	text, logprobs := joined(stream, "delta", ""), at(stream[len(stream)-1], "response.output.0.content.0.logprobs").([]any)
	if strings.TrimSpace(text) != "[12]" || spelled(stream[:len(stream)-4]) != text || len(logprobs) != len(text) {
		t.Errorf("got %v", stream)
	}
	for members, param := range map[string]string{
		`"background": true`: "background", `"conversation": "c"`: "conversation", `"input": [{"type": "compaction"}]`: "input[0].type",
		`"tools": [{"type": "web_search"}], "tool_choice": {"type": "web_search"}`: "tool_choice.type",
		`"text": {"format": {"type": "json_schema", "schema": {"not": {}}}}`:       "text.format",
	} {
		s.refuses(responsesPath, `{"input": "a", `+members+`}`, http.StatusBadRequest, `"param":"`+param+`"`)
	}
}

// A custom tool's input is held back until it is whole, and any part may pause for a lost rank.
func TestAnOpenItemKeepsItsStreamAliveWithEvents(t *testing.T) {
	for event, first := range map[string]engine.Token{
		"custom_tool_call_input":  {Calls: []engine.CallPart{{Name: "patch", Arguments: `{"input": "a`}}},
		"function_call_arguments": {Calls: []engine.CallPart{{Name: "b"}}},
		"output_text":             {Text: "a"},
		"reasoning_text":          {Reasoning: "a"},
	} {
		s := run(t, Config{KeepAlive: time.Millisecond}, scripted{tiny, func(ctx context.Context, _ engine.Request, yield func(engine.Token, error) bool) {
			yield(first, nil)
			<-ctx.Done()
		}})
		conn := s.openAt(responsesPath, `{"input": "a", "stream": true, "tools": [{"type": "custom", "name": "patch"}, {"type": "function", "name": "b"}]}`, 0)
		delta := "event: response." + event + ".delta\n"
		awaitPhrase(t, conn, delta, delta, `"delta":""`)
		conn.Close()
	}
}
