//go:build cluster

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/testbed"
)

// launchOn launches on every host of the bed, with two slots each.
func launchOn(t *testing.T, bed *testbed.Bed, args ...string) *exec.Cmd {
	return bed.Command(untilHung(t), bin, append([]string{"launch", "--hosts", bed.HostFile(2)}, args...)...)
}

func TestSSHRunsRanks(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 3)
	writeProgram(t, bed.Hosts[1].Home, ".bashrc", "printf 'Welcome'; echo 'no tty' >&2; PATH=/nowhere\n")

	cmd := launchOn(t, bed, "-n", "4", "sh", "-c", `echo $GOCLUST_RANK $GOCLUST_LOCAL_RANK/$GOCLUST_LOCAL_SIZE $GOCLUST_HOST $(uname -n) $HF_TOKEN "$PWD"`)
	cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Env, "HF_TOKEN=t")
	end := " " + cmd.Dir
	wantLines(t, begin(t, cmd).succeeds(), "0 0/2 node1 node1 t"+end, "1 1/2 node1 node1"+end, "2 0/1 node2 node2"+end, "3 0/1 node3 node3"+end)

	got := begin(t, launchOn(t, bed, append([]string{"-n", "1", "printf", "<%s>"}, awkwardArgs...)...)).succeeds()
	if want := "<" + strings.Join(awkwardArgs, "><") + ">"; got != want {
		t.Errorf("the arguments arrived as %q, want %q", got, want)
	}

	cmd = launchOn(t, bed, "cat")
	input := everyByte(4 << 20)
	cmd.Stdin = strings.NewReader(input)
	if got := begin(t, cmd).succeeds(); got != input {
		t.Errorf("%d bytes of input came back as %d different ones", len(input), len(got))
	}
	bed.WaitIdle()
}

func TestSSHOffersEveryAddressButLoopback(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	bed.Hosts[0].Run(`ip link add name docker0 type bridge; ip address add 203.0.113.1/24 dev docker0; ip link set dev docker0 up
		ip address add 2001:db8::1/64 dev eth0 nodad`)
	// Rank 1 dials while rank 0 has not even accepted, which only a socket that
	// already listens allows.
	flag := filepath.Join(t.TempDir(), "dialled")
	out := begin(t, launchOn(t, bed, "-n", "2", "bash", "-ec", `
		if [ $GOCLUST_RANK = 0 ]; then until [ -e "$2" ]; do sleep 0.05; done; exit; fi
		echo "$GOCLUST_ADDR"; exec 5<>"/dev/tcp/$1/${GOCLUST_ADDR##*:}"; touch "$2"`, "bash", bed.Hosts[0].Addr, flag)).succeeds()
	port := strings.TrimSpace(out[strings.LastIndexByte(out, ':'):])
	wantLines(t, strings.ReplaceAll(out, ",", "\n"), bed.Hosts[0].Addr+port, "203.0.113.1"+port, "[2001:db8::1]"+port)
}

func TestSSHCopiesTheUsersProgram(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	dir := t.TempDir()
	bed.Hosts[1].Run(fmt.Sprintf("mount -t tmpfs tmpfs '%s'", dir))
	for _, version := range []string{"one", "two"} {
		writeProgram(t, dir, "work", "#!/bin/sh\ncase $0 in ./*) echo shared "+version+";; *) echo copied "+version+";; esac\n")
		cmd := launchOn(t, bed, "-n", "2", "--tag", "./work")
		cmd.Dir = dir
		wantLines(t, begin(t, cmd).succeeds(), "[0] shared "+version, "[1] copied "+version)
	}
}

func TestSSHSurvivesAHomeThatForbidsPrograms(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 1)
	host, tmp := bed.Hosts[0], t.TempDir()
	host.Run(fmt.Sprintf(`mount -t tmpfs -o noexec tmpfs '%s'; echo "export TMPDIR='%s'" >'%[1]s/.bashrc'`, host.Home, tmp))
	wantLines(t, begin(t, launchOn(t, bed, "echo", "ran")).succeeds(), "ran", "ran")

	host.Run(fmt.Sprintf("mount -t tmpfs -o ro tmpfs '%s'", tmp))
	begin(t, launchOn(t, bed, "true")).fails(1, "host node1", "XDG_CACHE_HOME")
}

func TestSSHReportsAFullDisk(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 1)
	host := bed.Hosts[0]
	host.Run(fmt.Sprintf("mount -t tmpfs -o size=1m tmpfs '%s'", host.Home))
	begin(t, launchOn(t, bed, "true")).fails(1, "host node1", "No space left")
	bed.WaitIdle()
	if left := host.Run(fmt.Sprintf("find '%s' -type f", host.Home)); left != "" {
		t.Errorf("part of a copy was left: %s", left)
	}
}

