//go:build cluster

package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/goclust/goclust/test/internal/testbed"
)

func (j *keptJob) startOn(bed *testbed.Bed, flags ...string) *keptJob {
	return j.begin(bed.Command(untilHung(j.t), bin, append([]string{"launch"}, j.args(flags...)...)...))
}

func (j *keptJob) stopOn(bed *testbed.Bed) {
	j.t.Helper()
	j.signal(syscall.SIGTERM)
	j.exits(0)
	bed.WaitIdle()
}

// agentOn returns the process id of a host's only agent.
func agentOn(t *testing.T, host *testbed.Host) string {
	t.Helper()
	var agents []testbed.Process
	waitUntil(t, "one agent on "+host.Name, func() bool {
		agents = slices.DeleteFunc(host.Processes(), func(p testbed.Process) bool { return len(p.Args) != 2 || p.Args[1] != "--goclust-agent" })
		return len(agents) == 1
	})
	return strconv.Itoa(agents[0].PID)
}

// sshTo returns the process id of the launcher's only ssh to a host.
func (j *keptJob) sshTo(host string) string {
	j.t.Helper()
	var found []string
	waitUntil(j.t, "one ssh to "+host, func() bool {
		found = nil
		for _, pid := range childrenOf(j.cmd.Process.Pid) {
			if args, _ := os.ReadFile("/proc/" + pid + "/cmdline"); strings.Contains(string(args), "\x00"+host+"\x00") {
				found = append(found, pid)
			}
		}
		return len(found) == 1
	})
	return found[0]
}

func childrenOf(pid int) (children []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		children = append(children, strings.Fields(string(text))...)
	}
	return children
}

func TestHealingJobStartsWithTheHostsThatAnswer(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 4)
	off, slow, locked := bed.Hosts[0], bed.Hosts[2], bed.Hosts[3]
	off.PowerOff()
	slow.Run("echo 'sleep 4' >" + slow.Home + "/.bashrc")
	bed.Configure("Host " + locked.Name + "\n\tPubkeyAuthentication no\n")
	j := newKeptJob(t, "node[1-4]").startOn(bed)
	if leader, other := j.up("node2", 0, 1), j.up("node3", 0, 1); leader.rank != "0" || other.rank != "1" {
		t.Errorf("the job began with %+v and %+v", leader, other)
	}
	j.logs("host node4 has failed 2 times in a row")
	off.PowerOn()
	j.logs("host node1 has joined, as rank 100")
	j.loggedOnce("the job starts without host node1", `check that the host is up and that "ssh node1 true" works`,
		"the job starts without host node4", "ssh-copy-id node4", "left out", "rank 0 runs on node2 in place of node1")
	j.stopOn(bed)

	begin(t, bed.Command(untilHung(t), bin, "launch", "--heal", "--host", "ssh://node1:2222", "true")).fails(1, "host node1", "Connection refused")
	none := begin(t, bed.Command(untilHung(t), bin, "launch", "--heal", "--host", "ssh://node1:2222,node4", "true"))
	if status, said := none.wait(), none.stderr.String(); status != 1 || !strings.Contains(said, "none of the 2 hosts") || !strings.Contains(said, "ssh-copy-id node4") {
		t.Errorf("got status %d and %q", status, said)
	}
}

func TestTwoLoginsOfOneNameAreOneHost(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 1)
	j := newKeptJob(t, "node1\nroot@node1").startOn(bed)
	j.shows("node1=running/2")
	j.put("hosts", "node1\nssh://node1:2222")
	j.logs("Connection refused")
	j.shows("node1=running/1")
	j.stopOn(bed)
}

