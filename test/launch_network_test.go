//go:build cluster

package test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/testbed"
)

const (
	overTCP = "[node1 node1 node2 node2] [tcp]"
	onlySSH = "tcp dport 22 accept"
)

// onHost starts a program on a host, not through ssh, with more variables.
func onHost(t *testing.T, h *testbed.Host, variables string, program ...string) *launched {
	cmd := h.Command(untilHung(t), program[0], program[1:]...)
	cmd.Env = append(cmd.Env, strings.Fields(variables)...)
	return begin(t, cmd)
}

func byHand(rank int, addr string) string {
	return fmt.Sprintf("GOCLUST_RANK=%d GOCLUST_SIZE=2 GOCLUST_SECRET=s GOCLUST_ADDR=%s ", rank, addr)
}

// In every bed a host's own name leads to 127.0.1.1, and no host knows the name
// of another or of the head.
func TestMisleadingAddresses(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	for i, h := range bed.Hosts {
		// All have docker0 at one address. Ahead of each one's working address
		// comes one that the other can route to, and that never answers.
		h.Run(fmt.Sprintf(`ip link add name docker0 type bridge; ip address add 203.0.113.1/24 dev docker0; ip link set dev docker0 up
			ip address flush dev eth0; ip address add 192.0.2.%d/24 dev eth0; ip address add %s/24 dev eth0`, i+1, h.Addr))
		h.Firewall("ip daddr " + h.Addr + " accept")
	}
	wantLines(t, begin(t, launchOn(t, bed, member(t))).succeeds(), overTCP)

	bed.Hosts[1].Learn("node1", bed.Hosts[0].Addr)
	one := onHost(t, bed.Hosts[1], byHand(1, "node1:7070"), member(t))
	zero := onHost(t, bed.Hosts[0], byHand(0, "node1:7070"), member(t))
	wantLines(t, zero.succeeds()+one.succeeds(), "[node1 node2] [tcp]")

	lost := onHost(t, bed.Hosts[1], byHand(1, "192.0.2.1:7070,203.0.113.1:7070"), member(t), "-patience", "1s")
	wantFailure(lost, "192.0.2.1:7070: ", "203.0.113.1:7070: ")
}

func TestOnlyIPv6BetweenHosts(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	for i, h := range bed.Hosts {
		h.Run(fmt.Sprintf("ip address add 2001:db8::%d/64 dev eth0 nodad", i+1))
		h.Firewall(onlySSH, "meta nfproto ipv6 accept")
	}
	wantLines(t, begin(t, launchOn(t, bed, member(t))).succeeds(), overTCP)
}

// whileOpen runs a job of member, and calls look once its ranks have met.
func whileOpen(t *testing.T, cmd *exec.Cmd, look func()) string {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	job := begin(t, cmd)
	job.awaitLines(1)
	look()
	stdin.Close()
	return job.succeeds()
}

// wantListeners checks every TCP listener on a host but sshd's.
func wantListeners(t *testing.T, h *testbed.Host, count int, pattern string) {
	t.Helper()
	need.Program(t, "ss")
	var found []string
	for line := range strings.Lines(h.Run("ss -Hltn sport != :22")) {
		found = append(found, strings.Fields(line)[3])
	}
	if all := strings.Join(found, " ") + " "; !regexp.MustCompile(fmt.Sprintf("^(%s ){%d}$", pattern, count)).MatchString(all) {
		t.Errorf("%s listens at %q, want %d like %s", h.Name, found, count, pattern)
	}
}

func TestListenersKeepToInterfaceAndPorts(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	for _, h := range bed.Hosts {
		h.Run("ip link add name docker0 type bridge; ip address add 203.0.113.1/24 dev docker0; ip link set dev docker0 up")
		h.Firewall(onlySSH, "tcp dport 7000-7004 accept")
	}
	look := func() {
		wantListeners(t, bed.Hosts[0], 3, bed.Hosts[0].Addr+":700[0-4]")
		wantListeners(t, bed.Hosts[1], 2, bed.Hosts[1].Addr+":700[0-4]")
	}
	wantLines(t, whileOpen(t, launchOn(t, bed, "--interface", "eth0", "--ports", "7000-7004", member(t), "-stay"), look), overTCP)

	cmd := bed.Hosts[0].Command(untilHung(t), member(t), "-stay", "-hosts", bed.HostFile(2))
	cmd.Env = append(cmd.Env, "GOCLUST_INTERFACE=198.51.100.0/24", "GOCLUST_PORTS=7000-7002", "GOCLUST_ENCRYPT=1")
	wantLines(t, whileOpen(t, cmd, look), overTCP)

	oneHost := bed.Command(untilHung(t), bin, "launch", "--host", "node1:2", member(t), "-stay")
	whileOpen(t, oneHost, func() { wantListeners(t, bed.Hosts[0], 3, `127\.0\.0\.1:\d+`) })

	begin(t, launchOn(t, bed, "--ports", "7000-7001", member(t))).fails(1, "host node1", "need 3 ports")
	begin(t, launchOn(t, bed, "--interface", "ib0", member(t))).fails(1, "host node", "no address on ib0", "eth0")
	bed.WaitIdle()
}

