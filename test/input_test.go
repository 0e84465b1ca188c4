package test

import (
	"os"
	"strings"
	"testing"
)

func TestInputThatIsNotTextIsRefused(t *testing.T) {
	t.Parallel()
	model, template := tinyModel(t), writeFile(t, []byte("{{ messages[-1].content }}"))
	for text, phrase := range map[string]string{
		"{{ 1 }}\ncaf\xe9\n": "line 2, column 4: the byte 0xE9 is not valid UTF-8",
		"{\x00{\x00":         "line 1, column 2: a NUL",
	} {
		path := writeFile(t, []byte(text))
		for _, args := range [][]string{{"generate", "-n", "1", "-f", path}, {"perplexity", "-f", path}, {"chat", "--chat-template", path}} {
			begin(t, goclust(t, append(args, "-m", model)...)).fails(1, path, phrase)
		}
		cmd := goclust(t, "chat", "-m", model, "-n", "1", "--chat-template", template)
		cmd.Stdin = strings.NewReader(text)
		if chat := begin(t, cmd); chat.wait() != 1 || !strings.Contains(chat.stderr.String(), "standard input: "+phrase) {
			t.Errorf("given %q, chat says %s", text, chat.stderr.String())
		}
	}
	begin(t, goclust(t, "generate", "-m", model, "-n", "1", "-p", "caf\xe9")).fails(1, "--prompt", "0xE9")
	begin(t, goclust(t, "chat", "-m", model, "--system", "caf\xe9")).fails(2, "--system", "0xE9")
}

func TestHugePromptFileIsRefusedBeforeTheLoad(t *testing.T) {
	t.Parallel()
	path := writeFile(t, nil)
	if err := os.Truncate(path, 100<<20); err != nil {
		t.Fatal(err)
	}
	begin(t, goclust(t, "generate", "-m", "absent.gguf", "-f", path)).fails(1, path, "16 MiB")
}

func TestLongPromptIsRefusedUncounted(t *testing.T) {
	t.Parallel()
	const phrase = "has over 32 tokens, but the context holds 16"
	model, text := tinyModel(t, "-context", "16"), strings.Repeat("word ", 1<<19)
	begin(t, goclust(t, "generate", "-m", model, "-f", writeFile(t, []byte(text)))).fails(1, phrase)
	cmd := goclust(t, "chat", "-m", model, "--chat-template", writeFile(t, []byte("{{ messages[-1].content }}")))
	cmd.Stdin = strings.NewReader(text)
	if chat := begin(t, cmd); chat.wait() != 1 || !strings.Contains(chat.stderr.String(), phrase) {
		t.Errorf("chat says %s", chat.stderr.String())
	}
}
