//go:build cluster

package test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/job/status"
	"github.com/goclust/goclust/test/internal/testbed"
)

func TestAServerWaitsForAListedHostAndTellsOfIt(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 3)
	needed, never := bed.Hosts[1], bed.Hosts[2]
	needed.PowerOff()
	never.PowerOff()
	s := &served{launched: beginLogged(t, bed.Command(untilHung(t), bin, "serve", "--hosts", bed.HostFile(1), "--listen", ":8080", "--api-key", apiKey,
		"-m", tinyModel(t, "-context", "8192"), "--ctx", "8192", "--memory", "50MiB", "--split", "tensor", "-t", "1", "--retry-after", "100ms"))}
	s.url, s.client.Transport = "http://"+bed.Hosts[0].Addr+":8080", &http.Transport{DialContext: bed.Dial}
	defer s.client.CloseIdleConnections()
	s.awaitLog(`MiB free.*\n.*waiting for node2, node3; until then`)
	if host := s.awaitState(needed.Name, status.Lost); host.Why == "" {
		t.Errorf("got %+v", host)
	}
	if code, text := s.fetch("/health", ""); code != http.StatusServiceUnavailable || strings.Contains(text, "node") {
		t.Errorf("got %d: %s", code, text)
	}

	needed.PowerOn()
	s.awaitWorkers(0, 1)
	shows := func(pattern string, ask func() string) {
		t.Helper()
		var text string
		defer func() { t.Log(text) }()
		waitUntil(t, pattern, func() bool {
			text = ask()
			return regexp.MustCompile(pattern).MatchString(text)
		})
	}
	atLauncher := func() string { return begin(t, bed.Command(untilHung(t), bin, "status")).succeeds() }
	const settled = `(?s)node1 +working.*node2 +working.*node3 +lost.*events:.*has joined`
	shows(settled, atLauncher)
	shows(settled, func() string { return needed.Run("'" + bin + "' status") })
	needed.Freeze()
	shows(`node2 +silent`, atLauncher)
	needed.Thaw()
	s.awaitState(needed.Name, status.Working)
	s.stop()
	bed.WaitIdle()
}
