package test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/goclust/goclust/internal/testkit/need"
)

var chatSummary = regexp.MustCompile(`\[prompt: (\d+) tokens, (\d+) reused;[^\]]*\]`)

func TestChatReadsLinesAndReusesTheCache(t *testing.T) {
	t.Parallel()
	template := writeFile(t, []byte("\ufeff{% for m in messages %}\r\n{{ m.content }}{% endfor %}\r\n"))
	cmd := goclust(t, "chat", "-m", storiesModel(t), "--chat-template", template, "--ranks", "2", "--split", "tensor", "--temp", "0", "-n", "40", "--ctx", "128")
	cmd.Stdin = strings.NewReader("\ufeffOnce upon a time\r\n\r\n Then\n/clear\nOnce upon a time\n So\n And\n But")
	job := begin(t, cmd)
	want := begin(t, goclust(t, "generate", "-m", storiesModel(t), "--temp", "0", "-n", "40", "-p", "Once upon a time")).result()
	if got := job.result(); !strings.HasPrefix(got, want+"\n") || strings.Count(got, want) != 2 {
		t.Errorf("got %q, want %q twice", got, want)
	}
	log := job.stderr.String()
	var prompt, reused int
	if turns := chatSummary.FindAllStringSubmatch(log, -1); len(turns) == 6 {
		_, _ = fmt.Sscan(turns[1][1]+" "+turns[1][2], &prompt, &reused)
	}
	if reused < 40 || reused >= prompt || !strings.Contains(log, "forgets the first") {
		t.Errorf("the log is %s", log)
	}
}

func TestChatOnATerminal(t *testing.T) {
	t.Parallel()
	model := tinyModel(t, "-context", "32768")
	// The template shows a message that begins with ! by refusing it.
	template := writeFile(t, []byte(`{% set last = messages[-1].content %}{{ raise_exception(last | tojson) if last[0] == '!' else last }}`))
	for _, ranks := range []string{"1", "2"} {
		keyboard, tty, err := pty.Open()
		if err != nil {
			need.Skip(t, "needs a pseudo-terminal: %v", err)
		}
		defer keyboard.Close()
		defer tty.Close()
		modes, _ := term.GetState(int(keyboard.Fd()))
		cmd := goclust(t, "chat", "-m", model, "--chat-template", template, "--ranks", ranks, "--split", "tensor", "--temp", "0", "-t", "1")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		job := begin(t, cmd)
		var screen sharedBuffer
		go func() { _, _ = io.Copy(&screen, keyboard) }()
		defer func() { t.Logf("the screen holds %.2000q", screen.String()) }()
		seen := 0
		expect := func(keys, pattern string) {
			t.Helper()
			if _, err := keyboard.WriteString(keys); err != nil {
				t.Fatal(err)
			}
			wanted := regexp.MustCompile("(?s)" + pattern)
			waitUntil(t, pattern, func() bool { return wanted.MatchString(screen.String()[seen:]) })
			seen += wanted.FindStringIndex(screen.String()[seen:])[1]
		}
		expect("", "> ")
		expect("!ac\x1b[Db\r", `"!abc".*?> `)
		expect("lost\x03\x1b[A\x7fé\r", `"!abé".*?> `)
		expect("!\x1b[200~one\r\n\ttwo\x1b[201~\r", `"!one\\n\\ttwo".*?> `)
		for range 2 {
			expect("the\r", `the\r+\n.{10}`)
			expect("\x03", `stopped\].*?> `)
		}
		expect("\x04", "")
		status := job.wait()
		if after, _ := term.GetState(int(keyboard.Fd())); status != 0 || *after != *modes {
			t.Errorf("got status %d, and the modes went from %v to %v", status, modes, after)
		}
	}
}