func TestHostsComeBackAfterEveryFault(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*keptJob, *testbed.Host){
		"reboot": func(_ *keptJob, h *testbed.Host) { h.Reboot() },
		"cut": func(j *keptJob, h *testbed.Host) {
			h.Cut()
			j.logs("waiting for host " + h.Name)
			h.Mend()
		},
		"host frozen": func(j *keptJob, h *testbed.Host) {
			h.Freeze()
			j.logs("waiting for host " + h.Name)
			h.Thaw()
		},
		"agent frozen": func(j *keptJob, h *testbed.Host) { signalProcess(j.t, agentOn(j.t, h), syscall.SIGSTOP) },
		"agent killed": func(j *keptJob, h *testbed.Host) { signalProcess(j.t, agentOn(j.t, h), syscall.SIGKILL) },
		"ssh frozen":   func(j *keptJob, h *testbed.Host) { signalProcess(j.t, j.sshTo(h.Name), syscall.SIGSTOP) },
	} {
		for index, whose := range []string{"rank 0's", "another"} {
			t.Run(name+" on "+whose, func(t *testing.T) {
				t.Parallel()
				bed := testbed.New(t, 2)
				host := bed.Hosts[index]
				j := newKeptJob(t, "node1\nnode2").startOn(bed, "--lost-after", "2s")
				j.up("node1", 0, 1)
				j.up("node2", 0, 1)
				before := host.Processes()
				fault(j, host)
				if next := j.up(host.Name, 0, 2); (next.rank == "0") != (index == 0) {
					t.Errorf("%+v came back", next)
				}
				j.shows("node1=running/1 node2=running/1")
				for _, p := range before {
					awaitDeaths(t, []string{strconv.Itoa(p.PID)})
				}
				t.Log(j.stderr.String())
				j.stopOn(bed)
			})
		}
	}
}

// One connection alone would back off for longer than the test lasts.
func TestHostBehindAJumpHostIsTriedAfresh(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	far := bed.Hosts[1]
	bed.Configure("Host node2\n\tProxyJump node1\n")
	far.Firewall()
	j := newKeptJob(t, "node1").startOn(bed, "--lost-after", "10m")
	j.up("node1", 0, 1)
	// This login's packets are dropped for good, whatever becomes of later ones.
	j.put("hosts", "node1\nnode2")
	var port string
	waitUntil(t, "the jump host to dial", func() bool {
		_, port, _ = strings.Cut(bed.Hosts[0].Run("ss -Htn state syn-sent"), bed.Hosts[0].Addr+":")
		return port != ""
	})
	far.Firewall("tcp sport != " + strings.Fields(port)[0] + " accept")
	j.logs("host node2 has joined")
	j.stopOn(bed)
}

func TestRelayReachesNewcomers(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	bed.Hosts[1].Firewall("tcp dport 22 accept")
	j := newKeptJob(t, "node1").startOn(bed)
	j.up("node1", 0, 1)
	j.put("hosts", "node1\nnode2")
	newcomer := j.up("node2", 0, 1)
	if !strings.HasPrefix(newcomer.addr, bed.Hosts[0].Addr+":") {
		t.Errorf("a job that began on one host is at %s", newcomer.addr)
	}
	j.put("order", fmt.Sprintf("dial %s %s:%s", newcomer.rank, bed.Hosts[1].Addr, newcomer.port))
	j.prints("reached " + newcomer.rank)
	j.stopOn(bed)
}

func TestRankHandsOverThoughItsConnectionHasGone(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	j := newKeptJob(t, "node1\nnode2").startOn(bed)
	j.up("node2", 0, 1)
	j.put("hold", "")
	agent, ssh := agentOn(t, bed.Hosts[1]), j.sshTo("node2")
	signalProcess(t, ssh, syscall.SIGSTOP) // so that the launcher hears nothing of it
	signalProcess(t, agent, syscall.SIGTERM)
	signalProcess(t, ssh, syscall.SIGKILL)
	waitUntil(t, "the next agent", func() bool {
		return len(slices.DeleteFunc(bed.Hosts[1].Processes(), func(p testbed.Process) bool { return p.Args[len(p.Args)-1] != "--goclust-agent" })) == 2
	})
	time.Sleep(time.Second) // for either agent to do its worst
	j.remove("hold")
	j.awaitFile("handed-1")
	j.up("node2", 0, 2)
	j.stopOn(bed)
}

func TestRemovedHostIsClearedOfAFrozenAgent(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	j := newKeptJob(t, "node1\nnode2").startOn(bed, "--lost-after", "2s")
	j.up("node2", 0, 1)
	signalProcess(t, agentOn(t, bed.Hosts[1]), syscall.SIGSTOP)
	j.put("hosts", "node1")
	j.shows("node1=running/1")
	waitUntil(t, "the host to be idle", func() bool { return len(bed.Hosts[1].Processes()) == 0 })
	j.stopOn(bed)
}

