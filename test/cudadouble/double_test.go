//go:build gpu

// Package cudadouble tests that the double is as strict as other tests assume.
package cudadouble

import (
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/cuda"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/test/gputest"
)

func TestTheHostFaultsOnDeviceMemory(t *testing.T) {
	gputest.NeedDouble(t)
	memory := elem.SpanOf(gputest.Upload(t, gputest.Open(t, 0), []uint8{1})).Bytes
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	t.Errorf("the host read %d", memory[0])
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	gputest.NeedDouble(t)
	for kernel, want := range map[string]string{
		"read_past_end": "ILLEGAL_ADDRESS", "read_misaligned": "MISALIGNED", "shuffle_alone": "LAUNCH_FAILED", "overrun_shared": "ILLEGAL_ADDRESS",
	} {
		d, err := cuda.Open(0)
		gputest.Check(t, err)
		work := gputest.NewWork(t, d)
		work.Run(kernel, gputest.Upload(t, d, make([]int32, 64)), int32(64))
		if err := work.Wait(t.Context()); err == nil || !strings.Contains(err.Error(), want) || d.Close() == nil {
			t.Errorf("%s gives %v, want %s, which lasts", kernel, err, want)
		}
	}
}

func TestAMissingBarrierShows(t *testing.T) {
	gputest.NeedDouble(t)
	d := gputest.Open(t, 0)
	work := gputest.NewWork(t, d)
	v, want := work.Bind(gputest.Upload(t, d, make([]int32, 64))), gputest.Counting(0, 64)
	slices.Reverse(want)
	for barrier := range int32(2) {
		work.Run("reverse", v, barrier)
		if slices.Equal(gputest.Download[int32](t, v), want) != (barrier == 1) {
			t.Errorf("with %d barriers, got %v", barrier, gputest.Download[int32](t, v))
		}
	}
}

func TestAMissingWaitShows(t *testing.T) {
	gputest.NeedDouble(t)
	d := gputest.Open(t, 0)
	work, unbound := gputest.NewWork(t, d), gputest.Upload(t, d, []int32{0})
	for i := int32(1); i < 10_000; i++ {
		work.Count(unbound, i)
		if gputest.Download[int32](t, unbound)[0] != i {
			return
		}
	}
	t.Error("a copy that did not wait for a kernel never saw stale data")
}

// NVIDIA's own compiler must take what goclust ships, for old GPUs and new, and
// find registers enough.
func TestPtxasAcceptsThePTX(t *testing.T) {
	ptxas := need.Program(t, "ptxas")
	for pattern, gpus := range map[string][]string{
		"cuda/internal/staging/fold.ptx": {"sm_53", "sm_90"}, "cuda/internal/staging/rows.ptx": {"sm_53", "sm_90"},
		"engine/gpu/kernels/sm50.ptx": {"sm_53"}, "engine/gpu/kernels/sm61.ptx": {"sm_87", "sm_90"},
	} {
		for _, gpu := range gpus {
			cmd := exec.CommandContext(t.Context(), ptxas, "-arch", gpu, "--warn-on-spills", "-Werror", "-o", filepath.Join(t.TempDir(), "out"), filepath.Join(need.Root(t), pattern))
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s for %s: %v\n%s", pattern, gpu, err, out)
			}
		}
	}
}
