//go:build cluster

package test

import (
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/goclust/goclust/internal/job/status"
)

func TestAMachineJoinsLeavesAndComesBack(t *testing.T) {
	t.Parallel()
	serve := func(addr string) *served {
		s := &served{launched: beginLogged(t, withSecret(t, "head", "serve", "-m", storiesModel(t), "--listen", "0", "--split", "tensor",
			"--parallel", "8", "--accept", addr, "--lost-after", "3s"))}
		s.url = s.awaitLog(`listening on (http\S+)`)
		return s
	}
	s := serve("127.0.0.1:0")
	addr := s.awaitLog(joinPattern)

	stranger := withSecret(t, "stranger", "join", addr)
	stranger.Env = append(stranger.Env, "GOCLUST_SECRET=another secret altogether")
	if l := begin(t, stranger); l.wait() != 1 || !strings.Contains(l.stderr.String(), "secret") {
		t.Errorf("with a wrong secret, got %s", l.stderr.String())
	}
	begin(t, withSecret(t, "stranger", "join", addr, "--device", "abacus")).fails(1, "unknown device")

	begin(t, goclust(t, "join", addr, "--secret-file", filepath.Join(t.TempDir(), "none"))).fails(1, "the server's secret; copy")

	var guest *served
	s.stories(func() { guest = joinAs(t, "guest", addr) })
	s.awaitWorkers(0, 1)
	s.awaitLog("host guest has joined, as rank 1")
	pids := []string{strconv.Itoa(s.cmd.Process.Pid), strconv.Itoa(guest.cmd.Process.Pid)}
	waitUntil(t, "both hosts in the status", func() bool { return len(statusOf(t, pids...).Hosts) == 2 })

	s.stories(func() { guest.signal(syscall.SIGSTOP) })
	if host := s.awaitState("guest", status.Lost); !strings.Contains(host.Why, "stopped answering") {
		t.Errorf("got %+v", host)
	}
	guest.signal(syscall.SIGCONT)
	if host := s.awaitState("guest", status.Working); host.Losses != 1 || host.Returns != 1 {
		t.Errorf("got %+v", host)
	}

	s.stop()
	guest.awaitLog("waiting for a server")
	s = serve(addr)
	s.awaitWorkers(0, 1)
	s.stories(func() { guest.signal(syscall.SIGTERM) })
	guest.result()
	s.awaitState("guest", "")
	if log := s.stderr.String(); strings.Contains(log, "without closing") || strings.Count(guest.stderr.String(), "waiting for a server") > 3 {
		t.Errorf("the log is %s", log)
	}
	s.stop()
}
