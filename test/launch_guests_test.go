package test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/sys/machine"
)

// withVariables runs launch with no variables but PATH and these.
func withVariables(t *testing.T, variables string, args ...string) *launched {
	cmd := launchCmd(t, args...)
	cmd.Env = append(strings.Fields(variables), "PATH=/usr/bin:/bin")
	return begin(t, cmd)
}

func TestRanksGetTorchrunsVariables(t *testing.T) {
	t.Parallel()
	const place = `echo $RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $GROUP_RANK/$GROUP_WORLD_SIZE $MASTER_ADDR $((MASTER_PORT/10)) $TORCHELASTIC_USE_AGENT_STORE`
	const outer = "RANK=7 WORLD_SIZE=8 MASTER_ADDR=outer MASTER_PORT=1 TORCHELASTIC_USE_AGENT_STORE=True"
	wantLines(t, withVariables(t, outer, "--host", "localhost:2,127.0.0.1", "--ports", "7340-7349", "sh", "-c", place).succeeds(),
		"0/3 0/2 0/2 127.0.0.1 734 False", "1/3 1/2 0/2 127.0.0.1 734 False", "2/3 0/1 1/2 127.0.0.1 734 False")

	// By this a program of an earlier release knows that they are not those of a torchrun inside the job.
	wantLines(t, withVariables(t, outer, "-n", "2", "sh", "-c", `echo "$GOCLUST_OUTER."`).succeeds(), "torchrun 0/2 .", "torchrun 1/2 .")

	// A job of one has all that a script reads, and nothing that would mislead a launcher inside it.
	const chosen = `echo $RANK $MASTER_PORT ${LOCAL_RANK-none} ${GLOO_SOCKET_IFNAME-none} ${PMI_FD-none} ${OMP_NUM_THREADS-none}`
	wantLines(t, withVariables(t, "PMI_FD=9", "-x", "MASTER_PORT=5", "-x", "LOCAL_RANK=", "sh", "-c", chosen).succeeds(), "0 5 none none none none")
}

func TestRanksShareTheirHostsCores(t *testing.T) {
	t.Parallel()
	if runtime.NumCPU() > 64 {
		t.Skip("it would need too many ranks to crowd this machine")
	}
	crowd := []string{"-n", fmt.Sprint(runtime.NumCPU() + 1), "sh", "-c", `[ $RANK != 0 ] || echo $GOMAXPROCS $OMP_NUM_THREADS`}
	wantLines(t, withVariables(t, "", crowd...).succeeds(), "1 1")
	wantLines(t, withVariables(t, "OMP_NUM_THREADS=7", append([]string{"-x", "GOMAXPROCS=5"}, crowd...)...).succeeds(), "5 7")
	// What a launcher around this one chose is not the user's choice.
	wantLines(t, withVariables(t, "OMP_NUM_THREADS=7 GOCLUST_DEFAULTS=OMP_NUM_THREADS=7", crowd...).succeeds(), "1 1")
	// A job of one inside such a rank has only that rank's share.
	wantLines(t, withVariables(t, "GOMAXPROCS=1 GOCLUST_DEFAULTS=GOMAXPROCS=1", crowd[2:]...).succeeds(), "1 1")
}

func TestRanksAreBound(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" {
		begin(t, launchCmd(t, "--bind-to", "core", "true")).fails(1, "macOS cannot bind")
		return
	}
	var each []string
	for _, cpu := range machine.CPUs() {
		each = append(each, fmt.Sprint("Cpus_allowed_list:\t", cpu))
	}
	bound := func(ranks int, flags ...string) *launched {
		flags = append(flags, "--bind-to", "hwthread", "-n", fmt.Sprint(ranks))
		return begin(t, launchCmd(t, append(flags, "grep", "Cpus_allowed_list", "/proc/self/status")...))
	}
	wantLines(t, bound(len(each)).succeeds(), each...)
	wantLines(t, bound(2*len(each), "--oversubscribe").succeeds(), append(each, each...)...)
	bound(len(each)+1).fails(1, "--bind-to hwthread cannot place", "--oversubscribe")
}

// pmiClient defines ask, which sends a line of PMI-1 and reads the answer.
const pmiClient = `ask() { echo "cmd=$1" >&4; read -r answer <&4; }; ask "init pmi_version=1 pmi_subversion=1"; `

func TestPMIJoinsHosts(t *testing.T) {
	t.Parallel()
	const ring = `ask "put key=k$PMI_RANK value=$PMI_RANK"; ask barrier_in; ask "get key=k$(( (PMI_RANK+1) % PMI_SIZE ))"; echo $PMI_RANK ${answer##*=}; ask finalize`
	wantLines(t, begin(t, launchCmd(t, "--host", "localhost:2,127.0.0.1", "sh", "-c", pmiClient+ring)).succeeds(), "0 1", "1 2", "2 0")
}

func TestPMIFaultsOutweighAStatusOfZero(t *testing.T) {
	t.Parallel()
	rankOne := func(script string) *launched {
		return begin(t, launchCmd(t, "-n", "1", "sh", "-c", pmiClient+"ask finalize", ":", "-n", "1", "sh", "-c", script))
	}
	rankOne(pmiClient+"echo cmd=abort exitcode=117 >&4").fails(117, "rank 1 (localhost) aborted the job with code 117")
	rankOne(pmiClient).fails(1, "rank 1 (localhost) exited without calling MPI_Finalize")
	rankOne("true").fails(1, "rank 1 (localhost) exited without calling MPI_Init")
	rankOne("echo a line of a log >&4").fails(1, "rank 1 (localhost) sent a message on PMI_FD")
}
