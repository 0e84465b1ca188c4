//go:build cluster

package test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/testbed"
)

func compile(t *testing.T, dir, compiler string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), compiler, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "OMPI_CC=cc", "MPICH_CC=cc")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", cmd, err, out)
	}
}

func guestSource(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata/guests", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// buildMPI compiles mpi.c with the MPI whose folder a variable names.
func buildMPI(t *testing.T, home string) string {
	t.Helper()
	mpicc, dir := mpiProgram(t, home, "mpicc"), t.TempDir()
	compile(t, dir, mpicc, "-Wl,-rpath,"+filepath.Join(os.Getenv(home), "lib"), "-o", "mpi", guestSource(t, "mpi.c"))
	return filepath.Join(dir, "mpi")
}

// wantLinesAmidChatter is for libraries that may warn on stderr.
func wantLinesAmidChatter(l *launched, want ...string) {
	l.t.Helper()
	if status := l.wait(); status != 0 {
		l.t.Fatalf("got status %d, stdout %q and stderr %q", status, l.stdout.String(), l.stderr.String())
	}
	wantLines(l.t, l.stdout.String(), want...)
}

func TestMPICHProgramIsOneJob(t *testing.T) {
	t.Parallel()
	program, bed := buildMPI(t, "MPICH_HOME"), testbed.New(t, 2)
	wantLines(t, begin(t, launchOn(t, bed, "-n", "1", program, ":", "-n", "2", program)).succeeds(),
		"rank 0 of 3, 2 here, program 0, sum 3", "rank 1 of 3, 2 here, program 1, sum 3", "rank 2 of 3, 1 here, program 1, sum 3")

	// On one host, twice over, and inside a job of MPICH's own launcher.
	twice := slices.Repeat([]string{"rank 0 of 2, 2 here, program 0, sum 1", "rank 1 of 2, 2 here, program 0, sum 1"}, 2)
	mpiexec := mpiProgram(t, "MPICH_HOME", "mpiexec")
	wantLines(t, begin(t, bed.Command(untilHung(t), mpiexec, "-n", "1", bin, "launch", "-n", "2", "sh", "-c", `"$0" && "$0"`, program)).succeeds(), twice...)
	// And its launcher inside each of two ranks.
	wantLines(t, begin(t, launchOn(t, bed, "-n", "2", mpiexec, "-n", "2", program)).succeeds(), twice...)
	wantLines(t, begin(t, launchOn(t, bed, "-n", "2", mpiexec, "-n", "2", member(t))).succeeds(), "[node1 node1] []", "[node2 node2] []")
	bed.WaitIdle()
}

func TestFaultsOfAnMPICHProgram(t *testing.T) {
	t.Parallel()
	program, bed := buildMPI(t, "MPICH_HOME"), testbed.New(t, 2)
	launch := []string{"launch", "--hosts", bed.HostFile(2)} // written once, as these jobs run at the same time
	run := func(args ...string) *launched {
		return begin(t, bed.Command(untilHung(t), bin, slices.Concat(launch, args)...))
	}
	abort, quit, spawn := run("-n", "2", program, "abort"), run("-n", "2", program, "quit"), run("-n", "2", program, "spawn")
	absent := run("-n", "1", program, ":", "-n", "1", "true")
	late := run("--stall-after", "100ms", "--stall-timeout", "300ms", "-n", "1", program, ":", "-n", "1", "sleep", "100")

	wantFailure(abort, "goclust: rank 1 (node2) aborted the job with code 42")
	if status := abort.cmd.ProcessState.ExitCode(); status != 42 {
		t.Errorf("an abort with code 42 gave status %d", status)
	}
	wantFailure(quit, "rank 1 (node2) exited without calling MPI_Finalize")
	wantFailure(spawn, `rank 1 (node2) asked PMI for "spawn"`, "cannot spawn")
	wantFailure(absent, "rank 1 (node2) exited without calling MPI_Init")
	wantFailure(late, "rank 1 (node2) has not called MPI_Init", "rank 1 (node2) never called MPI_Init")
	run("--heal", program).fails(1, "linked to libmpi.so.12", "--max-restarts")
	bed.WaitIdle()
}

func TestClientOfSlurmsPMI2(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/usr/include/slurm/pmi2.h"); err != nil {
		need.Skip(t, "needs Slurm's libpmi2, as in Debian's libpmi2-0-dev")
	}
	dir, bed := t.TempDir(), testbed.New(t, 2)
	compile(t, dir, need.Program(t, "cc"), "-o", "pmi2", guestSource(t, "pmi2.c"), "-lpmi2")
	const mapping = " (vector,(0,1,2),(1,1,1)) "
	wantLines(t, begin(t, launchOn(t, bed, "-n", "3", filepath.Join(dir, "pmi2"))).succeeds(),
		"0"+mapping+"[from 0; a=b] [from 1; a=b]", "1"+mapping+"[from 0; a=b] [from 2; a=b]", "2"+mapping+"[from 2; a=b] [from 0; a=b]")
}

