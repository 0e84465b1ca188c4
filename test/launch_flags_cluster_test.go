//go:build cluster

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/test/internal/testbed"
)

func TestSSHPlacesRanksAsTheMPIsDo(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 3)
	a, b, c := bed.Hosts[0].Addr, bed.Hosts[1].Addr, bed.Hosts[2].Addr
	all := fmt.Sprintf("%s:4,%s:4,%s:4", a, b, c)
	where := writeProgram(t, t.TempDir(), "where", "#!/bin/sh\necho ${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$GOCLUST_RANK}} $(uname -n) $1 $ROLE\n")
	hydra := []string{mpiProgram(t, "MPICH_HOME", "mpiexec"), "-launcher", "ssh", "-launcher-exec", "ssh", "-disable-x", "-localhost", testbed.HeadAddr}
	openMPI := []string{mpiProgram(t, "OPENMPI_HOME", "mpirun"), "--allow-run-as-root", "--bind-to", "none", "--prefix", os.Getenv("OPENMPI_HOME")}
	for _, c := range []struct {
		peer []string
		line string
	}{
		{hydra, "-hosts " + all + " -ppn 5 -n 7 @"},
		{hydra, "-hosts " + all + " -ppn 2 -n 1 -env ROLE lead @ first : -n 4 @ second"},
		{openMPI, "-H " + all + " --map-by ppr:2:node @"},
		{openMPI, fmt.Sprintf("-H %s:2 -n 2 @ first : -H %s:3 -n 3 @ second", a, b)},
	} {
		args := strings.Fields(strings.ReplaceAll(c.line, "@", where))
		theirs := begin(t, bed.Command(untilHung(t), c.peer[0], slices.Concat(c.peer[1:], args)...))
		if status := theirs.wait(); status != 0 {
			t.Fatalf("%s: got status %d and %q", theirs.cmd, status, theirs.stderr.String())
		}
		ours := begin(t, bed.Command(untilHung(t), bin, append([]string{"launch"}, args...)...)).succeeds()
		wantLines(t, ours, strings.Split(strings.TrimSuffix(theirs.stdout.String(), "\n"), "\n")...)
	}
}

func TestSSHGivesEachProgramOnlyItsOwn(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	dir := t.TempDir()
	bed.Hosts[1].Run(fmt.Sprintf("mount -t tmpfs tmpfs '%s'; mkdir '%[1]s/theirs'", dir))
	for _, name := range []string{"one", "two"} {
		writeProgram(t, dir, name, "#!/bin/sh\necho "+name+" $(uname -n) ${PWD##*/} $HF_TOKEN\n")
	}
	cmd := bed.Command(untilHung(t), bin, strings.Fields("launch --tag -H node1:2 ./one : -H node2 -wdir theirs ./two : -H node2 -x HF_TOKEN ./one")...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "HF_TOKEN=token")
	top := filepath.Base(dir)
	wantLines(t, begin(t, cmd).succeeds(), "[0] one node1 "+top+" token", "[1] one node1 "+top, "[2] two node2 theirs", "[3] one node2 "+top+" token")
}

func TestSSHRestartsAJobThatLostAHost(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	dir := t.TempDir()
	for _, host := range bed.Hosts { // so that only the launcher can have written the files
		host.Run(fmt.Sprintf("mount -t tmpfs tmpfs '%s'", dir))
	}
	job := begin(t, launchOn(t, bed, "-N", "1", "--max-restarts", "1", "--output-dir", dir, "sh", "-c",
		`uname -n; [ $TORCHELASTIC_RESTART_COUNT = 1 ] || exec sleep 600`))
	job.awaitLines(2)
	bed.Hosts[1].Reboot()
	if status := job.wait(); status != 0 || !strings.Contains(job.stderr.String(), "rank 1 (node2)") {
		t.Errorf("got status %d and %q", status, job.stderr.String())
	}
	want := make(map[string]string)
	for _, start := range []string{"", "restart-1/"} {
		want[start+"rank-0.out"], want[start+"rank-0.err"] = "node1\n", ""
		want[start+"rank-1.out"], want[start+"rank-1.err"] = "node2\n", ""
	}
	wantFiles(t, dir, want)
	bed.WaitIdle()
}

func TestSSHTimeoutSaysWhereRanksWait(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, 2)
	program := faultProgram(t, "stuck")
	begin(t, launchOn(t, bed, "true")).succeeds() // so that no time goes on copying
	wantPlacesAtTimeout(t, begin(t, launchOn(t, bed, "--timeout", "5", "-n", "3", program)))
	bed.WaitIdle()
}

func TestOutputDirOnAFullDisk(t *testing.T) {
	t.Parallel()
	host, dir := testbed.New(t, 1).Hosts[0], t.TempDir()
	host.Run(fmt.Sprintf("mount -t tmpfs -o size=64k tmpfs '%s'", dir))
	cmd := host.Command(untilHung(t), bin, "launch", "--output-dir", dir, "-n", "2", "head", "-c", "100000", "/dev/zero")
	begin(t, cmd).fails(1, "no space left on device", "--output-dir")
}
