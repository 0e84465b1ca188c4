package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

const (
	hello = `"messages": [{"role": "user", "content": "hello"}]`
	tools = `"tools": [{"type": "function", "function": {"name": "a"}}, {"type": "function", "function": {"name": "b", "strict": true,
		"parameters": {"type": "object", "properties": {"s": {"pattern": "^[é😀]{3}$"}}, "required": ["s"]}}}]`
	// The tiny model's token for a byte is 3 more.
	endToken, firstByte = 2, 3
)

func TestLimitsOnTokensAndStops(t *testing.T) {
	s := run(t, Config{}, tiny)
	letter := fmt.Sprintf(`, "logit_bias": {"%d": 100}`, firstByte+'x')
	for members, want := range map[string]result{
		hello + letter + `, "max_completion_tokens": 3`:                               {Text: "xxx", Finish: "length"},
		hello + letter + `, "max_completion_tokens": 2, "max_tokens": 5`:              {Text: "xx", Finish: "length"},
		hello + letter + `, "max_tokens": 9, "stop": "xxx"`:                           {Finish: "stop"},
		hello + fmt.Sprintf(`, "logit_bias": {"%d": 100}`, endToken):                  {Finish: "stop"},
		hello + letter + `, "n_predict": 2`:                                           {Text: "xx", Finish: "length"},
		hello + letter + `, "max_tokens": -1, "stop": "xxx"`:                          {Finish: "stop"},
		`"prompt": "a"` + letter:                                                      {Text: strings.Repeat("x", 16), Finish: "length"},
		`"prompt": "a", "echo": true, "max_tokens": 1` + letter:                       {Text: "ax", Finish: "length"},
		`"prompt": [1, 100], "echo": true, "max_tokens": 0`:                           {Text: "a", Finish: "length"},
		`"max_tokens": 99, "prompt": [` + strings.Repeat("1, ", 1022) + `1]` + letter: {Text: "xx", Finish: "length"},
	} {
		path := textPath
		if strings.HasPrefix(members, hello) {
			path = chatPath
		}
		got, used := s.both(path, members)
		if len(got) != 1 || got[0].Text != want.Text || got[0].Finish != want.Finish || want.Finish == "length" && used.Completion != strings.Count(want.Text, "x") {
			t.Errorf("%.120s gives %q with %v, want %q", members, got, used, want)
		}
	}
}

func TestCharactersSpreadOverTokens(t *testing.T) {
	s := run(t, Config{}, tiny)
	got, used := s.both(chatPath, hello+`, "logprobs": true, "top_logprobs": 2, "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": {"const": "😀Ж"}}}`)
	if strings.TrimSpace(got[0].Text) != `"😀Ж"` || !slices.Contains(got[0].Tokens, `\xf0`) || len(got[0].Tokens) != used.Completion {
		t.Errorf("got %q", got)
	}
	// These three bytes make Ж and П when they fall right, and otherwise nothing valid.
	bytes := fmt.Sprintf(`, "temperature": 2, "max_tokens": 60, "logit_bias": {"%d": 100, "%d": 100, "%d": 100}`, firstByte+0xd0, firstByte+0x96, firstByte+0x9f)
	for path, members := range map[string]string{chatPath: hello, textPath: `"prompt": "a", "logprobs": 1`} {
		if got, _ := s.both(path, members+bytes); !utf8.ValidString(got[0].Text) || !strings.ContainsAny(got[0].Text, "ЖП") {
			t.Errorf("%s gives %q", path, got)
		}
	}
}

func TestChoicesAndReuse(t *testing.T) {
	s := run(t, Config{}, tiny)
	long := strings.Repeat("once upon a time ", 40)
	got, used := s.both(textPath, `"n": 3, "temperature": 2, "ignore_eos": true, "max_tokens": 5, "prompt": ["`+long+`", "b"]`)
	if want := len(tiny.Encode(long)) + len(tiny.Encode("b")); len(got) != 6 || got[0].Text == got[1].Text ||
		used.Completion != 30 || used.Prompt != want || used.Details.Cached < want/2 || used.Details.Cached > want {
		t.Errorf("got %q with %+v", got, used)
	}
	greedy, _ := s.both(chatPath, hello+`, "max_tokens": 8, "temperature": 0`)
	for _, members := range []string{hello + `, "top_p": 0`, hello + `, "top_k": 1, "store": false, "user": "u", "audio": null, "modalities": [ "text" ]`,
		`"temperature": 0, "messages": [{"role": "user", "content": [{"type": "text", "text": "hello"}], "note": 1}]`} {
		if got, _ := s.results(chatPath, "\ufeff{\r\n"+members+`, "max_tokens": 8.0}`); got[0].Text != greedy[0].Text {
			t.Errorf("%s gives %q, want %q", members, got, greedy)
		}
	}
}

