package test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// member returns the path of a user's program that prints its ranks' hosts, and
// the links from rank 0 to other hosts.
func member(t *testing.T) string {
	t.Helper()
	return built(t, "./testdata/member")
}

// writeSecret gives a home or settings folder the user's secret.
func writeSecret(t *testing.T, settings string) {
	t.Helper()
	dir := filepath.Join(settings, "goclust")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	writeProgram(t, dir, "secret", "only for this one test\n")
	if err := os.Chmod(filepath.Join(dir, "secret"), 0o600); err != nil {
		t.Fatal(err)
	}
}

// wantFailure waits for a program other than goclust to fail, saying each phrase.
func wantFailure(l *launched, phrases ...string) {
	l.t.Helper()
	status, said := l.wait(), l.stderr.String()
	for _, phrase := range phrases {
		if status == 0 || !strings.Contains(said, phrase) {
			l.t.Fatalf("got status %d and stderr %q; want a failure with %q", status, said, phrases)
		}
	}
	l.t.Log(said)
}

func TestConfigHosts(t *testing.T) {
	t.Parallel()
	hosts := writeProgram(t, t.TempDir(), "hosts", "localhost slots=3")
	run := func(args ...string) *launched {
		return begin(t, exec.CommandContext(untilHung(t), member(t), append([]string{"-hosts", hosts}, args...)...))
	}
	early, late := run("-early", "2"), run("-late", "1")
	wantLines(t, run().succeeds(), "[localhost localhost localhost] []")
	wantLines(t, begin(t, launchCmd(t, "-n", "2", member(t), "-hosts", hosts)).succeeds(), "[localhost localhost] []")

	elsewhere := writeProgram(t, t.TempDir(), "hosts", "localhost slots=0\n127.0.0.1")
	wantFailure(begin(t, exec.CommandContext(untilHung(t), member(t), "-hosts", elsewhere)), "localhost has slots=0", "would be rank 0")

	wantFailure(early, "Join: before the ranks had met, rank 2 (localhost) exited with status 0")
	wantFailure(late, "Close: rank 1 (localhost) exited with status 3")
	if out := late.stdout.String(); !strings.Contains(out, "last words") {
		t.Errorf("rank 0 did not wait for the output of another: %q", out)
	}
}

// Member knows nothing of the launcher, so each rank that follows a failure exits with 1.
func TestStatusIsThatOfTheRankThatFailedFirst(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"-crash", "-quit"} {
		for _, rank := range []string{"0", "4"} {
			job := begin(t, launchCmd(t, "-n", "5", member(t), how, rank))
			if status := job.wait(); status != 3 || !strings.HasSuffix(job.stderr.String(), "goclust: rank "+rank+" (localhost) exited with status 3\n") {
				t.Errorf("%s %s: got status %d and %s", how, rank, status, job.stderr.String())
			}
		}
	}
}

func TestRankThatEndsBeforeJoinIsNamedOnEveryOther(t *testing.T) {
	t.Parallel()
	for _, rank := range []string{"0", "2"} {
		job := begin(t, launchCmd(t, "-n", "4", member(t), "-early", rank))
		// The first to fail may end the job before a slow rank has even started.
		wantFailure(job, "member: Join: before the ranks had met, rank "+rank+" (localhost) exited with status 0")
		for line := range strings.Lines(job.stderr.String()) {
			if strings.HasPrefix(line, "member:") && !strings.Contains(line, "rank "+rank+" (") {
				t.Errorf("another was blamed: %s", line)
			}
		}
	}
}

func TestTwoLaunchesAtOnceKeepApart(t *testing.T) {
	t.Parallel()
	a, b := begin(t, launchCmd(t, "-n", "2", member(t))), begin(t, launchCmd(t, "-n", "3", member(t)))
	wantLines(t, a.succeeds()+b.succeeds(), "[localhost localhost] []", "[localhost localhost localhost] []")
}

func TestTooFewPorts(t *testing.T) {
	t.Parallel()
	begin(t, launchCmd(t, "-n", "5", "--ports", "7000-7004", "true")).fails(1, "need 6 ports", "--ports")
}

// startAs starts two ranks on this machine, the last first, as if a launcher had.
func startAs(t *testing.T, settings, variables string, program ...string) (zero, one *launched) {
	start := func(rank int) *launched {
		cmd := exec.CommandContext(untilHung(t), program[0], program[1:]...)
		cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+settings, "GOCLUST_INTERFACE=127.0.0.1")
		cmd.Env = append(cmd.Env, strings.Fields(strings.ReplaceAll(variables, "#", fmt.Sprint(rank)))...)
		return begin(t, cmd)
	}
	one = start(1)
	return start(0), one
}

