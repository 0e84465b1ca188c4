package test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestBenchCommPrintsALineForEachCase(t *testing.T) {
	t.Parallel()
	out := stdoutOf(t, bin, "bench", "comm", "--ranks", "3", "--json", "--seconds", "0.001", "--cases", "barrier,p2p,allreduce,alltoall,others")
	var ops []string
	for line := range strings.Lines(out) {
		var timing struct {
			Op     string
			Bytes  *int
			Median float64 `json:"median_us"`
			Min    float64 `json:"min_us"`
		}
		if err := json.Unmarshal([]byte(line), &timing); err != nil || timing.Bytes == nil || timing.Min <= 0 || timing.Median < timing.Min {
			t.Errorf("%q is no timing: %v", line, err)
		}
		ops = append(ops, timing.Op)
	}
	others := strings.Repeat(" broadcast reduce reducescatter scan gather scatter allgather", 2)
	want := strings.Fields("pingpong pingpong pingpong allreduce allreduce allreduce alltoall alltoall barrier" + others)
	if !slices.Equal(ops, want) {
		t.Errorf("it times %v, want %v", ops, want)
	}
}

func TestBenchCommRefusesWrongFlags(t *testing.T) {
	t.Parallel()
	for flag, says := range map[string]string{
		"--cases=p2p,ping": `unknown case "ping"; choose among p2p, allreduce`,
		"--seconds=0":      "--seconds must be above 0",
		"--seconds=NaN":    "--seconds must be above 0",
	} {
		cmd := exec.CommandContext(t.Context(), bin, "bench", "comm", flag)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), says) {
			t.Errorf("%s gives status %d and %q, want 2 and %q", flag, cmd.ProcessState.ExitCode(), out, says)
		}
	}
}