func TestFirewallLeavesOnlySSH(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 3)
	bed.Hosts[0].Firewall(onlySSH)
	bed.Hosts[1].Firewall(onlySSH)
	bed.Hosts[2].Firewall(onlySSH, "meta l4proto tcp ct direction original reject with tcp reset")
	for want, job := range map[string]*launched{
		"[node1 node1 node2 node2 node3 node3] [mux]":      begin(t, launchOn(t, bed, member(t))),
		"[head node1 node2 node3] ":                        begin(t, bed.Command(untilHung(t), member(t), "-hosts", bed.HostFile(1))),
		"cannot connect directly, so data is relayed over": begin(t, bed.Command(untilHung(t), bin, "doctor", "--hosts", bed.HostFile(1))),
	} {
		notices := 1
		if strings.HasPrefix(want, "cannot") {
			notices = 0 // it is in the report
		}
		status, said := job.wait(), job.complaints()
		if out := job.stdout.String(); status != 0 || !strings.Contains(out, want) || strings.Count(said, "\n") != notices || strings.Count(said, "slower") != notices {
			t.Errorf("got status %d, stdout %q and stderr %q; want %q and %d notice", status, out, said, want, notices)
		}
	}
	bed.WaitIdle()
}

func TestFirewallWithNoLauncherIsNamed(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	addr := bed.Hosts[0].Addr + ":7070"
	for _, h := range bed.Hosts {
		h.Firewall(onlySSH, "tcp dport 7070 accept")
	}
	const ports = "GOCLUST_PORTS=8000-8009 GOCLUST_LOST_AFTER=3s"
	one := onHost(t, bed.Hosts[1], byHand(1, addr)+ports, member(t))
	zero := onHost(t, bed.Hosts[0], byHand(0, addr)+ports, member(t))
	for _, rank := range []*launched{zero, one} {
		wantFailure(rank, "rank 0 (node1)", "rank 1 (node2)", "198.51.100.", ":8000", "firewalls")
	}
}

func TestConfigHostsOverSSH(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	hosts := bed.HostFile(2)
	wantLines(t, onHost(t, bed.Hosts[1], "", member(t), "-hosts", hosts).succeeds(), "[node2 node2 node1 node1] [tcp]")

	cmd := bed.Command(untilHung(t), member(t), "-hosts", hosts, "-stay")
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	job := begin(t, cmd)
	job.awaitLines(1)
	wantLines(t, job.stdout.String(), "[head node1 node1 node2 node2] [tcp]")
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	job.wait()
	bed.WaitIdle()

	down := writeProgram(t, t.TempDir(), "hosts", "node1\nssh://node2:2222\n")
	wantFailure(begin(t, bed.Command(untilHung(t), member(t), "-hosts", down)), "Join: host node2", "Connection refused")
	bed.WaitIdle()
}

func TestDoctorFindsASlowLinkAndALowLimit(t *testing.T) {
	t.Parallel()
	need.Program(t, "tc")
	bed := testbed.New(t, 3)
	bed.Hosts[2].Run("tc qdisc add dev eth0 root tbf rate 100mbit burst 16k latency 20ms")
	writeProgram(t, bed.Hosts[1].Home, ".bashrc", "ulimit -n 60\n")
	job := begin(t, bed.Command(untilHung(t), bin, "doctor", "--json", "--hosts", bed.HostFile(1)))
	job.fails(1, "1 problem")
	var report struct {
		Hosts []any
		Pairs []struct {
			To, Link       string
			LatencyMicros  float64 `json:"latency_us"`
			BytesPerSecond float64 `json:"bytes_per_second"`
		}
		Findings []struct {
			Fatal bool
			Where []string
			What  string
		}
	}
	if err := json.Unmarshal([]byte(job.stdout.String()), &report); err != nil || len(report.Hosts) != 3 || len(report.Pairs) != 3 {
		t.Fatalf("got %s, %v", job.stdout.String(), err)
	}
	for _, p := range report.Pairs {
		// Load can only lower a rate, so the shaper's is a sure bound.
		if p.Link != "tcp" || p.LatencyMicros <= 0 || p.BytesPerSecond <= 0 || p.To == "node3" && p.BytesPerSecond > 13.5e6 {
			t.Errorf("got %+v", p)
		}
	}
	findings := fmt.Sprint(report.Findings)
	for _, want := range []string{`true \[node2\] allows \d+ open files`, `node1 to node3[^\]]*\] moves under 50 MB/s`} {
		if !regexp.MustCompile(want).MatchString(findings) {
			t.Errorf("%s is not among %s", want, findings)
		}
	}
	bed.WaitIdle()
}
