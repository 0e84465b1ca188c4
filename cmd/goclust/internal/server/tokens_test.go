package server

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/testkit/need"
)

func TestTokenizeAndBack(t *testing.T) {
	s := run(t, Config{}, tiny)
	for members, want := range map[string][]int32{
		`"content": "é</s>"`: tiny.Encode("é</s>")[1:], `"content": "a", "add_special": true`: tiny.Encode("a"), `"prompt": "a"`: tiny.Encode("a"), `"content": ""`: {},
	} {
		wantMembers(t, s.documents("/tokenize", "{"+members+"}")[0], map[string]string{"tokens": fmt.Sprint(want)})
	}
	pieces := s.documents("/tokenize", `{"content": "é", "with_pieces": true}`)[0]["tokens"].([]any)
	wantMembers(t, pieces[len(pieces)-1].(object), map[string]string{"piece": "[169]", "id": fmt.Sprint(firstByte + 169)})
	wantMembers(t, s.documents("/detokenize", fmt.Sprintf(`{"tokens": [%d, %d, %d]}`, firstByte+195, firstByte+169, endToken))[0], map[string]string{"content": "é</s>"})
	s.refuses("/detokenize", `{"tokens": [-1]}`, http.StatusBadRequest, "tokens")
	s.refuses("/infill", `{"input_prefix": "a", "input_suffix": ""}`, http.StatusBadRequest, "input_suffix: the model cannot fill in")
}

func TestEchoHasAProbabilityForEveryToken(t *testing.T) {
	s := run(t, Config{}, tiny)
	prompt := []int32{1, firstByte + 'a', endToken, firstByte + 'b'}
	want, err := tiny.Score(t.Context(), append(prompt, endToken), 1)
	check(t, err)
	text, err := json.Marshal(prompt)
	check(t, err)
	for generated := range 2 {
		members := fmt.Sprintf(`"prompt": [%s], "echo": true, "logprobs": 1, "max_tokens": %d, "logit_bias": {"%d": 100}`, text, generated, endToken)
		s.both(textPath, members)
		choice := at(s.documents(textPath, "{"+members+"}")[0], "choices.0").(object)
		wantMembers(t, choice, map[string]string{
			"text": "ab", "logprobs.token_logprobs.0": "<nil>", "logprobs.top_logprobs.0": "<nil>", "logprobs.tokens.2": "</s>",
			"logprobs.text_offset": fmt.Sprint([]int{0, 0, 1, 1, 2}[:len(prompt)+generated]),
		})
		for i, got := range at(choice, "logprobs.token_logprobs").([]any)[1:] {
			if math.Abs(got.(float64)-want[i]) > 1e-3 {
				t.Errorf("token %d has %v, want %v", i+1, got, want[i])
			}
		}
	}
}

func TestChoicesCannotMultiplyAnEcho(t *testing.T) {
	s := run(t, Config{Parallel: 1, Queue: 127}, tiny)
	s.refuses(textPath, `{"prompt": "`+strings.Repeat("a", 1000)+`", "n": 128, "echo": true, "logprobs": 20, "max_tokens": 0}`, http.StatusBadRequest, `"param":"logprobs"`)
}

// A coder has a vocabulary that marks gaps.
type coder struct {
	speaker
	vocab *engine.Tokenizer
}

func (c coder) Tokenizer() *engine.Tokenizer { return c.vocab }

func TestEveryWayToAskForAGapGivesOnePrompt(t *testing.T) {
	vocab, err := engine.OpenTokenizer(t.Context(), need.Shared(t, "data/vocab/ggml-vocab-starcoder.gguf"), nil)
	check(t, err)
	m := coder{saying(engine.Token{Text: "x"}, engine.Token{Text: "y", Finish: engine.FinishStop}), vocab}
	s, want := run(t, Config{}, m), vocab.Encode("<fim_prefix>f(<fim_suffix>)<fim_middle>", nil)
	for path, answer := range map[string]string{textPath: "choices.0.text", "/api/generate": "response", "/infill": "content"} {
		members := `"prompt": "f(", "suffix": ")"`
		if path == "/infill" {
			members = `"input_prefix": "f", "prompt": "(", "input_suffix": ")"`
		}
		for _, stream := range []bool{false, true} {
			got := joined(s.documents(path, fmt.Sprintf(`{"stream": %t, %s}`, stream, members)), answer, "")
			if prompt := m.last.Load().Tokens; got != "xy" || !slices.Equal(prompt, want) {
				t.Errorf("%s gives %q for %v, want the prompt %v", path, got, prompt, want)
			}
		}
	}
	answer := s.documents("/infill", `{"input_prefix": "g(", "input_suffix": ")", "n_predict": 0}`)[0]
	wantMembers(t, answer, map[string]string{"content": "", "tokens_predicted": "0", "stop_type": "limit"})
	if cached := m.last.Load().Tokens; !slices.Equal(cached, vocab.Encode("<fim_prefix>g(<fim_suffix>)<fim_middle>", nil)) {
		t.Errorf("a request for no tokens had the prompt %v computed", cached)
	}
}
