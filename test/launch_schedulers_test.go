//go:build cluster

package test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/testbed"
)

// mpiProgram returns a program of the MPI whose folder a variable names.
func mpiProgram(t *testing.T, variable, name string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		need.Skip(t, "needs $%s, the folder that holds bin/%s", variable, name)
	}
	return need.Program(t, filepath.Join(os.Getenv(variable), "bin", name))
}

func giveSecrets(t *testing.T, bed *testbed.Bed) {
	for _, h := range bed.Hosts {
		writeSecret(t, filepath.Join(h.Home, ".config"))
	}
}

// wantOutput is succeeds for a launcher that may chatter on stderr.
func wantOutput(l *launched, want string) {
	l.t.Helper()
	if status, out := l.wait(), strings.TrimSpace(l.stdout.String()); status != 0 || out != want {
		l.t.Fatalf("got status %d, stdout %q and stderr %q; want %q", status, out, l.stderr.String(), want)
	}
}

// wantToldOnce wants one line of goclust's among whatever the launcher adds.
func wantToldOnce(l *launched, phrase string) {
	l.t.Helper()
	wantFailure(l, phrase)
	if strings.Count("\n"+l.stderr.String(), "\ngoclust: ") != 1 {
		l.t.Errorf("got %q, want one line of ours", l.stderr.String())
	}
}

func badModel() []string { return []string{bin, "generate", "-m", "absent.gguf", "-p", "a"} }

func TestUnderMPICH(t *testing.T) {
	t.Parallel()
	mpiexec := mpiProgram(t, "MPICH_HOME", "mpiexec")
	bed := testbed.New(t, 2)
	run := func(program ...string) *launched {
		hosts := fmt.Sprintf("%s:2,%s:2", bed.Hosts[0].Addr, bed.Hosts[1].Addr)
		args := []string{"-launcher", "ssh", "-launcher-exec", "ssh", "-disable-x", "-localhost", testbed.HeadAddr, "-hosts", hosts, "-n", "4"}
		cmd := bed.Command(untilHung(t), mpiexec, append(args, program...)...)
		cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+t.TempDir()) // with no secret in it
		return begin(t, cmd)
	}
	wantOutput(run(member(t)), overTCP)
	wantToldOnce(run(badModel()...), "absent.gguf")
	wantToldOnce(run(bin, "doctor", "--interface", "ib0"), "no address on ib0")

	// The inner launcher wins, whichever it is.
	wantOutput(begin(t, bed.Command(untilHung(t), bin, "launch", mpiexec, "-n", "3", member(t))), "[head head head] []")
	wantOutput(begin(t, bed.Command(untilHung(t), mpiexec, "-n", "1", bin, "launch", "-n", "2", member(t))), "[localhost localhost] []")
	bed.WaitIdle()
}

func TestUnderOpenMPI(t *testing.T) {
	t.Parallel()
	mpirun := mpiProgram(t, "OPENMPI_HOME", "mpirun")
	bed := testbed.New(t, 2)
	flags := []string{"--allow-run-as-root", "--bind-to", "none", "--prefix", os.Getenv("OPENMPI_HOME"),
		"--host", fmt.Sprintf("%s:2,%s:2", bed.Hosts[0].Addr, bed.Hosts[1].Addr)}
	settings := t.TempDir()
	fromHead := func(program ...string) *launched {
		return begin(t, bed.Command(untilHung(t), mpirun, append(append(flags, "-x", "XDG_CONFIG_HOME="+settings), program...)...))
	}
	wantToldOnce(fromHead(badModel()...), "umask 077")

	// Only the folder that they share can tell the ranks where rank 0 is.
	writeSecret(t, settings)
	wantOutput(fromHead(member(t)), overTCP)
	wantToldOnce(fromHead(badModel()...), "absent.gguf")

	// With a home each, they look on mpirun's own host.
	giveSecrets(t, bed)
	bed.Hosts[1].Learn("node1", bed.Hosts[0].Addr)
	wantOutput(onHost(t, bed.Hosts[0], "", append(append([]string{mpirun}, flags...), member(t))...), overTCP)
	bed.WaitIdle()
}

