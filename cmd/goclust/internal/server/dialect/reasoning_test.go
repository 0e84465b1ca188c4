package dialect

import (
	"encoding/json"
	"fmt"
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
		f, err := Parse([]byte("{" + members + "}"))
		if err != nil {
			t.Fatal(err)
		}
		var variables map[string]any
		err = json.Unmarshal(ReadVariables(f, ReadEffort(f)), &variables)
		if got := fmt.Sprint(variables); got != want || err != nil || f.Finish() != nil {
			t.Errorf("%s gives %s and %v", members, got, f.mistake)
		}
	}
}
