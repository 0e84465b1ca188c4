package template

import (
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/text/reply"
)

// What comes before the user's first words is left out, since it lists the tools in other words.
func TestNamedTemplatesWriteTurnsAsPublishedOnesDo(t *testing.T) {
	for name, c := range map[string]struct{ file, chats string }{
		"gpt-oss":       {"gpt-oss", "suau utr uprrau"},
		"deepseek-v3.2": {"DeepSeek-V3.2", "suau utr uprrau"},
		"deepseek-v4":   {"DeepSeek-V4", "suau utr uprrau"},
		"mistral-v11":   {"Small-3.2", "suau ucr uprrau"},
		"mistral-v13":   {"Ministral", "suau utr uprrau"},
	} {
		own, theirs := over(t, namedTemplates[name], asControl), over(t, published(t, c.file), asControl)
		for letters := range strings.FieldsSeq(c.chats) {
			chat, words := sketch(letters)
			chat.Variables = []byte(`{"enable_thinking": true}`)
			first := words[strings.Index(letters, "u")]
			_, got, _ := strings.Cut(promptOf(t, own, chat).String(), first)
			_, want, _ := strings.Cut(promptOf(t, theirs, chat).String(), first)
			if got != want {
				t.Errorf("%s, %s:\n got %q\nwant %q", name, letters, got, want)
			}
		}
	}
}

func TestNamedTemplatesTakeCalls(t *testing.T) {
	const arguments = `{"text": "a"}`
	const invoke = "\n" + `<｜DSML｜invoke name="edit.file">` + "\n" + `<｜DSML｜parameter name="text" string="true">a</｜DSML｜parameter>` + "\n</｜DSML｜invoke>\n"
	for name, text := range map[string]string{
		"gpt-oss":           "<|channel|>commentary to=functions.edit.file <|constrain|>json<|message|>" + arguments,
		"deepseek-v3.2":     "<｜DSML｜function_calls>" + invoke + "</｜DSML｜function_calls>",
		"deepseek-v4":       "<｜DSML｜tool_calls>" + invoke + "</｜DSML｜tool_calls>",
		"mistral-v7-tekken": `[TOOL_CALLS][{"name": "edit.file", "arguments": ` + arguments + `, "id": "abcDEF123"}]`,
		"mistral-v11":       "[TOOL_CALLS]edit.file[ARGS]" + arguments,
		"mistral-v13":       "[TOOL_CALLS]edit.file[ARGS]" + arguments,
	} {
		a := new(reply.Answer)
		g := prepare(t, over(t, namedTemplates[name], asControl), a, testTools...)
		checkReading(t, a, g, text, reading{Calls: []Call{{Name: "edit.file", Arguments: arguments}}})
	}
}
