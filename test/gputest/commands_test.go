//go:build gpu

package gputest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

func goclust(t *testing.T, env []string, args ...string) (stdout, stderr string) {
	t.Helper()
	var said strings.Builder
	cmd := exec.CommandContext(t.Context(), need.Program(t, "goclust"), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("goclust %q: %v\n%s%s", args, err, out, &said)
	}
	return string(out), said.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestTransposeExample(t *testing.T) {
	all := Need(t)
	out, _ := goclust(t, nil, "launch", "-n", "4", need.Program(t, "transpose"))
	for rank := range 4 {
		contains(t, out, fmt.Sprintf("rank %d has columns %d to %d on %v", rank, 512*rank, 512*rank+511, all[rank%len(all)]))
	}
}

func TestDoctorShowsGPUsAndPaths(t *testing.T) {
	NeedDouble(t)
	all := Need(t)
	out, _ := goclust(t, nil, "doctor")
	contains(t, out, "12.9 "+all[1].UUID+" Test double 9.0 4.0 GiB", all[0].UUID+" 0 ipc: 1", all[1].UUID+" 1 ipc: 0")

	out, _ = goclust(t, []string{"CUDA_DOUBLE_IPC=no-peers"}, "launch", "-n", "4", "goclust", "doctor", "--json")
	var report struct {
		GPURanks []struct{ Paths map[string][]int } `json:"gpu_ranks"`
	}
	Check(t, json.Unmarshal([]byte(out), &report))
	if want := map[string][]int{"ipc": {1}, "staged over shm": {0, 2}}; len(report.GPURanks) != 4 || !reflect.DeepEqual(report.GPURanks[3].Paths, want) {
		t.Errorf("with no peer access it finds %+v", report.GPURanks)
	}

	out, _ = goclust(t, []string{"CUDA_DOUBLE_INIT_ERROR=803"}, "doctor")
	contains(t, out, "warning:", "SYSTEM_DRIVER_MISMATCH", "reboot")
}

// As under "srun --gpus-per-task=1", but the last rank has been given none.
func TestDoctorListsGPUsThatRankZeroCannotSee(t *testing.T) {
	NeedDouble(t)
	all := Need(t)
	out, _ := goclust(t, nil, "launch", "-n", "3", "sh", "-c", "CUDA_VISIBLE_DEVICES=$GOCLUST_RANK exec goclust doctor")
	contains(t, out, "12.9 "+all[0].UUID, "12.9 "+all[1].UUID, all[1].UUID+" 0 staged over shm: 0", "CUDA_ERROR_NO_DEVICE")
}

func TestBenchComm(t *testing.T) {
	Need(t)
	out, log := goclust(t, nil, "bench", "comm", "--ranks", "2", "--device", "cuda", "--json", "--seconds", "0.001", "--cases", "p2p,allreduce,alltoall,rma")
	contains(t, out, `"pingpong","bytes":4194304`, `"allreduce","bytes":1048576`, `"alltoall"`, `"put"`, `"get"`)
	contains(t, log, "MiB by IPC")
}

func TestDeviceCUDAStartsARankForEachGPU(t *testing.T) {
	all := Need(t)
	_, log := goclust(t, nil, "bench", "comm", "--host", "localhost", "--device", "cuda", "--cases", "allreduce", "--seconds", "0.001")
	contains(t, log, fmt.Sprint(len(all), " rank"))
}