func TestSSHNeverPrompts(t *testing.T) {
	t.Parallel()
	t.Run("unknown key", func(t *testing.T) {
		bed := testbed.New(t, 1)
		writeProgram(t, filepath.Dir(bed.KnownHosts), filepath.Base(bed.KnownHosts), "")
		begin(t, launchOn(t, bed, "true")).fails(1, "host node1", "Host key verification failed", `run "ssh node1" once`)
		if known, err := os.ReadFile(bed.KnownHosts); err != nil || len(known) > 0 {
			t.Errorf("the key was trusted unasked: %q, %v", known, err)
		}
	})
	t.Run("password", func(t *testing.T) {
		bed := testbed.New(t, 1)
		if err := os.Remove(bed.Key); err != nil {
			t.Fatal(err)
		}
		begin(t, launchOn(t, bed, "true")).fails(1, "host node1", "Permission denied", "ssh-copy-id node1")
	})
}

func TestSSHNamesAHostThatIsDown(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	begin(t, bed.Command(untilHung(t), bin, "launch", "--host", "node1,ssh://node2:2222", "true")).fails(1, "host node2", "Connection refused")
	bed.Hosts[1].Unplug()
	job := begin(t, launchOn(t, bed, "--lost-after", "4s", "echo", "started"))
	job.fails(1, "host node2", "check that the host is up")
	if out := job.stdout.String(); out != "" {
		t.Errorf("part of the job ran: %q", out)
	}
	bed.WaitIdle()
}

// With its usual settings, sshd turns some of these logins away.
func TestSSHThroughABusyJumpHost(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	bed.Configure(fmt.Sprintf("Host far*\n\tHostName %s\n\tProxyJump node1\n", bed.Hosts[1].Addr))
	for _, n := range []int{1, 24} { // the first fills the cache that they share
		job := begin(t, bed.Command(untilHung(t), bin, "launch", "--lost-after", "30s", "--host", fmt.Sprintf("far[1-%d]", n), "uname", "-n"))
		wantLines(t, job.succeeds(), slices.Repeat([]string{"node2"}, n)...)
	}
}

func TestSSHLeavesNothingAfterAFault(t *testing.T) {
	t.Parallel()
	need.Program(t, "setsid")
	kill := func(t *testing.T, host *testbed.Host, lastArg string) {
		processes := host.Processes()
		// The shell that starts the agent has a longer command line.
		i := slices.IndexFunc(processes, func(p testbed.Process) bool { return len(p.Args) == 2 && p.Args[1] == lastArg })
		if i < 0 {
			t.Fatalf("nothing ends in %q among %+v", lastArg, processes)
		}
		signalProcess(t, fmt.Sprint(processes[i].PID), syscall.SIGKILL)
	}
	for name, fault := range map[string]func(*testing.T, *launched, *testbed.Host){
		"rank killed": func(t *testing.T, job *launched, host *testbed.Host) {
			waitUntil(t, "the rank's exec", func() bool {
				return slices.ContainsFunc(host.Processes(), func(p testbed.Process) bool { return slices.Equal(p.Args, []string{"sleep", "601"}) })
			})
			kill(t, host, "601")
			job.fails(137, "rank 1 (node2) was killed by SIGKILL")
		},
		"agent killed": func(t *testing.T, job *launched, host *testbed.Host) {
			kill(t, host, "--goclust-agent")
			job.fails(1, "lost rank 1 (node2)")
		},
		"launcher killed": func(_ *testing.T, job *launched, _ *testbed.Host) {
			job.signal(syscall.SIGKILL)
			job.wait()
		},
		"cable pulled": func(_ *testing.T, job *launched, host *testbed.Host) {
			host.Unplug()
			job.fails(1, "rank 1 (node2) stopped answering")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t, 2)
			job := begin(t, launchOn(t, bed, "-n", "2", "sh", "-c", "sleep 600 & setsid sleep 600 & echo up; exec sleep 601"))
			job.awaitLines(2)
			fault(t, job, bed.Hosts[1])
			bed.WaitIdle()
		})
	}
}

// It runs by itself, since it would starve the ranks of other tests.
func TestLargeJobOnOneHost(t *testing.T) {
	const size = 256
	program := filepath.Join(t.TempDir(), "rank")
	if err := build(program, "./bench/start/rank"); err != nil {
		t.Fatal(err)
	}
	out := begin(t, launchCmd(t, "-n", fmt.Sprint(size), "--lost-after", "1m", "--stall-after", "1m", program, "sum")).succeeds()
	if n := strings.Count(out, "\n"); n != size {
		t.Errorf("%d ranks checked the sum", n)
	}
}