func TestUnderTorchrun(t *testing.T) {
	t.Parallel()
	python := need.Python(t, "torch")
	bed := testbed.New(t, 2)
	giveSecrets(t, bed)
	bed.Hosts[0].Learn("node2", bed.Hosts[1].Addr)
	bed.Hosts[1].Learn("node1", bed.Hosts[0].Addr)
	program := member(t)
	ctx, cancel := context.WithTimeout(t.Context(), 5*hangLimit) // on a loaded machine, to import torch takes a minute
	defer cancel()
	torchrun := func(h *testbed.Host, flags string) *launched {
		args := append([]string{"-m", "torch.distributed.run", "--nnodes", "2", "--nproc-per-node", "2", "--no-python"}, strings.Fields(flags)...)
		cmd := h.Command(ctx, python, append(args, program)...)
		cmd.Env = append(cmd.Env, "OMP_NUM_THREADS=1", "TMPDIR="+t.TempDir())
		return begin(t, cmd)
	}
	static := "--master-addr " + bed.Hosts[0].Addr + " --node-rank "
	first, second := torchrun(bed.Hosts[0], static+"0"), torchrun(bed.Hosts[1], static+"1")
	wantOutput(first, overTCP)
	wantOutput(second, "")

	// The store is on node2, and rank 0 goes to the node whose name sorts first.
	dynamic := "--rdzv-backend c10d --rdzv-id job --rdzv-endpoint " + bed.Hosts[1].Addr + ":29400 --rdzv-conf is_host="
	first, second = torchrun(bed.Hosts[0], dynamic+"0"), torchrun(bed.Hosts[1], dynamic+"1")
	wantOutput(first, overTCP)
	wantOutput(second, "")

	// Under launch, which tells each torchrun where the first is.
	inner := `exec "$0" -m torch.distributed.run --nnodes 2 --nproc-per-node 2 --node-rank $RANK --master-addr $MASTER_ADDR --master-port $MASTER_PORT --no-python "$1"`
	wantOutput(begin(t, bed.Command(ctx, bin, "launch", "--hosts", bed.HostFile(1), "-x", "TMPDIR="+t.TempDir(), "sh", "-c", inner, python, program)), overTCP)
}

func TestTorchVariablesWithRankZeroElsewhere(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	giveSecrets(t, bed)
	// Both are inside one Slurm task.
	variables := "SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_STEP_NUM_TASKS=1 WORLD_SIZE=2 MASTER_PORT=29500 MASTER_ADDR=" + bed.Hosts[0].Addr
	one, zero := onHost(t, bed.Hosts[1], variables+" RANK=1", member(t)), onHost(t, bed.Hosts[0], variables+" RANK=0", member(t))
	wantLines(t, zero.succeeds()+one.succeeds(), "[node1 node2] [tcp]")

	zero = onHost(t, bed.Hosts[1], variables+" RANK=0", member(t), "-patience", "1s")
	one = onHost(t, bed.Hosts[0], variables+" RANK=1", member(t), "-patience", "1s")
	wantFailure(one, "cannot find rank 0", bed.Hosts[0].Addr+":29500", "if it is elsewhere set GOCLUST_ADDR")
	wantFailure(zero, "never joined")
}

func TestPodsWaitForRankZerosName(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	const variables = "GOCLUST_SIZE=2 GOCLUST_SECRET=s GOCLUST_ADDR=first.pods.test:7070 GOCLUST_STALL_AFTER=200ms JOB_COMPLETION_INDEX="
	one := onHost(t, bed.Hosts[1], variables+"1", member(t))
	waitUntil(t, "rank 1 to miss rank 0", func() bool { return strings.Contains(one.stderr.String(), "first.pods.test") })
	zero := onHost(t, bed.Hosts[0], variables+"0", member(t))
	bed.Hosts[1].Learn("first.pods.test", bed.Hosts[0].Addr)
	wantOutput(zero, "[node1 node2] [tcp]")
	wantOutput(one, "")
}

func TestUnderSlurm(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	slurm, settings := bed.StartSlurm(0), t.TempDir()
	srun := func(args ...string) *launched {
		return onHost(t, bed.Hosts[0], slurm+" XDG_CONFIG_HOME="+settings, append([]string{"srun", "-N2", "--ntasks-per-node=2"}, args...)...)
	}
	wantOutput(srun("--mpi=pmi2", member(t)), overTCP)
	wantToldOnce(srun(append([]string{"--kill-on-bad-exit"}, badModel()...)...), "umask 077")

	// node2 cannot resolve node1, so this is by the folder that they share.
	writeSecret(t, settings)
	wantOutput(srun(member(t)), overTCP)
	wantOutput(srun("--mpi=cray_shasta", member(t)), overTCP)
	wantToldOnce(srun(badModel()...), "absent.gguf")

	// And this is by name, with a folder each.
	giveSecrets(t, bed)
	bed.Hosts[1].Learn("node1", bed.Hosts[0].Addr)
	wantOutput(srun("sh", "-c", `XDG_CONFIG_HOME=$1/$SLURMD_NODENAME/home/.config exec "$0"`, member(t), filepath.Join(bed.Hosts[0].Home, "../..")), overTCP)

	// In an allocation a bare program runs alone, and launch finds the nodes.
	salloc := func(program ...string) *launched {
		return onHost(t, bed.Hosts[0], slurm, append([]string{"salloc", "-N2", "--ntasks-per-node=2"}, program...)...)
	}
	wantOutput(salloc(member(t)), "[node1] []")
	wantOutput(salloc(bin, "launch", member(t)), overTCP)

	// srun wins inside a rank that has launch's own PMI and torchrun's variables.
	for _, plugin := range []string{"none", "pmi2"} {
		inner := "[ $RANK = 1 ] || srun -N2 --ntasks-per-node=2 --mpi=" + plugin + " " + member(t)
		wantOutput(onHost(t, bed.Hosts[0], slurm+" XDG_CONFIG_HOME="+settings, bin, "launch", "-n", "2", "sh", "-c", inner), overTCP)
	}
}