func TestRandomModelKeepsToTheFormat(t *testing.T) {
	s := run(t, Config{}, tiny)
	got, _ := s.both(chatPath, hello+`, "n": 4, "response_format": {"type": "json_schema", "json_schema": {"name": "n", "strict": true, "schema":
		{"properties": {"age": {"type": "integer", "minimum": 18, "maximum": 65}, "name": {"maxLength": 5}}, "required": ["age", "name"]}}}`)
	for _, r := range got {
		var person struct {
			Age  int
			Name *string
		}
		if err := json.Unmarshal([]byte(r.Text), &person); err != nil || r.Finish != "stop" || person.Age < 18 || person.Age > 65 || utf8.RuneCountInString(*person.Name) > 5 {
			t.Errorf("got %q", r)
		}
	}
	got, _ = s.both(chatPath, hello+fmt.Sprintf(`, "response_format": {"type": "json_object"}, "logit_bias": {"%d": 100}`, firstByte+'}'))
	if strings.TrimSpace(got[0].Text) != "{}" {
		t.Errorf("got %q", got)
	}
	for choice, pattern := range map[string]string{
		`{"type": "function", "function": {"name": "b"}}`: `^b\{\s*"s": ?"[é😀]{3}"\s*\}$`,
		`"required", "parallel_tool_calls": false`:        `^(a\{\s*\}|b\{[^}]+\})$`,
		`{"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [{"type": "function", "function": {"name": "a"}}]}}`: `^(a\{\s*\})+$`,
	} {
		got, _ := s.both(chatPath, hello+", "+tools+`, "n": 3, "tool_choice": `+choice)
		for _, r := range got {
			if !regexp.MustCompile(pattern).MatchString(strings.Join(r.Calls, "")) || r.Text != "" || r.Finish != "tool_calls" {
				t.Errorf("%s gives %q", choice, r)
			}
		}
	}
}

func TestBadFieldsAreNamed(t *testing.T) {
	s := run(t, Config{}, tiny)
	for members, param := range map[string]string{
		`"temperature": 2.5`: "temperature", `"temperature": "1"`: "temperature", `"top_p": -1`: "top_p", `"max_tokens": 0`: "max_tokens",
		`"max_completion_tokens": 1.5`: "max_completion_tokens", `"n": 9`: "n", `"seed": 1e30`: "seed", `"stop": [1]`: "stop",
		`"logit_bias": {"99999": 1}`: "logit_bias", `"logit_bias": {"a": 1}`: "logit_bias", `"top_logprobs": 2`: "top_logprobs",
		`"modalities": ["audio"]`: "modalities", `"functions": []`: "functions", `"grammar": "root ::= [a]"`: "grammar", `"min_tokens": 5`: "min_tokens",
		`"json_schema": {}, "guided_json": {}`: "guided_json", `"chat_template_kwargs": {"messages": []}`: "chat_template_kwargs",
		`"messages": null`: "messages", `"messages": []`: "messages", `"messages": [5]`: "messages[0]",
		`"messages": [{"role": "king", "content": "a"}]`: "messages[0].role", `"messages": [{"role": "user"}]`: "messages[0].content",
		`"messages": [{"role": "tool", "content": "a"}]`:                                      "messages[0].tool_call_id",
		`"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]`: "messages[0].content[0].image_url.url",
		`"messages": [` + strings.Repeat("{}, ", dialect.MaxItems) + `{}]`:                    "messages",
		`"response_format": {"type": "xml"}`:                                                  "response_format.type",
		`"response_format": {"type": "json_schema", "json_schema": {"schema": {"not": {}}}}`:  "response_format",
		`"tools": [{"type": "custom"}]`:                                                       "tools[0].type", `"tools": [{"function": {"name": "a b"}}]`: "tools",
		`"tools": [{"function": {"name": "a", "strict": true, "parameters": {"not": {}}}}]`: "tools",
		`"tool_choice": "required"`: "tool_choice", tools + `, "tool_choice": {"type": "function", "function": {"name": "c"}}`: "tool_choice",
	} {
		s.refuses(chatPath, `{"stream": true, `+hello+", "+members+"}", http.StatusBadRequest, `"param":"`+param+`"`, `"message":"`+param+": ")
	}
	for members, param := range map[string]string{
		`"prompt": null`: "prompt", `"prompt": []`: "prompt", `"prompt": [[1], [-1]]`: "prompt", `"prompt": ["a", 1]`: "prompt",
		`"prompt": [null]`: "prompt", `"prompt": [[1, null]]`: "prompt", `"prompt": ["a", null]`: "prompt",
		`"suffix": "b"`: "suffix", `"best_of": 3`: "best_of", `"logprobs": 21`: "logprobs",
	} {
		s.refuses(textPath, `{"prompt": "a", `+members+"}", http.StatusBadRequest, `"param":"`+param+`"`)
	}
	for _, body := range []string{"{", "[]", "null", `{"a": ` + strings.Repeat("[", 20000)} {
		s.refuses(chatPath, body, http.StatusBadRequest, "invalid_json")
	}
	s.refuses(textPath, `{"prompt": [`+strings.Repeat("1, ", 1099)+`1]}`, http.StatusBadRequest, "context_length_exceeded", "1100", "1024")
	s.refuses(chatPath, "", http.StatusMethodNotAllowed, "POST")
	s.refuses("/v1/moderations", "{}", http.StatusNotFound)
	s.refuses("/v1/models/other", "", http.StatusNotFound, "owner/tiny")
	s.both(textPath, `"prompt": "a"`)
	s.awaitLoad(0, 0)
}