func TestNewcomerThatIsNeverLetInIsEnded(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+"\n"+hostB).start("--lost-after", "1s", "--retry-after", "10ms")
	j.put("shy", "")
	signalProcess(t, j.up(hostB, 0, 1).pid, syscall.SIGKILL)
	j.up(hostB, 0, 2)
	j.remove("shy")
	j.shows("localhost=running/1 127.0.0.2=returning/0")
	j.logs("a newcomer (127.0.0.2) was not let in within 5.2s")
	j.shows("localhost=running/1 127.0.0.2=running/1")
	j.stop()
}

func TestRemovedRankIsKilledOnceItsTimeIsUp(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+"\n"+hostB).start("-x", "GOCLUST_DRAIN=0s")
	j.up(hostB, 0, 1)
	j.put("hold", "")
	j.put("hosts", hostA)
	j.logs("rank 1 (127.0.0.2) was killed before it had handed over")
	j.remove("hold")
	j.stop()
}

func TestJobKeepsToTheBuildThatItBeganWith(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	j := newKeptJob(t, "node1")
	build, err := os.ReadFile(bin)
	if err != nil {
		t.Fatal(err)
	}
	own := writeProgram(t, j.dir, "goclust", string(build))
	j.begin(bed.Command(untilHung(t), own, append([]string{"launch", "--tag"}, j.args()...)...)).prints("[0] up node1")
	j.put("goclust", "no program at all")
	j.put("hosts", "node1\nnode2\nlocalhost")
	j.prints("[100] up node2")
	j.logs("host localhost: " + own + " has been replaced since the job began")
	j.stopOn(bed)
}

func TestLauncherDoesNotGrowWithTheRounds(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, hostA+":2\n"+hostB).start("--retry-after", "10m")
	descriptors := func() int {
		open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", j.cmd.Process.Pid))
		return len(open)
	}
	var early int
	for round := 1; round <= 30; round++ {
		for _, victim := range []standIn{j.up(hostA, 1, round), j.up(hostB, 0, round)} {
			signalProcess(t, victim.pid, syscall.SIGKILL)
			j.logs(fmt.Sprintf("rank %s (%s) was killed", victim.rank, victim.host))
		}
		j.signal(syscall.SIGHUP)
		j.up(hostA, 1, round+1)
		j.up(hostB, 0, round+1)
		if round == 1 {
			early = descriptors()
		}
	}
	waitUntil(t, "three agents, and no more descriptors", func() bool { return len(childrenOf(j.cmd.Process.Pid)) == 3 && descriptors() <= early })
	j.stop()
}

// Faults come while the launcher is still dealing with earlier ones.
func TestLauncherSettlesAfterOverlappingFaults(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(17, 1))
	j := newKeptJob(t, hostA+":2\n"+hostB+":2\n"+hostC).start("--retry-after", "10ms", "--lost-after", "3s")
	j.up(hostA, 0, 1)
	hit := func(pid string, sig syscall.Signal) {
		n, _ := strconv.Atoi(pid)
		if args, _ := os.ReadFile("/proc/" + pid + "/cmdline"); strings.HasPrefix(string(args), filepath.Dir(bin)) {
			_ = syscall.Kill(n, sig) // it may have just ended
		}
	}
	for range 300 {
		all, agents := j.standIns(), childrenOf(j.cmd.Process.Pid)
		victim := all[len(all)-1-random.IntN(min(5, len(all)))]
		switch fault := random.IntN(10); {
		case fault < 3 && victim.rank != "0":
			hit(victim.pid, []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGSTOP}[fault])
			j.put("order", "shrink "+victim.rank)
		case fault == 3 && len(agents) > 0:
			hit(agents[random.IntN(len(agents))], []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM}[random.IntN(2)])
		case fault == 4:
			lines := func(host string, n int) string { return strings.Repeat(host+"\n", n) }
			j.put("hosts", lines(hostA, 1+random.IntN(2))+lines(hostB, random.IntN(3))+lines(hostC, random.IntN(2)))
		case fault > 6:
			j.signal(syscall.SIGHUP)
		}
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
	}
	j.put("hosts", hostA+":3\n"+hostC+":2")
	j.shows("localhost=running/3 127.0.0.3=running/2")
	waitUntil(t, "five ranks and no more", func() bool {
		return len(slices.DeleteFunc(j.standIns(), func(s standIn) bool { return processState(s.pid) == "" })) == 5
	})
	j.stop()
}

