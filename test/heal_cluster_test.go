//go:build cluster

package test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/test/internal/testbed"
)

// With -v it gives the figures of docs/engine-speed.md, so it runs alone and with the default settings.
func TestHostsReturnAndLeaveUnderOpenStreams(t *testing.T) {
	bed := testbed.New(t, 3)
	s, board := keepServing(t, bed, bed.Hosts, "--split", "tensor"), bed.Hosts[1]
	s.awaitWork(bed.Hosts...)
	streams := s.listen()
	t.Logf("undisturbed, streams pause for %v", streams.longestPause(t))

	board.PowerOff()
	s.await("the host to be silent", func(c census) bool { return c.state(board) == "silent" })
	s.awaitWork(bed.Hosts[0], bed.Hosts[2])
	t.Logf("after a silent loss, streams pause for %v", streams.longestPause(t))
	board.PowerOn()
	booted := time.Now()
	before := s.awaitWork(bed.Hosts...)
	t.Logf("a host works %v after its sshd answers, and streams pause for %v", time.Since(booted).Round(time.Millisecond), streams.longestPause(t))

	signalRanks(board, syscall.SIGKILL)
	s.awaitLoss(board, before)
	s.awaitWork(bed.Hosts...)
	t.Logf("after a crash and a restart, streams pause for %v", streams.longestPause(t))

	said := len(s.stderr.String())
	s.list(bed.Hosts[:2])
	s.awaitWork(bed.Hosts[:2]...)
	waitUntil(t, "the host to be left alone", func() bool { return len(bed.Hosts[2].Processes()) == 0 })
	t.Logf("for a hand-over, streams pause for %v", streams.longestPause(t))
	if log := s.stderr.String()[said:]; strings.Contains(log, "lost") || strings.Contains(log, "without closing") {
		t.Errorf("the hand-over reads as a loss: %s", log)
	}
	streams.stop()
	s.finish()
}

func TestAServerStartsWithoutAHostAndOutlivesItsFirst(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 3)
	first, late := bed.Hosts[0], bed.Hosts[2]
	late.PowerOff()
	s := keepServing(t, bed, bed.Hosts, "--split", "pipeline", "--lost-after", "3s", "--retry-after", "200ms")
	if state := s.awaitWork(bed.Hosts[:2]...).state(late); state != "lost" && state != "returning" {
		t.Errorf("the host that is off is %q", state)
	}
	waitUntil(t, "the host to be named", func() bool { return strings.Contains(s.stderr.String(), late.Name) })
	late.PowerOn()
	s.awaitWork(bed.Hosts...)

	s.writeHostFile("node1\nnode2 colour=blue\n")
	s.signal(syscall.SIGHUP)
	waitUntil(t, "the broken file to be reported", func() bool { return strings.Contains(s.stderr.String(), "colour") })
	s.awaitWork(bed.Hosts...)

	first.Reboot()
	s.awaitWork(bed.Hosts...)
	s.stories(func() {})
	s.finish()
}
