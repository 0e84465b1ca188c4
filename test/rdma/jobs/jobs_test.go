//go:build rdma

// Package jobs runs goclust as users do, in many processes, inside the guest.
package jobs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/internal/testkit/softroce"
)

// user is who runs a command: root, or nobody with a memlock limit of so many KiB.
type user int

const root, ordinary user = 0, 8 << 10

func (u user) run(t *testing.T, args ...string) (stdout, stderr string, err error) {
	softroce.Need(t)
	cmd := exec.CommandContext(t.Context(), "goclust", args...)
	if u != root {
		cmd = exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -l $0 && HOME=/tmp exec goclust "$@"`, fmt.Sprint(u)}, args...)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	var out, log strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &log
	err = cmd.Run()
	return out.String(), log.String(), err
}

// launch runs a task of rank_test.go.
func (u user) launch(t *testing.T, ranks int, links, task string) (output string, err error) {
	stdout, stderr, err := u.run(t, "launch", "-n", fmt.Sprint(ranks), "--links", links, "--", os.Args[0], "task", task)
	return stdout + stderr, err
}

func wantWords(t *testing.T, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, output)
		}
	}
}

func TestRDMAStoriesCrossTheWire(t *testing.T) {
	softroce.Need(t)
	cases, err := os.ReadFile("testdata/greedy.jsonl")
	if err != nil {
		need.Skip(t, "needs the outside test data ../shared/data/stories260K")
	}
	var want struct {
		Prompt, Text string
		N            int
	}
	if err := json.NewDecoder(bytes.NewReader(cases)).Decode(&want); err != nil {
		t.Fatal(err)
	}
	packets, wire := softroce.Count(t, "rcvd_pkts"), softroce.Count(t, "rx_bytes")
	got, log, err := ordinary.run(t, "generate", "--ranks", "2", "--links", "rdma", "--split", "tensor", "--threads", "1",
		"-m", "testdata/stories260K-f32.gguf", "--temp", "0", "-p", want.Prompt, "-n", fmt.Sprint(want.N))
	if err != nil || got != want.Text {
		t.Errorf("got %q, want %q: %v\n%s", got, want.Text, err, log)
	}
	if strings.Count(log, "--plaintext") != 1 {
		t.Errorf("the job did not say once what encryption costs:\n%s", log)
	}
	// For each token, both ranks send 64 floats twice in each of 5 layers.
	messages := want.N * 2 * 2 * 5
	t.Logf("%d tokens took %d packets and %d bytes", want.N, packets(), wire())
	if packets() < messages || wire() < messages*64*4 {
		t.Errorf("that is too few for %d messages", messages)
	}
}

func TestRDMAUnderAnOrdinaryMemlockLimit(t *testing.T) {
	t.Setenv("GOCLUST_PLAINTEXT", "1")
	output, err := ordinary.launch(t, 4, "rdma", "outgrow")
	if err != nil || strings.Count(output, "verified") != 4 || strings.Contains(output, "is encrypted") {
		t.Errorf("%v:\n%s", err, output)
	}
}

func TestRDMAWindowsNeedNoWorkOfTheTarget(t *testing.T) {
	t.Setenv("GOCLUST_PLAINTEXT", "1")
	if output, err := root.launch(t, 2, "rdma", "freeze"); err != nil || !strings.Contains(output, "verified") {
		t.Errorf("%v:\n%s", err, output)
	}
}

func TestRDMAAKilledPeerIsNamed(t *testing.T) {
	output, err := root.launch(t, 3, "rdma", "die")
	if err == nil || strings.Count(output, "lost [2]") != 2 {
		t.Errorf("%v:\n%s", err, output)
	}
}

// The ranks are started by hand, since a launcher would kill the frozen one.
func TestRDMAAFrozenPeerIsNamedAndShutOut(t *testing.T) {
	t.Setenv("GOCLUST_PLAINTEXT", "1")
	softroce.Need(t)
	var outputs [3][]byte
	var all sync.WaitGroup
	for rank := range outputs {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "task", "faint")
		cmd.Env = append(os.Environ(), fmt.Sprint("GOCLUST_RANK=", rank), "GOCLUST_SIZE=3", "GOCLUST_ADDR=127.0.0.1:7000", "GOCLUST_SECRET=s", "GOCLUST_LINKS=rdma")
		all.Go(func() { outputs[rank], _ = cmd.CombinedOutput() }) // each fails, and says how
	}
	all.Wait()
	wantWords(t, string(outputs[0]), "lost [2]", "stopped answering", "untouched")
	wantWords(t, string(outputs[1]), "lost [2]", "stopped answering")
}

// The ranks are started by hand, since a launcher would kill the one that leaves.
func TestRDMACarriesAGrownJob(t *testing.T) {
	softroce.Need(t)
	for _, plaintext := range []string{"true", "false"} {
		t.Setenv("GOCLUST_PLAINTEXT", plaintext)
		t.Run("plaintext="+plaintext, growJob)
	}
}

func growJob(t *testing.T) {
	var all sync.WaitGroup
	for rank := range 3 {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "task", "relieve")
		cmd.Env = append(os.Environ(), fmt.Sprint("GOCLUST_RANK=", rank), "GOCLUST_SIZE=3", "GOCLUST_ADDR=127.0.0.1:7001", "GOCLUST_SECRET=s", "GOCLUST_LINKS=rdma")
		all.Go(func() {
			if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "verified") {
				t.Errorf("rank %d: %v:\n%s", rank, err, output)
			}
		})
	}
	all.Wait()
}

func TestRDMAEachPairFallsBackAlone(t *testing.T) {
	output, err := root.launch(t, 3, "rdma,tcp", "mix")
	if err != nil || strings.Count(output, "not rdma") != 1 {
		t.Errorf("want one warning: %v:\n%s", err, output)
	}
	wantWords(t, output, "[self rdma tcp]", "[rdma self tcp]", "[tcp tcp self]", "none of the RDMA ports [absent]")
	if output, err = root.launch(t, 3, "rdma", "mix"); err == nil {
		t.Error("--links rdma allowed a fallback")
	}
	wantWords(t, output, "only rdma, but rank 2", "name one of rxe0:1, rxe1:1")
}

func TestRDMADoctorExplains(t *testing.T) {
	doctor := func(t *testing.T, u user, links string, phrases ...string) {
		stdout, stderr, err := u.run(t, "doctor", "--links", links)
		if (err != nil) != (links == "rdma") {
			t.Errorf("got %v: %s", err, stderr)
		}
		wantWords(t, strings.Join(strings.Fields(stdout), " "), phrases...)
	}
	t.Run("a low memlock limit", func(t *testing.T) {
		doctor(t, ordinary, "rdma,tcp", "rxe0:1 RoCE v2 active 10 Gb/s 1 (192.0.2.1)", "rxe1:1", "localhost rdma", "may lock only 8192 KiB", `cure: set "memlock"`)
		doctor(t, 64, "rdma,tcp", "localhost tcp", "cannot use RDMA: it may lock only 64 KiB", `cure: set "memlock"`)
	})
	t.Run("a missing library", func(t *testing.T) {
		softroce.Need(t)
		paths, _ := filepath.Glob("/lib/*/libibverbs.so.1")
		if len(paths) != 1 || os.Rename(paths[0], paths[0]+".hidden") != nil {
			t.Fatalf("cannot hide %q", paths)
		}
		t.Cleanup(func() {
			if err := os.Rename(paths[0]+".hidden", paths[0]); err != nil {
				t.Error(err)
			}
		})
		doctor(t, root, "rdma,tcp", "rxe0:1", "localhost tcp", "no working libibverbs", "cure: install rdma-core")
	})
	t.Run("a port that is down", func(t *testing.T) {
		softroce.Unplug(t)
		doctor(t, root, "rdma", "RoCE v2 down", "port rxe0:1 is down cure: check the cable", "problem: links:")
	})
	t.Run("a dead path", func(t *testing.T) {
		softroce.DropJumboFrames(t)
		output, err := root.launch(t, 2, "rdma", "apart")
		if err == nil {
			t.Error("--links rdma allowed a fallback")
		}
		wantWords(t, output, "is dead (no probe arrived")
		stdout, stderr, _ := root.run(t, "launch", "-n", "2", "--links", "rdma,tcp", "--", "sh", "-c", "GOCLUST_RDMA=rxe$GOCLUST_RANK exec goclust doctor")
		wantWords(t, stdout, "uses tcp, not rdma", "from rxe0:1 (RoCE v2, 192.0.2.1) to rxe1:1", "cure: check that the two can reach each other")
		wantWords(t, stderr, "by tcp, not rdma")
		t.Setenv("GOCLUST_RDMA", "mtu=1024")
		if output, err = root.launch(t, 2, "rdma", "links"); err != nil {
			t.Errorf("the cure did not work: %v:\n%s", err, output)
		}
	})
}
