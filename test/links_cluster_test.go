//go:build cluster

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/cable"
)

func needNamespaces(t *testing.T) {
	if runtime.GOOS != "linux" || exec.CommandContext(t.Context(), "unshare", "--net", "--pid", "--fork", "--mount-proc", "true").Run() != nil {
		need.Skip(t, "needs root on Linux, to make namespaces")
	}
}

func TestContainersThatCannotShareMemoryUseTCP(t *testing.T) {
	needNamespaces(t)
	for wrapper, link := range map[string]string{
		"env":                               "shm",
		"unshare --mount --ipc":             "shm",
		"unshare --pid --fork --mount-proc": "tcp",
		"unshare --pid --fork":              "tcp", // with a /proc that numbers processes otherwise
		"unshare --user --map-root-user":    "tcp",
	} {
		l := begin(t, launchCmd(t, "-n", "3", "sh", "-c", "exec "+wrapper+` "$0" bench comm --cases allreduce --seconds 0.001`, bin))
		if l.wait() != 0 || !strings.Contains(l.stderr.String(), "over "+link) {
			t.Errorf("under %s, got %q; want %s", wrapper, l.stderr.String(), link)
		}
	}
}

func TestKilledRankLeavesNoSharedMemory(t *testing.T) {
	needNamespaces(t)
	const script = `echo $$; exec "$0" bench comm --cases p2p --seconds 1000 >/dev/null`
	l := begin(t, launchCmd(t, "-n", "2", "sh", "-c", script, bin))
	pids := l.awaitLines(2)
	var rings string
	waitUntil(t, "the rings", func() bool {
		if strings.Contains(l.stderr.String(), "over shm") { // by now the trial at start-up is over
			maps, _ := os.ReadFile("/proc/" + pids[0] + "/maps")
			_, rest, _ := strings.Cut(string(maps), "/memfd:")
			rings, _, _ = strings.Cut(rest, " ")
		}
		return rings != ""
	})
	signalProcess(t, pids[0], syscall.SIGKILL)
	if l.wait() == 0 {
		t.Error("the job succeeded")
	}
	awaitDeaths(t, pids)
	everyMap, _ := filepath.Glob("/proc/[0-9]*/maps")
	for _, path := range everyMap {
		if maps, _ := os.ReadFile(path); strings.Contains(string(maps), rings) {
			t.Errorf("%s still has %s", path, rings)
		}
	}
	if left, _ := filepath.Glob("/dev/shm/*goclust*"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// The benchmark sums 64 MiB of ones five times, and checks the result.
func TestSlowLinkIsCompressedUnasked(t *testing.T) {
	needNamespaces(t)
	need.Program(t, "tc")
	link, err := cable.New(t.Context(), "ip addr add 2001:db8::$N/64 dev eth0 nodad; "+cable.Shape("50mbit"))
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	var sides []*launched
	for side := range 2 {
		cmd := link.Command(untilHung(t), side, bin, "bench", "comm", "--cases", "big", "--seconds", "0.001")
		cmd.Env = append(os.Environ(), fmt.Sprint("GOCLUST_RANK=", side), "GOCLUST_SIZE=2", "GOCLUST_ADDR=[2001:db8::1]:7000", "GOCLUST_SECRET=s")
		sides = append(sides, begin(t, cmd))
	}
	for _, l := range sides {
		if l.wait() != 0 {
			t.Fatal(l.stderr.String())
		}
	}
	statistics, err := link.Run(t.Context(), 0, "tc -s qdisc show dev eth0")
	_, counts, _ := strings.Cut(statistics, "Sent ")
	var sent int
	if _, scanErr := fmt.Sscan(counts, &sent); err != nil || scanErr != nil || sent == 0 || sent > 64<<20 {
		t.Errorf("got %q, %v", statistics, err)
	}
}
