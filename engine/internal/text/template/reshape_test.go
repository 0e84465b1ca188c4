package template

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/text/reply"
)

// sketch makes a chat from a letter for each message: system, user, assistant, result,
// a call, parallel calls, text with a call, a broken call, or an empty answer. It also
// returns the words that the chat holds.
func sketch(letters string) (chat *Chat, words []string) {
	chat = new(Chat)
	word := func() string {
		words = append(words, fmt.Sprintf("word%dx", len(words)))
		return words[len(words)-1]
	}
	call := func() Call { return Call{Name: "edit.file", Arguments: `{"text": "` + word() + `"}`} }
	for _, letter := range letters {
		m := Message{Role: "assistant"}
		switch letter {
		case 's', 'u', 'a', 'r':
			m = Message{Role: map[rune]string{'s': "system", 'u': "user", 'a': "assistant", 'r': "tool"}[letter], Content: word()}
		case 'c':
			m.Calls = []Call{call()}
		case 'p':
			m.Calls = []Call{call(), call()}
		case 't':
			m.Content, m.Reasoning = word(), "Hm."
			m.Calls = []Call{call()}
		case 'b':
			m.Calls = []Call{{Name: "edit.file", Arguments: `{"text": "` + word()}}
		}
		if m.Calls != nil {
			chat.Tools = testTools
		}
		chat.Messages = append(chat.Messages, m)
	}
	return chat, words
}

func TestNoWordIsLost(t *testing.T) {
	eachTemplate(t, func(t *testing.T, source string) {
		template := over(t, source, asControl)
		for letters := range strings.FieldsSeq("s su ssu suasu uas uu uaau au sau ueu ua uaa sucr suprr utr utrau ucru uccrr uacr ubr ur uaru cr ucu sutrsprrusa") {
			chat, words := sketch(letters)
			prompt, err := template.Prompt(chat)
			if err != nil {
				t.Errorf("%s: %v", letters, err)
				continue
			}
			if chat.Tools != nil {
				words = append(words, "Edits", "Waits")
			}
			for _, word := range words {
				if !strings.Contains(prompt.String(), word) || strings.Contains(prompt.String(), placeholderMark) {
					t.Errorf("%s: %s is not in %q", letters, word, prompt)
				}
			}
		}
	})
}

func TestReshapingsAreTheLeastThatDo(t *testing.T) {
	for _, c := range []struct{ template, letters, ending string }{
		{"gemma-2", "su", "<start_of_turn>user\nword0x\n\nword1x<end_of_turn>\n<start_of_turn>model\n"},
		{"Nemo-Instruct", "ssu", "<s>[INST]word0x\n\nword1x\n\nword2x[/INST]"},
		{"Qwen3.5", "suasu", "word2x<|im_end|>\n<|im_start|>user\nword3x\n\nword4x<|im_end|>\n<|im_start|>assistant\n<think>\n"},
		{"Qwen2.5", "uu", "word0x<|im_end|>\n<|im_start|>user\nword1x<|im_end|>\n<|im_start|>assistant\n"},
		{"Ministral", "utru", `[THINK]Hm.[/THINK]word1x[TOOL_CALLS]edit.file[ARGS]{"text": "word2x"}</s>[TOOL_RESULTS]word3x[/TOOL_RESULTS]...</s>[INST]word4x[/INST]`},
		{"gemma-4", "utr", "Hm.\n" + `<channel|>word1x<|tool_call>call:edit.file{text:<|"|>word2x<|"|>}<tool_call|><|tool_response>response:edit.file{value:<|"|>word3x<|"|>}<tool_response|>`},
		{"gpt-oss", "utr", `Hm.<|end|><|start|>assistant<|channel|>commentary<|message|>word1x<|end|><|start|>assistant to=functions.edit.file<|channel|>commentary json<|message|>` +
			`{"text": "word2x"}<|call|><|start|>functions.edit.file to=assistant<|channel|>commentary<|message|>"word3x"<|end|><|start|>assistant`},
		{"Llama-3.1", "uprr", `"word3x"<|eot_id|><|start_header_id|>assistant<|end_header_id|>` + "\n\n" + `{"name": "edit.file", "parameters": {"text": "word2x"}}` +
			"<|eot_id|><|start_header_id|>ipython<|end_header_id|>\n\n\"word4x\"<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n"},
		{"LFM2.5", "ucr", `<|tool_call_start|>[edit.file(text="word1x")]<|tool_call_end|><|im_end|>` + "\n<|im_start|>tool\nword2x<|im_end|>\n<|im_start|>assistant\n"},
		{"Kimi", "ucr", `## Return of functions.edit.file:0\nword2x<|im_end|><|im_assistant|>assistant<|im_middle|>`},
		{"Phi-3.5", "ucr", "<tool_call>\n" + `{"name": "edit.file", "arguments": {"text": "word1x"}}` + "\n</tool_call><|end|>\n<|user|>\n<tool_response>\nword2x\n</tool_response>" + afterResults + "<|end|>\n<|assistant|>\n"},
	} {
		chat, _ := sketch(c.letters)
		if got := promptOf(t, over(t, published(t, c.template), asControl), chat).String(); !strings.HasSuffix(got, c.ending) {
			t.Errorf("%s:\n got %q\nwant %q", c.template, got[max(0, len(got)-len(c.ending)-40):], c.ending)
		}
	}
}

