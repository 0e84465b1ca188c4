package engine

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
)

// ownTemplate returns the template of a GGUF file that has these keys.
func ownTemplate(t *testing.T, keys map[string]any) (*Template, error) {
	t.Helper()
	f := must(checkpointtest.GGUF(checkpointtest.Spec{Width: 32, FeedForward: 32}))(t)
	maps.Copy(f.Metadata, keys)
	return must(OpenTokenizer(t.Context(), gguftest.Write(t, f), nil))(t).Template("")
}

func templateInFile(t *testing.T, source string) (*Template, error) {
	t.Helper()
	return ownTemplate(t, map[string]any{"tokenizer.chat_template": source})
}

func withSystem(text string, chat *Chat) *Chat {
	chat.Messages = slices.Insert(chat.Messages, 0, Message{Role: "system", Content: text})
	return chat
}

func rendered(t *testing.T, template *Template, chat *Chat) string {
	t.Helper()
	return must(template.prompt(chat))(t).String()
}

func TestTemplatesThatAreOnlyAName(t *testing.T) {
	for name, want := range map[string]string{
		"chatml":            "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n<|im_start|>assistant\nA <|im_end|>\n<|im_start|>user\nV<|im_end|>\n<|im_start|>assistant\n",
		"phi3":              "<|system|>\nS<|end|>\n<|user|>\nU<|end|>\n<|assistant|>\nA <|end|>\n<|user|>\nV<|end|>\n<|assistant|>\n",
		"phi4":              "<|im_start|>system<|im_sep|>S<|im_end|><|im_start|>user<|im_sep|>U<|im_end|><|im_start|>assistant<|im_sep|>A <|im_end|><|im_start|>user<|im_sep|>V<|im_end|><|im_start|>assistant<|im_sep|>",
		"gemma":             "<start_of_turn>user\nS\n\nU<end_of_turn>\n<start_of_turn>model\nA<end_of_turn>\n<start_of_turn>user\nV<end_of_turn>\n<start_of_turn>model\n",
		"llama2":            "[INST] S\nU [/INST]A </s>[INST] V [/INST]",
		"llama2-sys":        "[INST] <<SYS>>\nS\n<</SYS>>\n\nU [/INST]A </s>[INST] V [/INST]",
		"llama2-sys-bos":    "[INST] <<SYS>>\nS\n<</SYS>>\n\nU [/INST]A </s><s>[INST] V [/INST]",
		"llama2-sys-strip":  "[INST] <<SYS>>\nS\n<</SYS>>\n\nU [/INST]A</s>[INST] V [/INST]",
		"mistral-v1":        "[INST] S\n\nU [/INST] A </s>[INST] V [/INST]",
		"mistral-v3":        "[INST] S\n\nU[/INST] A</s>[INST] V[/INST]",
		"mistral-v3-tekken": "[INST]S\n\nU[/INST]A </s>[INST]V[/INST]",
		"mistral-v7":        "[SYSTEM_PROMPT] S[/SYSTEM_PROMPT][INST] U[/INST] A </s>[INST] V[/INST]",
		"mistral-v7-tekken": "[SYSTEM_PROMPT]S[/SYSTEM_PROMPT][INST]U[/INST]A </s>[INST]V[/INST]",
		"llama3": "<|start_header_id|>system<|end_header_id|>\n\nS<|eot_id|><|start_header_id|>user<|end_header_id|>\n\nU<|eot_id|>" +
			"<|start_header_id|>assistant<|end_header_id|>\n\nA<|eot_id|><|start_header_id|>user<|end_header_id|>\n\nV<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
	} {
		template, chat := must(templateInFile(t, name))(t), withSystem("S", said("U", "A ", "V"))
		if got := rendered(t, template, chat); got != want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
		chat.Messages[3].Content = "</s>"
		if got := occurrences(must(template.Encode(chat))(t), 2); got != strings.Count(want, "</s>") {
			t.Errorf("%s: the prompt has %d end tokens", name, got)
		}
	}
	if _, err := templateInFile(t, "rwkv-world"); err == nil || !strings.Contains(err.Error(), `"rwkv-world", which is neither Jinja`) {
		t.Errorf("got %v", err)
	}
}

