// Package testbed builds a small cluster inside one Linux machine, for tests that
// run as root. Each host is a set of namespaces with a real sshd. A bridge joins
// them in one more namespace, the head, where commands under test run.
//
// Hosts see the machine's files, so paths mean the same everywhere, but each has
// its own network, name, processes, home folder, /run and /dev/shm. Nothing
// touches the machine's network or anyone's ~/.ssh, and all of it ends with the
// test process, even if that is killed.
package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/internal/testkit/need"
)

// HeadAddr is the address at which hosts reach the head.
const HeadAddr = subnet + "254"

// Bed is a running cluster.
type Bed struct {
	Hosts []*Host
	// KnownHosts is the head's file of trusted keys, and Key its identity. A test
	// may spoil either.
	KnownHosts, Key string

	t         testing.TB
	dir       string
	head      *sandbox
	sshConfig string
	cutOff    bool // a host has lost the head, which its agent takes a while to be sure of
}

// Host is one machine of a Bed.
type Host struct {
	Name string // node1 and up. Only the head's ssh knows these names.
	Addr string // on the host's interface eth0
	Home string // where ssh logs in, and bash reads .bashrc

	number int
	bed    *Bed
	box    *sandbox
}

// New starts n hosts, and stops them when the test ends.
func New(t testing.TB, n int) *Bed {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		need.Skip(t, "needs root on Linux, to make namespaces")
	}
	for _, program := range []string{"sshd", "ssh", "ssh-keygen", "ip", "unshare", "nsenter", "bash"} {
		need.Program(t, program)
	}
	if out, err := exec.CommandContext(t.Context(), "unshare", "--net", "--mount", "--pid", "--fork", "true").CombinedOutput(); err != nil {
		need.Skip(t, "needs leave to make namespaces: %s", out)
	}

	b := &Bed{t: t, dir: t.TempDir()}
	b.KnownHosts, b.Key = filepath.Join(b.dir, "known_hosts"), filepath.Join(b.dir, "id")
	b.newKey(b.Key)
	b.head = startSandbox(t, b.dir, headScript)
	t.Cleanup(b.head.stop)
	b.head.await(t, "ready")
	for i := 1; i <= n; i++ {
		b.Hosts = append(b.Hosts, b.startHost(i))
	}
	b.configureSSH()
	return b
}

// Command returns a command that runs on the head, where ssh reaches the hosts.
// The process is the program itself, so it can be signalled.
func (b *Bed) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := b.head.command(ctx, program, args...)
	cmd.Env = b.environ()
	return cmd
}

func (b *Bed) environ() []string {
	return append(os.Environ(), "PATH="+filepath.Join(b.dir, "bin")+":"+os.Getenv("PATH"))
}

// Configure adds to the configuration of the head's ssh.
func (b *Bed) Configure(text string) {
	b.t.Helper()
	b.sshConfig = text + b.sshConfig
	b.write("bin/ssh_config", b.sshConfig)
}

// HostFile writes a file that lists every host with this many slots, and returns its path.
func (b *Bed) HostFile(slots int) string {
	var lines strings.Builder
	for _, h := range b.Hosts {
		fmt.Fprintf(&lines, "%s slots=%d\n", h.Name, slots)
	}
	return b.write("hosts-"+strconv.Itoa(slots), lines.String())
}

// WaitIdle fails the test unless all that it started, on every host and on the
// head, ends within a few seconds of when it should.
func (b *Bed) WaitIdle() {
	b.t.Helper()
	patience := 10 * time.Second
	if b.cutOff {
		patience += outage.Recovery(jobenv.DefaultLostAfter) - jobenv.DefaultLostAfter
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		left := b.head.processes()
		for _, h := range b.Hosts {
			left = append(left, h.Processes()...)
		}
		if len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("processes were left behind: %+v", left)
		}
	}
}

// Run runs a shell script on the host as root, not through ssh, and returns its
// output. It fails the test if the script fails.
func (h *Host) Run(script string) string {
	h.bed.t.Helper()
	return output(h.bed.t, h.box.inside(h.bed.t.Context(), "sh", "-ec", script))
}

// Command returns a command that runs on the host, with its home folder, and with
// the head's ssh. The program is a child of the process, and starts in /.
func (h *Host) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := h.box.inside(ctx, program, args...)
	cmd.Env = append(h.bed.environ(), "HOME="+h.Home)
	return cmd
}

// Firewall drops, in silence, every packet that comes to the host from outside
// and matches none of the nftables rules, such as "tcp dport 22 accept". Answers
// to the host's own connections pass. It replaces any earlier Firewall.
func (h *Host) Firewall(rules ...string) {
	h.bed.t.Helper()
	need.Program(h.bed.t, "nft")
	file := h.bed.write(h.Name+"/firewall", `flush ruleset
table inet firewall {
	chain input {
		type filter hook input priority 0; policy drop;
		iif lo accept
		meta l4proto ipv6-icmp accept
		`+strings.Join(rules, "\n")+`
		ct direction reply accept
	}
}
`)
	output(h.bed.t, h.box.command(h.bed.t.Context(), "nft", "-f", file))
}

// Learn makes a name lead to an address, on this host.
func (h *Host) Learn(name, addr string) {
	h.bed.t.Helper()
	output(h.bed.t, h.box.inside(h.bed.t.Context(), "sh", "-ec", `echo "$2 $1" >>/etc/hosts`, "sh", name, addr))
}

// Processes lists what runs on the host, apart from its sshd.
func (h *Host) Processes() []Process {
	return h.box.processes()
}

// Unplug cuts the host off in silence, as a pulled cable does.
func (h *Host) Unplug() {
	h.bed.t.Helper()
	h.bed.cutOff = true
	h.bed.onHead("ip", "link", "set", "dev", h.Name, "nomaster")
}

func (b *Bed) onHead(program string, args ...string) {
	b.t.Helper()
	output(b.t, b.head.command(b.t.Context(), program, args...))
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", cmd, err, out)
	}
	return string(out)
}

// write makes a file in the bed's folder, and returns its path.
func (b *Bed) write(name, text string) string {
	b.t.Helper()
	path := filepath.Join(b.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		b.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		b.t.Fatal(err)
	}
	return path
}
