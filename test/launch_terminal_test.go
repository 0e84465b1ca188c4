package test

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/goclust/goclust/internal/testkit/need"
)

func TestLaunchOnATerminal(t *testing.T) {
	t.Parallel()
	keyboard, tty, err := pty.Open()
	if err != nil {
		need.Skip(t, "needs a pseudo-terminal: %v", err)
	}
	defer keyboard.Close()
	resize := func(rows, columns uint16) {
		if err := pty.Setsize(keyboard, &pty.Winsize{Rows: rows, Cols: columns}); err != nil {
			t.Fatal(err)
		}
	}
	resize(30, 100)
	cmd := launchCmd(t, "-n", "2", "sh", "-c", `
		if [ $GOCLUST_RANK = 1 ]; then [ ! -t 0 ] && [ ! -t 1 ]; exit; fi
		[ -t 0 ] && [ -t 1 ] && [ -t 2 ] || exit 5
		stty size; printf "name? " >&2; read name; echo "hello $name"
		echo "<$(cat)>"
		until [ "$(stty size)" = "40 120" ]; do sleep 0.02; done
		echo resized; exec cat`)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	job := begin(t, cmd)
	tty.Close()
	var screen sharedBuffer
	go func() { _, _ = io.Copy(&screen, keyboard) }()
	defer func() { t.Logf("the screen holds %q", screen.String()) }()
	see := func(text string) {
		t.Helper()
		waitUntil(t, text, func() bool { return strings.Contains(screen.String(), text) })
	}
	press := func(keys string) {
		if _, err := keyboard.WriteString(keys); err != nil {
			t.Fatal(err)
		}
	}

	see("30 100\r\nname? ")
	press("Ada\n")
	see("name? Ada\r\nhello Ada\r\n") // echoed once
	press("ab\x04cd\n\x04")
	see("<abcd>")
	resize(40, 120)
	see("resized")
	press("\x03")
	see("goclust: interrupted by SIGINT\r\n")
	if status := job.wait(); status != 130 {
		t.Errorf("Ctrl-C gave status %d", status)
	}
}
