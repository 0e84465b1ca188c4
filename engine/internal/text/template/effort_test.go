package template

import "testing"

func TestAnEffortThatTheTemplateRefusesIsReplaced(t *testing.T) {
	template := over(t, `{% if reasoning_effort | default("high") not in ["none", "medium", "high"] %}{{ raise_exception("no") }}{% endif -%}
		{{ messages[0].content }} {{ reasoning_effort }}`, asText)
	for variables, want := range map[string]string{
		`{"reasoning_effort": "high"}`:                          "U high",
		`{"reasoning_effort": "low"}`:                           "U medium",
		`{"reasoning_effort": "max"}`:                           "U high",
		`{"reasoning_effort": "low", "enable_thinking": false}`: "U none",
	} {
		chat := conversation("U")
		chat.Variables = []byte(variables)
		if got := promptOf(t, template, chat).String(); got != want {
			t.Errorf("%s: got %q, want %q", variables, got, want)
		}
	}
}
