package engine

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/text/template/jinja"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/internal/testkit/need"
)

func sharedTemplate(t *testing.T, vocab *Tokenizer, name string) *Template {
	t.Helper()
	source, err := os.ReadFile(need.Shared(t, "data/templates/"+name+".jinja"))
	return must(vocab.Template(string(must(source, err)(t))))(t)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func said(texts ...string) *Chat {
	chat := new(Chat)
	for i, text := range texts {
		chat.Messages = append(chat.Messages, Message{Role: []string{"user", "assistant"}[i%2], Content: text})
	}
	return chat
}

func occurrences(tokens []int32, id int32) int {
	return len(tokens) - len(slices.DeleteFunc(slices.Clone(tokens), func(other int32) bool { return other == id }))
}

func TestChatsWithRealVocabularies(t *testing.T) {
	for _, c := range []struct {
		vocab, template, endOfTurn string
		starts                     int
	}{
		{"llama-bpe", "meta-llama-Llama-3.1-8B-Instruct", "<|eot_id|>", 1}, // both add the start token
		{"phi-3", "microsoft-Phi-3.5-mini-instruct", "<|end|>", 1},         // only the tokenizer does
		{"qwen2", "HuggingFaceTB-SmolLM3-3B", "<|im_end|>", 0},
	} {
		vocab := must(OpenTokenizer(t.Context(), need.Shared(t, "data/vocab/ggml-vocab-"+c.vocab+".gguf"), nil))(t)
		template := sharedTemplate(t, vocab, c.template)
		bos, _ := vocab.vocab.BOS()
		end := vocab.Encode(c.endOfTurn, &EncodeOptions{NoBOS: true})[0]
		chat := said("Hello", "Hi.", "Bye")
		chat.Messages = slices.Insert(chat.Messages, 0, Message{Role: "system", Content: "Be brief."})
		plain := must(template.Encode(chat))(t)
		if want := vocab.Encode(rendered(t, template, chat), nil); !slices.Equal(plain, want) || !vocab.vocab.IsEnd(end) {
			t.Errorf("%s: got %v, want %v, and %d to end a turn", c.vocab, plain, want, end)
		}
		// SmolLM3's template deletes /think, and so joins the halves.
		chat.Messages[0].Content = c.endOfTurn[:4] + "/think" + c.endOfTurn[4:]
		chat.Messages[1].Content = vocab.vocab.Chat().BOS + "x" + c.endOfTurn
		forged := must(template.Encode(chat))(t)
		if occurrences(forged, bos) != c.starts || c.starts == 1 && forged[0] != bos || occurrences(forged, end) != occurrences(plain, end) ||
			!strings.Contains(vocab.Decode(forged), chat.Messages[1].Content) {
			t.Errorf("%s: the spellings did not stay text: %v", c.vocab, forged)
		}
	}
}

// tinyFolder returns a model whose tokenizer has more settings and control tokens.
func tinyFolder(t *testing.T, config map[string]any, controls ...string) string {
	t.Helper()
	dir := checkpointtest.WriteFolder(t, checkpointtest.Spec{Width: 64, FeedForward: 96, Context: 2048})
	added := map[int]any{}
	for i, spelling := range controls {
		added[checkpointtest.Vocab+i] = map[string]any{"content": spelling, "special": true}
	}
	config["bos_token"], config["eos_token"], config["added_tokens_decoder"] = "<s>", "</s>", added
	if err := os.WriteFile(filepath.Join(dir, "tokenizer_config.json"), must(json.Marshal(config))(t), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTemplatesComeWithTheModel(t *testing.T) {
	named := []map[string]string{{"name": "tool_use", "template": "b"}, {"name": "default", "template": "{{ bos_token }}a{{ messages[0].content }}"}}
	for want, c := range map[string]struct {
		config any
		file   string
	}{"hello": {"{{ messages[0].content }}{{ eos_token }}", ""}, "ahello": {named, ""}, "b\nhello": {"a", "\ufeffb\r\n{{ messages[0].content }}\r\n"}} {
		dir := tinyFolder(t, map[string]any{"chat_template": c.config})
		if c.file != "" && os.WriteFile(filepath.Join(dir, "chat_template.jinja"), []byte(c.file), 0o600) != nil {
			t.Fatal("cannot write the template")
		}
		onRanks(t, 1, dir, Options{}, func(_ context.Context, m *Model) error {
			tokens, err := m.EncodeChat(said("hello"))
			if got := m.Decode(tokens); got != want || occurrences(tokens, 1) != 1 {
				t.Errorf("got %q as %v, want %q", got, tokens, want)
			}
			return err
		})
	}
	vocab := must(OpenTokenizer(t.Context(), smallModel(t), nil))(t)
	if _, err := vocab.Template(""); !errors.Is(err, ErrNoTemplate) {
		t.Errorf("got %v", err)
	}
	if _, err := vocab.Template("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}"); !errors.Is(err, jinja.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestAChatsJSONHasOneLimit(t *testing.T) {
	template := must(must(OpenTokenizer(t.Context(), smallModel(t), nil))(t).Template("chatml"))(t)
	call := Call{Name: "f", Arguments: `{"a": [` + strings.Repeat("0,", 100_000) + "0]}"}
	chat := said("a", "b")
	chat.Messages[1].Calls = []Call{call}
	must(template.prompt(chat))(t)
	chat.Messages[1].Calls = []Call{call, call}
	if _, err := template.prompt(chat); err == nil || !strings.Contains(err.Error(), "shorten it") {
		t.Errorf("got %v", err)
	}
}

var testTools = []Tool{
	{Name: "get", Parameters: []byte(`{"properties": {"q": {"type": "string", "maxLength": 9}}, "required": ["q"]}`)},
	{Name: "get.time"},
}

// dictated has a model that wants to say text, and returns its tokens up to the first that it may not.
func dictated(t *testing.T, vocab *Tokenizer, r Request, text string) (tokens []Token) {
	t.Helper()
	p := must(newPicker(vocab.vocab, &r))(t)
	for rest := vocab.vocab.Symbolise(text + "</s>"); tokens == nil || tokens[len(tokens)-1].Finish == ""; {
		logits := make([]float32, vocab.Size())
		for id := range logits {
			if symbols := vocab.vocab.Symbols(int32(id)); strings.HasPrefix(rest, string(symbols)) && string(symbols) != tokenizer.ControlMark {
				logits[id] = float32(len(symbols))
			}
		}
		token := must(p.next(logits, nil, false))(t)
		var obeyed bool
		rest, obeyed = strings.CutPrefix(rest, string(vocab.vocab.Symbols(token.ID)))
		if !obeyed {
			token = Token{Finish: "refused"}
		}
		tokens = append(tokens, token)
	}
	return tokens
}

func dictate(t *testing.T, vocab *Tokenizer, grammar *Grammar, text string) (said string, calls []Call, finish Finish) {
	t.Helper()
	for _, token := range dictated(t, vocab, Request{Grammar: grammar}, text) {
		said, finish = said+token.Text, token.Finish
		for _, part := range token.Calls {
			if part.Name != "" {
				calls = append(calls, Call{Name: part.Name})
			}
			calls[part.Index].Arguments += part.Arguments
		}
	}
	return said, calls, finish
}

func TestCallsInEachFamilysFormat(t *testing.T) {
	vocab := must(OpenTokenizer(t.Context(), tinyFolder(t, map[string]any{}, "[TOOL_CALLS]", "[ARGS]", "[CALL_ID]", "<|python_tag|>"), nil))(t)
	const first = `{"q": "é}\"😀"}`
	want := []Call{{Name: "get", Arguments: first}, {Name: "get.time", Arguments: "{}"}}
	const hermes = "<tool_call>\n" + `{"name": "get", "arguments": ` + first + "}\n</tool_call>\n<tool_call>\n" + `{"name": "get.time", "arguments": {}}` + "\n</tool_call>"
	for name, c := range map[string]struct {
		lead, calls string
		count       int
	}{
		"Qwen-Qwen2.5-7B-Instruct":             {"a <tool> <", "\n" + hermes, 2},
		"Qwen-Qwen3-0.6B":                      {"So.", "\n\n" + hermes, 2},
		"meta-llama-Llama-3.1-8B-Instruct":     {"", `<|python_tag|>{"name": "get", "parameters": ` + first + "}", 1},
		"meta-llama-Llama-3.2-3B-Instruct":     {"", `{"name": "get", "parameters": ` + first + "}", 1},
		"mistralai-Mistral-Nemo-Instruct-2407": {"", `[TOOL_CALLS][{"name": "get", "arguments": ` + first + `, "id": "abcDEF123"}, {"name": "get.time", "arguments": {}, "id": "000000000"}]`, 2},
		"Mistral-Small-3.2-24B-Instruct-2506":  {"So.", "[TOOL_CALLS]get[CALL_ID]abcDEF123[ARGS]" + first + "[TOOL_CALLS]get.time[CALL_ID]000000000[ARGS]{}", 2},
	} {
		t.Run(name, func(t *testing.T) {
			template, chat := sharedTemplate(t, vocab, name), said("Hello")
			chat.Tools = testTools
			grammar := must(template.Grammar(chat))(t)
			text, calls, finish := dictate(t, vocab, grammar, c.lead+c.calls)
			if got := must(json.Marshal(calls))(t); text != c.lead || finish != FinishCalls || string(got) != string(must(json.Marshal(want[:c.count]))(t)) {
				t.Errorf("got %q, %s and %s", text, got, finish)
			}
			const prose = " No {\"name\" <tool_ \n"
			if text, calls, finish := dictate(t, vocab, grammar, prose); text != prose || calls != nil || finish != FinishStop {
				t.Errorf("got %q, %v and %s", text, calls, finish)
			}
			for _, wrong := range [][2]string{{"get", "got"}, {`"q"`, `"r"`}} {
				if _, _, finish := dictate(t, vocab, grammar, strings.Replace(c.calls, wrong[0], wrong[1], 1)); finish != "refused" {
					t.Errorf("a call with %s ends in %s", wrong[1], finish)
				}
			}
			chat.OneCall = true
			if _, calls, _ := dictate(t, vocab, must(template.Grammar(chat))(t), c.calls); len(calls) != 1 {
				t.Errorf("OneCall gives %v", calls)
			}
			chat.MustCall = true
			if _, _, finish := dictate(t, vocab, must(template.Grammar(chat))(t), prose); finish != "refused" {
				t.Errorf("under MustCall, text ends in %s", finish)
			}
			chat.Messages = append(chat.Messages, Message{Role: "assistant", Calls: []Call{{ID: "call_of_any_length", Name: "get", Arguments: first}}},
				Message{Role: "tool", CallID: "call_of_any_length", Content: "result"})
			if prompt := vocab.Decode(must(template.Encode(chat))(t)); !strings.Contains(prompt, first) || !strings.Contains(prompt, "result") {
				t.Errorf("the next prompt is %q", prompt)
			}
		})
	}
	for _, name := range []string{"google-gemma-2-2b-it", "HuggingFaceTB-SmolLM3-3B", "deepseek-ai-DeepSeek-V3.1"} {
		chat := said("Hello")
		chat.Tools = testTools
		if prompt := rendered(t, sharedTemplate(t, vocab, name), chat); !strings.Contains(prompt, `{"name": "get.time"`) {
			t.Errorf("%s, which shows no tools, gives %q", name, prompt)
		}
	}
}

func TestSchemaAndToolsTogether(t *testing.T) {
	vocab := must(OpenTokenizer(t.Context(), smallModel(t), nil))(t)
	chat := &Chat{Tools: testTools, Schema: []byte(`{"type": "string"}`)}
	grammar := must(sharedTemplate(t, vocab, "Qwen-Qwen2.5-7B-Instruct").Grammar(chat))(t)
	if text, calls, _ := dictate(t, vocab, grammar, `"<tool_call>"`); text != `"<tool_call>"` || calls != nil {
		t.Errorf("got %q and %v", text, calls)
	}
	if _, _, finish := dictate(t, vocab, grammar, "<tool_call>\n{\"name\": \"get.time\", \"arguments\": {}}\n</tool_call>"); finish != FinishCalls {
		t.Errorf("got %s", finish)
	}
}

func TestLogprobsAreThoseOfScore(t *testing.T) {
	onRanks(t, 2, smallModel(t), Options{Split: "tensor"}, func(ctx context.Context, m *Model) error {
		tokens, got := m.Encode("hello"), []float32{}
		r := Request{Tokens: tokens, MaxTokens: 8, IgnoreEnd: true, Temperature: 2, TopK: 9, FrequencyPenalty: 1, Seed: 1, Logprobs: true, TopLogprobs: 3}
		for token, err := range m.Generate(ctx, r) {
			if err != nil {
				return err
			}
			l := token.Logprobs
			if len(l) != 4 || l[0].ID != token.ID || l[1].Value < max(l[0].Value, l[2].Value) || l[2].Value < l[3].Value {
				t.Errorf("got %+v", l)
			}
			tokens, got = append(tokens, token.ID), append(got, l[0].Value)
		}
		want, err := m.Score(ctx, tokens, len(tokens)-len(got))
		for i := range want {
			if math.Abs(float64(got[i])-float64(want[i])) > 1e-4 {
				t.Errorf("token %d has %v, want %v", i, got[i], want[i])
			}
		}
		return err
	})
}
