package engine

import (
	"errors"
	"strings"
	"testing"
)

const (
	plainTurns = `{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}{% if add_generation_prompt %}assistant: `
	mayThink   = plainTurns + `{% endif %}{# <think></think> #}`
	opensThink = plainTurns + `<think>{% if enable_thinking is false %}</think>{% endif %}{% endif %}`
)

func TestReasoningIsSetApart(t *testing.T) {
	const schema, call = `{"const": 1}`, "<tool_call>\n" + `{"name": "get.time", "arguments": {}}` + "\n</tool_call>"
	for _, controls := range [][]string{nil, {"<think>", "</think>"}} {
		vocab := must(OpenTokenizer(t.Context(), tinyFolder(t, map[string]any{}, controls...), nil))(t)
		for _, c := range []struct {
			template string
			chat     Chat
			says     string
			want     string // the reasoning, the text and the finish
		}{
			{mayThink, Chat{}, "<think>\né STOP\n</think>\n\nYes. STOP", "é STOP|Yes. |stop"},
			{mayThink, Chat{}, " Yes.", "| Yes.|stop"},
			{opensThink, Chat{}, "\nHm.</think>Yes.", "Hm.|Yes.|stop"},
			{opensThink, Chat{}, "Hm.", "Hm.||stop"},
			{opensThink, Chat{Variables: []byte(`{"enable_thinking": false}`)}, "\nYes.", "|Yes.|stop"},
			{opensThink, Chat{Schema: []byte(schema)}, "1 or 2?</think>\n\n1", "1 or 2?|1|stop"},
			{opensThink, Chat{Schema: []byte(schema)}, "1", "1||refused"},
			{opensThink, Chat{Schema: []byte(schema)}, "Hm.</think>2", "Hm.||refused"},
			{mayThink, Chat{Schema: []byte(schema)}, "1", "|1|stop"},
			{mayThink, Chat{Tools: testTools, MustCall: true}, "<think>" + call + "</think>" + call, call + "||tool_calls"},
			{opensThink, Chat{Tools: testTools}, call + "</think>No.", call + "|No.|stop"},
		} {
			c.chat.Messages = said("Hello").Messages
			grammar := must(must(vocab.Template(c.template))(t).Grammar(&c.chat))(t)
			var reasoning, text string
			tokens := dictated(t, vocab, Request{Grammar: grammar, Stop: []string{"STOP"}}, c.says)
			for _, token := range tokens {
				reasoning, text = reasoning+token.Reasoning, text+token.Text
				if token.Reasoning != "" && !token.InReasoning || token.Text != "" && token.InReasoning {
					t.Errorf("%q has %+v", c.says, token)
				}
			}
			if got := reasoning + "|" + text + "|" + string(tokens[len(tokens)-1].Finish); got != c.want {
				t.Errorf("%q with the controls %v: got %q, want %q", c.says, controls, got, c.want)
			}
		}
	}
}

func TestReasoningAloneConstrainsNothing(t *testing.T) {
	vocab := must(OpenTokenizer(t.Context(), tinyFolder(t, map[string]any{}, "<think>", "</think>"), nil))(t)
	template := must(vocab.Template(mayThink))(t)
	r := Request{Grammar: must(template.Grammar(said("Hello")))(t), IgnoreEnd: true, MaxTokens: 6}
	if p := must(newPicker(vocab.vocab, &r))(t); p.sampler.Candidates() != 1 || !template.Reasons() || template.Source() != mayThink {
		t.Errorf("the sampler needs %d logits", p.sampler.Candidates())
	}
	var marks string
	for _, token := range dictated(t, vocab, r, "<think>1</think>\n2") {
		marks += map[bool]string{true: "r", false: "-"}[token.InReasoning]
	}
	if marks != "rrrr--" {
		t.Errorf("the tokens in reasoning are %s", marks)
	}
	if plain := must(vocab.Template("chatml"))(t); plain.Reasons() || must(plain.Grammar(said("Hello")))(t) != nil {
		t.Error("chatml reasons")
	}
}

func TestALastAnswerIsContinued(t *testing.T) {
	vocab := must(OpenTokenizer(t.Context(), smallModel(t), nil))(t)
	template, chat := must(vocab.Template(opensThink))(t), said("Hello", `{"a": `)
	if prompt := vocab.Decode(must(template.Encode(chat))(t)); !strings.HasSuffix(prompt, `assistant: {"a": `) {
		t.Errorf("the prompt is %q", prompt)
	}
	chat.Schema = []byte(`{"properties": {"a": {"const": 1}}, "required": ["a"]}`)
	grammar := must(template.Grammar(chat))(t)
	for range 2 {
		if text, _, finish := dictate(t, vocab, grammar, "1}"); text != "1}" || finish != FinishStop {
			t.Errorf("got %q and %s", text, finish)
		}
	}
	for field, chat := range map[string]*Chat{
		"Schema":   {Messages: said("Hello", "Sure").Messages, Schema: chat.Schema},
		"MustCall": {Messages: said("Hello", "Sure").Messages, Tools: testTools, MustCall: true},
	} {
		_, err := template.Grammar(chat)
		if e, ok := errors.AsType[*ChatError](err); !ok || e.Field != field {
			t.Errorf("got %v, want an error for %s", err, field)
		}
	}
}