func TestResultsFindTheirCalls(t *testing.T) {
	template := over(t, `{{ tools }}{% for m in messages %}{{ m.content }}{% if m.role == "tool" %}={{ m.name }}/{{ m.tool_call_id }} {% endif %}`+
		`{% for c in m.tool_calls or [] %}<call>{{ c.function | tojson }}{% endfor %}{% endfor %}`, asText)
	for _, c := range []struct {
		ids     [2]string
		results [2]Message
		want    string
	}{
		{[2]string{"1", "2"}, [2]Message{{CallID: "2"}, {CallID: "1"}}, "B=f/1 A=g/2 "},
		{[2]string{}, [2]Message{{Name: "g"}, {}}, "B=f/call_0 A=g/call_1 "},
		{[2]string{"1", "2"}, [2]Message{}, "A=f/1 B=g/2 "},
		{[2]string{"x", "x"}, [2]Message{{CallID: "x"}, {CallID: "x"}}, "A=f/x B=g/call_1 "},
		{[2]string{"1", "2"}, [2]Message{{CallID: "2"}, {CallID: "3"}}, "A=g/2 B=/3 "},
	} {
		chat := conversation("U", "")
		chat.Messages[1].Calls = []Call{{ID: c.ids[0], Name: "f"}, {ID: c.ids[1], Name: "g"}}
		for i, m := range c.results {
			m.Role, m.Content = "tool", "AB"[i:i+1]
			chat.Messages = append(chat.Messages, m)
		}
		if got := promptOf(t, template, chat).String(); !strings.HasSuffix(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestNoTextBecomesAMarker(t *testing.T) {
	eachTemplate(t, func(t *testing.T, source string) {
		template := over(t, source, asControl)
		controls := func(text string) []int32 {
			chat, _ := sketch("sutrsprrusa")
			chat.Tools = []Tool{{Name: "edit.file", Description: text}}
			for i := range chat.Messages {
				m := &chat.Messages[i]
				m.Reasoning = text
				if m.Content != "" {
					m.Content = "x" + text
				}
				for j := range m.Calls {
					m.Calls[j].Arguments = fmt.Sprintf(`{"text": %q}`, text)
				}
			}
			return slices.DeleteFunc(promptOf(t, template, chat).Tokens(), func(id int32) bool { return len(template.vocab.Piece(id)) > 0 })
		}
		// Templates cut an answer at the markers of reasoning.
		markers := slices.DeleteFunc(markerSpelling.FindAllString(source, -1), func(m string) bool { return strings.Contains(m, "think") || strings.Contains(m, "channel") })
		slices.Sort(markers)
		if plain, forged := controls("x"), controls(strings.Join(slices.Compact(markers), " ")+"</s>"); !slices.Equal(plain, forged) {
			t.Errorf("got %s, want %s", spelled(template.vocab, forged), spelled(template.vocab, plain))
		}
	})
}

func TestWhereThePromptLeavesTheModel(t *testing.T) {
	const off, on = `{"enable_thinking": false}`, `{"enable_thinking": true}`
	for _, c := range []struct {
		template, variables string
		last                Message
		want                reply.Opening
		ending              string
	}{
		{"Qwen3-0.6B", "{}", Message{}, reply.MayReason, "assistant\n"},
		{"Qwen3-0.6B", off, Message{}, reply.ShutReasoning, "</think>\n\n"},
		{"Qwen3.5", "{}", Message{}, reply.OpenReasoning, "assistant\n<think>\n"},
		{"R1-Distill", off, Message{}, reply.ShutReasoning, "<think>\n\n</think>\n\n"},
		{"gemma-4", "{}", Message{}, reply.ShutReasoning, "<channel|>"},
		{"gemma-4", on, Message{}, reply.MayReason, "model\n"},
		{"gpt-oss", "{}", Message{}, reply.MayReason, "U<|end|><|start|>assistant"},
		{"gpt-oss", off, Message{}, reply.ShutReasoning, "analysis<|message|><|end|><|start|>assistant"},
		{"gpt-oss", "{}", Message{Content: "Once "}, reply.AmidText, "final<|message|>Once "},
		{"gemma-2", "{}", Message{Content: "Once "}, reply.AmidText, "model\nOnce "},
		{"gemma-2", `{"add_generation_prompt": true}`, Message{Content: "Once "}, reply.MayReason, "Once<end_of_turn>\n<start_of_turn>model\n"},
		{"Qwen3.5", `{"add_generation_prompt": false}`, Message{Content: "Once", Reasoning: "Hm."}, reply.AmidText, "<think>\nHm.\n</think>\n\nOnce"},
		{"Qwen3.5", "{}", Message{Reasoning: "Hm"}, reply.AmidReasoning, "assistant\n<think>\nHm"},
		{"Qwen3-0.6B", "{}", Message{Content: "<think>\nHm"}, reply.AmidReasoning, "assistant\n<think>\nHm"},
		{"Qwen3.5", "{}", Message{Content: "<think></think>\n"}, reply.ShutReasoning, "assistant\n<think></think>\n"},
		{"R1-Distill", "{}", Message{Content: "<think>a</think>b"}, reply.AmidText, "｜><think>a</think>b"},
	} {
		chat := conversation("U")
		c.last.Role, chat.Variables = "assistant", []byte(c.variables)
		chat.Messages = append(chat.Messages, c.last)
		if got := promptOf(t, over(t, published(t, c.template), asAdded), chat); got.Opening != c.want || !strings.HasSuffix(got.String(), c.ending) {
			t.Errorf("%s with %s: got %d and %q, want %d and %q", c.template, c.variables, got.Opening, got, c.want, c.ending)
		}
	}
	if got := promptOf(t, over(t, "{{ messages[0].content }}{# </think> #}", asAdded), conversation("<think>")); got.Opening != reply.MayReason {
		t.Error("the user opened the reasoning")
	}
}

func TestThePromptNamesTheRecipient(t *testing.T) {
	const source = `{% for m in messages %}{{ m.role }}{{ '>>>all\n' + m.content }}{% endfor %}assistant>>>`
	if got := promptOf(t, over(t, source, asText), conversation("U")).String(); !strings.HasSuffix(got, "assistant>>>all\n") {
		t.Errorf("got %q", got)
	}
}

// agentsChat has many tools of a usual size, and many rounds of calls.
func agentsChat(tools, rounds int) *Chat {
	chat, _ := sketch("su" + strings.Repeat("tr", rounds))
	chat.Tools = nil
	for i := range tools {
		chat.Tools = append(chat.Tools, Tool{Name: fmt.Sprint("tool", i), Description: strings.Repeat("It does this. ", 100), Parameters: testTools[0].Parameters})
	}
	return chat
}

// These two gather their tools in one string, which must not be copied for each.
func TestHundredsOfTools(t *testing.T) {
	for _, name := range []string{"DeepSeek-V4", "LFM2.5"} {
		if got := promptOf(t, over(t, published(t, name), asText), agentsChat(500, 1)).String(); strings.Count(got, `"tool`) < 500 {
			t.Errorf("%s lists too few", name)
		}
	}
}

func TestOpeningAgreesWithThePrompt(t *testing.T) {
	eachPublished(t, func(t *testing.T, source string) {
		template := over(t, source, asAdded)
		for letters := range strings.FieldsSeq("sutrprrtr utrtrau ucrucru utrtra ucrcrac") {
			for _, variables := range []string{`{"enable_thinking": true}`, `{"enable_thinking": false}`} {
				chat, _ := sketch(letters)
				chat.Variables = []byte(variables)
				want := promptOf(t, template, chat)
				if opening, begun, err := template.Opening(chat); err != nil || opening != want.Opening || begun != want.Begun {
					t.Errorf("%s with %s: got %d, %q and %v, want %d and %q", letters, variables, opening, begun, err, want.Opening, want.Begun)
				}
			}
		}
	})
	if short := agentsChat(9, 100).abridged(); len(short.Messages) != 4 || len(short.Tools) != 1 {
		t.Errorf("%d messages and %d tools are rendered", len(short.Messages), len(short.Tools))
	}
}
