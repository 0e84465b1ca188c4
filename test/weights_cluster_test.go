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
	"github.com/goclust/goclust/test/internal/cable"
	"github.com/goclust/goclust/test/internal/testbed"
)

// hide covers a folder with an empty one, on some hosts.
func hide(dir string, hosts ...*testbed.Host) {
	for _, h := range hosts {
		h.Run(fmt.Sprintf("mount -t tmpfs tmpfs %q", dir))
	}
}

// onHosts runs a command of goclust with one rank a host, each with its own cache.
func onHosts(t *testing.T, bed *testbed.Bed, args ...string) *exec.Cmd {
	cmd := bed.Command(untilHung(t), bin, append(args, "--hosts", bed.HostFile(1))...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return strings.HasPrefix(variable, "GOCLUST_CACHE=") })
	return cmd
}

func killRank(t *testing.T, h *testbed.Host) {
	for _, p := range h.Processes() {
		if slices.Contains(p.Args, "generate") {
			signalProcess(t, fmt.Sprint(p.PID), syscall.SIGKILL)
		}
	}
}

func bytesReceived(t *testing.T, h *testbed.Host) (n int64) {
	t.Helper()
	if _, err := fmt.Sscan(h.Run(`sed -n 's/^ *eth0://p' /proc/net/dev`), &n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestStoriesFromOneHostsDisk(t *testing.T) {
	dir, err := filepath.Abs(need.Shared(t, "data/stories260K"))
	if err != nil {
		t.Fatal(err)
	}
	bed := testbed.New(t, 3)
	hide(dir, bed.Hosts[0], bed.Hosts[2])
	checkStories(t, func(args ...string) *exec.Cmd { return onHosts(t, bed, args...) })
	hide(dir, bed.Hosts[1])
	checkToldOnce(t, begin(t, onHosts(t, bed, "generate", "-m", dir+"/stories260K-q8_0.gguf")), "on node1, node2, node3")
	bed.WaitIdle()
}

func TestWeightsCrossTheNetworkOnce(t *testing.T) {
	// In F32, the text does not depend on how the planner judges the link.
	bed, model := testbed.New(t, 3), tinyModel(t, "-layers", "8")
	info, err := os.Stat(model)
	if err != nil {
		t.Fatal(err)
	}
	share, worker := info.Size()/3, bed.Hosts[2]
	hide(filepath.Dir(model), bed.Hosts[1:]...)
	generate := func() *launched {
		return begin(t, onHosts(t, bed, "generate", "-m", model, "--split", "tensor", "--temp", "0", "-n", "4", "--compress", "off"))
	}
	workersCache := func() (row cacheRow) {
		for _, r := range jsonResult[[]cacheRow](t, onHosts(t, bed, "cache", "list", "--json")) {
			if r.Host == worker.Name {
				row = r
			}
		}
		return row
	}
	workersCache() // this copies the program, which must not be counted
	cache := filepath.Join(worker.Home, ".cache/goclust/weights-v1")

	worker.Run(fmt.Sprintf("mkdir -p %[1]q; mount -t tmpfs -o size=1m tmpfs %[1]q", cache))
	if run := generate(); run.wait() != 1 || !strings.Contains(run.stderr.String(), "rank 2 (node3): its share needs") {
		t.Errorf("a small disk gives %q", run.stderr.String())
	}

	// The next two starts are slow enough to disturb.
	bed.Hosts[0].Run(cable.Shape("20mbit"))
	awaitRanges := func(n int) {
		waitUntil(t, "some ranges", func() bool { return strings.Count(worker.Run(fmt.Sprintf("ls -R %q", cache)), "\nt") >= n })
	}
	worker.Run(fmt.Sprintf("mount -o remount,size=16m %q", cache))
	run := generate()
	awaitRanges(1)
	worker.Run(fmt.Sprintf("head -c 16m /dev/zero >%q || true", cache+"/filler"))
	if status, log := run.wait(), run.stderr.String(); status != 1 || !strings.Contains(log, "rank 2 (node3): the disk of the cache") {
		t.Errorf("a disk that fills up gives status %d and %q", status, log)
	}

	worker.Run(fmt.Sprintf("umount %q", cache))
	run = generate()
	awaitRanges(18)
	killRank(t, worker)
	if run.wait() == 0 || !strings.Contains(run.stderr.String(), "rank 2 (node3)") {
		t.Errorf("a killed receiver gives %q", run.stderr.String())
	}
	bed.WaitIdle()
	bed.Hosts[0].Run("tc qdisc del dev eth0 root")

	want := begin(t, goclust(t, "generate", "-m", model, "--ranks", "3", "--split", "tensor", "--temp", "0", "-n", "4")).result()
	const overhead = 700 << 10 // ssh, headers, and measuring the link
	kept := workersCache().Bytes
	for _, lacking := range []int64{share - kept, 0} {
		before := bytesReceived(t, worker)
		text := generate().result()
		got := bytesReceived(t, worker) - before
		t.Logf("%d bytes arrived, with %d of %d lacking", got, lacking, share)
		if text != want || got > lacking+overhead || kept < 2*overhead {
			t.Errorf("got %q, want %q; %d bytes were kept", text, want, kept)
		}
	}
	if drafts, _ := filepath.Glob(cache + "/*/draft*"); len(drafts) > 0 {
		t.Errorf("%q are left", drafts)
	}
	begin(t, onHosts(t, bed, "cache", "prune")).succeeds()
	if left, err := os.ReadDir(cache); err != nil || len(left) > 0 {
		t.Errorf("pruning left %v, %v", left, err)
	}
	bed.WaitIdle()
}

func TestSurvivorsAreSentTheWeightsOfALostRank(t *testing.T) {
	bed, model := testbed.New(t, 3), tinyModel(t, "-context", "1000000")
	hide(filepath.Dir(model), bed.Hosts[1:]...)
	run := begin(t, onHosts(t, bed, "generate", "-m", model, "--split", "tensor", "--temp", "0", "--ignore-end"))
	waitUntil(t, "some text", func() bool { return len(run.stdout.String()) > 20 })
	killRank(t, bed.Hosts[1])
	waitUntil(t, "recovery", func() bool { return strings.Contains(run.stderr.String(), "carrying on") })
	written := len(run.stdout.String())
	waitUntil(t, "more text", func() bool { return len(run.stdout.String()) > written+20 })
	if log := run.stderr.String(); strings.Count(log, "sent node3 its weights") != 2 {
		t.Errorf("the log is %q", log)
	}
	run.signal(os.Interrupt)
	run.wait()
	bed.WaitIdle()
}

func TestSurvivorWithAFullDiskLoadsWithoutItsCache(t *testing.T) {
	bed, model := testbed.New(t, 3), tinyModel(t, "-context", "1000000")
	hide(filepath.Dir(model), bed.Hosts[1:]...)
	worker := bed.Hosts[2]
	cache := filepath.Join(worker.Home, ".cache/goclust/weights-v1")
	worker.Run(fmt.Sprintf("mkdir -p %[1]q; mount -t tmpfs -o size=16m tmpfs %[1]q", cache))
	run := begin(t, onHosts(t, bed, "generate", "-m", model, "--split", "tensor", "--temp", "0", "--ignore-end"))
	waitUntil(t, "some text", func() bool { return len(run.stdout.String()) > 20 })
	worker.Run(fmt.Sprintf("head -c 16m /dev/zero >%q || true", cache+"/filler"))
	killRank(t, bed.Hosts[1])
	waitUntil(t, "recovery", func() bool { return strings.Contains(run.stderr.String(), "carrying on") })
	written := len(run.stdout.String())
	waitUntil(t, "more text", func() bool { return len(run.stdout.String()) > written+20 })
	if log := run.stderr.String(); !strings.Contains(log, "without caching") || !strings.Contains(log, "rank 2 (node3): its share needs") {
		t.Errorf("the log is %q", log)
	}
	run.signal(os.Interrupt)
	run.wait()
	bed.WaitIdle()
}
