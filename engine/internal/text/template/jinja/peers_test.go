//go:build peers

package jinja

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

const withTools = `{"bos_token": "<s>", "eos_token": "</s>", "add_generation_prompt": true, "enable_thinking": false,
"tools": [{"type": "function", "function": {"name": "weather", "description": "Zoë's \"<b>\"",
	"parameters": {"type": "object", "properties": {"town": {"type": "string"}, "days": {"maximum": 7.5}}, "required": []}}}],
"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Rain?"},
	{"role": "assistant", "content": "", "tool_calls": [{"id": "abcdefghi", "type": "function", "function": {"name": "weather", "arguments": {"town": "Åre", "days": 2}}}]},
	{"role": "tool", "tool_call_id": "abcdefghi", "content": "{\"rain\": true}"},
	{"role": "assistant", "content": "Yes."}, {"role": "user", "content": "Thanks"}]}`

const amidCalls = `{"bos_token": "<s>", "eos_token": "</s>", "add_generation_prompt": true, "enable_thinking": true,
"tools": [{"type": "function", "function": {"name": "edit", "description": "Edits", "parameters": {"type": "object", "required": ["text"], "properties": {
	"text": {"type": "string", "description": "New"}, "any": {}, "mode": {"type": "string", "enum": ["a", "b"], "default": "a"}, "note": {"type": ["string", "null"]},
	"tags": {"type": "array", "items": {"type": "string"}}, "nested": {"type": "object", "properties": {"z": {"anyOf": [{"type": "number"}, {"type": "null"}]}}}}}}}],
"messages": [{"role": "user", "content": "Go"},
	{"role": "assistant", "content": "", "reasoning_content": "Hm.", "reasoning": "Hm.", "thinking": "Hm.", "tool_calls": [
		{"id": "abcdefghi", "type": "function", "function": {"name": "edit", "arguments": {"text": "a\n\"<é", "any": true, "note": null, "tags": ["it's"], "nested": {"z": 1.5}}}},
		{"id": "bcdefghij", "type": "function", "function": {"name": "edit", "arguments": {}}}]},
	{"role": "tool", "tool_call_id": "abcdefghi", "name": "edit", "content": "Done"}, {"role": "tool", "tool_call_id": "bcdefghij", "name": "edit", "content": "No"}]}`

func TestMatchesJinja2(t *testing.T) {
	python := need.Python(t, "jinja2")
	all := examples(t, readFile(t, "testdata/cases.jsonl"))
	paths, _ := filepath.Glob(filepath.Join(need.Shared(t, "data/templates"), "..", "templates*", "*.jinja"))
	for _, path := range paths {
		for _, variables := range []string{withTools, amidCalls} {
			all = append(all, example{Source: string(readFile(t, path)), Variables: []byte(variables)})
		}
	}
	// Every kind of tag, with every way of stripping the space around it.
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 1500 {
		var source strings.Builder
		for range 4 {
			source.WriteString(pick("", " ", "\n", "a", "\t") + pick("", " ", "\n", "a"))
			before, after := pick("", "-", "+"), pick("", "-", "+")
			source.WriteString(pick("{%"+before+" set x = 1 "+after+"%}", "{#"+before+" c "+after+"#}", "{{"+before+" 1 "+pick("", "-")+"}}", ""))
		}
		all = append(all, example{Source: source.String()})
	}
	var input bytes.Buffer
	for _, e := range all {
		if err := json.NewEncoder(&input).Encode(e); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), python, "-X", "utf8", "testdata/reference.py")
	cmd.Stdin, cmd.Stderr = &input, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range examples(t, out) {
		e.check(t)
	}
}
