package test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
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

// thinkingTemplate opens the reasoning, which the tiny model never closes.
const thinkingTemplate = `{% for m in messages %}{{ m.reasoning_content }}{{ m.content }}{% endfor %}` +
	`{{ "<think>" if enable_thinking is not false else "." }}{# </think> #}`

func TestChatSetsReasoningApart(t *testing.T) {
	t.Parallel()
	chat := func(input string) *exec.Cmd {
		cmd := goclust(t, "chat", "-m", storiesModel(t), "--chat-template", writeFile(t, []byte(thinkingTemplate)), "--temp", "0", "-n", "8")
		cmd.Stdin = strings.NewReader(input)
		return cmd
	}
	job := begin(t, chat("Once\nMore\n"))
	got, log := job.result(), job.stderr.String()
	var first, second int
	if turns := chatSummary.FindAllStringSubmatch(log, -1); len(turns) == 2 {
		_, _ = fmt.Sscan(turns[0][1]+" "+turns[1][1], &first, &second)
	}
	// The second prompt holds the first turn's reasoning.
	if strings.TrimSpace(got) != "" || !strings.Contains(log, "\nwas a little boy named Tim\n[prompt") || second < first+8 {
		t.Errorf("got %q, and the log %q", got, log)
	}

	cmd := chat("Once\nMore\n")
	cmd.Env = append(cmd.Environ(), "GOCLUST_NO_REASONING=1")
	if got := begin(t, cmd).result(); len(strings.Fields(got)) < 4 {
		t.Errorf("without reasoning, got %q", got)
	}

	keyboard, tty, err := pty.Open()
	if err != nil {
		need.Skip(t, "needs a pseudo-terminal: %v", err)
	}
	defer keyboard.Close()
	defer tty.Close()
	cmd = chat("Once\n")
	cmd.Stdout = tty
	var screen sharedBuffer
	go func() { _, _ = io.Copy(&screen, keyboard) }()
	begin(t, cmd).result()
	dimmed := regexp.MustCompile(`^(\x1b\[2m[^\x1b]+\x1b\[22m)+\r\n$`)
	waitUntil(t, "dimmed reasoning", func() bool { return dimmed.MatchString(screen.String()) })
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

func TestNewsOfRanksGoesAboveTheLineBeingTyped(t *testing.T) {
	t.Parallel()
	keyboard, tty, err := pty.Open()
	if err != nil {
		need.Skip(t, "needs a pseudo-terminal: %v", err)
	}
	defer keyboard.Close()
	defer tty.Close()
	dir := t.TempDir()
	cmd := goclust(t, "launch", "-n", "2", "sh", "-c", `echo $$ >"$0/rank$GOCLUST_RANK"; exec "$@"`, dir,
		bin, "chat", "-m", storiesModel(t), "--chat-template", "chatml", "--split", "tensor", "-n", "4", "-t", "1", "--retry-after", "50ms")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	job := begin(t, cmd)
	var screen sharedBuffer
	go func() { _, _ = io.Copy(&screen, keyboard) }()
	defer func() { t.Logf("the screen holds %q", screen.String()) }()
	expect := func(keys, pattern string) {
		t.Helper()
		if _, err := keyboard.WriteString(keys); err != nil {
			t.Fatal(err)
		}
		waitUntil(t, pattern, func() bool { return regexp.MustCompile("(?s)" + pattern).MatchString(screen.String()) })
	}
	expect("", "> ")
	expect("Hel", "> Hel")
	pid, err := os.ReadFile(dir + "/rank1")
	if err != nil {
		t.Fatal(err)
	}
	signalProcess(t, strings.TrimSpace(string(pid)), syscall.SIGKILL)
	expect("", `rank 2 .*> Hel$`)
	if strings.Contains(screen.String(), "Helgoclust") {
		t.Error("a line was written into the one being typed")
	}
	expect("lo\r", `Hello\r+\n.*\[prompt.*> `)
	expect("\x04", "")
	if status := job.wait(); status != 0 {
		t.Errorf("got status %d", status)
	}
}
