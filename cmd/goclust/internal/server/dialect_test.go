package server

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestReasoningFieldsReachTheTemplate(t *testing.T) {
	const off = "map[enable_thinking:false reasoning_effort:low thinking:false]"
	const on, high = "map[enable_thinking:true thinking:true]", "map[enable_thinking:true reasoning_effort:high thinking:true]"
	for members, want := range map[string]string{
		`"reasoning_effort": "none"`: off, `"enable_thinking": false`: off, `"think": false`: off, `"thinking": {"type": "disabled"}`: off,
		`"reasoning": {"effort": "high", "enabled": false}`: off, `"think": false, "chat_template_kwargs": { }`: off,
		`"think": true`: on, `"thinking": {"type": "enabled", "budget_tokens": 5}`: on,
		`"reasoning_effort": "high"`: high, `"enable_thinking": true, "think": "high"`: high, `"reasoning": {"effort": "high"}`: high,
		`"think": true, "chat_template_kwargs": {"enable_thinking": false}`: "map[enable_thinking:false thinking:true]",
		`"reasoning_effort": "\", \"a\": \"", "chat_template_kwargs": {}`:   "map[]",
	} {
		f, err := parseFields([]byte("{" + members + "}"))
		check(t, err)
		var variables map[string]any
		check(t, json.Unmarshal(readVariables(f), &variables))
		if got := fmt.Sprint(variables); got != want || f.finish() != nil {
			t.Errorf("%s gives %s and %v", members, got, f.mistake)
		}
	}
}

func TestSchemasOfOtherServersAreEnforced(t *testing.T) {
	s := run(t, Config{}, tiny)
	for _, format := range []string{
		`"json_schema": S`, `"guided_json": S`, `"response_format": {"type": "json_object", "schema": S}`,
		`"response_format": {"type": "json_schema", "schema": S}`, `"response_format": {"type": "json_schema", "json_schema": {"schema": S}}`,
	} {
		for path, input := range map[string]string{chatPath: hello, textPath: `"prompt": "a"`} {
			got, _ := s.both(path, input+", "+strings.Replace(format, "S", `{"const": [12]}`, 1))
			if strings.TrimSpace(got[0].Text) != "[12]" {
				t.Errorf("%s with %s gives %q", path, format, got[0].Text)
			}
		}
	}
}

func TestBodiesMatchTheContext(t *testing.T) {
	for context, want := range map[int]int64{512: 4 << 20, 262_144: 4 << 20, 400_000: 7 << 20, 1 << 20: 16 << 20, 1 << 24: 16 << 20} {
		if got := bodyLimit(context); got != want {
			t.Errorf("a context of %d allows %d bytes", context, got)
		}
	}
}
