package test

import (
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/status"
)

const (
	joinSecret  = "a secret that only these tests know"
	joinPattern = `run there: goclust join (\S+)\n`
)

// withSecret returns a command that has the secret, and calls this machine by a name.
func withSecret(t *testing.T, name string, args ...string) *exec.Cmd {
	cmd := goclust(t, args...)
	cmd.Env = append(cmd.Environ(), "GOCLUST_SECRET="+joinSecret, "GOCLUST_HOST="+name, "GOCLUST_THREADS=1")
	return cmd
}

// beginLogged is begin for a process that does not end by itself.
func beginLogged(t *testing.T, cmd *exec.Cmd) *launched {
	t.Helper()
	l := begin(t, cmd)
	t.Cleanup(func() {
		l.wait()
		if t.Failed() {
			t.Logf("%s said %s", cmd.Args[1], l.stderr.String())
		}
	})
	return l
}

func joinAs(t *testing.T, name, addr string, flags ...string) *served {
	t.Helper()
	return &served{launched: beginLogged(t, withSecret(t, name, append([]string{"join", addr, "--retry-after", "50ms"}, flags...)...))}
}

func (s *served) awaitState(host string, want status.State) (found status.Host) {
	s.t.Helper()
	waitUntil(s.t, host+" to be "+string(want), func() bool {
		found = status.Host{}
		for _, h := range s.view().Hosts {
			if h.Name == host {
				found = h
			}
		}
		return found.State == want
	})
	return found
}

// tooLong is a model for which a rank of 50 MiB needs another.
func tooLong(t *testing.T) []string {
	return []string{"-m", tinyModel(t, "-context", "8192"), "--ctx", "8192", "--memory", "50MiB", "--split", "tensor", "--accept", "127.0.0.1:0"}
}

func TestAServerWaitsForAMachineToJoin(t *testing.T) {
	t.Parallel()
	manager, err := new(net.ListenConfig).ListenPacket(t.Context(), "unixgram", filepath.Join(t.TempDir(), "n"))
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	cmd := withSecret(t, "head", append([]string{"serve", "--listen", "0"}, tooLong(t)...)...)
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+manager.LocalAddr().String())
	s := &served{launched: beginLogged(t, cmd)}
	told := func(want string) (before []string) {
		t.Helper()
		_ = manager.SetDeadline(time.Now().Add(hangLimit / 2))
		for buf := make([]byte, 1024); ; {
			n, _, err := manager.ReadFrom(buf)
			if err != nil {
				t.Fatalf("no %s after %q: %v", want, before, err)
			}
			if strings.HasPrefix(string(buf[:n]), want) {
				return before
			}
			before = append(before, string(buf[:n]))
		}
	}
	addr := s.awaitLog(joinPattern)
	s.url = s.awaitLog(`MiB free.*\n.*waiting for a machine that runs goclust join .* (http\S+) answers 503`)
	if before := told("STATUS=waiting"); before != nil {
		t.Errorf("the manager was told %q", before)
	}
	answers := func(want int, phrase string) {
		t.Helper()
		waitUntil(t, phrase, func() bool {
			code, text := s.fetch("/v1/completions", `{"prompt": "a", "max_tokens": 1}`)
			health, _ := s.fetch("/health", "")
			return code == want && health == want && strings.Contains(text, phrase)
		})
	}
	answers(http.StatusServiceUnavailable, "model_does_not_fit")
	s.awaitState("head", status.Idle)

	guest := joinAs(t, "guest", addr, "--memory", "50MiB")
	told("READY=1")
	answers(http.StatusOK, "choices")
	guest.signal(syscall.SIGKILL)
	guest.wait()
	answers(http.StatusServiceUnavailable, "rank 1 (guest)")
	told("STATUS=waiting")

	guest = joinAs(t, "guest", addr, "--memory", "50MiB")
	answers(http.StatusOK, "choices")
	s.stop()
	told("STOPPING=1")
	guest.stop()
}

func TestAChatWaitsForAMachineToJoin(t *testing.T) {
	t.Parallel()
	cmd := withSecret(t, "head", append([]string{"chat", "--chat-template", "chatml", "--temp", "0", "-n", "8"}, tooLong(t)...)...)
	keyboard, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	chat := beginLogged(t, cmd)
	addr := chat.awaitLog(joinPattern)
	for turn := range 2 {
		if _, err := io.WriteString(keyboard, "/clear\nHello\n"); err != nil {
			t.Fatal(err)
		}
		waitUntil(t, "a wait", func() bool { return strings.Count(chat.stderr.String(), "waiting for a machine") > turn })
		guest := joinAs(t, "guest", addr, "--memory", "50MiB")
		waitUntil(t, "an answer", func() bool { return len(chatSummary.FindAllString(chat.stderr.String(), -1)) > turn })
		guest.signal(syscall.SIGKILL)
		guest.wait()
	}
	keyboard.Close()
	if got := chat.result(); got[:len(got)/2] != got[len(got)/2:] {
		t.Errorf("the answers are %q", got)
	}
}
