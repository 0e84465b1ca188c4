package template

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// namedTemplates stand in where a file has only llama.cpp's name for its chat
// format, as those converted from Mistral's own layout do, or has none.
var namedTemplates = map[string]string{
	"chatml": byRole("<|im_start|>", "\n", "m.content", "<|im_end|>\n"),
	"phi3":   byRole("<|", "|>\n", "m.content", "<|end|>\n"),
	"phi4":   byRole("<|im_start|>", "<|im_sep|>", "m.content", "<|im_end|>"),
	"llama3": byRole("<|start_header_id|>", "<|end_header_id|>\n\n", "m.content | trim", "<|eot_id|>"),

	"gemma": turns{
		open: "<start_of_turn>user\n", trim: true, prompt: "<start_of_turn>model\n",
		system: around{"", "\n\n"}, user: around{"", "<end_of_turn>\n"}, assistant: around{"<start_of_turn>model\n", "<end_of_turn>\n"},
	}.template(),

	"llama2":           turns{open: "[INST] ", system: around{"", "\n"}, user: llama2User, assistant: around{"", "</s>"}}.template(),
	"llama2-sys":       turns{open: "[INST] ", system: llama2System, user: llama2User, assistant: around{"", "</s>"}}.template(),
	"llama2-sys-bos":   turns{open: "[INST] ", system: llama2System, user: llama2User, assistant: around{"", "</s><s>"}}.template(),
	"llama2-sys-strip": turns{open: "[INST] ", system: llama2System, user: llama2User, assistant: around{"", "</s>"}, trim: true}.template(),

	// SentencePiece supplies the space before the first version's [INST].
	"mistral-v1":        turns{open: "[INST] ", system: mistralSystem, user: llama2User, assistant: around{" ", "</s>"}}.template(),
	"mistral-v3":        turns{open: "[INST] ", system: mistralSystem, user: around{"", "[/INST]"}, assistant: around{" ", "</s>"}, trimAnswers: true}.template(),
	"mistral-v3-tekken": turns{open: "[INST]", system: mistralSystem, user: around{"", "[/INST]"}, assistant: around{"", "</s>"}}.template(),
	"mistral-v7":        turns{system: around{"[SYSTEM_PROMPT] ", "[/SYSTEM_PROMPT]"}, user: around{"[INST] ", "[/INST]"}, assistant: around{" ", "</s>"}}.template(),
	"mistral-v7-tekken": versioned(7, mistral),
	"mistral-v11":       versioned(11, mistral),
	"mistral-v13":       `{% set think = ["[THINK]", "[/THINK]"] %}` + versioned(13, mistral),

	"deepseek-v3.2": versioned(3, deepSeek),
	"deepseek-v4":   versioned(4, deepSeek),
	"gpt-oss":       harmony,
}

var (
	//go:embed named/mistral.jinja
	mistral string
	//go:embed named/deepseek.jinja
	deepSeek string
	//go:embed named/harmony.jinja
	harmony string
)

func versioned(version int, source string) string {
	return fmt.Sprintf("{%% set version = %d %%}%s", version, source)
}

var (
	llama2System  = around{"<<SYS>>\n", "\n<</SYS>>\n\n"}
	llama2User    = around{"", " [/INST]"}
	mistralSystem = around{"", "\n\n"}
)

// resolveTemplate returns source if it is Jinja, and else the template of that name.
func resolveTemplate(source string) (string, error) {
	if strings.Contains(source, "{{") || strings.Contains(source, "{%") {
		return source, nil
	}
	if named, ok := namedTemplates[strings.TrimSpace(source)]; ok {
		return named, nil
	}
	return "", fmt.Errorf("the chat template is %.60q, which is neither Jinja nor one of the names %s",
		source, strings.Join(slices.Sorted(maps.Keys(namedTemplates)), ", "))
}

// byRole writes the template of a format whose messages each begin with their role.
func byRole(beforeRole, afterRole, content, end string) string {
	return fmt.Sprintf(`{%% for m in messages %%}{{ %q ~ m.role ~ %q ~ (%s) ~ %q }}{%% endfor %%}{%% if add_generation_prompt %%}{{ %q }}{%% endif %%}`,
		beforeRole, afterRole, content, end, beforeRole+"assistant"+afterRole)
}

// turns is a format with its own text around each role's messages.
type turns struct {
	open                    string // begins what the system and the user say together
	system, user, assistant around
	prompt                  string // asks for an answer
	trim, trimAnswers       bool
}

type around struct{ before, after string }

func (t turns) template() string {
	write := func(a around, trim bool) string {
		if trim {
			return fmt.Sprintf(`{{ %q ~ (m.content | trim) ~ %q }}`, a.before, a.after)
		}
		return fmt.Sprintf(`{{ %q ~ m.content ~ %q }}`, a.before, a.after)
	}
	return fmt.Sprintf(`{%% for m in messages %%}
	{%%- if m.role != "assistant" and (loop.first or messages[loop.index0 - 1].role != "system") %%}{{ %q }}{%% endif %%}
	{%%- if m.role == "system" %%}%s
	{%%- elif m.role == "user" %%}%s
	{%%- elif m.role == "assistant" %%}%s
	{%%- else %%}{{ raise_exception("only the roles system, user and assistant are supported") }}
	{%%- endif %%}
{%%- endfor %%}
{%%- if add_generation_prompt %%}{{ %q }}{%% endif %%}`,
		t.open, write(t.system, t.trim), write(t.user, t.trim), write(t.assistant, t.trim || t.trimAnswers), t.prompt)
}
