//go:build mpi

package mpi

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/testbed"
)

func untilHung(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), hungAfter)
	t.Cleanup(cancel)
	return ctx
}

func TestHostsNeedNoMPI(t *testing.T) {
	bed, program := testbed.New(t, 2), compileC(t, "whose.c", withRPATH(t, "-lmpi")...)
	for _, h := range bed.Hosts {
		for _, hidden := range []string{mpich(t, "lib"), built(t, "mpi"), filepath.Dir(program)} {
			h.Run(fmt.Sprintf("mount -t tmpfs tmpfs '%s'", hidden))
		}
	}
	launch := func(args ...string) *exec.Cmd {
		return bed.Command(untilHung(t), built(t, "goclust"), append([]string{"launch", "--mpi", "--hosts", bed.HostFile(2)}, args...)...)
	}
	prints(t, launch(program), onOurs(4)...)

	// A second job copies nothing, unless a file has gone.
	const copies = "stat -c '%n %i %y' '%s'/.cache/goclust/bin-v1/*/mpi-v1/*"
	list := func(h *testbed.Host) string { return h.Run(strings.Replace(copies, "%s", h.Home, 1)) }
	before := list(bed.Hosts[0])
	bed.Hosts[1].Run(fmt.Sprintf("rm '%s'/.cache/goclust/bin-v1/*/mpi-v1/libmpi.so*", bed.Hosts[1].Home))
	prints(t, launch("--max-restarts", "1", program, "fail at first"), onOurs(4)...)
	if after := list(bed.Hosts[0]); after != before {
		t.Errorf("the cache had\n%sand then\n%s", before, after)
	}
	prints(t, launch("-n", "1", program, ":", "-n", "2", program), "goclust 0/3 program 0", "goclust 1/3 program 1", "goclust 2/3 program 1")
	fails(t, bed.Command(untilHung(t), install(t, t.TempDir()), "launch", "--mpi", "--hosts", bed.HostFile(1), program), "host node", "make libmpi")
	bed.WaitIdle()
}

func TestUnderMpiexecByTheLibraryPath(t *testing.T) {
	bed, program := testbed.New(t, 2), compileC(t, "whose.c", withRUNPATH(t, "-lmpi")...)
	prints(t, bed.Command(untilHung(t), mpich(t, "bin/mpiexec"), "-launcher", "ssh", "-launcher-exec", "ssh", "-disable-x", "-localhost", testbed.HeadAddr,
		"-hosts", bed.Hosts[0].Addr+":2,"+bed.Hosts[1].Addr+":2", "-genv", "LD_LIBRARY_PATH", built(t, "."), "-n", "4", program), onOurs(4)...)
	bed.WaitIdle()
}

func TestUnderSlurmByTheLibraryPath(t *testing.T) {
	bed, settings := testbed.New(t, 2), t.TempDir()
	slurm := bed.StartSlurm(2)
	srun := func(args ...string) *exec.Cmd {
		variables := []string{slurm, "XDG_CONFIG_HOME=" + settings, "LD_LIBRARY_PATH=" + built(t, "mpi/lib")}
		return bed.Hosts[0].Command(untilHung(t), "env", slices.Concat(variables, []string{"srun", "-N2", "--ntasks-per-node=2"}, args)...)
	}
	program := compileC(t, "whose.c", withRUNPATH(t, "-lmpi")...)
	prints(t, srun("--mpi=pmi2", program), onOurs(4)...)

	// With no PMI, the ranks meet through a folder that they share.
	if err := os.Mkdir(filepath.Join(settings, "goclust"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(settings, "goclust", "secret"), []byte("only for this one test\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	prints(t, srun(program), onOurs(4)...)

	t.Run("all-to-all with one GPU for each task", func(t *testing.T) {
		prints(t, srun("--gpus-per-task=1", compileForGPU(t, "gpu_alltoall.c")),
			"rank 0 sees 1 GPU, a0", "rank 1 sees 1 GPU, a1", "rank 2 sees 1 GPU, a0", "rank 3 sees 1 GPU, a1", "passed on 4")
	})
}

func TestNetPIPEAsDebianBuiltIt(t *testing.T) {
	netpipe := need.Program(t, "NPmpich2")
	for _, way := range [][]string{{netpipe}, {netpipe, "-a"}, {netpipe, "-S"}, {"--links", "tcp", netpipe}} {
		cmd := launchMPI(t, slices.Concat([]string{"-n", "2"}, way, []string{"-i", "-n", "5", "-u", "4194304"})...)
		cmd.Dir = t.TempDir() // for its table
		o := run(t, cmd)
		if passed := strings.Count(o.stderr, "Integrity check passed"); o.status != 0 || passed < 35 || passed != strings.Count(o.stderr, "-->") {
			t.Errorf("%s: %v", cmd, o)
		}
	}
}