const asSrun = "SLURM_PROCID=# SLURM_LOCALID=# SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NODELIST=localhost SLURM_JOB_ID="

func TestRanksMeetByVariables(t *testing.T) {
	t.Parallel()
	settings := t.TempDir()
	writeSecret(t, settings)
	nodes := writeProgram(t, settings, "nodes", "127.0.0.1\n")
	hostname, _ := os.Hostname()
	var jobs [][2]*launched
	for _, variables := range []string{
		asSrun + "1",
		asSrun + "2",
		"PALS_RANKID=# PALS_APID=a PMI_SIZE=2 PMI_RANK=# PBS_NODEFILE=" + nodes,
		"PALS_RANKID=# PALS_APID=b GOCLUST_SIZE=2",
		"OMPI_COMM_WORLD_RANK=# OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=77 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
	} {
		zero, one := startAs(t, settings, variables, member(t))
		jobs = append(jobs, [2]*launched{zero, one})
	}
	for _, job := range jobs {
		wantLines(t, job[0].succeeds()+job[1].succeeds(), fmt.Sprintf("[%s %[1]s] []", hostname))
	}
	if left, _ := filepath.Glob(filepath.Join(settings, "goclust/*/*")); len(left) > 0 {
		t.Errorf("the jobs left %q", left)
	}
}

func TestErrorIsToldOnceUnderAScheduler(t *testing.T) {
	t.Parallel()
	settings := t.TempDir()
	writeSecret(t, settings)
	for phrase, args := range map[string][]string{
		"umask 077":   {"-m", "m", "--secret-file", filepath.Join(settings, "absent")},
		"tmep":        {"--tmep"},
		"absent.gguf": {"-m", "absent.gguf", "--ranks", "3"},
	} {
		t.Run(phrase, func(t *testing.T) {
			t.Parallel()
			zero, one := startAs(t, settings, asSrun+args[len(args)-1], append([]string{bin, "generate", "-p", "a"}, args...)...)
			wantFailure(zero, phrase)
			if strings.Count(zero.stderr.String(), "\n") != 1 {
				t.Errorf("rank 0 said %q", zero.stderr.String())
			}
			if status := one.wait(); status != 1 || one.stderr.String() != "" {
				t.Errorf("rank 1 gave status %d and said %q", status, one.stderr.String())
			}
		})
	}
}

func TestErrorIsToldInEachRanksOwnLog(t *testing.T) {
	t.Parallel()
	for _, rankIs := range []string{"GOCLUST_RANK=#", "JOB_COMPLETION_INDEX=#"} {
		settings := t.TempDir()
		run := func(phrase string, args ...string) {
			variables := rankIs + " GOCLUST_SIZE=2 GOCLUST_ADDR=" + unusedAddr(t)
			zero, one := startAs(t, settings, variables, append([]string{bin, "generate", "-p", "a"}, args...)...)
			wantFailure(zero, phrase)
			wantFailure(one, phrase)
		}
		run("tmep", "--tmep")
		run("umask 077", "-m", "m")
		writeSecret(t, settings)
		run("absent.gguf", "-m", "absent.gguf")
	}
}

// unusedAddr avoids the ports that the system gives out, which another test might get.
func unusedAddr(t *testing.T) string {
	syscall.ForkLock.RLock() // a child that is forked now would hold the port for a moment
	defer syscall.ForkLock.RUnlock()
	for range 100 {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 10000+rand.IntN(10000))); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}

func TestDoctorNamesEveryBadHost(t *testing.T) {
	t.Parallel()
	hosts := newFakeHosts(t, `case $host in
		beta) echo "Host key verification failed." >&2; exit 255;;
		gamma) echo "Permission denied (publickey)." >&2; exit 255;;
		esac`)
	cmd := hosts.launch()
	cmd.Args = []string{bin, "doctor", "--host", "alpha:1000,beta,gamma", "--links", "tcp"}
	job := begin(t, cmd)
	job.fails(1, "problems that would stop a job")
	for _, phrase := range []string{"GOCLUST_LINKS=tcp", "problem: beta", `cure: run "ssh beta" once`, "ssh-copy-id gamma", "more ranks (1000)", "alpha  alpha  tcp"} {
		if report := job.stdout.String(); !strings.Contains(report, phrase) {
			t.Errorf("%q is not in the report:\n%s", phrase, report)
		}
	}
}