func TestNamesAgreeWithRealTemplates(t *testing.T) {
	vocab := must(OpenTokenizer(t.Context(), smallModel(t), nil))(t)
	for name, file := range map[string]string{
		"chatml": "Qwen-Qwen2.5-7B-Instruct", "phi3": "microsoft-Phi-3.5-mini-instruct", "gemma": "google-gemma-2-2b-it",
		"mistral-v3-tekken": "mistralai-Mistral-Nemo-Instruct-2407", "mistral-v7-tekken": "Mistral-Small-3.2-24B-Instruct-2506",
	} {
		chat := said("U", "A", "V")
		if name != "gemma" && name != "mistral-v3-tekken" { // one refuses it, and the other moves it
			chat = withSystem("S", chat)
		}
		got, want := rendered(t, must(vocab.Template(name))(t), chat), rendered(t, sharedTemplate(t, vocab, file), chat)
		if got != strings.TrimPrefix(want, "<s>") {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}
}

func TestOllamasGemma3HasATemplate(t *testing.T) {
	template := must(ownTemplate(t, map[string]any{"general.architecture": "gemma3"}))(t)
	if got := rendered(t, template, said("U")); got != "<start_of_turn>user\nU<end_of_turn>\n<start_of_turn>model\n" {
		t.Errorf("got %q", got)
	}
}

func TestATemplateThatDropsTheUsersWordsIsRefused(t *testing.T) {
	for _, source := range []string{
		"{{ bos_token }}",
		"{% for m in messages %}{{ m.role }}{{ m.value }}{% endfor %}",
		"{% for m in messages %}{% for part in m.content %}{{ part.value }}{% endfor %}{% endfor %}",
	} {
		if _, err := templateInFile(t, source); err == nil || !strings.Contains(err.Error(), "leaves out what the user says") {
			t.Errorf("%s gives %v", source, err)
		}
	}
}

func TestNoMessageIsLeftOut(t *testing.T) {
	const (
		twoRoles = `{% for m in messages if m.role in ["user", "assistant"] %}({{ m.content | upper }}){% endfor %}`
		lastOnly = "{{ messages[-1].content }}"
	)
	ending := func(role string) *Chat {
		return &Chat{Messages: []Message{{Role: "user", Content: "u"}, {Role: role, Content: "x"}}}
	}
	for _, c := range []struct {
		source string
		chat   *Chat
		want   string // the prompt, or the error
	}{
		{twoRoles, withSystem("r", withSystem("s", said("u", "a", "v"))), "(R\n\nS\n\nU)(A)(V)"},
		{twoRoles, withSystem(" ", said("u")), "(U)"},
		{twoRoles, ending("system"), "(U)(X)"},
		{twoRoles, ending("tool"), "(U)(<TOOL_RESPONSE>\nX\n</TOOL_RESPONSE>\n\nUNLESS YOU NEED ANOTHER TOOL, WHAT DOES THIS RESULT TELL YOU ABOUT MY REQUEST?)"},
		{twoRoles, ending("narrator"), `leave out message 2, whose role is "narrator"`},
		{lastOnly, said("u", "a", "v"), `leave out message 1, whose role is "user"`},
	} {
		template := must(templateInFile(t, c.source))(t)
		tokens, err := template.Encode(c.chat)
		if refusal, refused := errors.AsType[*ChatError](err); refused {
			if refusal.Field != "Messages" || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		} else if got := template.vocab.Decode(tokens); got != c.want {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}

	// Whoever gives a template may have it forget earlier turns, but not the last.
	vocab := must(OpenTokenizer(t.Context(), smallModel(t), nil))(t)
	if got := vocab.Decode(must(must(vocab.Template(lastOnly))(t).Encode(said("u", "a", "v")))(t)); got != "v" {
		t.Errorf("got %q", got)
	}
	if _, err := must(vocab.Template("{{ messages[0].content }}"))(t).Encode(said("u", "a", "v")); err == nil {
		t.Error("the last message was left out")
	}
}

func TestBareCallsInAnySpacing(t *testing.T) {
	vocab := must(OpenTokenizer(t.Context(), tinyFolder(t, map[string]any{}, "<|python_tag|>"), nil))(t)
	template := must(vocab.Template(`{{ tools | tojson }}{% for m in messages %}{{ m.content }}{% for c in m.tool_calls -%}
		{"name": "{{ c.function.name }}", "parameters": {{ c.function.arguments | tojson }}}{% endfor %}{{ eos_token }}{% endfor %}`))(t)
	for _, mustCall := range []bool{false, true} {
		grammar := must(template.Grammar(&Chat{Tools: testTools, MustCall: mustCall}))(t)
		answers := []string{
			`{"type": "function", "name": "get", "parameters": {"q": "a b"}}`,
			`{"type":"function","name":"get","parameters":{"q": "a b"}}`,
			"{\n    \"type\": \"function\",\n    \"name\": \"get\",\n    \"parameters\": {\"q\": \"a b\"}\n}",
			` { "name" : "get" , "parameters" : {"q": "a b"} }`,
		}
		if !mustCall {
			answers = append(answers, "<|python_tag|>"+answers[2])
		}
		for _, answer := range answers {
			text, calls, finish := dictate(t, vocab, grammar, answer)
			if text != "" || finish != FinishCalls || len(calls) != 1 || calls[0].Name != "get" || calls[0].Arguments != `{"q": "a b"}` {
				t.Errorf("%q gives %q, %v and %s", answer, text, calls, finish)
			}
		}
	}
	grammar := must(template.Grammar(&Chat{Tools: testTools}))(t)
	for _, prose := range []string{`{ "type": "object", "name": "get"}`, `{"na me": 1}`, "{\n  \"type\": \"function\""} {
		if text, calls, finish := dictate(t, vocab, grammar, prose); text != prose || calls != nil || finish != FinishStop {
			t.Errorf("%q gives %q, %v and %s", prose, text, calls, finish)
		}
	}
}
