//go:build cluster

package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/internal/testbed"
)

func TestStoriesOverSSH(t *testing.T) {
	bed := testbed.New(t, 4)
	for n := 1; n <= 4; n++ {
		checkStories(t, func(args ...string) *exec.Cmd {
			return launchOn(t, bed, append([]string{"-n", fmt.Sprint(n), "goclust"}, args...)...)
		})
	}
	bed.WaitIdle()
}

func TestModelLargerThanAnyHostsLimit(t *testing.T) {
	bed, model := testbed.New(t, 3), tinyModel(t, "-context", "8192")
	run := func(command string, flags ...string) *exec.Cmd {
		return bed.Command(untilHung(t), bin, append([]string{command, "-m", model, "--ctx", "8192", "--memory", "46MiB", "--json"}, flags...)...)
	}
	begin(t, run("generate")).fails(1, "rank 0 (", "needs 5", "has 46 MiB free")
	type placement struct {
		Context int
		Ranks   []struct{ Layers int }
	}
	if p := jsonResult[placement](t, run("plan", "--hosts", bed.HostFile(1))); p.Context != 8192 || len(p.Ranks) != 3 {
		t.Errorf("planned %+v", p)
	}
	if g := jsonResult[struct{ Tokens []int }](t, run("generate", "--hosts", bed.HostFile(1), "-n", "5", "--ignore-end")); len(g.Tokens) != 5 {
		t.Errorf("generated %+v", g)
	}
	bed.WaitIdle()
}

func TestRankKilledWhileGeneratingIsNamed(t *testing.T) {
	bed, model := testbed.New(t, 3), tinyModel(t, "-context", "1000000")
	for _, victim := range []int{2, 0} {
		run := begin(t, bed.Command(untilHung(t), bin, "generate", "--hosts", bed.HostFile(1), "-m", model, "--split", "tensor", "--ignore-end"))
		waitUntil(t, "some text", func() bool { return len(run.stdout.String()) > 20 })
		for _, p := range bed.Hosts[victim].Processes() {
			if slices.Contains(p.Args, "generate") {
				signalProcess(t, fmt.Sprint(p.PID), syscall.SIGKILL)
			}
		}
		want := fmt.Sprintf("rank %d (%s)", victim, bed.Hosts[victim].Name)
		if victim != 0 {
			waitUntil(t, "the others to carry on", func() bool { return strings.Contains(run.stderr.String(), "carrying on with 2") })
			before := len(run.stdout.String())
			waitUntil(t, "more text", func() bool { return len(run.stdout.String()) > before+20 })
			run.signal(syscall.SIGINT)
		}
		status, log := run.wait(), run.complaints()
		if status == 0 || !strings.Contains(log, want) || strings.Count(log, "goclust: ")-strings.Count(log, "goclust: WARN ") > 2 {
			t.Errorf("got status %d and stderr %q; want %s named", status, log, want)
		}
		bed.WaitIdle()
	}
}

func TestStoriesOnEmulatedARM(t *testing.T) {
	qemu, program := need.Program(t, "qemu-aarch64-static"), filepath.Join(t.TempDir(), "goclust-arm64")
	if err := build(program, "../cmd/goclust", "GOARCH=arm64", "GOFLAGS=-tags=static"); err != nil {
		t.Fatal(err)
	}
	quantised := need.Shared(t, "data/stories260K/stories260K-q8_0.gguf")
	for cpu, kernels := range map[string]string{"cortex-a57": "NEON kernels", "cortex-a76": "NEON SDOT kernels", "max": "NEON SDOT kernels"} {
		emulated := func(args ...string) *exec.Cmd {
			return launchCmd(t, append([]string{"-n", "2", qemu, "-cpu", cpu, program}, args...)...)
		}
		checkStories(t, emulated)
		run := begin(t, emulated("generate", "-m", quantised, "--split", "tensor", "--temp", "0", "-n", "12"))
		if text := run.result(); !strings.HasPrefix(text, " Once upon a time, there was a") || !strings.Contains(run.stderr.String(), kernels) {
			t.Errorf("%s gives %q and logs %q", cpu, text, run.stderr.String())
		}
	}
}