// serveKept starts a real server on a keptJob's hosts. Each rank says who it is first.
func serveKept(t *testing.T, hosts string, command ...string) (*keptJob, *exec.Cmd) {
	t.Helper()
	j := newKeptJob(t, hosts)
	const announce = `echo up $GOCLUST_HOST $GOCLUST_LOCAL_RANK ${GOCLUST_RANK:-new} $$ - - -; exec "$@"`
	return j, launchCmd(t, slices.Concat([]string{"--hosts", j.hostFile, "--lost-after", "2s", "--retry-after", "20ms", "sh", "-c", announce, "sh", bin},
		command, []string{"-m", storiesModel(t)})...)
}

func TestServerIsStartedAgainWhateverBecomesOfRankZero(t *testing.T) {
	t.Parallel()
	for _, hosts := range []string{hostA, hostA + "\n" + hostB} {
		j, cmd := serveKept(t, hosts, "serve", "--listen", "0", "--split", "tensor")
		cmd.Env = append(cmd.Environ(), "GOTRACEBACK=none") // Go's dump can itself crash, if a goroutine wakes meanwhile
		j.begin(cmd)
		listens := func(times int) {
			waitUntil(t, "the server", func() bool { return strings.Count(j.stderr.String(), "listening on") == times })
		}
		for i, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGABRT} { // the last is how Go crashes
			listens(i + 1)
			signalProcess(t, j.up(hostA, 0, i+1).pid, sig)
		}
		listens(4)
		j.signal(syscall.SIGQUIT)
		j.exits(2)
		t.Log(regexp.MustCompile("(?m)^goclust: .*\n").FindAllString(j.stderr.String(), -1))
	}
}

func TestChatThatHasBegunIsNotStartedAgain(t *testing.T) {
	t.Parallel()
	j, cmd := serveKept(t, hostA+"\n"+hostB, "chat", "--chat-template", "chatml", "--max-tokens", "4")
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(input, "Hello")
	j.begin(cmd).awaitLines(3)
	signalProcess(t, j.up(hostA, 0, 1).pid, syscall.SIGKILL)
	j.exits(137)
}

func TestDisownedJobTakesSIGHUPForAReload(t *testing.T) {
	t.Parallel()
	ours, theirs, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	j := newKeptJob(t, hostA)
	// The shell leads the session and outlives its terminal, so the launcher gets no signal.
	cmd := exec.CommandContext(untilHung(t), "sh", append([]string{"-c", `trap : HUP; "$@" & echo launcher $!; wait; wait`, "sh", bin, "launch"}, j.args()...)...)
	cmd.Stdin, cmd.SysProcAttr = theirs, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	launcher := j.begin(cmd).awaitLines(1)[1]
	j.up(hostA, 0, 1)
	theirs.Close()
	ours.Close()
	time.Sleep(8 * time.Second)
	signalProcess(t, launcher, syscall.SIGHUP)
	j.logs("has been read, and changes nothing")
	j.put("order", "secret")
	j.prints("secret ")
	signalProcess(t, launcher, syscall.SIGTERM)
	j.exits(0)
}

func TestStatusTellsOfAJobThatWaitsForItsHost(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 1)
	j := newKeptJob(t, "node1").startOn(bed, "--lost-after", "2s")
	j.up("node1", 0, 1)
	bed.Hosts[0].PowerOff()
	j.logs("waiting for host node1")
	said := begin(t, bed.Command(untilHung(t), bin, "status")).succeeds()
	if !strings.Contains(said, "waiting to start again on node1") {
		t.Errorf("status says %q", said)
	}
	t.Log(said)
	j.signal(syscall.SIGTERM)
	j.exits(143)
	bed.WaitIdle()
}