func TestOpenMPIProgramIsRefused(t *testing.T) {
	t.Parallel()
	program, bed := buildMPI(t, "OPENMPI_HOME"), testbed.New(t, 1)
	begin(t, launchOn(t, bed, "env", "A=b", program)).fails(1, "host node1", "mpi is linked to libmpi.so.40", "mpirun")

	// In a script it fails as it starts.
	hidden := begin(t, launchOn(t, bed, "sh", "-c", program))
	wantFailure(hidden, "PMIx_Init failed", "mpirun", "(node1) exited with status")
	if out := hidden.stdout.String(); out != "" {
		t.Errorf("it ran all the same, and printed %q", out)
	}

	const alone = "rank 0 of 1, 1 here, program 0, sum 0"
	wantLinesAmidChatter(begin(t, launchOn(t, bed, "-x", "PMI_FD=", program)), alone, alone)
	mpirun := mpiProgram(t, "OPENMPI_HOME", "mpirun")
	wantLinesAmidChatter(begin(t, launchOn(t, bed, "-n", "1", "sh", "-c", mpirun+" --allow-run-as-root -n 1 "+program, ":", "-n", "1", "true")), alone)
}

// In every bed a host's own name leads to 127.0.1.1.
func TestGlooScriptIsOneJob(t *testing.T) {
	t.Parallel()
	python, bed := need.Python(t, "torch"), testbed.New(t, 2)
	bed.Hosts[1].Run(": >/etc/hosts")                            // and here to nothing
	ctx, cancel := context.WithTimeout(t.Context(), 5*hangLimit) // on a loaded machine, to import torch takes a minute
	defer cancel()
	wantLinesAmidChatter(begin(t, bed.Command(ctx, bin, "launch", "--hosts", bed.HostFile(2), "-n", "3", python, guestSource(t, "gloo.py"))),
		"rank 0 of 3, local 0, sum 3", "rank 1 of 3, local 1, sum 3", "rank 2 of 3, local 0, sum 3")
	bed.WaitIdle()
}

func TestMasterIsWhereEveryHostReachesIt(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 3)
	const report = `[ $MASTER_PORT -ge 7000 -a $MASTER_PORT -le 7009 ] && echo $MASTER_ADDR $GLOO_SOCKET_IFNAME $GROUP_RANK/$GROUP_WORLD_SIZE`
	check := func() {
		t.Helper()
		addr := bed.Hosts[0].Addr
		wantLines(t, begin(t, launchOn(t, bed, "-n", "3", "--ports", "7000-7009", "sh", "-c", report)).succeeds(),
			addr+" eth0 0/3", addr+" eth0 1/3", addr+" eth0 2/3")
	}

	// All have first an address that leads to themselves. When none answers, a neighbour's is the best guess.
	for _, h := range bed.Hosts {
		h.Run("ip address add 203.0.113.1/24 dev lo")
	}
	bed.Hosts[0].Firewall(onlySSH)
	check()

	// Now a neighbour's address that never answers comes before the one that does.
	for i, h := range bed.Hosts {
		h.Run(fmt.Sprintf("ip address flush dev eth0; ip address add 192.0.2.%d/24 dev eth0; ip address add %s/24 dev eth0", i+1, h.Addr))
		h.Firewall("ip daddr " + h.Addr + " accept")
	}
	check()
}

func TestSSHCopiesEachProgramToItsHosts(t *testing.T) {
	t.Parallel()
	bed, dir := testbed.New(t, 2), t.TempDir()
	for _, name := range []string{"a", "b", "c"} {
		writeProgram(t, dir, name, "#!/bin/sh\necho "+name+" $RANK $OMP_NUM_THREADS $PWD\n")
	}
	for _, h := range bed.Hosts {
		h.Run(fmt.Sprintf("mount -t tmpfs tmpfs '%s'", dir))
	}
	cmd := launchOn(t, bed, "./a", ":", "-n", "2", "--workdir", "/run", "./b", ":", "./c")
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "OMP_NUM_THREADS=9")
	wantLines(t, begin(t, cmd).succeeds(), "a 0 9 "+dir, "b 1 9 /run", "b 2 9 /run", "c 3 9 "+dir)
	for i, want := range [][]string{{"a", "b"}, {"b", "c"}} {
		wantLines(t, bed.Hosts[i].Run(fmt.Sprintf("find '%s/.cache' -name '[abc]' -printf '%%f\\n'", bed.Hosts[i].Home)), want...)
	}
}
